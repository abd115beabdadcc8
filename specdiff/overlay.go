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
//   - What override sets wins, by rules 3 and 4 of [Matches], and the rest of base stays. So a Go false takes
//     nothing away.
//   - A null removes a field or a key, unless Go writes one there for a field that is unset, as for containers and
//     creationTimestamp. Inside a field of base that holds raw JSON it is a value like any other.
//   - "$patch": "delete" removes the list item or the field that has it. "$patch": "replace" keeps nothing of base in
//     the map that has it, or in the list where it is an item of its own.
//   - Maps add up key by key. So do lists with a key, such as containers, env, volumes and ports: an item is laid
//     over the one with its key, or the port with its name, and a new one goes last. A Service's port that
//     has no name and is no longer alone gets one, such as tcp-80. A port whose number goes to another is dropped.
//   - Lists whose members each stand alone add up too: tolerations, envFrom, capabilities, sysctls, DNS settings,
//     pod affinities and preferred node affinities.
//   - Any other list is replaced, such as args and command. So are selectors, and a required node affinity.
//   - Choosing one member of a one-of clears the others: a probe's handler, a volume's source, value or valueFrom.
//     Another type clears what belongs to the old one, such as a Service's node ports.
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
	wanted, err := readOverride(r, override, under.form != untyped)
	if err != nil {
		return result, err
	}
	if wanted.Values != nil {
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
	if wanted, _ := readOverride(r, override, true); wanted.Values != nil {
		if misfit := tree.Misfit(reflect.TypeOf(base), wanted.Values); misfit != nil {
			return result, treeError("override", misfit)
		}
	}
	return result, treeError(under.name, treeErr)
}

// readOverride returns what an override asks for, which has no Values if that is nothing.
func readOverride(r *root, override any, strict bool) (overlay.Override, error) {
	if overridesNothing(override) {
		return overlay.Override{}, nil
	}
	var over operand
	if err := over.read("override", override, &over); err != nil {
		return overlay.Override{}, err
	}
	var wanted overlay.Override
	given, err := tree.From(over.value)
	if err == nil && given != nil {
		isGoStruct := over.form == typed && over.own == r && r.typ.Kind == schema.Struct
		wanted, err = overlay.Read(r.typ, given, overlay.ReadOptions{Strict: strict, NullsAreUnset: isGoStruct})
	}
	if err != nil {
		return overlay.Override{}, treeError(over.name, err)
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
