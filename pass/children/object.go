package children

import (
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
)

// A kind is what one pass knows of a group, version and kind.
type kind struct {
	schema.GroupVersionKind
	*group
	goType reflect.Type // that the Scheme has for no other kind, once an object of it has come
}

// A group is what all versions of a kind share.
type group struct {
	name    string // as in Deployment.apps
	hash    uint64 // of the name, for an index
	builtin bool
	scope   scope
	input   bool // one of inputKinds
	order   int  // within a wave
}

type scope int8

const (
	scopeUnknown scope = iota
	scopeNamespace
	scopeCluster
)

// A key names an object in any version.
type key struct {
	*group
	namespace, name string
}

// String is the form that a mark has.
func (k key) String() string { return k.group.name + "/" + k.namespace + "/" + k.name }

// An object is one from the cache or the server. It is read-only.
type object struct {
	pass.Object
	kind *kind
}

func (o object) key() key { return key{o.kind.group, o.GetNamespace(), o.GetName()} }

func (o object) exists() bool { return o.Object != nil }

func (o object) deleting() bool { return o.GetDeletionTimestamp() != nil }

func (o object) partial() bool {
	_, partial := o.Object.(*metav1.PartialObjectMetadata)
	return partial
}

// String names the object for a person.
func (o object) String() string { return o.kind.Kind + " " + o.GetName() }

func (o object) reference() corev1.ObjectReference {
	return identity.Reference(o.kind.GroupVersionKind, o)
}

// target returns an empty object of o's Go type that names o, for the server's answer. One that had content
// would keep the map keys that the answer lacks.
func (o object) target() pass.Object {
	return blank(o.Object, o.kind, o.GetNamespace(), o.GetName())
}

func blank(like pass.Object, kind *kind, namespace, name string) pass.Object {
	var empty pass.Object = &unstructured.Unstructured{}
	if _, loose := like.(runtime.Unstructured); !loose && like != nil {
		empty = reflect.New(reflect.TypeOf(like).Elem()).Interface().(pass.Object)
	}
	empty.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	empty.SetNamespace(namespace)
	empty.SetName(name)
	return empty
}

// clone copies an object. Unstructured.DeepCopy panics on the ints and string maps that people write by hand.
func clone(o pass.Object) (pass.Object, error) {
	if _, loose := o.(runtime.Unstructured); !loose {
		return o.DeepCopyObject().(pass.Object), nil
	}
	content, err := contentOf(o)
	return &unstructured.Unstructured{Object: content}, err
}

// shallow copies a typed object, but not what it points to.
func shallow(o pass.Object) pass.Object {
	copied := reflect.New(reflect.TypeOf(o).Elem())
	copied.Elem().Set(reflect.ValueOf(o).Elem())
	return copied.Interface().(pass.Object)
}

// contentOf returns a copy of an object in unstructured form.
func contentOf(o pass.Object) (map[string]any, error) {
	var content map[string]any
	err := recode(o, &content)
	return content, err
}

func recode(from, into any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(text, into)
}

// view returns an object as a T, to read: itself if it is one.
func view[T any](o pass.Object) (*T, error) {
	if typed, ok := any(o).(*T); ok {
		return typed, nil
	}
	typed := new(T)
	return typed, recode(o, typed)
}

// annotate sets an annotation of the caller's own object, or removes it if the value is empty.
func annotate(o metav1.Object, name, value string) {
	annotations := o.GetAnnotations()
	switch {
	case annotations[name] == value:
		return
	case value == "":
		delete(annotations, name)
	case annotations == nil:
		annotations = map[string]string{name: value}
	default:
		annotations[name] = value
	}
	o.SetAnnotations(annotations)
}
