package resize_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/resize"
)

func answer(code int32, message string, causes ...metav1.CauseType) error {
	details := &metav1.StatusDetails{}
	for _, cause := range causes {
		details.Causes = append(details.Causes, metav1.StatusCause{Type: cause})
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: message, Details: details}}
}

var (
	errNoSubresource = answer(404, "the server could not find the requested resource")
	errNoRule        = answer(403, `User "operator" cannot patch resource "pods/resize" in API group ""`)
	errQuota         = answer(403, "exceeded quota: team, requested: cpu=1, used: cpu=2, limited: cpu=2")
	errQOS           = answer(422, `spec: Invalid value: "Guaranteed": Pod QOS Class may not change as a result of resizing`)
	errNodeCapacity  = answer(403, "node didn't have enough allocatable resources", "NodeCapacity")
	errConflict      = apierrors.NewConflict(corev1.Resource("pods"), "db-0", errors.New("the object has been modified"))
	errGone          = apierrors.NewNotFound(corev1.Resource("pods"), "db-0")
)

func TestClassify(t *testing.T) {
	for want, rows := range map[resize.Reason]map[string]error{
		resize.ReasonUnsupported: {
			"no subresource":   errNoSubresource,
			"wrapped":          fmt.Errorf("resizing: %w", errNoSubresource),
			"an old kubelet":   answer(422, "spec: Forbidden: Pod running on node without support for resize"),
			"a Windows node":   answer(403, "pod resize is only supported on linux nodes", "UnsupportedPlatform"),
			"a node's feature": answer(403, "pod update requires features InPlacePodLevelResourcesVerticalScaling which are not available on node"),
		},
		resize.ReasonInfeasible: {"above allocatable": errNodeCapacity},
		resize.ReasonIneligible: {
			"QoS":               errQOS,
			"a removal":         answer(422, "Forbidden: resource limits cannot be removed"),
			"another resource":  answer(422, "Forbidden: only cpu and memory resources for sidecar containers are mutable"),
			"an init container": answer(422, "Forbidden: resources for non-sidecar init containers are immutable"),
			"a static pod":      answer(422, "Forbidden: static pods cannot be resized"),
			"1.33's memory":     answer(422, "memory limits cannot be decreased unless resizePolicy is RestartContainer"),
			"1.35's pod level":  answer(422, "resize of pods with pod-level resources is forbidden when the gate is disabled"),
		},
		resize.ReasonPodGone: {
			"deleted":             errGone,
			"with its namespace":  apierrors.NewNotFound(corev1.Resource("namespaces"), "team"),
			"replaced, to a PUT":  answer(409, "Precondition failed: UID in precondition: a, UID in object meta: b"),
			"replaced, to PATCH":  answer(422, `metadata.uid: Invalid value: "a": field is immutable`),
			"and ineligible, too": answer(422, "[metadata.uid: field is immutable, spec: Pod QOS Class may not change]"),
		},
		resize.ReasonConflict:      {"a stale version": errConflict},
		resize.ReasonNotAuthorized: {"patch": errNoRule, "update": answer(403, `cannot update resource "pods/resize"`)},
		resize.ReasonQuotaExceeded: {"exceeded": errQuota, "unspecified": answer(403, "failed quota: team: must specify limits.cpu")},
		resize.ReasonLimitRange: {
			"a maximum": answer(403, "maximum cpu usage per Container is 2, but limit is 3"),
			"a minimum": answer(403, "minimum cpu usage per Pod is 2, but request is 1"),
			"a ratio":   answer(403, "cpu max limit to request ratio per Container is 2, but provided ratio is 3"),
		},
		resize.ReasonAdmissionDenied: {
			"a webhook in the server's words": answer(422, `admission webhook "a.example.com" denied the request: cannot be resized`),
			"a policy":                        answer(422, "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no"),
		},
		resize.ReasonInvalidTarget: {
			"less than its claims take": answer(422, "pod level request for cpu is insufficient to cover the claims"),
			"a request above its limit": answer(422, "must be less than or equal to cpu limit of 200m"),
			"and ineligible, too":       answer(422, "[must be less than or equal to cpu limit of 1, Pod QOS Class may not change]"),
		},
		resize.ReasonWrongEndpoint: {"the main resource": answer(422, "Forbidden: pod updates may not change fields other than `image`")},
		resize.ReasonTransient: {
			"a proxy's 404":                   apierrors.NewGenericServerResponse(404, "patch", corev1.Resource("pods"), "db-0", "", 0, true),
			"the same without a name":         apierrors.NewGenericServerResponse(404, "patch", schema.GroupResource{}, "", "", 0, true),
			"something else is missing":       apierrors.NewNotFound(corev1.Resource("nodes"), "n1"),
			"a 404 that names something else": apierrors.NewGenericServerResponse(404, "get", corev1.Resource("nodes"), "n1", "", 0, false),
			"a bare 404":                      &apierrors.StatusError{ErrStatus: metav1.Status{Code: 404}},
			"admission is not ready":          answer(403, "not yet ready to handle request"),
			"an unknown rule":                 answer(422, "the moon is full"),
			"known words, another code":       answer(500, "static pods cannot be resized"),
			"known words, no status":          errors.New("the server could not find the requested resource"),
			"throttled":                       apierrors.NewTooManyRequests("later", 1),
			"a deadline":                      context.DeadlineExceeded,
			"a nil status":                    (*apierrors.StatusError)(nil),
		},
	} {
		for name, err := range rows {
			t.Run(string(want)+"/"+name, func(t *testing.T) {
				got := resize.Classify(err)
				assert.Equal(t, want, got.Reason)
				assert.Equal(t, want == "Unsupported" || want == "Infeasible" || want == "Ineligible", got.NeedsRecreate)
				assert.Regexp(t, `^[A-Z].*\.$`, got.Message)
			})
		}
	}
	assert.Zero(t, resize.Classify(nil))
}

func TestClassifyKeepsMessagesFitForAnEvent(t *testing.T) {
	diff := answer(422, "pod updates may not change fields other than `image`\n  Env: {PASSWORD secret}")
	assert.NotContains(t, resize.Classify(diff).Message, "secret")

	long := resize.Classify(errors.New("x" + strings.Repeat("é", 5000))).Message
	assert.Less(t, len(long), 1024)
	assert.True(t, utf8.ValidString(long))
}
