package resize_test

import (
	"errors"
	"reflect"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"

	"github.com/reconcilekit/reconcilekit/resize"
)

type arguments struct {
	Request resize.Request
	Version string
	Status  metav1.Status
}

// randomArguments fills everything at random. For odd seeds it then makes the parts fit each other, so that
// calls get past their checks.
func randomArguments(seed int64) (a arguments) {
	amounts := []string{"0", "1m", "0.1Gi", "1.5Gi", "2", "1e18"}
	filler := randfill.NewWithSeed(seed).NilChance(0.3).NumElements(0, 2).MaxDepth(12).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			*q = resource.MustParse(amounts[c.Intn(len(amounts))])
		},
		func(name *corev1.ResourceName, c randfill.Continue) {
			*name = []corev1.ResourceName{"cpu", "memory"}[c.Intn(2)]
		},
		func(*metav1.FieldsV1, randfill.Continue) {},
	)
	filler.Fill(&a)
	r := &a.Request
	if seed%2 == 0 || r.From == nil {
		return a
	}
	r.From.DeletionTimestamp, r.From.Spec.Resources, r.From.Spec.InitContainers = nil, nil, nil
	r.From.Spec.Containers = append(r.From.Spec.Containers, corev1.Container{})
	for i := range r.From.Spec.Containers {
		c := &r.From.Spec.Containers[i]
		c.Name, c.Resources = string(rune('a'+i)), resources("cpu=1/ memory=0.1Gi/1.5Gi")
	}
	r.Pod, r.To = running(r.From), r.From.DeepCopy()
	filler.Fill(&r.To.Spec.Containers[0].Resources.Requests)
	r.Revision, r.Now, r.Policy = "b", noon, resize.Policy{}
	return a
}

// callAll calls every exported function, overwrites what they return, and says whether a resize was possible.
func callAll(a *arguments) (inPlace bool) {
	r := a.Request
	if r.From != nil && r.To != nil {
		resize.OnlyResourcesDiffer(&r.From.Spec, &r.To.Spec)
	}
	_, _ = resize.FeaturesOf(a.Version)
	resize.StatusOf(r.Pod)
	refusal := &apierrors.StatusError{ErrStatus: a.Status}
	resize.Classify(refusal)
	step, _ := resize.Next(r)
	for _, err := range []error{nil, refusal, errQOS, errors.New(a.Version)} {
		_, _ = resize.Next(r.After(step, r.Pod, err))
		_, _ = resize.Next(r.After(resize.Step{Action: resize.Resize}, nil, err))
	}
	assessment, _ := resize.Assess(r.Pod, r.From, r.To, r.Policy)
	if assessment.Resized == nil {
		return false
	}
	clear(assessment.Resized.Labels)
	for _, c := range assessment.Resized.Spec.Containers {
		for _, list := range []corev1.ResourceList{c.Resources.Requests, c.Resources.Limits} {
			for _, q := range list {
				q.Add(q) // in place, for a big decimal
			}
			clear(list)
		}
	}
	clear(assessment.Resized.Spec.Containers)
	return true
}

func TestAnyArgumentsAreSafeAndStayAsTheyAre(t *testing.T) {
	callAll(&arguments{})
	callAll(&arguments{Request: resize.Request{Pod: &corev1.Pod{}, From: &corev1.PodTemplateSpec{}, To: &corev1.PodTemplateSpec{}}})
	resizable := 0
	for seed := range int64(300) {
		a := randomArguments(seed)
		var group sync.WaitGroup
		group.Go(func() { callAll(&a) })
		if callAll(&a) {
			resizable++
		}
		group.Wait()
		require.True(t, reflect.DeepEqual(randomArguments(seed), a), "seed %d", seed)
	}
	require.Greater(t, resizable, 10)
}
