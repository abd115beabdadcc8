// Package specdiff answers the question of every reconcile: does the live object already match what I want,
// and if not, what do I write?
//
// Equality cannot answer it. The server fills in defaults and webhooks add things, so the two always differ,
// and the operator writes for ever. Here they match when live differs from desired by nothing but additions.
// For most operators this is the whole integration:
//
//	_, err := controllerutil.CreateOrUpdate(ctx, c, live, func() error {
//		_, err := specdiff.MergeInto(desired, live, specdiff.Track("my-operator"))
//		return err
//	})
//
// [Matches] gives the verdict, and lists the rules. [Compare] explains it, [MergeInto] makes the change, and
// [Patch] returns it as a merge patch. [Overlay] lays a user's override over a template that you render.
//
// # Traps
//
//   - Without [Track], a container, label or env var that desired no longer has looks like somebody else's
//     addition, and stays. So does a flag that goes from true to false in a Go struct.
//   - A value that desired sets is put back. If an autoscaler owns spec.replicas, leave it unset or [Ignore] it.
//   - Where a webhook rewrites a value that desired sets, no write can stick. A [Memo] ends that loop.
//   - Atomic lists, such as args and tolerations, must have the same members. If a webhook adds to one, name it
//     in [AllowAdditions].
//   - A custom resource's own lists are atomic and ordered unless [ListKeys] or [Schema] says otherwise.
//   - With [Track], a password that is generated only when live lacks it is removed and made anew on alternate
//     passes. Generate one on every pass, and [Ignore] its path, which sets it once.
//   - With [Applied], [Ignore] only keeps a path from causing an apply. If desired sets it, the next apply
//     overwrites it all the same.
//   - Name and namespace are not compared. Another controller's object is refused only if desired names its own.
//   - Some changes can never be written, such as a Deployment's selector. They are flagged Immutable, and
//     [SkipImmutable] lets the others through. Whether to recreate the object is for you to decide.
//
// Two values of one form, typed or unstructured, are read where they are. Of a mix, the typed one is converted first,
// which is slower. Time grows with the square of a list without keys if [Equate] covers all that tells its members apart
// and every such value differs in spelling, or if someone else has changed many tracked members that each have other fields.
//
// The server-set fields of an ObjectMeta inside a custom resource, such as uid, are sent at creation and never compared,
// since most definitions prune them. An unstructured alpha or beta object goes by the stable version of its kind, and
// without one counts as a custom resource.
//
// Bad input is an error around a *field.Error of k8s.io/apimachinery, which names the place and not the value.
//
// # More
//
// The [reference page] has how each of Kubernetes' lists is compared, what else a merge changes, and the limits.
//
// [reference page]: https://github.com/reconcilekit/reconcilekit/blob/main/docs/specdiff.md
package specdiff
