package controllerruntime

// This file writes to the owner. Each patch holds only for the version that was read, since it replaces a whole list.

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/conditions"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/live"
)

const finalizerPrefix = "reconcilekit/"

// finalizerOf is a stored format. Each set of children has its own, since each is finalized by a pass of its own.
func finalizerOf(manager, set string) string {
	if set != "" {
		manager += "_" + set
	}
	return finalizerPrefix + asName(manager)
}

// asName returns the text if it can follow a prefix in a qualified name, and otherwise a digest of it.
func asName(text string) string {
	if len(validation.IsQualifiedName(finalizerPrefix+text)) == 0 {
		return text
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text)))
}

type ownerWriter struct {
	send       pass.Send
	manager    string
	kind       schema.GroupVersionKind
	conditions conditions.Field
}

func (w ownerWriter) addFinalizer(owner client.Object, finalizer string) error {
	if controllerutil.ContainsFinalizer(owner, finalizer) {
		return nil
	}
	return w.setFinalizers(owner, append(slices.Clone(owner.GetFinalizers()), finalizer), "AddFinalizer", "a child needs a pass when the owner is deleted")
}

func (w ownerWriter) removeFinalizer(owner client.Object, finalizer string) error {
	if !controllerutil.ContainsFinalizer(owner, finalizer) {
		return nil
	}
	rest := slices.DeleteFunc(slices.Clone(owner.GetFinalizers()), func(name string) bool { return name == finalizer })
	return w.setFinalizers(owner, rest, "RemoveFinalizer", "the garbage collector can do the rest")
}

func (w ownerWriter) setFinalizers(owner client.Object, finalizers []string, reason, message string) error {
	patch := map[string]any{"metadata": map[string]any{"resourceVersion": owner.GetResourceVersion(), "finalizers": finalizers}}
	version, err := w.patch(owner, patch, pass.Call{Reason: reason, Message: message})
	if err == nil {
		detach(owner)
		owner.SetFinalizers(finalizers)
		owner.SetResourceVersion(version)
	}
	return err
}

// storeStatus stores Ready and what edit changes, if that is news. edit may be nil. After an error the owner is as it was.
func (w ownerWriter) storeStatus(owner client.Object, ready metav1.Condition, edit func()) (err error) {
	isNews := w.conditions.Exists() && !w.conditions.Holds(owner, ready)
	if !isNews && edit == nil {
		return nil
	}
	if stored := w.conditions.Ready(owner); stored != nil && stored.Status == ready.Status {
		ready.LastTransitionTime = stored.LastTransitionTime
	}
	before := detach(owner)
	defer func() {
		if err != nil {
			assign(owner, before)
		}
	}()
	if edit != nil {
		edit()
	}
	if w.conditions.Exists() {
		if err := w.conditions.Set(owner, ready); err != nil {
			return err
		}
	}
	if !isNews && reflect.DeepEqual(before, owner) {
		return nil
	}
	status, err := statusPatch(before, owner, edit != nil)
	if err != nil || status == nil {
		return err
	}
	patch := map[string]any{"metadata": map[string]any{"resourceVersion": owner.GetResourceVersion()}, "status": status}
	version, err := w.patch(owner, patch, pass.Call{Subresource: "status", Reason: ready.Reason, Message: ready.Message})
	if err == nil {
		owner.SetResourceVersion(version)
	} else if apierrors.IsNotFound(err) && w.exists(owner) {
		return fmt.Errorf("%s has no status subresource. Add +kubebuilder:subresource:status, or on a fake client WithStatusSubresource", w.kind.Kind)
	}
	return err
}

// statusPatch returns nil if the status has not changed. With whole it also has the fields that have not, since a zero
// that the CRD requires may never have been stored.
func statusPatch(before, after client.Object, whole bool) (map[string]json.RawMessage, error) {
	if equality.Semantic.DeepEqual(before, after) {
		return nil, nil
	}
	text, err := client.MergeFrom(before).Data(after)
	if err != nil {
		return nil, err
	}
	var patch, all struct{ Status map[string]json.RawMessage }
	if err := json.Unmarshal(text, &patch); err != nil || len(patch.Status) == 0 {
		return nil, err
	}
	if whole {
		if text, err = json.Marshal(after); err == nil {
			err = json.Unmarshal(text, &all)
		}
	}
	status := map[string]json.RawMessage{}
	maps.Copy(status, all.Status)
	maps.Copy(status, patch.Status)
	return status, err
}

// patch returns the new resourceVersion. The rest of the answer would overwrite what the caller has set in its copy.
func (w ownerWriter) patch(owner client.Object, patch map[string]any, call pass.Call) (version string, err error) {
	if call.Patch, err = json.Marshal(patch); err != nil {
		return "", err
	}
	call.Verb, call.PatchType, call.Object, call.Manager = pass.Patch, types.MergePatchType, w.blank(owner), w.manager
	err = w.send(call)
	return call.Object.GetResourceVersion(), err
}

func (w ownerWriter) exists(owner client.Object) bool {
	stored := w.blank(owner)
	err := w.send(pass.Call{Verb: pass.Get, Object: stored, Reason: "Confirm", Message: "its status was not found"})
	return err == nil && stored.GetUID() == owner.GetUID()
}

func (w ownerWriter) blank(owner client.Object) client.Object {
	blank := live.Blank(owner, w.kind)
	blank.SetNamespace(owner.GetNamespace())
	blank.SetName(owner.GetName())
	return blank
}

// detach gives the caller's owner memory of its own, as it has none from a cache that makes no copies. It returns the owner as it was.
func detach(owner client.Object) (before client.Object) {
	before = shallowCopy(owner)
	assign(owner, owner.DeepCopyObject())
	return before
}

func shallowCopy(object client.Object) client.Object {
	copied := reflect.New(reflect.TypeOf(object).Elem()).Interface().(client.Object)
	assign(copied, object)
	return copied
}

func assign(to, from runtime.Object) { reflect.ValueOf(to).Elem().Set(reflect.ValueOf(from).Elem()) }
