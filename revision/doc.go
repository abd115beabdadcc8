// Package revision keeps the history of a template in ControllerRevisions, as StatefulSets and DaemonSets do, for
// an operator that owns pods or machines.
//
// Such an operator has to know which members are outdated, and what each was made from. A hash of the template's
// bytes answers the first until an upgrade of Kubernetes, client-go or the operator changes those bytes, and every
// database restarts. Here a revision is found by what it means, and keeps the name that it has.
//
//   - [Sync] says which revision is the target, which is current, and what to create, adopt, renumber or delete.
//     [SyncWith] also reads from the server what the cache lacks.
//   - [PodTemplate] and [Decode] give back a member's own template, to compare it with the target.
//   - [Result.NewPod] makes a pod from a revision, and [Result.PodTemplates] decodes all that pods use.
//   - [Cover] says whether the patches that in-place updaters offer make the whole change.
//
// # What counts as the same
//
//  1. Key order, "creationTimestamp: null", nil for an empty list or map, and a field that is absent or zero make
//     no difference. Nor does the spelling of a quantity: 1000m is 1, and 1Gi is 1073741824.
//  2. A pointer that is set differs from one that is not: "emptyDir: {}" and "runAsUser: 0" say something.
//     So does an empty list or map in an omitzero field of your own type. Order in a list counts.
//  3. A PodTemplateSpec or PodSpec is compared with the API server's defaults filled in on both sides. So the
//     bare template that made a StatefulSet finds that StatefulSet's revision, and no pod restarts.
//  4. A type of your own gets its defaults from a method Default(), if it has one. That is called on copies.
//  5. A stored field that the Go type lacks is not dropped: the revision is unreadable, and matches nothing.
//
// # Traps
//
//   - Pass the template as you render it, but without the revision label or anything else that differs from pod
//     to pod. A timestamp in it makes a revision on every pass.
//   - More people can read revisions than Secrets. Put a Secret's name or hash in a template, not its values.
//   - A cache can show a pod before its revision. Call [SyncWith], and replace a member for want of its
//     revision only where [Result.Lost] says so.
//   - Label members with [Result.Update], not with a revision's name: see [ID].
//   - A map[string]any or RawExtension has no types, so its quantities are text and it gets no defaults. A pod
//     template inside a type of your own gets none either, since it may be an overlay on other values.
//   - With a small [History.Limit], a member that your cache does not show yet may lose its revision. Name that
//     revision in [History.Members] until the member shows.
//
// # More
//
// The [reference page] has the steps of a pass, how to take over from a StatefulSet or DaemonSet, and the limits.
//
// [reference page]: https://github.com/reconcilekit/reconcilekit/blob/main/docs/revision.md
package revision
