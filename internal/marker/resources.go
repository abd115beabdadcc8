package marker

import (
	"encoding/json"
	"errors"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Resources holds a pod's requests and limits by container name, init containers included.
type Resources map[string]Requirements

// PodLevel is the key in [Resources] for the pod's own. No container can have this name.
const PodLevel = "."

// Requirements is the part of [corev1.ResourceRequirements] that a resize changes.
type Requirements struct {
	Requests List `json:"requests,omitempty"`
	Limits   List `json:"limits,omitempty"`
}

// List is a [corev1.ResourceList] that is safe to read from an annotation.
type List corev1.ResourceList

// modest keeps out a quantity such as 1e-999999999, which takes minutes to parse.
var modest = regexp.MustCompile(`^[0-9.]{1,32}([a-zA-Z]{0,2}|[eE][-+]?[0-9]{1,2})$`)

// UnmarshalJSON implements [json.Unmarshaler].
func (l *List) UnmarshalJSON(data []byte) error {
	var texts map[corev1.ResourceName]string
	if err := json.Unmarshal(data, &texts); err != nil {
		return err
	}
	*l = make(List, len(texts))
	for name, text := range texts {
		if !modest.MatchString(text) {
			return errQuantity
		}
		q, err := resource.ParseQuantity(text)
		if err != nil {
			return errQuantity
		}
		(*l)[name] = q
	}
	return nil
}

var errQuantity = errors.New("a request or limit is not a quantity")
