package observe

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
)

// An Owner is the object that a pass runs for, as its caller gave it.
type Owner struct {
	pass.Object
	// Entry has the server's word on it, once that has been asked for.
	Entry *Entry
}

// Deleting reports whether the caller's copy is being deleted.
func (o *Owner) Deleting() bool { return o.GetDeletionTimestamp() != nil }

// Alive reports whether no copy shows that the owner has been deleted.
func (o *Owner) Alive() bool {
	return o.Entry.Exists() && !o.Entry.Deleting() && o.Entry.Object.GetUID() == o.GetUID()
}

// Orphaning reports whether a copy shows that the owner is deleted with the Orphan policy. The garbage collector
// removes that sign as soon as it has taken the owner's reference from all dependents.
func (o *Owner) Orphaning() bool {
	shows := func(c pass.Object) bool {
		return c != nil && c.GetDeletionTimestamp() != nil && slices.Contains(c.GetFinalizers(), metav1.FinalizerOrphanDependents)
	}
	return shows(o.Object) || shows(o.Entry.Object)
}

// ControllerReference returns the reference that makes an object the owner's.
func (o *Owner) ControllerReference() metav1.OwnerReference {
	return *metav1.NewControllerRef(o, o.Entry.Kind.GroupVersionKind)
}

// Is reports whether the reference names the owner: by UID, or where there is none by group, kind and name.
func (o *Owner) Is(reference metav1.OwnerReference) bool {
	if reference.UID != "" || o.GetUID() != "" {
		return reference.UID == o.GetUID()
	}
	group, _, grouped := strings.Cut(reference.APIVersion, "/")
	if !grouped {
		group = ""
	}
	return group == o.Entry.Kind.Group && reference.Kind == o.Entry.Kind.Kind && reference.Name == o.Entry.Name
}

// Owns reports whether the object has any reference to the owner.
func (o *Owner) Owns(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), o.Is)
}

// Controls reports whether the owner is the object's controller.
func (o *Owner) Controls(object metav1.Object) bool {
	controller := ControllerOf(object)
	return controller != nil && o.Is(*controller) && (o.Entry.Namespace == "" || o.Entry.Namespace == object.GetNamespace())
}

// TakeControl makes the owner the controller of the caller's own copy, in place of any other reference to the owner.
func (o *Owner) TakeControl(object metav1.Object) {
	if !o.Controls(object) {
		object.SetOwnerReferences(append(slices.DeleteFunc(slices.Clone(object.GetOwnerReferences()), o.Is), o.ControllerReference()))
	}
}

// ControllerOf is metav1.GetControllerOfNoCopy, without its allocation.
func ControllerOf(o metav1.Object) *metav1.OwnerReference {
	references := o.GetOwnerReferences()
	for i := range references {
		if is := references[i].Controller; is != nil && *is {
			return &references[i]
		}
	}
	return nil
}
