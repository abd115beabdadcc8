package specdiff

import (
	"encoding/json"
	"fmt"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/internal/tree"
)

// MergeInto changes live until it matches desired, and returns the changes. With [Track] it is the whole
// mutate function of controller-runtime's CreateOrUpdate.
//
// Where they match, or on an error, live is not touched. Otherwise it gets the least change after which the
// server stores what a fresh create of desired would give, plus what it has allocated and others have added.
// So choosing one member of a one-of clears the others, and a default that the server derived from a changed
// field (targetPort, imagePullPolicy, policyTypes) is cleared to be derived again.
//
// An object with neither UID nor resourceVersion is taken as about to be created: it gets everything, also
// the ignored paths and the name. One that has another controller than desired names is [ErrOtherController].
//
// Live must be a pointer or a map, and your own copy, not a cache's. It comes to share no memory with desired.
func MergeInto(desired, live any, opts ...Option) (Diff, error) {
	target := reflect.ValueOf(live)
	if kind := target.Kind(); kind != reflect.Pointer && kind != reflect.Map || target.IsNil() {
		return nil, invalid("live", "must be a pointer or a map that is not nil, to be changed")
	}
	merged, diff, err := merge(desired, live, opts)
	if err != nil || !merged.IsValid() {
		return diff, err
	}
	switch object, isUnstructured := live.(runtime.Unstructured); {
	case isUnstructured:
		object.SetUnstructuredContent(merged.Interface().(schema.Object))
	case target.Kind() == reflect.Pointer:
		target.Elem().Set(merged.Elem())
	default:
		target.Clear()
		for key, value := range merged.Seq2() {
			target.SetMapIndex(key, value)
		}
	}
	return diff, nil
}

// Patch returns the change of [MergeInto] as a JSON merge patch, or nil if there is none. It changes neither
// argument. The patch of an object carries live's resourceVersion, so that the server answers Conflict if the
// object has changed since, and an object without one is an error. The patch of a part has no such guard.
func Patch(desired, live any, opts ...Option) ([]byte, error) {
	merged, _, err := merge(desired, live, opts)
	if err != nil || !merged.IsValid() {
		return nil, err
	}
	before, err := json.Marshal(unwrapped(live))
	if err != nil {
		return nil, invalid("live", "cannot be written as JSON")
	}
	after, err := json.Marshal(merged.Interface())
	if err != nil || before[0] != '{' {
		return nil, invalid("live", "is not a JSON object, so it has no merge patch")
	}
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err != nil || string(patch) == "{}" {
		return nil, err
	}
	return guard(patch, live)
}

// guard adds to a merge patch the resourceVersion of live, if that is a whole object.
func guard(patch []byte, live any) ([]byte, error) {
	o, err := readOperand("live", live, tree.Reading{Live: true})
	if err != nil {
		return nil, err
	}
	if !o.isWhole() {
		return patch, nil
	}
	version := metadataText(o.tree, "resourceVersion")
	if version == "" || version == "0" {
		return nil, invalid("live.metadata.resourceVersion", "is needed to guard the patch; to create an object use MergeInto")
	}
	var fields map[string]json.RawMessage
	metadata := map[string]json.RawMessage{}
	if err := json.Unmarshal(patch, &fields); err != nil {
		return nil, err
	}
	_ = json.Unmarshal(fields["metadata"], &metadata)      // absent if metadata does not change
	metadata["resourceVersion"], _ = json.Marshal(version) // a string
	fields["metadata"], _ = json.Marshal(metadata)         // just decoded
	return json.Marshal(fields)
}

// unwrapped returns the content of an unstructured object, and any other value as it is.
func unwrapped(value any) any {
	if content, isObject, _ := contentOf(value); isObject {
		return content
	}
	return value
}

// merge returns a value like the unwrapped live with the changes made, or the zero Value if there are none.
func merge(desired, live any, opts []Option) (reflect.Value, Diff, error) {
	settings, err := settingsOf(opts)
	if err != nil || settings.surelyMatches(desired, live) && !settings.mayNeedFilling(live) {
		return reflect.Value{}, nil, err
	}
	c, err := newComparison(desired, live, settings)
	if err != nil {
		return reflect.Value{}, nil, err
	}
	if err := c.checkController(); err != nil {
		return reflect.Value{}, nil, err
	}
	c.merging, c.creating = true, c.typ.Resource && !hasIdentity(c.live.tree)
	result, err := c.run()
	if err != nil || result.merged == nil {
		return reflect.Value{}, result.diff, err
	}
	merged, treeErr := tree.Update(reflect.ValueOf(unwrapped(live)), c.live.tree, result.merged)
	if treeErr != nil {
		return reflect.Value{}, nil, treeError("desired", treeErr)
	}
	return merged, result.diff, nil
}

// mayNeedFilling reports whether live may be about to be created, and lack something although it matches:
// its name, an ignored path, or a zero that only unstructured input can hold.
func (s *settings) mayNeedFilling(live any) bool {
	if content, _, isUnstructured := contentOf(live); isUnstructured {
		return !hasIdentity(content)
	}
	object, ok := live.(metav1.Object)
	return ok && object.GetUID() == "" && object.GetResourceVersion() == "" &&
		(len(s.rules) > 0 || object.GetName() == "" || object.GetNamespace() == "")
}

func (c *comparison) checkController() error {
	wanted, actual := controllerOf(c.wish), controllerOf(c.live.tree)
	if !c.typ.Resource || wanted == nil || actual == nil || schema.Text(wanted["uid"]) == schema.Text(actual["uid"]) {
		return nil
	}
	return fmt.Errorf("specdiff: %w: %v %q with UID %v", ErrOtherController, actual["kind"], actual["name"], actual["uid"])
}

func controllerOf(object any) schema.Object {
	references, _ := schema.Lookup(object, "metadata", "ownerReferences").([]any)
	for _, item := range references {
		if reference, _ := item.(schema.Object); reference["controller"] == true {
			return reference
		}
	}
	return nil
}
