package specdiff

import (
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
)

// Patch returns the change of [MergeInto] as a JSON merge patch, or nil if there is none. It changes neither
// argument. The patch of an object carries live's resourceVersion, so that the server answers Conflict if the
// object has changed since, and an object without one is an error. The patch of a part has no such guard.
// A merge patch cannot hold a null, so one that raw content should keep needs MergeInto and an update.
func Patch(desired, live any, opts ...Option) ([]byte, error) {
	var c call
	merged, _, err := c.merge(desired, live, opts)
	if err != nil || !merged.IsValid() {
		return nil, err
	}
	before, err := json.Marshal(c.live.value)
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
	return guard(patch, &c.live)
}

// guard adds to a merge patch the resourceVersion of live, if that is a whole object.
func guard(patch []byte, live *operand) ([]byte, error) {
	if !live.isWhole() {
		return patch, nil
	}
	version := live.metadata("resourceVersion")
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
