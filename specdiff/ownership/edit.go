package ownership

import (
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

// Edit is a change to an object's managedFields.
type Edit struct {
	// Patch makes the change. It is nil if there is nothing to do.
	Patch     []byte
	PatchType types.PatchType

	// Left lists the paths that did not move, because they are owned under another API version than the
	// receiver's. Drop them, or move them once the two versions agree.
	Left []string

	Reason  Reason
	Message string
}

// Reason is why a decision was made, fit for an Event or a Condition.
type Reason string

// The reasons of an [Edit]. The first four come without a patch.
const (
	ReasonUpToDate        Reason = "UpToDate"
	ReasonOtherAPIVersion Reason = "OtherAPIVersion" // all that would move is in Edit.Left
	ReasonIndivisible     Reason = "Indivisible"     // a path is inside a value that is owned whole, or is an item's key
	ReasonNotApplied      Reason = "NotApplied"      // Split's spec manager has no Apply entry: check its name, or set From
	ReasonMoved           Reason = "Moved"
	ReasonDropped         Reason = "Dropped"
	ReasonRepaired        Reason = "Repaired" // an empty list gets its first entry
)

// ErrUntracked says that an object has no managedFields. Either a cache stripped them, or the server lost them;
// [Repair] mends the second.
var ErrUntracked = errors.New("the object has no managedFields")

func badInput(err *field.Error) error {
	return fmt.Errorf("ownership: %w", excerpt.Error(err))
}

func checkManager(where *field.Path, name string) error {
	if name == "" {
		return badInput(field.Required(where, "a field manager's name"))
	}
	if errs := metavalidation.ValidateFieldManager(name, where); len(errs) > 0 {
		return badInput(errs[0])
	}
	return nil
}

func resourceVersionOf(object metav1.Object) (string, error) {
	if version := object.GetResourceVersion(); version != "" {
		return version, nil
	}
	return "", badInput(field.Required(field.NewPath("metadata", "resourceVersion"), "pass the object that the server stored"))
}

func mergePatch(resourceVersion string, entries []metav1.ManagedFieldsEntry) ([]byte, error) {
	return json.Marshal(metav1.PartialObjectMetadata{
		ObjectMeta: metav1.ObjectMeta{ResourceVersion: resourceVersion, ManagedFields: entries},
	})
}

// seedPatch also tests that the server has no managedFields. An object from a cache that strips them has the right
// resourceVersion, and the patch would otherwise wipe the real ones.
func seedPatch(resourceVersion string, seed metav1.ManagedFieldsEntry) ([]byte, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	return json.Marshal([]operation{
		{"test", "/metadata/managedFields", nil},
		{"add", "/metadata/managedFields", []metav1.ManagedFieldsEntry{seed}},
		{"replace", "/metadata/resourceVersion", resourceVersion},
	})
}
