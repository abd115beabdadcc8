package observe

import (
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/internal/builtin"
	"github.com/reconcilekit/reconcilekit/pass"
)

// A Kind is a group, version and kind, and the form in which its objects are read and written.
type Kind struct {
	schema.GroupVersionKind
	// Name is the same for all versions, as in Deployment.apps.
	Name string
	// Builtin says that the kind comes with Kubernetes. ClusterScoped is known only for those.
	Builtin, ClusterScoped bool

	goType     reflect.Type // nil for unstructured objects
	registered bool         // the Scheme has no other kind for goType
}

// The kinds that a pass reads although its caller need not list them. A StatefulSet is read unstructured, so that the
// fields which k8s.io/api lacks are kept.
var (
	Pods           = newKind(corev1.SchemeGroupVersion.WithKind("Pod"), &corev1.Pod{})
	Claims         = newKind(corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"), &corev1.PersistentVolumeClaim{})
	ConfigMaps     = newKind(corev1.SchemeGroupVersion.WithKind("ConfigMap"), &corev1.ConfigMap{})
	Secrets        = newKind(corev1.SchemeGroupVersion.WithKind("Secret"), &corev1.Secret{})
	Revisions      = newKind(appsv1.SchemeGroupVersion.WithKind("ControllerRevision"), &appsv1.ControllerRevision{})
	StorageClasses = newKind(storagev1.SchemeGroupVersion.WithKind("StorageClass"), &storagev1.StorageClass{})
	StatefulSets   = newKind(appsv1.SchemeGroupVersion.WithKind("StatefulSet"), nil)
)

func newKind(gvk schema.GroupVersionKind, like runtime.Object) *Kind {
	gk := gvk.GroupKind()
	return &Kind{GroupVersionKind: gvk, Name: gk.String(), Builtin: builtin.Is(gk), ClusterScoped: builtin.ClusterScoped(gk), goType: goTypeOf(like)}
}

// goTypeOf is nil for a type that can hold any kind.
func goTypeOf(o runtime.Object) reflect.Type {
	switch o.(type) {
	case runtime.Unstructured, *metav1.PartialObjectMetadata:
		return nil
	}
	return reflect.TypeOf(o)
}

// New returns an empty object with this name.
func (k *Kind) New(namespace, name string) pass.Object {
	var empty pass.Object = &unstructured.Unstructured{}
	if k.goType != nil {
		empty = reflect.New(k.goType.Elem()).Interface().(pass.Object)
	}
	empty.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	empty.SetNamespace(namespace)
	empty.SetName(name)
	return empty
}
