// Package capacity predicts what a node will be able to hold, before the node exists, and what a pod takes.
//
// An autoscaler that predicts too much sends a pod to a machine that it does not fit; the machine is
// reclaimed and launched again, for ever and with no error. Predicting too little only costs money. So this
// package is exact where that is possible, and errs low where it is not:
//
//	advertised size --(estimated, later measured)--> capacity --(the kubelet's arithmetic)--> allocatable
//
// # Rules
//
//  1. A [Kubelet] describes what the node's bootstrap does. Write one, embed it in a custom resource, or
//     read the real files and flags with [ParseKubelet].
//  2. [Allocatable] takes a capacity to the allocatable that the kubelet reports, to the byte.
//  3. [Calculator.Predict] starts from a [Machine] in a catalogue. A guest never sees all the advertised
//     memory or disk, so it takes an [Overhead] off first.
//  4. [Calculator.Observe] replaces that estimate with the smallest capacity that the machine's nodes
//     report. Allocatable is never stored, so an edited Kubelet takes effect at once.
//  5. [Calculator.CheckDrift] says how a node differs from its prediction, and whether the capacity or the
//     declared Kubelet is at fault.
//  6. [Requests] says what a pod takes, as the scheduler will count it. [Prediction.Fit] and [FitNode] say
//     whether some pods have room together, and what is short by how much.
//
// # Traps
//
//   - A nil Kubelet has declared nothing and is assumed to reserve a little. An empty one reserves nothing.
//   - Setting one eviction threshold drops the defaults of all the others, as it does in the kubelet.
//   - Observe a node under the images that it was launched with, not those that a new node would get.
//   - An unknown disk is absent from a prediction, where a lookup reads it as zero. See [Prediction.DiskSource].
//   - Advertised pods only lower the kubelet's default: 737 of them predict 110, unless [Kubelet.MaxPods] is set.
//   - Huge pages are not learned. Put them in [Machine.Advertised], or memory is overstated by as much.
//   - A [Drift] with nothing set but its reason may be of a node that was passed over. Only [ReasonExact] says
//     that there is no drift.
//   - The default memory overhead is 256Mi and 5%, not the flat 7.5% of Karpenter providers, which overstates
//     small machines and wastes large ones. [MemoryOverhead] restores it. Neither is a guarantee.
//   - [ErrOverReserved] concerns one machine. Skip it, and keep the rest of the catalogue. With
//     [ErrOnlyByEstimate] beside it, the machine may start all the same.
//
// # More
//
// The [reference page] has which nodes are learned from, how far to trust the estimate, and the limits.
//
// [reference page]: https://github.com/reconcilekit/reconcilekit/blob/main/docs/capacity.md
package capacity
