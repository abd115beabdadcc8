// Package ephemeral turns volume claim templates into claims, and says what to do about the claims that exist.
//
// A generic ephemeral volume is a claim template inside a pod spec. It becomes an ordinary
// PersistentVolumeClaim that the pod owns and that goes when the pod goes. When that fails, the pod stays
// Pending and the workload says nothing. This package has the logic of the built-in controller, for operators,
// schedulers and virtual kubelets, and the checks that the controller lacks:
//
//   - [Claim] builds a pod's claim, and [ClaimFor] one that any other object owns.
//   - [Next] says for each volume of a pod whether to create, use or wait, and [Step.AfterCreate] reads the
//     server's answer.
//   - [ValidateTemplate], [Collisions] and [Warnings] find trouble before there is a pod.
//   - [Expand] grows a claim whose template now asks for more.
//   - [ClaimNames], [IndexByClaim] and [Volumes] serve informers and policies.
//
// # Rules
//
//  1. A claim is named after the pod and the volume, joined by a hyphen and never shortened.
//  2. It has the template's labels, annotations and spec, and nothing of the pod but a controller reference.
//  3. It is the pod's only if [OwnedBy] holds. Any other claim of that name blocks the pod, and is never
//     used, adopted, changed or deleted.
//  4. A claim that is the pod's is left alone, even if it no longer resembles its template.
//  5. Nothing is created for a pod that is being deleted or has finished.
//
// No function changes an argument or returns memory that an argument holds.
//
// # Traps
//
// The API server checks claim names only in pods, so it accepts a workload whose every pod it will refuse.
// Call [ValidateTemplate] in your webhook or at the start of a reconcile.
//
// Names are ambiguous: pod "a-b" with volume "c" and pod "a" with volume "b-c" want the same claim, and the
// second to arrive waits for as long as the first exists.
//
// A pod's volumes are immutable, so a changed template means a new pod with a new, empty claim. To keep the
// data, pass the existing claim to [Expand].
//
// A pod that has finished keeps its claims, and their share of the quota, until it is deleted.
//
// To create claims, a controller needs create on persistentvolumeclaims, and on clusters that enforce the
// permissions of owner references also update on the owner's finalizers, such as pods/finalizers.
//
// # More
//
// The [reference page] has what each check finds, when a claim grows, and the limits.
//
// [reference page]: https://github.com/reconcilekit/reconcilekit/blob/main/docs/ephemeral.md
package ephemeral
