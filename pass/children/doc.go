// Package children keeps a whole set of objects in one call. Give [Run] what the owner should have and what the
// cache holds. It creates, updates, recreates and prunes, in the order that you ask for, and returns a Ready
// condition that names the first child that is not.
//
//	result, err := children.Run(children.Request{
//		Owner: app, Scheme: r.Scheme, Manager: "my-operator", Now: time.Now(),
//		Live:     []runtime.Object{&configMaps, &services, &deployments, &ingresses},
//		Children: []children.Child{{Desired: config}, {Desired: service}, {Desired: deployment, Wave: 1}},
//	}, send)
//	meta.SetStatusCondition(&app.Status.Conditions, result.Ready)
//
// # Permissions
//
// The pass needs these verbs, with list and watch for your cache:
//
//	on each kind of child:     get, list, watch, create, patch, delete
//	on the owner's kind:       get
//	on the owner's finalizers: update
//
// The last is needed only where the OwnerReferencesPermissionEnforcement plugin runs. A child that grants rights, such
// as a Role, can grant only those that the operator has. A Keeper adds the rules of its own pass.
//
// # Traps
//
//   - Only what is in Live can be pruned. Keep listing a kind after its last child has gone from your code.
//   - A child that you leave out is pruned. If rendering one fails, call [pass.Reject] in place of Run.
//   - A child that is missing is created. A Job with ttlSecondsAfterFinished therefore runs again and again.
//   - Store Ready in the owner's status.conditions, and give this pass's Outcome first to [pass.Join]. Without
//     that, a spec that is reverted to what a lagging cache still shows is called ready too soon.
//   - Manager and Set are stored in every child. Under other names, the children are another's.
//   - A custom resource without a status may be new, or may never get one. It counts as ready unless you set
//     AwaitStatus.
//   - A child outside the owner's namespace has no owner reference. Watch it with [OwnerOf], and give the owner
//     a finalizer that waits for Result.Finalized.
package children
