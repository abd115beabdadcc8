package resize

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/equal"
	"github.com/reconcilekit/reconcilekit/internal/marker"
)

type podPatch struct {
	Metadata metadataPatch `json:"metadata"`
	Spec     *specPatch    `json:"spec,omitempty"`
}

type metadataPatch struct {
	UID             types.UID `json:"uid,omitempty"`
	ResourceVersion string    `json:"resourceVersion,omitempty"`
	Labels          edits     `json:"labels,omitempty"`
	Annotations     edits     `json:"annotations,omitempty"`
}

type specPatch struct {
	InitContainers []containerPatch `json:"initContainers,omitempty"`
	Containers     []containerPatch `json:"containers,omitempty"`
	Resources      *size            `json:"resources,omitempty"`
}

type containerPatch struct {
	Name      string `json:"name"`
	Resources size   `json:"resources"`
}

// withPatch returns s with a patch that applies only to this version of this pod.
func (s Step) withPatch(pod *corev1.Pod, patch podPatch) (Step, error) {
	if pod.UID == "" && pod.ResourceVersion == "" {
		return Step{}, badInput(field.Required(field.NewPath("Pod", "metadata", "uid"),
			"without it or a resourceVersion, the patch could reach another pod of the same name"))
	}
	patch.Metadata.UID, patch.Metadata.ResourceVersion = pod.UID, pod.ResourceVersion
	s.PatchType = types.MergePatchType
	if patch.Spec != nil {
		// A merge patch would replace the whole list of containers.
		s.PatchType, s.Subresource = types.StrategicMergePatchType, "resize"
	}
	var err error
	if s.Patch, err = json.Marshal(patch); err != nil {
		return Step{}, fmt.Errorf("resize: %w", err)
	}
	return s, nil
}

func (s Step) withMarker(pod *corev1.Pod, m marker.Marker) (Step, error) {
	text, err := m.Encode()
	if err != nil {
		return Step{}, fmt.Errorf("resize: cannot mark the pod: %w", err)
	}
	return s.withPatch(pod, podPatch{Metadata: metadataPatch{Annotations: edits{marker.Annotation: &text}}})
}

// specPatch returns the containers that differ from the target, if only by a fraction of a byte, or nil.
func (u *update) specPatch() *specPatch {
	if identical(u.live, u.target) {
		return nil
	}
	patch := &specPatch{}
	for c, role := range containers(&u.pod.Spec) {
		switch target := u.target[c.Name]; {
		case identical(u.live[c.Name], target):
		case role == regular:
			patch.Containers = append(patch.Containers, containerPatch{c.Name, target})
		default:
			patch.InitContainers = append(patch.InitContainers, containerPatch{c.Name, target})
		}
	}
	if target := u.target[podLevel]; !identical(u.live[podLevel], target) {
		patch.Resources = &target
	}
	return patch
}

func identical[T size | sizes](a, b T) bool {
	return equal.Values(&a, &b)
}
