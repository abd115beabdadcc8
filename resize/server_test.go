package resize_test

import (
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/reconcilekit/reconcilekit/resize"
)

// patchPod stands in for an API server. It returns pod with a step's patch applied: to its resources through
// the subresource, and otherwise to its metadata.
func patchPod(pod *corev1.Pod, step resize.Step) (*corev1.Pod, error) {
	text, err := json.Marshal(pod)
	if err != nil {
		return nil, err
	}
	if step.PatchType == types.StrategicMergePatchType {
		text, err = strategicpatch.StrategicMergePatch(text, step.Patch, pod)
	} else {
		text, err = jsonpatch.MergePatch(text, step.Patch)
	}
	stored := &corev1.Pod{}
	if err := errors.Join(err, json.Unmarshal(text, stored)); err != nil {
		return nil, err
	}
	resized := !equality.Semantic.DeepEqual(pod.Spec, stored.Spec)
	switch {
	case stored.UID != pod.UID || stored.ResourceVersion != pod.ResourceVersion:
		return nil, errConflict
	case resized && step.Subresource != "resize":
		return nil, answer(422, "pod updates may not change fields other than")
	case step.Subresource == "resize":
		pod.ObjectMeta.DeepCopyInto(&stored.ObjectMeta)
	}
	if resized {
		stored.Generation++
	}
	stored.ResourceVersion = fmt.Sprint(pod.ResourceVersion, "1")
	return stored, nil
}
