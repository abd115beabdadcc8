package specdiff

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/history"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/scan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// operand is an argument. Nothing of it is converted until it is needed.
type operand struct {
	name         string // of the argument
	value        any    // the argument, or the map inside an unstructured one
	form         form
	own          *root // of the Go type that it is or stands for, if there is one
	unstructured bool  // it is an Unstructured, and so a whole object
}

type form uint8

const (
	untyped form = iota
	typed
	applyConfiguration
)

// read takes an argument. Like is one that has been read, and that most often has the same type.
func (o *operand) read(name string, value any, like *operand) error {
	if o.name, o.value = name, value; isnil.Pointer(value) { // a nil map is an empty one
		return invalid(name, "is nil")
	}
	switch v := value.(type) {
	case schema.Object:
	case *schema.Object:
		o.value = *v
	case unstructured.Unstructured:
		o.value, o.unstructured = v.Object, true
	case runtime.Unstructured:
		o.value, o.unstructured = v.UnstructuredContent(), true
	default:
		if o.form, o.own = like.form, like.own; o.own == nil || reflect.TypeOf(value) != reflect.TypeOf(like.value) {
			o.form, o.own = formOf(reflect.TypeOf(value))
		}
	}
	return nil
}

// lookup returns the value below nested fields, as a tree.
func (o *operand) lookup(names ...string) any {
	value := o.value
	for len(names) > 0 {
		object, isPlain := value.(schema.Object)
		if !isPlain {
			break
		}
		value, names = object[names[0]], names[1:]
	}
	if _, isText := value.(string); value == nil || isText && len(names) == 0 {
		return value
	}
	deferred, _ := tree.Defer(value)
	return schema.Lookup(deferred, names...)
}

// objectMeta returns the metadata of a typed object, or nil.
func (o *operand) objectMeta() metav1.Object {
	if o.form != typed || !o.own.typ.Resource {
		return nil
	}
	object, _ := o.value.(metav1.Object)
	return object
}

// metadata returns a field of the metadata that is a string.
func (o *operand) metadata(name string) string {
	if object := o.objectMeta(); object != nil {
		switch name {
		case "uid":
			return string(object.GetUID())
		case "resourceVersion":
			return object.GetResourceVersion()
		}
	}
	text, _ := o.lookup("metadata", name).(string)
	return text
}

func (o *operand) annotations() map[string]string {
	if object := o.objectMeta(); object != nil {
		return object.GetAnnotations()
	}
	converted, _ := o.lookup("metadata", "annotations").(schema.Object)
	annotations := make(map[string]string, len(converted))
	for key, value := range converted {
		annotations[key] = schema.Text(value)
	}
	return annotations
}

func (o *operand) annotation(key string) string {
	if object := o.objectMeta(); object != nil {
		return object.GetAnnotations()[key]
	}
	return schema.Text(o.lookup("metadata", "annotations", key))
}

func (o *operand) generation() int64 {
	if object := o.objectMeta(); object != nil {
		return object.GetGeneration()
	}
	generation, _ := o.lookup("metadata", "generation").(int64)
	return generation
}

func (o *operand) managedFields() []history.Entry {
	if object := o.objectMeta(); object != nil {
		return history.TypedEntries(object.GetManagedFields())
	}
	content, _ := o.value.(schema.Object)
	if metadata, isPlain := content["metadata"].(schema.Object); isPlain {
		return history.Entries(metadata["managedFields"])
	}
	return history.Entries(o.lookup("metadata", "managedFields"))
}

func (o *operand) typeMeta() (apiVersion, kind string) {
	if content, isPlain := o.value.(schema.Object); isPlain {
		apiVersion, hasVersion := content["apiVersion"].(string)
		if kind, hasKind := content["kind"].(string); hasVersion && hasKind {
			return apiVersion, kind
		}
	}
	if object, ok := o.value.(runtime.Object); ok {
		if meta, ok := object.GetObjectKind().(*metav1.TypeMeta); ok && meta != nil {
			return meta.APIVersion, meta.Kind
		}
	}
	apiVersion, _ = o.lookup("apiVersion").(string)
	kind, _ = o.lookup("kind").(string)
	return apiVersion, kind
}

func (o *operand) hasIdentity() bool {
	return o.metadata("uid") != "" || o.metadata("resourceVersion") != ""
}

func (o *operand) hasMetadata() bool {
	content, _ := o.value.(schema.Object)
	_, isObject := content["metadata"].(schema.Object)
	if !isObject {
		_, isObject = o.lookup("metadata").(schema.Object)
	}
	return isObject
}

// saysItIsAnObject reports whether it is an Unstructured or has a kind. A reference has a name beside its kind.
func (o *operand) saysItIsAnObject() bool {
	if o.unstructured {
		return true
	}
	apiVersion, kind := o.typeMeta()
	return apiVersion != "" && kind != "" && (o.lookup("name") == nil || o.hasMetadata())
}

// isWhole reports whether the operand surely is an API object. A map with metadata alone may be a pod template.
func (o *operand) isWhole() bool {
	if o.own != nil {
		return o.own.typ.Resource
	}
	return o.saysItIsAnObject() || o.hasIdentity()
}

// tree converts the whole operand.
func (o *operand) tree(t *schema.Type) (any, error) {
	from := tree.From
	if t.Resource {
		from = tree.FromObject
	}
	converted, err := from(o.value)
	switch {
	case err != nil:
		return nil, treeError(o.name, err)
	case converted == nil:
		return nil, invalid(o.name, "is nil")
	case o.form == typed && schema.IsScalar(converted) && o.own.goType.Kind() != reflect.Struct:
		return nil, invalid(o.name, "is a %T, not an object or a part of one", o.value)
	}
	return converted, nil
}

// inPlace returns the operand as the scanner reads it without converting it, and false if it cannot.
func (o *operand) inPlace(r *root) (scan.Value, bool) {
	if o.form != typed {
		return scan.Value{Tree: o.value}, o.form == untyped
	}
	v := reflect.Indirect(reflect.ValueOf(o.value))
	if program := r.program(); program.IsComposite() && v.Type() == r.goType {
		return scan.Value{Program: program, Go: v}, true
	}
	return scan.Value{}, false
}

// asTree returns the operand for the scanner of trees, and false if it is bad input.
func (o *operand) asTree(t *schema.Type) (scan.Value, bool) {
	if o.form == untyped {
		return scan.Value{Tree: o.value}, true
	}
	converted, err := o.tree(t)
	return scan.Value{Tree: converted}, err == nil
}
