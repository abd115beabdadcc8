package rollout_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// Package resize says how each pod can be updated, and the planner says when.
func Example_resize() {
	templates := map[string]*corev1.PodTemplateSpec{"v1": templateWithCPU("1"), "v2": templateWithCPU("2")}
	pods := []*corev1.Pod{runningPod("db-0", templates["v1"]), runningPod("db-1", templates["v1"])}
	r := rollout.Request{Name: "db", Replicas: ptr.To[int32](2), Current: "v1", Update: "v2", Now: time.Now()}
	features, err := resize.FeaturesOf("v1.34.3")
	if err == nil {
		err = reconcile(r, pods, templates, resize.Policy{Features: features, Soak: r.Strategy.MinReady})
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// db-1 is outdated, and is updated in place.
	// db-1: Mark
	// db-1: Resize
}

func reconcile(r rollout.Request, pods []*corev1.Pod, templates map[string]*corev1.PodTemplateSpec, policy resize.Policy) error {
	resizes := map[string]resize.Request{}
	for _, pod := range pods {
		member, err := rollout.FromPod(pod, policy.RevisionLabel)
		if err != nil {
			return err
		}
		// With package revision, also set FromLost to Result.Lost(member.Revision).
		resizes[pod.Name] = resize.Request{
			Pod: pod, From: templates[member.Revision], To: templates[r.Update], Revision: r.Update, Policy: policy, Now: r.Now,
		}
		switch finding, err := resize.Next(resizes[pod.Name]); {
		case err != nil || finding.Action == resize.Blocked:
			member.Method = rollout.Blocked // and report err or finding.Message
		case finding.Action == resize.NeedsRecreate:
			member.Method = rollout.Recreate
		default:
			member.Method = rollout.InPlace
		}
		r.Members = append(r.Members, member)
	}
	plan, err := rollout.Next(r)
	if err != nil {
		return err
	}
	// Store plan.Pending here. Create and Delete steps are sent in the same loop.
	for _, step := range plan.Steps {
		fmt.Println(step.Message)
		if step.Action == rollout.UpdateInPlace {
			err = errors.Join(err, drive(resizes[step.Name]))
		}
	}
	return err
}

// drive sends a pod's writes until it has to wait.
func drive(r resize.Request) error {
	pod := r.Pod
	_, err := resize.Run(r, func(step resize.Step) (_ *corev1.Pod, err error) {
		fmt.Printf("%s: %s\n", pod.Name, step.Action)
		pod, err = patchPod(pod, step)
		return pod, err
	})
	return err
}

// patchPod stands in for the API server.
func patchPod(pod *corev1.Pod, step resize.Step) (*corev1.Pod, error) {
	text, err := json.Marshal(pod)
	if err != nil {
		return nil, err
	}
	if text, err = strategicpatch.StrategicMergePatch(text, step.Patch, pod); err != nil {
		return nil, err
	}
	stored := &corev1.Pod{}
	return stored, json.Unmarshal(text, stored)
}

func templateWithCPU(cpu string) *corev1.PodTemplateSpec {
	resources := corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}}
	return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "db:1", Resources: resources}}}}
}

func runningPod(name string, template *corev1.PodTemplateSpec) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), ResourceVersion: "7", Labels: map[string]string{"controller-revision-hash": "v1"}},
		Spec:       template.Spec,
		Status: corev1.PodStatus{
			Phase:      corev1.PodRunning,
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			ContainerStatuses: []corev1.ContainerStatus{
				{Name: "db", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}, Resources: &template.Spec.Containers[0].Resources},
			},
		},
	}
	pod.Spec.NodeName = "node-1"
	return pod
}
