// Package ownership edits managedFields: it says who owns a field, and hands fields from one manager to another.
//
// Server-side apply removes a field only when its last owner stops applying it. So a field that an earlier Update
// also owns never goes away. And a manager that applies just labels deletes the spec that it applied before. The
// cure for both is to rewrite the list of owners, which the server allows but does not check.
//
//   - [Split] gives labels and annotations a manager of their own, so that they can be applied on every pass and
//     the spec only when it is meant to change.
//   - [Migrate] prepares an object that was made by Create and Update, or under another name, for Apply.
//   - [Move] and [Drop] hand over or give up single paths, and [Owners] says who has them.
//   - [Repair] mends an object whose managedFields were wiped.
//
// Each returns an [Edit]. Send its patch, if it has one, before you apply.
//
// # Rules
//
//  1. A manager's name stands for all its entries on the main resource, Apply and Update. Entries for a
//     subresource, such as status, are never edited.
//  2. Fields move to the receiver's Apply entry. No field's value changes.
//  3. A path takes in all that is below it, and "." is the whole object. List items go by their keys, as in
//     spec.containers[name=app].image.
//  4. Fields outside metadata do not move between entries of different API versions, since their paths may
//     differ. [Edit.Left] lists them.
//  5. A patch holds the object's resourceVersion, so a stale one fails with a Conflict.
//
// # Traps
//
//   - The next apply deletes each field that was moved to it and that it leaves out. Migrate only from a manager
//     that was you: "manager", a common default, may be another operator as well.
//   - [Migrate], and [Split] with From, leave ownerReferences with their manager. To remove one by an apply, [Move] it.
//   - A dropped field has no owner, and so no apply removes it. Prefer to move.
//   - An atomic list or struct, such as tolerations or a selector, has one owner and moves only whole.
//   - A cache that strips managedFields gives [ErrUntracked]. Read such an object from the server.
//   - Patch the main resource. Through /status the server accepts the patch and ignores it.
//   - Put the object's UID in a metadata-only apply, or it recreates an object that was just deleted.
//
// # More
//
// The [reference page] has the steps of a split, the forms of a path and the limits.
//
// [reference page]: https://github.com/reconcilekit/reconcilekit/blob/main/docs/ownership.md
package ownership
