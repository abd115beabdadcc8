// Package passtest is a cluster in memory for an operator's unit tests. It plays the API server, the StatefulSet,
// Deployment and Job controllers, the garbage collector, a storage driver and a kubelet, so a test can run a whole
// rollout in milliseconds. It needs no set-up, and the same test takes the same steps every time.
//
// Give your reconcile the cluster's [Cluster.Send], [Cluster.Live] and [Cluster.Now], and let it settle:
//
//	c := passtest.New(t, scheme, app)
//	outcome := c.Settle(func() (pass.Outcome, error) { return keep(app, c.Live(), c.Now(), c.Send) })
//
// [Cluster.Settle] fails the test on a hot loop or a stall. [Explore] tells a story again with the operator stopped
// after each write, with each answer lost and with each kind's cache lagging, and fails unless all end alike.
//
// # Playing the rest of the world
//
//   - An administrator: [Cluster.Create], [Cluster.Edit], [Cluster.Delete], [Cluster.Get] and [List].
//   - Webhooks, policies and missing permissions: [Cluster.Hook].
//   - Pods, images and volumes that fail: [Cluster.Inject].
//   - Time and order: [Cluster.Advance], [Cluster.Freeze], [Cluster.Step] and [Cluster.Until].
//   - Watching: [Cluster.TakeCalls] and [Cluster.Invariant].
//
// # Traps
//
//   - Give the owner to [New], and read it from Live or with Get: that copy has the UID and the generation.
//   - A story runs many times under Explore. Make all that it changes inside it, and let its reconcile return
//     errors, not assert on them.
//   - Settle moves the clock, by hours if the cluster is not ready. To look at a moment in between, use Until.
//   - Every change starts a reconcile, as if the operator watched every kind.
//   - A Cluster is not safe for concurrent use.
//
// # More
//
// The [reference page] has what is modelled, and what is not.
//
// [reference page]: https://github.com/reconcilekit/reconcilekit/blob/main/docs/passtest.md
package passtest
