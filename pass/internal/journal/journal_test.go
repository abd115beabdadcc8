package journal_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
)

func pod() *corev1.Pod {
	return &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: "p"}}
}

func answering(t *testing.T, answer error) *journal.Journal {
	j, err := journal.Open(pod(), nil, "op", func(pass.Call) error { return answer })
	require.NoError(t, err)
	return j
}

func TestAnswersAreSorted(t *testing.T) {
	notFound := apierrors.NewNotFound(schema.GroupResource{}, "p")
	invalid := func(path string) error {
		return apierrors.NewInvalid(schema.GroupKind{}, "p", field.ErrorList{field.Invalid(field.NewPath(path), "", "")})
	}
	tests := []struct {
		name    string
		verb    pass.Verb
		err     error
		want    journal.Verdict
		requeue time.Duration
	}{
		{"a write", pass.Create, nil, journal.Done, 0},
		{"nothing to delete", pass.Delete, notFound, journal.Missing, 0},
		{"no namespace to create in", pass.Create, notFound, journal.Refused, time.Minute},
		{"gone before the patch", pass.Patch, fmt.Errorf("wrapped: %w", notFound), journal.Stale, time.Second},
		{"replaced before the patch", pass.Patch, invalid("metadata.uid"), journal.Stale, time.Second},
		{"a bad body", pass.Patch, invalid("spec"), journal.Invalid, time.Minute},
		{"no such kind", pass.Get, &meta.NoKindMatchError{}, journal.Refused, time.Minute},
		{"a webhook that is down", pass.Create, apierrors.NewInternalError(errors.New("x")), journal.Failed, 0},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			j := answering(t, tt.err)
			assert.Equal(t, tt.want, j.Send(pass.Call{Verb: tt.verb, Object: pod(), Reason: "Why"}).Verdict)
			outcome, err := j.Close("done")
			assert.Equal(t, tt.requeue, outcome.RequeueAfter)
			assert.Equal(t, tt.want == journal.Failed, err != nil)
			assert.Equal(t, tt.want == journal.Done, len(outcome.Events) == 1)
			assert.Equal(t, tt.requeue == time.Minute, len(outcome.Problems) == 1)
		})
	}
}

func TestARefusalReadsTheSameOnEveryPass(t *testing.T) {
	message := func(address string) string {
		return answering(t, apierrors.NewBadRequest("(*int64)("+address+")")).Try(pass.Call{Verb: pass.Create, Object: pod()}).Message
	}
	assert.Equal(t, message("0xc000123456"), message("0xc000abcdef"))
}

func TestAnErrorIsTerminalOnlyIfNoRetryHelps(t *testing.T) {
	j := answering(t, nil)
	j.Fail(pass.ErrInvalid)
	outcome, err := j.Close("")
	require.ErrorIs(t, err, pass.ErrInvalid)
	assert.Equal(t, pass.ReasonInvalidRequest, outcome.Ready.Reason)
	j.Fail(errors.New("timeout"))
	_, err = j.Close("")
	require.ErrorContains(t, err, pass.ErrInvalid.Error())
	require.NotErrorIs(t, err, pass.ErrInvalid)
}

func TestALongMessageIsCutBetweenCharacters(t *testing.T) {
	outcome, _ := pass.Reject(nil, errors.New("a"+strings.Repeat("é", 2000)))
	assert.LessOrEqual(t, len(outcome.Ready.Message), 1024)
	assert.True(t, utf8.ValidString(outcome.Ready.Message))
}

func TestARefusedSecretSaysWhoRefusedAndQuotesNothing(t *testing.T) {
	forbidden := func(text string) error {
		return apierrors.NewForbidden(schema.GroupResource{Resource: "secrets"}, "s", errors.New(text+" hunter2"))
	}
	tests := []struct {
		name string
		err  error
		want string
	}{
		{"a missing rule", forbidden(`User "op" cannot create resource "secrets" in API group ""`), "Forbidden, for want of an RBAC rule ("},
		{"a full quota", forbidden("exceeded quota: q"), "Forbidden, by a ResourceQuota that has no room ("},
		{"a webhook that borrows RBAC's words", forbidden("denied the request: cannot create resource"), "Forbidden, by a webhook or an admission policy ("},
		{"no namespace", apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "n"), "NotFound, since the namespace does not exist ("},
		{"unknown words", forbidden("no"), "Forbidden ("},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			secret := &corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
			message := answering(t, tt.err).Try(pass.Call{Verb: pass.Create, Object: secret}).Message
			assert.Contains(t, message, tt.want)
			assert.NotContains(t, message, "hunter2")
		})
	}
}
