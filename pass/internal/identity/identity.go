// Package identity says of which kind an object is.
package identity

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
