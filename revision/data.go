package revision

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

const (
	formatAnnotation = "reconcilekit/revision-format"
	formatVersion    = "1"

	// patchKey makes the data a strategic merge patch that replaces a StatefulSet's or DaemonSet's template.
	patchKey = "$patch"

	// maxSize is the most that etcd stores by default.
	maxSize = 3 << 19
)

// ErrUnreadable says that a revision is missing, is damaged, has a newer format, or holds a field that the
// template's Go type lacks. What its members run is unknown, so they cannot be updated in place.
var ErrUnreadable = errors.New("the revision cannot be read")

// Decode sets *into to the template that a revision holds, as it was stored. It reads the revisions of [Sync], of
// StatefulSets and of DaemonSets. After an error, *into is as it was.
func Decode[T any](revision *appsv1.ControllerRevision, into *T) error {
	if into == nil {
		return badInput(field.Required(field.NewPath("into"), ""))
	}
	var template T
	if err := read(revision, &template); err != nil {
		cause := invalid(field.NewPath("revision"), err)
		if revision != nil {
			cause.BadValue = revision.Name
		}
		return fmt.Errorf("revision: %w: %w", ErrUnreadable, excerpt.Error(cause))
	}
	*into = template
	return nil
}

// PodTemplate returns the pod template that a revision holds, with the API server's defaults filled in. Two
// results differ only where their pods would, even if a StatefulSet stored one and [Sync] the other.
func PodTemplate(revision *appsv1.ControllerRevision) (*corev1.PodTemplateSpec, error) {
	template := &corev1.PodTemplateSpec{}
	if err := Decode(revision, template); err != nil {
		return nil, err
	}
	withDefaults(template)
	return template, nil
}

func knownFormat(revision *appsv1.ControllerRevision) bool {
	version, marked := revision.Annotations[formatAnnotation]
	return !marked || version == formatVersion
}

// read decodes a revision's template into a pointer to a zero value.
func read(revision *appsv1.ControllerRevision, into any) error {
	switch {
	case revision == nil:
		return errors.New("it is missing")
	case !knownFormat(revision):
		return errors.New("a newer release wrote it")
	}
	data, err := revision.Data.MarshalJSON()
	if err != nil {
		return err
	}
	template, err := unwrap(data)
	if err != nil {
		return err
	}
	return unmarshal(template, into)
}

// unwrap returns the JSON of the template in a revision's data.
func unwrap(data []byte) ([]byte, error) {
	var envelope struct {
		Spec struct {
			Template json.RawMessage `json:"template"`
		} `json:"spec"`
	}
	if err := kjson.Unmarshal(data, &envelope); err != nil {
		return nil, err
	}
	template := envelope.Spec.Template
	if len(template) == 0 || string(template) == "null" {
		return nil, errors.New("its data has no spec.template")
	}
	// With sorted keys the directive comes first, which saves decoding twice.
	if rest, ok := bytes.CutPrefix(template, []byte(`{"`+patchKey+`":"replace",`)); ok {
		return append([]byte("{"), rest...), nil
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(template, &members) != nil || members[patchKey] == nil {
		return template, nil
	}
	delete(members, patchKey)
	return json.Marshal(members)
}

// wrap returns the data for a template's JSON.
//
// Data is immutable byte for byte, and the server decodes and encodes it again to apply any patch. So it is
// written as the server would: keys sorted, HTML escaped, numbers as int64 or float64.
func wrap(template []byte, t reflect.Type) ([]byte, error) {
	var content any
	// The second round turns -0.0, which is written as -0, into the 0 that the server reads it as.
	for range 2 {
		content = nil
		err := kjson.Unmarshal(template, &content)
		if err == nil {
			template, err = json.Marshal(content)
		}
		if err != nil {
			return nil, err
		}
	}
	if members, ok := content.(map[string]any); ok {
		if _, reserved := members[patchKey]; reserved {
			return nil, fmt.Errorf("its key %q is reserved", patchKey)
		}
		if t == reflect.TypeFor[corev1.PodTemplateSpec]() {
			members[patchKey] = "replace"
		}
	}
	return json.Marshal(map[string]any{"spec": map[string]any{"template": content}})
}
