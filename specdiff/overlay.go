package specdiff

import (
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/overlay"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// Overlay returns a copy of base with override laid over it. It is how an operator lets its users override the
// pod template that it renders, or any other object or part of one. Neither argument is changed.
//
// Override may have base's type, or be any value whose JSON has that shape: a struct of your own with some of the
// fields, a map, an apply configuration or a runtime.RawExtension. A nil, or an empty RawExtension, overrides nothing.
//
//   - What override sets wins, by rules 3 and 4 of [Matches], and the rest of base stays. So a Go false or a null
//     takes nothing away, though in raw JSON a null is a value like any other.
//   - Maps add up key by key. So do lists with a key, such as containers, env, volumes and ports: an item is laid
//     over the one with its key, or the port with its name, and a new one goes last. A Service's port that
//     has no name and is no longer alone gets one, such as tcp-80.
//   - Lists whose members each stand alone add up too: tolerations, envFrom, capabilities, sysctls, DNS settings,
//     pod affinities and preferred node affinities.
//   - Any other list is replaced, such as args and command. So are selectors, and a required node affinity.
//   - Choosing one member of a one-of clears the others: a probe's handler, a volume's source, value or valueFrom.
//
// A field that base's Go type lacks, a value that does not fit and an item without its key are errors that name
// the place, in words fit for the user who wrote the override. The result has only the fields that JSON shows.
func Overlay[T any](base T, override any) (T, error) {
	var result T
	var under operand
	if err := under.read("base", base, &under); err != nil {
		return result, err
	}
	r, err := new(settings).commonRoot(&under)
	if err != nil {
		return result, err
	}
	merged, treeErr := tree.From(under.value)
	if treeErr != nil {
		return result, treeError(under.name, treeErr)
	}
	wanted, err := readOverride(r.typ, override, under.form != untyped)
	if err != nil {
		return result, err
	}
	if wanted != nil {
		if merged, treeErr = overlay.Apply(r.typ, merged, wanted); treeErr != nil {
			return result, treeError("override", treeErr)
		}
	}
	content := func() schema.Object {
		object, _ := tree.Plain(merged).(schema.Object)
		return object
	}
	switch any(base).(type) {
	case *unstructured.Unstructured:
		return any(&unstructured.Unstructured{Object: content()}).(T), nil
	case unstructured.Unstructured:
		return any(unstructured.Unstructured{Object: content()}).(T), nil
	}
	decoded, treeErr := tree.Decode(reflect.TypeOf(base), merged)
	if treeErr == nil {
		return decoded.Interface().(T), nil
	}
	// The override is read anew, since the result has other positions in its lists, and has used it up.
	if wanted, _ := readOverride(r.typ, override, true); wanted != nil {
		if misfit := tree.Misfit(reflect.TypeOf(base), wanted); misfit != nil {
			return result, treeError("override", misfit)
		}
	}
	return result, treeError(under.name, treeErr)
}

// readOverride returns what an override sets, or nil.
func readOverride(t *schema.Type, override any, strict bool) (any, error) {
	if overridesNothing(override) {
		return nil, nil
	}
	var over operand
	if err := over.read("override", override, &over); err != nil {
		return nil, err
	}
	wanted, err := tree.From(over.value)
	if err == nil && wanted != nil {
		err = tree.Normalize(t, wanted, tree.NormalizeOptions{Strict: strict})
	}
	if err != nil {
		return nil, treeError(over.name, err)
	}
	return wanted, nil
}

func overridesNothing(override any) bool {
	if isAbsent(override) {
		return true
	}
	v := reflect.Indirect(reflect.ValueOf(override))
	switch raw := v.Interface().(type) {
	case runtime.RawExtension:
		return len(raw.Raw) == 0 && raw.Object == nil
	case json.RawMessage:
		return len(raw) == 0
	}
	return v.Kind() == reflect.Slice && v.IsNil()
}
