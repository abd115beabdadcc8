package resize_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/resize"
)

const (
	targetsPerPod = 8
	limitRanger   = "kubernetes.io/limit-ranger" // on a pod that got defaults
)

var dryRun = []string{metav1.DryRunAll}

func TestAssessAgreesWithTheServer(t *testing.T) {
	t.Run("shared", func(t *testing.T) {
		c := cluster.Shared(t)
		compare(t, c, policyFor(t, c), 2400)
	})
	t.Run("1.33", func(t *testing.T) {
		c := cluster.StartLab(t, cluster.LabOptions{Version: "1.33.4"}).Cluster
		compare(t, c, policyFor(t, c), 2400)
	})
	t.Run("1.32 with the gate on", func(t *testing.T) {
		c := cluster.StartLab(t, cluster.LabOptions{Version: "1.32.3", Flags: []string{"--feature-gates=InPlacePodVerticalScaling=true"}}).Cluster
		policy := policyFor(t, c)
		policy.Features.NoResize = false
		compare(t, c, policy, 600)
	})
}

// comparison asks Assess and the server the same questions, and counts the outcomes.
type comparison struct {
	t      *testing.T
	policy resize.Policy
	mutex  sync.Mutex
	counts map[string]int
}

func compare(t *testing.T, c *cluster.Cluster, policy resize.Policy, pairs int) {
	plain, limited := c.Namespace(t), c.Namespace(t)
	limitRange := &corev1.LimitRange{
		ObjectMeta: metav1.ObjectMeta{Namespace: limited, Name: "defaults"},
		Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{
			Type: corev1.LimitTypeContainer, Default: resources("cpu=1 memory=1Gi").Requests, DefaultRequest: resources("cpu=50m").Requests,
		}}},
	}
	require.NoError(t, c.Client.Create(t.Context(), limitRange))
	cluster.Await(t, "the LimitRange applies", func() bool {
		pod, err := c.Clientset.CoreV1().Pods(limited).Create(t.Context(), podFrom(template(""), limited), metav1.CreateOptions{DryRun: dryRun})
		return err == nil && len(pod.Spec.Containers[0].Resources.Limits) > 0
	})

	x := &comparison{t: t, policy: policy, counts: map[string]int{}}
	var group sync.WaitGroup
	for worker, namespace := range []string{plain, plain, limited} {
		group.Go(func() {
			for seed := worker; seed < pairs/targetsPerPod && !t.Failed(); seed += 3 {
				x.comparePod(c.Clientset.CoreV1().Pods(namespace), generator{rand.New(rand.NewPCG(1, uint64(seed)))})
			}
		})
	}
	group.Wait()

	if t.Failed() {
		return
	}
	total := 0
	for _, outcome := range slices.Sorted(maps.Keys(x.counts)) {
		t.Logf("%5d %s", x.counts[outcome], outcome)
		total += x.counts[outcome]
	}
	assert.Equal(t, pairs, total)
	assert.Greater(t, x.counts["InPlace, accepted"], pairs/5)
}

// comparePod makes one pod, and compares several targets for it by dry runs.
func (x *comparison) comparePod(pods typedcorev1.PodInterface, g generator) {
	inject := g.oneIn(4)
	create := func(from *corev1.PodTemplateSpec, options metav1.CreateOptions) (*corev1.Pod, error) {
		pod := podFrom(from, "")
		if inject {
			pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, container("injected", "cpu=100m/100m memory=0.1Gi/0.1Gi"))
		}
		return pods.Create(x.t.Context(), pod, options)
	}
	from := g.template()
	pod, err := create(from, metav1.CreateOptions{})
	for apierrors.IsInvalid(err) {
		from = g.template()
		pod, err = create(from, metav1.CreateOptions{})
	}
	if err == nil && g.oneIn(50) {
		pod.Status.Phase = corev1.PodSucceeded
		pod, err = pods.UpdateStatus(x.t.Context(), pod, metav1.UpdateOptions{})
	}
	if !assert.NoError(x.t, err) {
		return
	}
	pod.ResourceVersion = "" // controllers write the status of a pod with claims
	for range targetsPerPod {
		to := g.change(from)
		fresh, err := create(to, metav1.CreateOptions{DryRun: dryRun})
		if err != nil {
			fresh = nil
		}
		outcome, err := x.comparePair(pods, pod, fresh, from, to)
		if err != nil {
			x.t.Errorf("%v\nfrom %s\nto   %s\npod  %s", err, encode(from), encode(to), encode(pod.Spec))
			break
		}
		x.mutex.Lock()
		x.counts[outcome]++
		x.mutex.Unlock()
	}
	assert.NoError(x.t, pods.Delete(x.t.Context(), pod.Name, metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0)}))
}

