package resize_test

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/resize"
)

// database renders a pod template with this memory limit.
func database(memory string) *corev1.PodTemplateSpec {
	return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "db", Image: "db:17",
		Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"memory": resource.MustParse(memory)}},
	}}}}
}

// databasePod returns a running pod at revision "a", with the request that the server fills in.
func databasePod(memory string) *corev1.Pod {
	t := database(memory)
	t.Spec.Containers[0].Resources.Requests = t.Spec.Containers[0].Resources.Limits.DeepCopy()
	return running(t)
}

func ExampleOnlyResourcesDiffer() {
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
	pod := databasePod("2Gi")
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
	pod := databasePod("1Gi")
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
	for _, err := range []error{noPod, errNoSubresource} {
		failure := resize.Classify(err)
		fmt.Println(failure.Reason, failure.NeedsRecreate)
	}
	// Output:
	// PodGone false
	// Unsupported true
}

// advance is all that an operator needs for one pod. With client-go, patchPod is
//
//	pods.Patch(ctx, pod.Name, step.PatchType, step.Patch, metav1.PatchOptions{}, step.Subresource)
func advance(r resize.Request) (*corev1.Pod, resize.Step, error) {
	pod := r.Pod
	last, err := resize.Run(r, func(step resize.Step) (*corev1.Pod, error) {
		stored, err := patchPod(pod, step)
		if err == nil {
			pod = stored
		}
		return stored, err
	})
	return pod, last, err
}

func ExampleRun() {
	pod, step, err := advance(resize.Request{
		Pod: databasePod("1Gi"), From: database("1Gi"), To: database("2Gi"), Revision: "b", Now: time.Now(),
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(pod.Spec.Containers[0].Resources.Limits.Memory(), step.Action, step.RequeueAfter)
	fmt.Println(step.Message)
	// Output:
	// 2Gi Wait 10s
	// The kubelet has not yet seen the pod's current spec.
}

func ExampleNext() {
	r := resize.Request{
		Pod: databasePod("1Gi"), From: database("1Gi"), To: database("2Gi"), Revision: "b",
		Policy: resize.Policy{Soak: 30 * time.Second}, Now: noon,
	}
	for {
		step, err := resize.Next(r)
		if err != nil {
			panic(err)
		}
		fmt.Println(step.Action, step.Reason)
		switch {
		case step.Patch != nil:
			// With client-go:
			// pods.Patch(ctx, r.Pod.Name, step.PatchType, step.Patch, metav1.PatchOptions{}, step.Subresource)
			stored, err := patchPod(r.Pod, step)
			r = r.After(step, stored, err)
		case step.Action == resize.Wait:
			// An operator requeues here. Meanwhile time passes, and the kubelet does its work.
			r.Now = r.Now.Add(step.RequeueAfter)
			actuate(r.Pod)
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
	r := resize.Request{Pod: databasePod("1Gi"), From: database("1Gi"), To: database("2Gi"), Revision: "b", Now: noon}
	mark, _ := resize.Next(r)
	marked, err := patchPod(r.Pod, mark)
	r = r.After(mark, marked, err)

	send, _ := resize.Next(r)
	for _, refusal := range []error{errQuota, errNoSubresource} {
		step, _ := resize.Next(r.After(send, nil, refusal))
		fmt.Println(step.Action, step.Reason)
	}
	// Output:
	// Blocked QuotaExceeded
	// NeedsRecreate Unsupported
}
