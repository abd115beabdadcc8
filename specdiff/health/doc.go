// Package health answers the question that follows every write: has this object become what it was asked to be?
//
// [Of] reads the object's status, typed or unstructured, and gives a [State] with a reason and a sentence. It
// knows every built-in kind, volume snapshots and the Gateway API, and reads other custom resources by the
// conventions that most of them follow. Where one of yours does not, give a [Rule].
//
// # Traps
//
//   - The answer is about the copy that you pass. One from a cache that has not seen your last write is healthy
//     for its own, older generation: judge the server's answer to the write, or use pass/children.
//   - A custom resource that records no observedGeneration shows its old status for a moment after each change.
//   - Failed is what the object says now. Most controllers keep trying, so it need not be final.
//
// # More
//
// The [reference page] has the table for each kind, how a custom resource's words are read, and the limits.
//
// [reference page]: https://github.com/reconcilekit/reconcilekit/blob/main/docs/health.md
package health
