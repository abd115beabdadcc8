// Package children keeps all of an owner's objects in one call. Give [Run] what the owner should have and what the
// cache holds. It creates, updates, recreates and prunes, in the order that you ask for, and returns a Ready
// condition that names the first child that is not ready.
//
//	result, err := children.Run(children.Request{
//		Owner: app, Scheme: r.Scheme, Manager: "my-operator", Now: time.Now(),
//		Live:     []runtime.Object{&configMaps, &services, &deployments, &ingresses},
//		Children: []children.Child{{Desired: config}, {Desired: service}, {Desired: deployment, Wave: 1}},
//	}, send)
//	if meta.SetStatusCondition(&app.Status.Conditions, result.Ready) {
//		if err := r.Status().Update(ctx, app); err != nil {
//			return ctrl.Result{}, err
//		}
//	}
//	if errors.Is(err, pass.ErrInvalid) {
//		return ctrl.Result{}, reconcile.TerminalError(err)
//	} else if err != nil {
//		return ctrl.Result{}, err
//	}
//	return ctrl.Result{RequeueAfter: result.RequeueAfter}, nil
//
// Each child gets the annotation reconcilekit/child, its mark, by which the pass later knows what it may prune, and what
// to take back after a restore. [Preview] says beforehand what the pass would do. With controller-runtime, package
// pass/controllerruntime does all of the wiring above.
//
// # Taking over
//
// A child that the owner controls from before this library gets its mark by one patch, and no pod restarts as long
// as you render what you did before. In that first release:
//
//   - Leave RollOnConfigChange off, or expect one rollout.
//   - List an optional child as Disabled, with its Desired. One that is simply left out has no mark, and stays.
//   - A field that desired has lost before the first pass stays, since nothing records it as yours. That includes
//     one that a user takes out of the spec during your upgrade. To remove it, add specdiff.Previous or
//     specdiff.Exact to the child's Options.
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
// as a Role, can grant only those that the operator has. A Keeper adds the rules of its own pass. Recording
// the result's Events takes the rule that your recorder needs.
//
// # Traps
//
//   - Only what is in Live can be pruned. Keep listing a kind after its last child has gone from your code.
//   - A wanted child that Live never shows is kept all the same, but costs a Get on every pass.
//   - A child that you leave out is pruned. If rendering one fails, call [pass.Reject] in place of Run.
//   - A Job is written without its ttlSecondsAfterFinished, or it would run again and again. Stop listing it to be rid of it.
//   - Store Ready in the owner's status.conditions, or hand it in as LastReady. Without that, a spec that is reverted
//     to what a lagging cache still shows is called ready too soon.
//   - Manager and Set are stored in every child. If you change either, the children that exist are reported as
//     NotOurs, and are no longer updated.
//   - A custom resource without a status may be new, or may never get one. It counts as ready unless you set
//     AwaitStatus.
//   - A child that has Outlive, or is outside the owner's namespace, has no owner reference. Watch it with
//     [OwnerOf]. For the second, give the owner a finalizer that waits for Result.Finalized.
//
// # More
//
// The [reference page] has whose an object is, what stays when it is not wanted, restores and the limits.
//
// [reference page]: https://github.com/reconcilekit/reconcilekit/blob/main/docs/children.md
package children
