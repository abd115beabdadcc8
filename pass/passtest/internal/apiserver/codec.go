package apiserver

import (
	"encoding/json"
	"fmt"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/reconcilekit/reconcilekit/internal/builtin"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
)

// modelled has the kinds that the server and the controllers need typed, whatever the test's scheme knows.
var modelled = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme, networkingv1.AddToScheme,
		policyv1.AddToScheme, rbacv1.AddToScheme, schedulingv1.AddToScheme, storagev1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}()

// A Codec turns what a client sends into the form that is stored: typed where the kind has a Go type, and otherwise
// unstructured.
type Codec struct {
	// Scheme may be nil.
	Scheme *runtime.Scheme
}

// Kind names the kind of a client's object.
func (c Codec) Kind(object pass.Object) (schema.GroupVersionKind, error) {
	if kinds := identity.Registered(object, modelled); len(kinds) == 1 {
		return kinds[0], nil
	}
	return identity.Kind(object, c.Scheme)
}

// Encode returns a copy of a client's object that has been through JSON, as one that is sent to a server has.
func (c Codec) Encode(object pass.Object) (pass.Object, error) {
	kind, err := c.Kind(object)
	if err != nil {
		return nil, fmt.Errorf("passtest: %w", err)
	}
	text, err := json.Marshal(object)
	if err != nil {
		return nil, fmt.Errorf("passtest: %w", err)
	}
	return c.parse(kind, text)
}

// Target returns an empty object with the kind, namespace and name of a client's.
func (c Codec) Target(object pass.Object) (pass.Object, error) {
	kind, err := c.Kind(object)
	if err != nil {
		return nil, fmt.Errorf("passtest: %w", err)
	}
	target := c.blank(kind)
	target.SetName(object.GetName())
	if !builtin.ClusterScoped(kind.GroupKind()) {
		target.SetNamespace(object.GetNamespace())
	}
	return target, nil
}

func (c Codec) blank(kind schema.GroupVersionKind) pass.Object {
	var blank pass.Object = &unstructured.Unstructured{}
	for _, scheme := range []*runtime.Scheme{c.Scheme, modelled} {
		if scheme != nil && scheme.Recognizes(kind) {
			made, _ := scheme.New(kind) // it has just been recognized
			if object, ok := made.(pass.Object); ok {
				blank = object
			}
		}
	}
	blank.GetObjectKind().SetGroupVersionKind(kind)
	return blank
}

func (c Codec) parse(kind schema.GroupVersionKind, text []byte) (pass.Object, error) {
	object := c.blank(kind)
	var into any = object
	if loose, ok := object.(*unstructured.Unstructured); ok {
		into = &loose.Object
	}
	if err := kjson.Unmarshal(text, into); err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%s in version %q cannot be handled as a %[1]s: %[3]v", kind.Kind, kind.Version, err))
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	if builtin.ClusterScoped(kind.GroupKind()) {
		object.SetNamespace("")
	}
	return object, nil
}

func (c Codec) patch(old pass.Object, patchType types.PatchType, patch []byte) (pass.Object, error) {
	text, err := json.Marshal(old)
	if err != nil {
		return nil, apierrors.NewInternalError(err)
	}
	kind := old.GetObjectKind().GroupVersionKind()
	_, loose := old.(runtime.Unstructured)
	switch {
	case patchType == types.MergePatchType:
		text, err = jsonpatch.MergePatch(text, patch)
	case patchType == types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(patch); err != nil {
			break
		}
		if text, err = operations.Apply(text); err != nil {
			return nil, failure(422, metav1.StatusReasonInvalid, "the server rejected our request due to an error in our request")
		}
	case patchType == types.StrategicMergePatchType && !builtin.Is(kind.GroupKind()):
		return nil, failure(415, metav1.StatusReasonUnsupportedMediaType, "the body of the request was in an unknown format - accepted "+
			"media types include: application/json-patch+json, application/merge-patch+json, application/apply-patch+yaml")
	case patchType == types.StrategicMergePatchType && !loose:
		text, err = strategicpatch.StrategicMergePatch(text, patch, old)
	default:
		return nil, NotModelled("a patch of type %q for a %s", patchType, kind.Kind)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return c.parse(kind, text)
}

// Decode replaces a client's object with a copy of a stored one.
func Decode(stored, into pass.Object) (err error) {
	target := reflect.ValueOf(into).Elem()
	if reflect.TypeOf(stored) == reflect.TypeOf(into) {
		target.Set(reflect.ValueOf(stored.DeepCopyObject()).Elem())
		return nil
	}
	if loose, ok := into.(*unstructured.Unstructured); ok {
		loose.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(stored.DeepCopyObject())
		return err
	}
	text, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	target.SetZero()
	return kjson.Unmarshal(text, into)
}

// Copy returns a deep copy.
func Copy[T pass.Object](object T) T { return object.DeepCopyObject().(T) }

// copyStatus gives an object the status of another of its type, or none if that is nil. It reports whether the type
// has a status. The two then share it.
func copyStatus(to, from pass.Object) bool {
	if loose, ok := to.(*unstructured.Unstructured); ok {
		delete(loose.Object, "status")
		if source, ok := from.(*unstructured.Unstructured); ok && source.Object["status"] != nil {
			loose.Object["status"] = source.Object["status"]
		}
		return true
	}
	status := reflect.ValueOf(to).Elem().FieldByName("Status")
	switch {
	case !status.IsValid():
		return false
	case from == nil:
		status.SetZero()
	default:
		status.Set(reflect.ValueOf(from).Elem().FieldByName("Status"))
	}
	return true
}

// content returns all of an object but its metadata and status.
func content(object pass.Object) map[string]any {
	parts := map[string]any{}
	if loose, ok := object.(*unstructured.Unstructured); ok {
		for name, part := range loose.Object {
			if name != "metadata" && name != "status" {
				parts[name] = part
			}
		}
		return parts
	}
	value := reflect.ValueOf(object).Elem()
	for i := range value.NumField() {
		if field := value.Type().Field(i); field.IsExported() && field.Name != "ObjectMeta" && field.Name != "Status" {
			parts[field.Name] = value.Field(i).Interface()
		}
	}
	return parts
}

// SameStatus reports whether two objects of one type have the same status.
func SameStatus(a, b pass.Object) bool {
	withOther := Copy(a)
	copyStatus(withOther, b)
	return same(withOther, a)
}
