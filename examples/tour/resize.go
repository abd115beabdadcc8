package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/reconcilekit/reconcilekit/resize"
)

// tourResize judges three changes to a running pod, and carries out the one that needs no new pod.
func tourResize() error {
	features, err := resize.FeaturesOf("v1.34.3")
	if err != nil {
		return err
	}
	policy := resize.Policy{Features: features, Soak: 30 * time.Second}
	old, larger := resizeTemplate("1Gi", "2Gi"), resizeTemplate("1Gi", "4Gi")
	pod := &corev1.Pod{Spec: *old.Spec.DeepCopy()}
	pod.Name, pod.UID = "db-0", "4c1e"
	pod.Labels = map[string]string{appsv1.ControllerRevisionHashLabelKey: "v1"}
	resizeKubelet(pod)

	reconfigured := larger.DeepCopy()
	reconfigured.Annotations = map[string]string{"config-checksum": "9f2c"}
	fmt.Println("Three new templates for a running pod:")
	for _, to := range []*corev1.PodTemplateSpec{reconfigured, resizeTemplate("1Gi", ""), larger} {
		a, err := resize.Assess(pod, old, to, policy)
		if err != nil {
			return err
		}
		fmt.Printf("  %s: %s\n", a.Verdict, a.Message)
	}

	fmt.Println("The last one, step by step:")
	r := resize.Request{Pod: pod, From: old, To: larger, Revision: "v2", Policy: policy, Now: time.Now()}
	for {
		step, err := resize.Next(r)
		if err != nil {
			return err
		}
		fmt.Printf("  %s (%s)\n", step.Action, step.Reason)
		switch {
		case step.Patch != nil:
			stored, err := resizeServer(r.Pod, step.Patch)
			r = r.After(step, stored, err)
		case step.Action == resize.Wait:
			r.Now = r.Now.Add(step.RequeueAfter)
			resizeKubelet(r.Pod)
		default:
			return nil
		}
	}
}

func resizeTemplate(request, limit string) *corev1.PodTemplateSpec {
	memory := corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(request)}}
	if limit != "" {
		memory.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(limit)}
	}
	return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Resources: memory}}}}
}

// resizeServer plays the API server.
func resizeServer(pod *corev1.Pod, patch []byte) (*corev1.Pod, error) {
	text, err := json.Marshal(pod)
	if err != nil {
		return nil, err
	}
	text, err = strategicpatch.StrategicMergePatch(text, patch, pod)
	stored := &corev1.Pod{}
	return stored, errors.Join(err, json.Unmarshal(text, stored))
}

// resizeKubelet plays a kubelet that has room.
func resizeKubelet(pod *corev1.Pod) {
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "db", Resources: pod.Spec.Containers[0].Resources.DeepCopy()}}
}
