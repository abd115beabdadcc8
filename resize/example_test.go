package resize_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/reconcilekit/reconcilekit/resize"
)

func ExampleOnlyResourcesDiffer() {
	database := func(memory string) *corev1.PodTemplateSpec {
		size := corev1.ResourceList{"memory": resource.MustParse(memory)}
		return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "db", Image: "db:17", Resources: corev1.ResourceRequirements{Requests: size, Limits: size}},
		}}}
	}
	old, larger := database("1Gi"), database("2Gi")
	fmt.Println(resize.OnlyResourcesDiffer(&old.Spec, &larger.Spec))
	fmt.Println(resize.OnlyResourcesDiffer(&old.Spec, &database("1024Mi").Spec))

	larger.Spec.Containers[0].Image = "db:18"
	fmt.Println(resize.OnlyResourcesDiffer(&old.Spec, &larger.Spec))
	// Output:
	// true
	// false
	// false
}

func ExampleAssess() {
	database := func(memory string) *corev1.PodTemplateSpec {
		size := corev1.ResourceList{"memory": resource.MustParse(memory)}
		return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "db", Image: "db:17", Resources: corev1.ResourceRequirements{Requests: size, Limits: size}},
		}}}
	}
	pod := &corev1.Pod{Spec: database("2Gi").Spec}

	for _, version := range []string{"v1.33.4", "v1.34.3"} {
		features, err := resize.FeaturesOf(version)
		if err != nil {
			panic(err)
		}
		a, err := resize.Assess(pod, database("2Gi"), database("1Gi"), resize.Policy{Features: features})
		if err != nil {
			panic(err)
		}
		fmt.Println(version, a.Verdict, a.Reason)
		if a.Verdict == resize.InPlace {
			fmt.Println(a.Message) // a.Resized goes to UpdateResize
		}
	}
	// Output:
	// v1.33.4 Recreate MemoryLimitLowered
	// v1.34.3 InPlace ResourcesOnly
	// The pod can be resized: memory request of container db from 2Gi to 1Gi, memory limit of container db from 2Gi to 1Gi.
}

func ExampleFeaturesOf() {
	features, err := resize.FeaturesOf("v1.35.1-eks-abc")
	if err != nil {
		panic(err)
	}
	fmt.Println(features.LowerMemoryLimits, features.PodLevel)
	// Output: true false
}

func ExampleStatusOf() {
	pod := &corev1.Pod{}
	pod.Generation, pod.Status.ObservedGeneration = 2, 2
	pod.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: corev1.PodReasonInfeasible, ObservedGeneration: 2,
	}}
	fmt.Println(resize.StatusOf(pod).State)

	pod.Generation = 3 // the answer to the next resize still holds the old condition
	fmt.Println(resize.StatusOf(pod).State)
	// Output:
	// Infeasible
	// Unobserved
}

func ExampleClassify() {
	// Both are a 404.
	noPod := apierrors.NewNotFound(corev1.Resource("pods"), "db-0")
	noSubresource := apierrors.NewGenericServerResponse(404, "PATCH", schema.GroupResource{}, "", "", 0, false)
	for _, err := range []error{noPod, noSubresource} {
		failure := resize.Classify(err)
		fmt.Println(failure.Reason, failure.NeedsRecreate)
	}
	// Output:
	// PodGone false
	// Unsupported true
}

func ExampleRun() {
	database := func(memory string) *corev1.PodTemplateSpec {
		size := corev1.ResourceList{"memory": resource.MustParse(memory)}
		return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "db", Image: "db:17", Resources: corev1.ResourceRequirements{Requests: size, Limits: size}},
		}}}
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "db-0", UID: "6f1c", Labels: map[string]string{"controller-revision-hash": "a"}},
		Spec:       database("1Gi").Spec,
	}
	// This stands in for the API server. With client-go it is
	// pods.Patch(ctx, pod.Name, step.PatchType, step.Patch, metav1.PatchOptions{}, step.Subresource)
	send := func(step resize.Step) (*corev1.Pod, error) {
		text, _ := json.Marshal(pod)
		text, err := strategicpatch.StrategicMergePatch(text, step.Patch, pod)
		if err != nil {
			return nil, err
		}
		pod = &corev1.Pod{}
		return pod, json.Unmarshal(text, pod)
	}

	step, err := resize.Run(resize.Request{
		Pod: pod, From: database("1Gi"), To: database("2Gi"), Revision: "b", Now: time.Now(),
	}, send)
	if err != nil {
		panic(err)
	}
	fmt.Println(pod.Spec.Containers[0].Resources.Limits.Memory(), step.Action, step.RequeueAfter)
	fmt.Println(step.Message)
	// Output:
	// 2Gi Wait 10s
	// No kubelet has reported the resources of the pod's containers.
}

