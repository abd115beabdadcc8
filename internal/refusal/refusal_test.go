package refusal_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/refusal"
)

func forbidden(text string) error {
	return apierrors.NewForbidden(corev1.Resource("pods"), "db-0", errors.New(text))
}

func TestIn(t *testing.T) {
	status := func(s metav1.Status) error { return &apierrors.StatusError{ErrStatus: s} }
	caused := func(kind metav1.CauseType) error {
		return status(metav1.Status{Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: kind}}}})
	}
	for _, tc := range []struct {
		name string
		sign refusal.Sign
		err  error
		want bool
	}{
		{"code and phrase", refusal.QuotaExceeded, forbidden("exceeded quota: q"), true},
		{"wrapped", refusal.QuotaExceeded, fmt.Errorf("create: %w", forbidden("exceeded quota: q")), true},
		{"the phrase under another code", refusal.QuotaExceeded, apierrors.NewBadRequest("exceeded quota"), false},
		{"the code with other words", refusal.QuotaExceeded, forbidden("no"), false},
		{"a reason without its code", refusal.QuotaExceeded, status(metav1.Status{Reason: metav1.StatusReasonForbidden, Message: "exceeded quota"}), true},
		{"admission has any code", refusal.Admission, apierrors.NewBadRequest("webhook a denied the request"), true},
		{"or has lost its status", refusal.Admission, errors.New("webhook a denied the request"), true},
		{"a cause needs no phrase", refusal.NamespaceTerminating, caused(corev1.NamespaceTerminatingCause), true},
		{"a cause without a type is none", refusal.Admission, caused(""), false},
		{"no error", refusal.Admission, nil, false},
		{"a nil status", refusal.Admission, (*apierrors.StatusError)(nil), false},
	} {
		assert.Equal(t, tc.want, tc.sign.In(tc.err), tc.name)
	}
}

func TestExcess(t *testing.T) {
	const two = "exceeded quota: q, requested: limits.memory=2Gi,pods=1, used: limits.memory=3Gi,pods=3, limited: limits.memory=4Gi,pods=3"
	for _, tc := range []struct {
		name string
		err  error
		want map[string]string
	}{
		{"each resource", forbidden(two), map[string]string{"limits.memory": "1Gi", "pods": "1"}},
		{"a webhook that quotes a quota", forbidden("webhook a denied the request: " + two), nil},
		{"another code", apierrors.NewBadRequest(two), nil},
		{"no figures", forbidden("exceeded quota: q"), nil},
		{"a figure that is no amount", forbidden("exceeded quota: q, requested: pods=1, used: pods=3, limited: pods=few"), nil},
		{"no error", nil, nil},
	} {
		var got map[string]string
		for name, amount := range refusal.Excess(tc.err) {
			if got == nil {
				got = map[string]string{}
			}
			got[string(name)] = amount.String()
		}
		assert.Equal(t, tc.want, got, tc.name)
	}
}
