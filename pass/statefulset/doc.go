// Package statefulset keeps a StatefulSet in one call: it resizes the pods in place, grows the claims, and rolls in
// your order.
//
// Left to itself, Kubernetes restarts every pod to add memory, refuses a larger volumeClaimTemplates, and rolls from
// the highest ordinal down whoever the primary is. Render an ordinary StatefulSet and give it to [Run] on every
// reconcile, or make it a child of package pass/children with [Keeper]. Your CRD needs no new field. [Preview] says
// beforehand what either would do.
//
// # What a pass does
//
//  1. It creates or patches the set as specdiff.MergeInto does with Track, so what others add stays. A change to an
//     immutable field is reported, and the changes that do not depend on it go through.
//  2. It grows every claim to the size in Desired, also those of ordinals that are scaled away. Then it replaces the
//     set to give it the new claim templates, while the pods keep running. It never deletes a claim.
//  3. With a Veto or a Before it scales down, one pod at a time.
//  4. It updates the pods, by the maxUnavailable, minReadySeconds, partition and OnDelete of Desired. A change of CPU
//     or memory is made in place where [Request.Resize] allows. Any other change deletes the pod, once a dry run has
//     shown that the server would make the new one.
//
// [Request.Before] and [Request.After] are called around each disruption, to hand over or to drain. Sets of one
// [Request.Group], such as one for each zone, take turns.
//
// Taking over a running set restarts no pod, and kubectl rollout restart still works.
//
// # Permissions
//
// The pass needs these rules, with list and watch for your cache, and get on your own resource:
//
//	+kubebuilder:rbac:groups=apps,resources=statefulsets,verbs=get;list;watch;create;update;patch;delete
//	+kubebuilder:rbac:groups=apps,resources=controllerrevisions,verbs=get;list;watch;create;update;patch;delete
//	+kubebuilder:rbac:groups=apps,resources=statefulsets/status,verbs=patch
//	+kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;patch;delete
//	+kubebuilder:rbac:groups="",resources=pods/resize,verbs=patch
//	+kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;list;watch;patch
//	+kubebuilder:rbac:groups=storage.k8s.io,resources=storageclasses,verbs=list;watch
//
// It creates a pod only as a dry run. With [Request.Evict] it also needs:
//
//	+kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create
//
// The OwnerReferencesPermissionEnforcement plugin, which OpenShift runs, asks for update on your resource's finalizers,
// and for this rule before it lets the pass change whose a claim is:
//
//	+kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=delete
//
// # Traps
//
//   - The live set's updateStrategy is the pass's own: OnDelete, or under a partition RollingUpdate with another
//     partition. So kubectl rollout status does not apply, and no pod is updated while you do not call the pass.
//   - Pods and claims are not your resource's, so a watch of what it owns does not see them. RequeueAfter covers
//     that by polling. Package pass/controllerruntime watches them.
//   - Store Ready in the owner's status.conditions, or hand it in as [Request.LastReady].
//   - If the owner is deleted just as the set is being replaced, a pod can outlast it. To rule that out, give the
//     owner a finalizer, and remove it once Ready has the reason OwnerDeleting or NotOurs.
//   - A finalizer on the set holds up its replacement, until whoever has set it removes it.
//   - Leave out restartedAt from the template. It is kubectl's, and is kept.
//
// # The way back
//
// Wait until Ready is True. Then stop calling Run, and write the set with your own updateStrategy. No pod restarts.
// The ControllerRevision called <set>-reconcilekit can then be deleted, and otherwise goes with the owner.
//
// # More
//
// The [reference page] has when a pod is kept, the hooks and groups, how claims grow and the set is replaced, and the limits.
//
// [reference page]: https://github.com/reconcilekit/reconcilekit/blob/main/docs/statefulset.md
package statefulset