func ExampleNext() {
	database := func(memory string) *corev1.PodTemplateSpec {
		size := corev1.ResourceList{"memory": resource.MustParse(memory)}
		return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "db", Image: "db:17", Resources: corev1.ResourceRequirements{Requests: size, Limits: size}},
		}}}
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "db-0", UID: "6f1c", Labels: map[string]string{"controller-revision-hash": "a"}},
		Spec:       database("1Gi").Spec,
	}
	// This stands in for the API server. With client-go it is
	// pods.Patch(ctx, pod.Name, step.PatchType, step.Patch, metav1.PatchOptions{}, step.Subresource)
	send := func(step resize.Step) (*corev1.Pod, error) {
		text, _ := json.Marshal(pod)
		text, err := strategicpatch.StrategicMergePatch(text, step.Patch, pod)
		if err != nil {
			return nil, err
		}
		pod = &corev1.Pod{}
		return pod, json.Unmarshal(text, pod)
	}

	r := resize.Request{
		Pod: pod, From: database("1Gi"), To: database("2Gi"), Revision: "b",
		Policy: resize.Policy{Soak: 30 * time.Second}, Now: time.Now(),
	}
	for {
		step, err := resize.Next(r)
		if err != nil {
			panic(err)
		}
		fmt.Println(step.Action, step.Reason)
		switch {
		case step.Patch != nil:
			stored, err := send(step)
			r = r.After(step, stored, err)
		case step.Action == resize.Wait:
			// An operator requeues here. Meanwhile time passes, and the kubelet does its work.
			r.Now = r.Now.Add(step.RequeueAfter)
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "db", Resources: &pod.Spec.Containers[0].Resources}}
		default:
			return
		}
	}
	// Output:
	// Mark ResourcesOnly
	// Resize ResourcesOnly
	// Wait Unobserved
	// StampDone Done
	// Wait Soaking
	// Finish Done
	// Nothing UpToDate
}

func ExampleRequest_After() {
	database := func(memory string) *corev1.PodTemplateSpec {
		size := corev1.ResourceList{"memory": resource.MustParse(memory)}
		return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "db", Image: "db:17", Resources: corev1.ResourceRequirements{Requests: size, Limits: size}},
		}}}
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "db-0", UID: "6f1c", Labels: map[string]string{"controller-revision-hash": "a"}},
		Spec:       database("1Gi").Spec,
	}
	// This stands in for the API server. With client-go it is
	// pods.Patch(ctx, pod.Name, step.PatchType, step.Patch, metav1.PatchOptions{}, step.Subresource)
	send := func(step resize.Step) (*corev1.Pod, error) {
		text, _ := json.Marshal(pod)
		text, err := strategicpatch.StrategicMergePatch(text, step.Patch, pod)
		if err != nil {
			return nil, err
		}
		pod = &corev1.Pod{}
		return pod, json.Unmarshal(text, pod)
	}

	r := resize.Request{Pod: pod, From: database("1Gi"), To: database("2Gi"), Revision: "b", Now: time.Now()}
	mark, _ := resize.Next(r)
	marked, err := send(mark)
	r = r.After(mark, marked, err)

	overQuota := apierrors.NewForbidden(corev1.Resource("pods"), "db-0", errors.New("exceeded quota: compute"))
	noSubresource := apierrors.NewGenericServerResponse(404, "PATCH", schema.GroupResource{}, "", "", 0, false)
	refused, _ := resize.Next(r)
	for _, refusal := range []error{overQuota, noSubresource} {
		step, _ := resize.Next(r.After(refused, nil, refusal))
		fmt.Println(step.Action, step.Reason)
	}
	// Output:
	// Blocked QuotaExceeded
	// NeedsRecreate Unsupported
}
