// Package controllerruntime wires package children into a controller-runtime operator. You still write Reconcile and
// build the controller. A [Kit] does the rest: the watches, the reads, the finalizer, the status and the Events.
//
// Name the kinds of your children once:
//
//	kit, err := controllerruntime.New(mgr, controllerruntime.Options{
//		Manager: "my-operator", Owner: &v1.App{},
//		Kinds:   []client.Object{&corev1.ConfigMap{}, &corev1.Service{}, &appsv1.Deployment{}},
//	})
//	err = kit.Watch(ctrl.NewControllerManagedBy(mgr).For(&v1.App{})).Complete(reconciler)
//
// In Reconcile, get the owner and say what it should have:
//
//	return kit.Keep(ctx, app, children.Child{Desired: config}, children.Child{Desired: deployment, Wave: 1})
//
// For a status of your own, a Set or MayPruneData, call [Kit.Run] and then [Kit.Report]. [Kit.Reject] is for a spec that
// cannot be rendered, and [Kit.Preview] says what would happen. Package kittest runs your Reconcile on a cluster in memory.
//
// This package is a module of its own, so that the others link no client. It decides nothing: every rule about a child
// is that of package children.
//
// # Permissions
//
// With apps as your resource, and the first rule for each of the Kinds:
//
//	+kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;create;patch;delete
//	+kubebuilder:rbac:groups=example.com,resources=apps,verbs=get;list;watch;patch
//	+kubebuilder:rbac:groups=example.com,resources=apps/status,verbs=patch
//	+kubebuilder:rbac:groups=example.com,resources=apps/finalizers,verbs=update
//	+kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch
//
// A Keeper adds the rules of its own package. One that is missing shows in Ready, as the marker to add.
//
// # Traps
//
//   - Call Keep also for an owner that is being deleted, or its finalizer stays.
//   - A child that you leave out is pruned. If rendering one fails, call Reject in place of Keep.
//   - Keep stores only Ready. Set the rest of the status in the function that you give to Report.
//   - Hooks and MayPruneData are shown the cache's own objects, and must not change them.
//   - If the cache is limited to a label, render that label into every child and pod template. A child that the cache
//     leaves out is kept all the same, but it is read on every pass, and pruning cannot see it.
//
// # More
//
// The [reference page] has what is watched and read, the finalizer, and what happens when a CRD or a permission is missing.
//
// [reference page]: https://github.com/reconcilekit/reconcilekit/blob/main/docs/controllerruntime.md
package controllerruntime
