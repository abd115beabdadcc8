// Package identity says for the passes what an object is and whose it is.
package identity

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/pass"
)

// Kind names the kind of an object that is not nil. A typed object is named by the scheme, which may be nil,
// and otherwise by its own apiVersion and kind.
func Kind(object runtime.Object, scheme *runtime.Scheme) (schema.GroupVersionKind, error) {
	stated, registered := object.GetObjectKind().GroupVersionKind(), Registered(object, scheme)
	switch {
	case len(registered) == 1:
		return registered[0], nil
	case stated.Kind != "" && stated.Version != "":
		return stated, nil
	case len(registered) > 1:
		return stated, fmt.Errorf("the Scheme has several kinds for %T: set its apiVersion and kind", object)
	}
	if _, ok := object.(runtime.Unstructured); ok {
		return stated, errors.New("it has no apiVersion or no kind")
	}
	if scheme == nil {
		return stated, fmt.Errorf("a %T without its apiVersion and kind needs a Scheme", object)
	}
	return stated, fmt.Errorf("the Scheme does not know %T, and the object has no apiVersion and kind", object)
}

// Registered returns the kinds that the scheme, which may be nil, has for the object's Go type. A type that can hold
// any kind has none.
func Registered(object runtime.Object, scheme *runtime.Scheme) (kinds []schema.GroupVersionKind) {
	switch object.(type) {
	case runtime.Unstructured, *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
	default:
		if scheme != nil {
			kinds, _, _ = scheme.ObjectKinds(object)
		}
	}
	return kinds
}

// Reference names an object of the given kind, for an Event or a Problem. It leaves out a Secret's UID, which
// is the key of its checksum.
func Reference(kind schema.GroupVersionKind, object metav1.Object) corev1.ObjectReference {
	reference := corev1.ObjectReference{
		APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName(),
	}
	if kind.GroupKind() != (schema.GroupKind{Kind: "Secret"}) {
		reference.UID = object.GetUID()
	}
	return reference
}

// An Owner is the object that a pass runs for.
type Owner struct {
	pass.Object
	Kind schema.GroupVersionKind
}

// Deleting reports whether the owner is being deleted.
func (o Owner) Deleting() bool { return o.GetDeletionTimestamp() != nil }

// ControllerReference returns the reference that makes an object the owner's.
func (o Owner) ControllerReference() metav1.OwnerReference {
	return *metav1.NewControllerRef(o, o.Kind)
}

// Is reports whether the reference names the owner: by UID, or where a fake client has given none, by group,
// kind and name.
func (o Owner) Is(reference *metav1.OwnerReference) bool {
	if reference == nil || reference.UID != o.GetUID() {
		return false
	}
	if reference.UID != "" {
		return true
	}
	group, _, grouped := strings.Cut(reference.APIVersion, "/")
	if !grouped {
		group = ""
	}
	return group == o.Kind.Group && reference.Kind == o.Kind.Kind && reference.Name == o.GetName()
}

// Controls reports whether the owner is the object's controller.
func (o Owner) Controls(object metav1.Object) bool {
	return (o.GetNamespace() == "" || o.GetNamespace() == object.GetNamespace()) && o.Is(metav1.GetControllerOfNoCopy(object))
}

// Claim makes the owner the controller of the caller's own object, in place of any other reference to the owner.
func (o Owner) Claim(object metav1.Object) {
	var references []metav1.OwnerReference
	for _, reference := range object.GetOwnerReferences() {
		if !o.Is(&reference) {
			references = append(references, reference)
		}
	}
	object.SetOwnerReferences(append(references, o.ControllerReference()))
}
