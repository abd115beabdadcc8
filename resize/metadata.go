package resize

import (
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/equal"
	"github.com/reconcilekit/reconcilekit/internal/marker"
)

// edits are changes to labels or annotations, as a merge patch has them: nil removes a key.
type edits map[string]*string

// metadataEdits is how the labels and annotations of one template differ from another's.
type metadataEdits struct {
	labels, annotations edits
}

var otherMetadata = equal.Except[metav1.ObjectMeta](
	equal.Field{Of: reflect.TypeFor[metav1.ObjectMeta](), Name: "Labels"},
	equal.Field{Of: reflect.TypeFor[metav1.ObjectMeta](), Name: "Annotations"},
	equal.Field{Of: reflect.TypeFor[metav1.ObjectMeta](), Name: "CreationTimestamp"},
)

// editsBetween leaves out the two keys that the protocol itself writes.
func editsBetween(from, to *metav1.ObjectMeta, p *Policy) metadataEdits {
	return metadataEdits{
		labels:      editsOf(from.Labels, to.Labels, p.revisionLabel()),
		annotations: editsOf(from.Annotations, to.Annotations, marker.Annotation),
	}
}

func editsOf(from, to map[string]string, except string) edits {
	e := edits{}
	for key := range from {
		if _, kept := to[key]; !kept {
			e[key] = nil
		}
	}
	for key, value := range to {
		if old, had := from[key]; !had || old != value {
			e[key] = &value
		}
	}
	delete(e, except)
	return e
}

func (m metadataEdits) empty() bool {
	return len(m.labels)+len(m.annotations) == 0
}

// forbidden names the first edit that the policy does not allow on a running pod.
func (m metadataEdits) forbidden(p *Policy) *finding {
	if key, ok := m.labels.firstOutside(p.PatchLabels); ok {
		return found(ReasonMetadataChanged, "The template's label %q changes.", key)
	}
	if key, ok := m.annotations.firstOutside(p.PatchAnnotations); ok {
		return found(ReasonMetadataChanged, "The template's annotation %q changes.", key)
	}
	return nil
}

func (e edits) firstOutside(allowed []string) (string, bool) {
	for _, key := range keysOf(e, nil) {
		matches := func(pattern string) bool {
			prefix, wild := strings.CutSuffix(pattern, "*")
			return key == pattern || wild && strings.HasPrefix(key, prefix)
		}
		if !slices.ContainsFunc(allowed, matches) {
			return key, true
		}
	}
	return "", false
}
