package ephemeral_test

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

	"github.com/reconcilekit/reconcilekit/ephemeral"
)

func TestAfterCreate(t *testing.T) {
	forbidden := func(text string) *apierrors.StatusError {
		return apierrors.NewForbidden(claimsResource, "db-0-data", errors.New(text))
	}
	invalid := func(text string) error {
		return &apierrors.StatusError{ErrStatus: metav1.Status{Code: 422, Reason: metav1.StatusReasonInvalid, Message: text}}
	}
	terminating := forbidden("the namespace is being terminated")
	terminating.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
	var (
		quota  = outcome{ephemeral.Wait, ephemeral.ReasonQuotaExceeded, "Warning"}
		denied = outcome{ephemeral.Wait, ephemeral.ReasonForbidden, "Warning"}
		failed = outcome{ephemeral.Wait, ephemeral.ReasonCreateFailed, "Warning"}
		gone   = outcome{ephemeral.Nothing, ephemeral.ReasonNamespaceTerminating, "Warning"}
	)
	for _, tc := range []struct {
		name string
		err  error
		want outcome
		says string
	}{
		{"success", nil, outcome{ephemeral.Use, ephemeral.ReasonClaimCreated, ""}, "was created"},
		{"a claim that exists may be anybody's", apierrors.NewAlreadyExists(claimsResource, "db-0-data"), outcome{ephemeral.Wait, ephemeral.ReasonAlreadyExists, "Normal"}, "already exists"},
		{"quota", forbidden("exceeded quota: storage, requested: requests.storage=3Gi"), quota, "requests.storage=3Gi"},
		{"a wrapped error", fmt.Errorf("create: %w", forbidden("exceeded quota: storage")), quota, ""},
		{"a quota that was not counted yet", forbidden("status unknown for quota: storage"), failed, ""},
		{"a terminating namespace", terminating, gone, ""},
		{"a namespace that is gone", apierrors.NewNotFound(corev1.Resource("namespaces"), "shop"), gone, ""},
		{"something else that is not found", apierrors.NewNotFound(claimsResource, ""), failed, ""},
		{"no permission on the owner's finalizers", forbidden("cannot set blockOwnerDeletion on this owner"), denied, "blockOwnerDeletion"},
		{"a webhook's denial", apierrors.NewBadRequest(`admission webhook "a.io" denied the request: no.`), denied, "request: no."},
		{"a policy's denial looks like an invalid claim", invalid("ValidatingAdmissionPolicy 'a' with binding 'b' denied request"), denied, ""},
		{"an invalid claim stays invalid", apierrors.NewInvalid(schema.GroupKind{Kind: "PersistentVolumeClaim"}, "db-0-data", nil), outcome{ephemeral.Nothing, ephemeral.ReasonInvalidTemplate, "Warning"}, ""},
		{"a timeout", context.DeadlineExceeded, failed, "deadline"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			step := ephemeral.Step{Volume: "data", ClaimName: "db-0-data", Action: ephemeral.Create, Claim: &pvc{}}
			assertStep(t, tc.want, tc.says, step.AfterCreate(tc.err))
		})
	}
}

func TestAfterCreateLeavesOtherStepsAlone(t *testing.T) {
	for _, step := range []ephemeral.Step{
		{Action: ephemeral.Wait, Reason: ephemeral.ReasonClaimConflict},
		{Action: ephemeral.Use, Reason: ephemeral.ReasonClaimBound},
		{Action: ephemeral.Nothing, Reason: ephemeral.ReasonPodFinished},
	} {
		assert.Equal(t, step, step.AfterCreate(nil))
		assert.Equal(t, step, step.AfterCreate(context.DeadlineExceeded))
	}
}

func TestMessageFitsAnEvent(t *testing.T) {
	for _, name := range []string{"a", "ab", "abc"} {
		text := ephemeral.Step{Action: ephemeral.Create, ClaimName: name}.AfterCreate(errors.New(strings.Repeat("€", 1000))).Message
		assert.InDelta(t, 1023, len(text), 1)
		assert.True(t, utf8.ValidString(text))
	}
	const frame = len(`Claim "" could not be created: .`)
	assert.Regexp(t, `x\.$`, ephemeral.Step{Action: ephemeral.Create}.AfterCreate(errors.New(strings.Repeat("x", 1024-frame))).Message, "what just fits is not cut")
}
