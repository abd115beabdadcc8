// Package live finds the objects that one owner's pass has to see, and the owners that a changed object concerns.
package live

import (
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The kinds that a pass reads although they need not be those of children.
var (
	StatefulSets = appsv1.SchemeGroupVersion.WithKind("StatefulSet")
	pods         = corev1.SchemeGroupVersion.WithKind("Pod")
	claims       = corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")
	revisions    = appsv1.SchemeGroupVersion.WithKind("ControllerRevision")
	classes      = storagev1.SchemeGroupVersion.WithKind("StorageClass")

	ofKeeper = []schema.GroupVersionKind{pods, claims, revisions, classes}
	ofConfig = []schema.GroupVersionKind{corev1.SchemeGroupVersion.WithKind("ConfigMap"), corev1.SchemeGroupVersion.WithKind("Secret")}
)

// A Kind is one that a pass may read.
type Kind struct {
	schema.GroupVersionKind
	// Named says that children may have it.
	Named bool

	prototype client.Object
	// ofKeeper says that a kept StatefulSet depends on it.
	ofKeeper bool
}

// New returns an empty object of the kind, in the form in which it is cached.
func (k *Kind) New() client.Object { return Blank(k.prototype, k.GroupVersionKind) }

// Blank returns an empty object of the same Go type as another.
func Blank(like client.Object, gvk schema.GroupVersionKind) client.Object {
	empty := reflect.New(reflect.TypeOf(like).Elem()).Interface().(client.Object)
	empty.GetObjectKind().SetGroupVersionKind(gvk)
	return empty
}

// A Catalog has the kinds of one controller.
type Catalog struct {
	// Owner is the kind of the owners.
	Owner schema.GroupKind
	kinds []*Kind
}

// Add names a kind of children.
func (c *Catalog) Add(gvk schema.GroupVersionKind, prototype client.Object) {
	c.kinds = append(c.kinds, &Kind{GroupVersionKind: gvk, Named: true, prototype: prototype, ofKeeper: gvk.GroupKind() == StatefulSets.GroupKind()})
}

// Complete adds the kinds that follow from the named ones. Each is read only once a pass needs it.
func (c *Catalog) Complete(scheme *runtime.Scheme) {
	for _, gvk := range ofKeeper {
		if c.Find(gvk.GroupKind()) == nil {
			c.kinds = append(c.kinds, &Kind{GroupVersionKind: gvk, prototype: typedOrNot(scheme, gvk)})
		}
		c.Find(gvk.GroupKind()).ofKeeper = true
	}
	for _, gvk := range ofConfig {
		if c.Find(gvk.GroupKind()) == nil { // nobody has asked to have their values cached
			c.kinds = append(c.kinds, &Kind{GroupVersionKind: gvk, prototype: &metav1.PartialObjectMetadata{}})
		}
	}
}

func typedOrNot(scheme *runtime.Scheme, gvk schema.GroupVersionKind) client.Object {
	if typed, err := scheme.New(gvk); err == nil {
		return typed.(client.Object)
	}
	return &unstructured.Unstructured{}
}

// Find returns nil for a kind that the catalog lacks.
func (c *Catalog) Find(kind schema.GroupKind) *Kind {
	if i := slices.IndexFunc(c.kinds, func(k *Kind) bool { return k.Kind == kind.Kind && k.Group == kind.Group }); i >= 0 {
		return c.kinds[i]
	}
	return nil
}
