package ownership

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
)

const fieldsV1 = "FieldsV1"

var (
	managedFieldsPath = field.NewPath("metadata", "managedFields")

	// seedFields is what an entry holds that is only there to keep the list from being empty. The server never
	// records an owner for the name, and forgets this one at its next apply.
	seedFields = smd.NewSet(smd.MakePathOrDie("metadata", "name"))
)

// ledger is an object's managedFields while they are edited.
type ledger struct {
	object  metav1.Object
	entries []*entry
	read    []*smd.Set // the fields of the entries of concern, before the edit
	left    smd.Set
}

type entry struct {
	metav1.ManagedFieldsEntry
	// fields is nil for an entry that is of no concern, which is neither parsed nor rewritten.
	fields  *smd.Set
	changed bool
}

func checkObject(object metav1.Object) error {
	if isnil.Pointer(object) {
		return badInput(field.Required(field.NewPath("object"), ""))
	}
	return nil
}

// open reads the entries that these managers have on the main resource.
func open(object metav1.Object, managers ...string) (*ledger, error) {
	return openIf(object, func(e *entry) bool { return e.Subresource == "" && slices.Contains(managers, e.Manager) })
}

func openIf(object metav1.Object, concerns func(*entry) bool) (*ledger, error) {
	if err := checkObject(object); err != nil {
		return nil, err
	}
	stored := object.GetManagedFields()
	if len(stored) == 0 {
		return nil, fmt.Errorf("ownership: %w: %w", ErrUntracked, field.Required(managedFieldsPath, ""))
	}
	l := &ledger{object: object}
	for i := range stored {
		e := &entry{ManagedFieldsEntry: stored[i]}
		if err := e.check(managedFieldsPath.Index(i)); err != nil {
			return nil, badInput(err)
		}
		if concerns(e) {
			if err := e.parse(); err != nil {
				return nil, badInput(field.Invalid(managedFieldsPath.Index(i).Child("fieldsV1"), field.OmitValueType{}, err.Error()))
			}
			l.read = append(l.read, e.fields)
		}
		l.add(e)
	}
	return l, nil
}

// check refuses an entry for which the server would ignore the whole patch, and answer 200.
func (e *entry) check(where *field.Path) *field.Error {
	switch {
	case e.Operation != metav1.ManagedFieldsOperationApply && e.Operation != metav1.ManagedFieldsOperationUpdate:
		return field.NotSupported(where.Child("operation"), e.Operation,
			[]metav1.ManagedFieldsOperationType{metav1.ManagedFieldsOperationApply, metav1.ManagedFieldsOperationUpdate})
	case e.APIVersion == "":
		return field.Required(where.Child("apiVersion"), "")
	case e.FieldsType != fieldsV1:
		return field.NotSupported(where.Child("fieldsType"), e.FieldsType, []string{fieldsV1})
	}
	return nil
}

func (e *entry) parse() error {
	e.fields = &smd.Set{}
	if e.FieldsV1 == nil {
		return nil
	}
	// Marshal also checks the syntax and bounds the depth, which the set's reader does not.
	text, err := json.Marshal(e.FieldsV1)
	if err != nil {
		return err
	}
	if err := e.fields.FromJSON(bytes.NewReader(text)); err != nil {
		return err
	}
	e.fields = e.fields.Difference(seedFields)
	return nil
}

// add merges two entries that the server takes for one, and of which it would keep only the last.
func (l *ledger) add(e *entry) {
	if e.fields != nil {
		for _, other := range l.entries {
			if other.Manager == e.Manager && other.Operation == e.Operation && other.APIVersion == e.APIVersion &&
				other.Subresource == e.Subresource {
				other.set(other.fields.Union(e.fields))
				return
			}
		}
	}
	l.entries = append(l.entries, e)
}

func (e *entry) set(fields *smd.Set) {
	if !fields.Equals(e.fields) {
		e.fields, e.changed = fields, true
	}
}

func (e *entry) applies() bool { return e.Operation == metav1.ManagedFieldsOperationApply }

// of returns the entries of these managers on the main resource, latest first.
func (l *ledger) of(managers ...string) (found []*entry) {
	for _, e := range slices.Backward(l.entries) {
		if e.Subresource == "" && slices.Contains(managers, e.Manager) {
			found = append(found, e)
		}
	}
	slices.SortStableFunc(found, func(a, b *entry) int { return timeOf(b.Time).Compare(timeOf(a.Time).Time) })
	return found
}

func timeOf(t *metav1.Time) metav1.Time {
	if t == nil {
		return metav1.Time{}
	}
	return *t
}

// outcome is what an edit says of itself.
type outcome struct {
	reason  Reason
	message string
}

func because(reason Reason, format string, args ...any) outcome {
	return outcome{reason, fmt.Sprintf(format, args...)}
}

// close returns the edit, which says done if anything has changed, and otherwise idle.
func (l *ledger) close(done, idle outcome) (Edit, error) {
	edit := Edit{Reason: idle.reason, Message: idle.message}
	for path := range l.left.Leaves().All() {
		edit.Left = append(edit.Left, pathOf(path).String())
	}
	if len(edit.Left) > 0 {
		slices.Sort(edit.Left)
		edit.Reason, edit.Message = ReasonOtherAPIVersion, "Some fields are owned under another API version, and stay with their manager."
	}
	if !slices.ContainsFunc(l.entries, func(e *entry) bool { return e.changed }) {
		return edit, nil
	}
	resourceVersion, err := resourceVersionOf(l.object)
	if err != nil {
		return Edit{}, err
	}
	entries, err := l.encode()
	if err == nil {
		edit.Patch, err = mergePatch(resourceVersion, entries)
	}
	if err != nil {
		return Edit{}, badInput(field.Invalid(managedFieldsPath, field.OmitValueType{}, err.Error()))
	}
	edit.PatchType, edit.Reason, edit.Message = types.MergePatchType, done.reason, done.message
	return edit, nil
}

func (l *ledger) encode() (encoded []metav1.ManagedFieldsEntry, err error) {
	for _, e := range l.entries {
		if e.changed {
			if e.fields.Empty() {
				continue
			}
			if e.FieldsV1, err = encodeFields(e.fields); err != nil {
				return nil, err
			}
		}
		encoded = append(encoded, e.ManagedFieldsEntry)
	}
	if len(encoded) > 0 {
		return encoded, nil
	}
	last := l.entries[len(l.entries)-1]
	seed, err := seedEntry(last.Manager, last.APIVersion)
	return []metav1.ManagedFieldsEntry{seed}, err
}

// seedEntry stands in for an empty list, after which the next apply would give every field to [beforeFirstApply].
func seedEntry(manager, apiVersion string) (seed metav1.ManagedFieldsEntry, err error) {
	seed = applyEntry(manager, apiVersion)
	seed.FieldsV1, err = encodeFields(seedFields)
	return seed, err
}

func applyEntry(manager, apiVersion string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: apiVersion, FieldsType: fieldsV1,
	}
}

func encodeFields(fields *smd.Set) (*metav1.FieldsV1, error) {
	text, err := fields.ToJSON()
	if err != nil {
		return nil, err
	}
	encoded := &metav1.FieldsV1{}
	return encoded, encoded.UnmarshalJSON(text)
}
