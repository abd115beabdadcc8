package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

// runPod takes a pod one stage further: its containers start, turn ready, are resized, and end.
func runPod(c *client, stored *corev1.Pod) bool {
	switch {
	case !holdsVolumes(stored):
		return false
	case apiserver.Ended(stored):
		return stored.DeletionTimestamp != nil && c.send(apiserver.Request{Call: pass.Call{Verb: pass.Delete, Object: stored}, Force: true})
	}
	pod := *stored
	pod.Status = *stored.Status.DeepCopy()
	pod.Status.ObservedGeneration = pod.Generation
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = ptr.To(c.now())
	}
	if pod.DeletionTimestamp != nil && !c.has(KeepsRunning, pod.Name) {
		end(c, &pod, 0)
	} else {
		runContainers(c, &pod)
	}
	setReadiness(c, &pod)
	return !same(&pod.Status, &stored.Status) && update(c, stored, "status", func(p *corev1.Pod) { p.Status = pod.Status })
}

func runContainers(c *client, pod *corev1.Pod) {
	wasRunning := pod.Status.Phase == corev1.PodRunning
	if wasRunning {
		resize(c, pod)
	}
	pod.Status.InitContainerStatuses = containerStatuses(c, pod, pod.Spec.InitContainers, pod.Status.InitContainerStatuses, "")
	held := ""
	for i := range pod.Status.InitContainerStatuses {
		switch status := &pod.Status.InitContainerStatuses[i]; {
		case status.State.Waiting != nil:
			held = "PodInitializing"
		case pod.Spec.InitContainers[i].RestartPolicy == nil && status.State.Running != nil:
			terminate(c, status, 0)
			status.Ready = true
		}
	}
	pod.Status.ContainerStatuses = containerStatuses(c, pod, pod.Spec.Containers, pod.Status.ContainerStatuses, held)
	setCondition(c, pod, corev1.PodInitialized, held == "", "")

	waitsAs := func(reasons ...string) bool {
		return slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
			return s.State.Waiting != nil && slices.Contains(reasons, s.State.Waiting.Reason)
		})
	}
	switch {
	case waitsAs(crashLoop) && pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		end(c, pod, 1)
	case waitsAs(imagePull, noConfig, noVolume, "PodInitializing"):
	case wasRunning && pod.Spec.RestartPolicy != corev1.RestartPolicyAlways && !waitsAs(crashLoop) && !c.has(KeepsRunning, pod.Name):
		end(c, pod, 0)
	default:
		pod.Status.Phase = corev1.PodRunning
	}
}

// The reasons for which a container waits.
const (
	crashLoop = "CrashLoopBackOff"
	imagePull = "ImagePullBackOff"
	noConfig  = "CreateContainerConfigError"
	noVolume  = "ContainerCreating"
)

// containerStatuses starts the containers that can start, and makes ready those that were running already.
func containerStatuses(c *client, pod *corev1.Pod, containers []corev1.Container, before []corev1.ContainerStatus, held string) []corev1.ContainerStatus {
	var statuses []corev1.ContainerStatus
	for i := range containers {
		container := &containers[i]
		status := corev1.ContainerStatus{Name: container.Name}
		if known := statusOf(before, container.Name); known != nil {
			status = *known
		}
		if status.Resources == nil {
			status.Resources, status.AllocatedResources = container.Resources.DeepCopy(), container.Resources.Requests
		}
		runs := status.State.Running != nil && status.Image == container.Image
		switch reason := waitReason(c, pod, container, held, runs); {
		case status.State.Terminated != nil:
		case reason != "":
			status.State, status.Ready, status.Started = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}, false, ptr.To(false)
		case runs:
			status.Ready = !c.has(Unready, pod.Name)
		default:
			start(c, &status)
		}
		status.Image = container.Image
		statuses = append(statuses, status)
	}
	return statuses
}

func statusOf(statuses []corev1.ContainerStatus, name string) *corev1.ContainerStatus {
	if at := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == name }); at >= 0 {
		return &statuses[at]
	}
	return nil
}

