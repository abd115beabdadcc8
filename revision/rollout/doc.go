// Package rollout plans a rolling update that knows in-place updates.
//
// An operator that owns pods or machines has to decide, on every pass, which of them to create, update or
// delete. That is easy to get nearly right. A member that is resized in place stays Ready, and so escapes
// the budget. A crash-looping member blocks the revert that would heal it. A cache that does not show the
// last deletion yet invites the next one. [Next] takes the members as the cache shows them and returns the
// steps that are safe now, each with its reason. [FromPod] makes a member from a pod.
//
// # The loop
//
//  1. Make a [Member] of everything that the owner controls, and say for each how it can be updated.
//  2. Call [Next] with the [Pending] value from the owner's status.
//  3. Write [Plan.Pending] to that status, guarded by the owner's resourceVersion. If that fails, stop.
//  4. Send [Plan.Steps]. Guard each update and deletion with the UID and resourceVersion of the object that
//     the member was made from.
//  5. Run again when a member changes, and after [Plan.RequeueAfter].
//
// The loop may be cut short anywhere: the next plan repeats what the cache does not show.
//
// # The rules
//
//   - A member is available if it has been ready for MinReady, and is not terminating, in flight or named by
//     a pending step. No step takes the number of available members below Replicas - MaxUnavailable.
//   - No creation takes an Anonymous set above Replicas + MaxSurge, counting terminating and pending
//     members. A set with ordinals has at most one member for each, and cannot surge.
//   - An in-place update is in flight from its first write until it is done, has soaked and is finished.
//     If it fails, the member is replaced.
//   - An outdated member that is broken is replaced at no cost. One that is merely not ready costs as much
//     as a ready one.
//   - [Request.Veto] is asked before every disruption.
//
// # Traps
//
//   - Without step 3 the budget holds only while the cache is fresh.
//   - Do not delete members, or begin in-place updates, anywhere else. What package resize finds goes into
//     [Member.Method], and its write is sent when a step says [UpdateInPlace].
//   - Pass [Member.Revision] through revision.Result.Resolve. Without that, a takeover replaces pods whose
//     revision has another name but means the same.
//   - resize.Policy.NeverRecreate does not keep an outdated member that is [Member.Broken] from being deleted.
//     To keep it, clear Broken or refuse in [Request.Veto].
//   - Give resize.Policy.Soak the value of [Strategy.MinReady]. The soak is timed from the pod's marker, and
//     package resize would otherwise remove that at once.
//   - A revision whose members run but never pass their readiness probe is not healed by a revert, unless
//     the caller sets [Member.Broken] for them.
//   - Nothing here knows when a veto will lift. Watch whatever it depends on, or poll.
//
// # More
//
// The [reference page] has each mode's order, what a member costs the budget, the wiring with package resize and the
// limits.
//
// [reference page]: https://github.com/reconcilekit/reconcilekit/blob/main/docs/rollout.md
package rollout
