// Package pass holds the few types that the passes share. A pass does a whole job of a reconcile in one call:
// pass/children keeps a set of objects, and pass/statefulset resizes, grows and rolls a StatefulSet.
//
// A pass has no client. It decides from the objects that it is given, and hands each request to a [Send]. Package
// pass/controllerruntime has the one for controller-runtime, and pass/passtest a cluster in memory for unit tests.
//
// Every pass ends in the same way:
//
//   - Its [Outcome] has a Ready condition to store in the owner's status. A pass never writes the owner.
//   - A write that the server refuses is a [Problem] and no error. The pass goes on with what does not depend
//     on it, and asks to be run again in a minute.
//   - A write that rested on a stale read is routine. It sets RequeueAfter.
//   - A pass makes at most 250 writes. If more are due, it asks to be run again in a second.
//   - Any other failed call, such as a timeout, is returned as an error, for your queue to retry.
//   - Bad input is an error around [ErrInvalid].
package pass