func waitReason(c *client, pod *corev1.Pod, container *corev1.Container, held string, runs bool) string {
	switch {
	case held != "":
		return held
	case !runs && lacksVolume(c, pod):
		return noVolume
	case !runs && c.has(BrokenImage, container.Image):
		return imagePull
	case !runs && lacksEnvironment(c, pod, container):
		return noConfig
	case c.has(CrashingImage, container.Image):
		return crashLoop
	}
	return ""
}

func lacksVolume(c *client, pod *corev1.Pod) (lacks bool) {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.ConfigMap != nil && isMissing[*corev1.ConfigMap](c, pod, v.ConfigMap.Name, v.ConfigMap.Optional) ||
			v.Secret != nil && isMissing[*corev1.Secret](c, pod, v.Secret.SecretName, v.Secret.Optional)
	})
}

func lacksEnvironment(c *client, pod *corev1.Pod, container *corev1.Container) (lacks bool) {
	return slices.ContainsFunc(container.EnvFrom, func(e corev1.EnvFromSource) bool {
		return e.ConfigMapRef != nil && isMissing[*corev1.ConfigMap](c, pod, e.ConfigMapRef.Name, e.ConfigMapRef.Optional) ||
			e.SecretRef != nil && isMissing[*corev1.Secret](c, pod, e.SecretRef.Name, e.SecretRef.Optional)
	}) || slices.ContainsFunc(container.Env, func(e corev1.EnvVar) bool {
		from := ptr.Deref(e.ValueFrom, corev1.EnvVarSource{})
		return from.ConfigMapKeyRef != nil && isMissing[*corev1.ConfigMap](c, pod, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional) ||
			from.SecretKeyRef != nil && isMissing[*corev1.Secret](c, pod, from.SecretKeyRef.Name, from.SecretKeyRef.Optional)
	})
}

func isMissing[T interface {
	pass.Object
	comparable
}](c *client, pod *corev1.Pod, name string, optional *bool) (missing bool) {
	var none T
	return !ptr.Deref(optional, false) && apiserver.Find[T](c.store, pod.Namespace, name) == none
}

func start(c *client, status *corev1.ContainerStatus) {
	status.RestartCount += count(status.State.Running != nil)
	status.State, status.Ready, status.Started = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: c.now()}}, false, ptr.To(true)
}

func terminate(c *client, status *corev1.ContainerStatus, exitCode int32) {
	state := &corev1.ContainerStateTerminated{ExitCode: exitCode, Reason: "Completed", FinishedAt: c.now()}
	if exitCode != 0 {
		state.Reason = "Error"
	}
	status.State, status.Ready, status.Started = corev1.ContainerState{Terminated: state}, false, ptr.To(false)
}

func end(c *client, pod *corev1.Pod, exitCode int32) {
	if exitCode == 0 && pod.Status.Phase == corev1.PodRunning {
		pod.Status.Phase = corev1.PodSucceeded
	} else {
		pod.Status.Phase = corev1.PodFailed
	}
	for i := range pod.Status.ContainerStatuses {
		terminate(c, &pod.Status.ContainerStatuses[i], exitCode)
	}
}

func setReadiness(c *client, pod *corev1.Pod) {
	ready := pod.Status.Phase == corev1.PodRunning && !slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return !s.Ready })
	gated := slices.ContainsFunc(pod.Spec.ReadinessGates, func(g corev1.PodReadinessGate) bool { return apiserver.Condition(&pod.Status, g.ConditionType) == nil })
	reason := ""
	if !ready {
		reason = "ContainersNotReady"
	}
	setCondition(c, pod, corev1.ContainersReady, ready, reason)
	if ready && gated {
		reason = "ReadinessGatesNotReady"
	}
	setCondition(c, pod, corev1.PodReady, ready && !gated, reason)
}

func setCondition(c *client, pod *corev1.Pod, kind corev1.PodConditionType, holds bool, reason string) {
	condition := corev1.PodCondition{Type: kind, Status: conditionStatus(holds), Reason: reason, ObservedGeneration: pod.Generation, LastTransitionTime: c.now()}
	at := slices.IndexFunc(pod.Status.Conditions, func(other corev1.PodCondition) bool { return other.Type == kind })
	if at < 0 {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
		return
	}
	if before := pod.Status.Conditions[at]; before.Status == condition.Status {
		condition.LastTransitionTime = before.LastTransitionTime
	}
	pod.Status.Conditions[at] = condition
}

func conditionStatus(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}