// comparePair judges a verdict by the server, and by fresh: the pod that it makes from the new template, if any.
func (x *comparison) comparePair(pods typedcorev1.PodInterface, pod, fresh *corev1.Pod, from, to *corev1.PodTemplateSpec) (string, error) {
	a, err := resize.Assess(pod, from, to, x.policy)
	switch {
	case err != nil && fresh == nil:
		return "error, and the server makes no such pod", nil
	case err != nil:
		return "", fmt.Errorf("an error for a pod that the server makes: %w", err)
	case fresh == nil && a.Reason == resize.ReasonPodFinished:
		return "Recreate of a finished pod, and the server makes no such pod", nil
	case fresh == nil && a.Verdict == resize.Recreate && to.Spec.Resources != nil && pod.Annotations[limitRanger] != "":
		return "Recreate, and the server makes no such pod: a LimitRange's defaults exceed defaulted pod-level requests", nil
	case fresh == nil:
		return "", fmt.Errorf("%v (%s) for a pod that the server does not make", a.Verdict, a.Message)
	case a.Verdict == resize.Unchanged:
		return "Unchanged, like a new pod", sameResources(pod, fresh)
	case a.Verdict == resize.InPlace:
		return "InPlace, accepted", x.checkInPlace(pods, pod, a.Resized, fresh, from, to)
	}

	body := pod.DeepCopy()
	body.Spec.Containers, body.Spec.InitContainers, body.Spec.Resources = fresh.Spec.Containers, fresh.Spec.InitContainers, fresh.Spec.Resources
	stored, err := pods.UpdateResize(x.t.Context(), pod.Name, body, metav1.UpdateOptions{DryRun: dryRun})
	switch {
	case err == nil:
		why := explain(a, pod, stored, fresh)
		if why == "" {
			return "", fmt.Errorf("the server accepts what needs recreating: %s", a.Message)
		}
		return fmt.Sprintf("Recreate, accepted: %s: %s", a.Reason, why), nil
	case resize.Classify(err).Reason != resize.ReasonIneligible:
		return "", fmt.Errorf("classified as %s: %w", resize.Classify(err).Reason, err)
	}
	return fmt.Sprintf("Recreate, refused: %s", a.Reason), nil
}

// checkInPlace sends the body, and also the patch that Next would, and expects the resources of a new pod.
func (x *comparison) checkInPlace(pods typedcorev1.PodInterface, pod, body, fresh *corev1.Pod, from, to *corev1.PodTemplateSpec) error {
	updated, err := pods.UpdateResize(x.t.Context(), pod.Name, body, metav1.UpdateOptions{DryRun: dryRun})
	if err != nil {
		return fmt.Errorf("the server refuses the body: %w", err)
	}
	if err := sameResources(updated, fresh); err != nil {
		return err
	}
	r := resize.Request{Pod: pod, From: from, To: to, Revision: "b", Policy: x.policy, Now: time.Now()}
	step, err := resize.Next(r)
	if err != nil {
		return err
	}
	text, err := jsonpatch.MergePatch(encode(pod), step.Patch)
	if err != nil {
		return err
	}
	marked := &corev1.Pod{}
	if err := json.Unmarshal(text, marked); err != nil {
		return err
	}
	if step, err = resize.Next(r.After(step, marked, nil)); err != nil {
		return err
	}
	patched, err := pods.Patch(x.t.Context(), pod.Name, types.StrategicMergePatchType, step.Patch, metav1.PatchOptions{DryRun: dryRun}, step.Subresource)
	if err != nil {
		return fmt.Errorf("the server refuses the patch %s: %w", step.Patch, err)
	}
	if a, b := encode(patched.Spec), encode(updated.Spec); !jsonpatch.Equal(a, b) {
		return fmt.Errorf("the patch gives %s, the body %s", a, b)
	}
	return nil
}

// explain says why a pod is recreated although the server takes the resize, or "" if there is no good reason.
func explain(a resize.Assessment, pod, stored, fresh *corev1.Pod) string {
	last, next := amountsOf(pod), amountsOf(fresh)
	if sameResources(stored, fresh) != nil {
		return "the server drops a change of resources"
	}
	switch a.Reason {
	case resize.ReasonSpecChanged, resize.ReasonMetadataChanged:
		return "the server drops the rest of the change"
	case resize.ReasonStaleEnv:
		return "a variable would keep its old value"
	case resize.ReasonPodFinished:
		return "no kubelet would apply it"
	case resize.ReasonPodLevelResources:
		if stored.Spec.Resources == nil || len(stored.Spec.Resources.Limits) == 0 {
			return "the server drops pod-level resources"
		}
	case resize.ReasonResourceImmutable:
		for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			if c.Resources.Requests == nil || c.Resources.Limits == nil {
				return "the server overlooks a resource in a list that was empty"
			}
		}
	case resize.ReasonResourceRemoved:
		for key, amount := range next {
			if key.limit && amount == 0 && last[key] != 0 {
				return "the kubelet would ignore a limit of zero"
			}
		}
		if pod.Annotations[limitRanger] != "" || fresh.Annotations[limitRanger] != "" {
			return "a LimitRange fills in what the template drops"
		}
	case resize.ReasonQOSChanged:
		if pod.Spec.Resources != nil && pod.Status.QOSClass == corev1.PodQOSBestEffort {
			return "the server takes a pod with an empty spec.resources for BestEffort"
		}
		if pod.Status.QOSClass != classOfWholeBytes(fresh) {
			return "whole bytes would make a request equal its limit"
		}
	}
	return ""
}

type amountKey struct {
	container string
	name      corev1.ResourceName
	limit     bool
}

// amountsOf returns the requests and limits of a pod's containers: cpu in thousandths, others in whole units.
func amountsOf(pod *corev1.Pod) map[amountKey]int64 {
	amounts := map[amountKey]int64{}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for limit, list := range map[bool]corev1.ResourceList{false: c.Resources.Requests, true: c.Resources.Limits} {
			for name, q := range list {
				scale := resource.Scale(0)
				if name == corev1.ResourceCPU {
					scale = resource.Milli
				}
				amounts[amountKey{c.Name, name, limit}] = q.ScaledValue(scale)
			}
		}
	}
	return amounts
}

func classOfWholeBytes(pod *corev1.Pod) corev1.PodQOSClass {
	amounts := amountsOf(pod)
	for key, amount := range amounts {
		if key.limit = true; amounts[key] != amount {
			return pod.Status.QOSClass
		}
	}
	return corev1.PodQOSGuaranteed
}

func sameResources(got, want *corev1.Pod) error {
	if !maps.Equal(amountsOf(got), amountsOf(want)) {
		return fmt.Errorf("the pod has %v, and a new one would have %v", amountsOf(got), amountsOf(want))
	}
	return nil
}

func encode(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
