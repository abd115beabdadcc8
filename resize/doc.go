// Package resize changes a pod's cpu and memory without restarting it, and says when that cannot work.
//
// Kubernetes resizes a running pod through the pods/resize subresource, and leaves the rest to the operator:
// telling which template changes qualify, following the kubelet, relabelling the pod, and falling back to a new
// one. [Next] is that whole protocol, one write or wait at a time, and [Run] loops over it. Its parts can be
// used alone:
//
//   - [OnlyResourcesDiffer]: do two pod specs differ in nothing else?
//   - [Assess]: can this pod take this template in place, and with which body?
//   - [StatusOf]: has the kubelet applied it?
//   - [Classify]: what does the server's refusal mean?
//
// # Rules
//
//   - A pod is marked before it is resized, and relabelled only when the kubelet has finished and the soak time
//     is over. Until then it counts as in flight, although it stays Ready.
//   - Only what differs between two templates is changed. Injected containers, and values from a LimitRange, a
//     webhook or an autoscaler, stay.
//   - A pod needs recreating when the resize is ineligible, unsupported or infeasible, or when its processes
//     would not notice it. It never does for missing RBAC, quota, a target that no pod could have, a damaged
//     marker or an unknown error.
//   - Nothing here deletes a pod. [NeedsRecreate] is a finding, for the caller or for package rollout.
//
// # Traps
//
//   - No built-in role grants pods/resize. The operator needs the verb patch on it, and on pods.
//   - [Request.From] is the template of the pod's own revision, so keep a revision while a pod is labelled with it.
//     If the server says that it is gone all the same, set [Request.FromLost]. A cache may only be behind.
//   - Call [Next] for pods that look up to date too. After a revert only the marker shows that one is not.
//   - A memory quantity such as 0.1Gi is not a whole number of bytes, and a kubelet never finishes resizing to
//     it. This package rounds memory up, so the pod shows 107374183.
//   - Next is about one pod. To limit how many are in flight at a time, use package rollout.
//
// # More
//
// The [reference page] has the steps of a resize, what needs a new pod, each Kubernetes version and the limits.
//
// [reference page]: https://github.com/reconcilekit/reconcilekit/blob/main/docs/resize.md
package resize
