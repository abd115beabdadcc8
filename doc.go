// Package reconcilekit is the deciding part of a Kubernetes operator: objects in, a decision and its reason out. It
// has no client and does no I/O, so it fits into the operator that you already run. This package is only a map.
//
// # All of an owner's children
//
// [github.com/reconcilekit/reconcilekit/pass/children] creates, updates, recreates and prunes a set of objects, in
// order, and says whether they are ready:
//
//	result, err := children.Run(children.Request{
//		Owner: app, Scheme: scheme, Manager: "my-operator", Now: time.Now(),
//		Live:     []runtime.Object{&configMaps, &deployments, &services},
//		Children: []children.Child{{Desired: config}, {Desired: deployment}, {Desired: service}},
//	}, send)
//
// A pass writes through a [github.com/reconcilekit/reconcilekit/pass.Send]. The module
// [github.com/reconcilekit/reconcilekit/pass/controllerruntime] has the one for controller-runtime, with the watches and the status.
// [github.com/reconcilekit/reconcilekit/pass/passtest] is a cluster in memory to test on.
//
// # A StatefulSet
//
// [github.com/reconcilekit/reconcilekit/pass/statefulset] gives the pods more CPU or memory without a restart, grows
// their claims, and rolls other changes in your order, with a switchover or a drain. It runs alone, or as one of the children.
//
// # One decision at a time
//
// The passes are built from primitives, and each of those is useful alone:
//
//   - [github.com/reconcilekit/reconcilekit/specdiff]: does live match desired, and if not, what do I write?
//   - [github.com/reconcilekit/reconcilekit/specdiff/health]: has this object become what it was asked to be?
//   - [github.com/reconcilekit/reconcilekit/specdiff/ownership]: which manager owns a field, and how is it handed over?
//   - [github.com/reconcilekit/reconcilekit/resize]: can this pod be resized in place, and what is the next step?
//   - [github.com/reconcilekit/reconcilekit/revision]: which revision is this template?
//   - [github.com/reconcilekit/reconcilekit/revision/rollout]: which members change now?
//   - [github.com/reconcilekit/reconcilekit/capacity]: what will this node hold, and what does this pod take?
//   - [github.com/reconcilekit/reconcilekit/ephemeral]: which claims does this pod need, and may they grow?
//
// The repository has guides by task in docs/guides, and a whole operator in examples/operator.
package reconcilekit
