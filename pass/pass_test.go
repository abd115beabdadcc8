package pass_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
)

func TestJoinPicksReady(t *testing.T) {
	tests := []struct {
		name     string
		statuses []metav1.ConditionStatus
		want     int
	}{
		{"the first of all that are True", []metav1.ConditionStatus{"True", "True"}, 0},
		{"Unknown before True", []metav1.ConditionStatus{"True", "Unknown"}, 1},
		{"the first False before all", []metav1.ConditionStatus{"Unknown", "False", "False", "True"}, 1},
		{"a zero Outcome is passed over", []metav1.ConditionStatus{"", "True", ""}, 1},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var outcomes []pass.Outcome
			for i, status := range tt.statuses {
				outcomes = append(outcomes, pass.Outcome{Ready: metav1.Condition{Status: status, ObservedGeneration: int64(i)}})
			}
			assert.Equal(t, outcomes[tt.want].Ready, pass.Join(outcomes...).Ready)
		})
	}
	assert.Equal(t, metav1.ConditionUnknown, pass.Join().Ready.Status)
}

func TestJoinKeepsTheRest(t *testing.T) {
	some := pass.Outcome{RequeueAfter: time.Minute, Events: make([]pass.Event, 1), Problems: make([]pass.Problem, 2)}
	joined := pass.Join(some, pass.Outcome{RequeueAfter: time.Second}, pass.Outcome{}, some)
	assert.Equal(t, time.Second, joined.RequeueAfter)
	assert.Len(t, joined.Events, 2)
	assert.Len(t, joined.Problems, 4)
}

func TestReadyCountsProblems(t *testing.T) {
	outcome := func(message string, reasons ...string) pass.Outcome {
		o := pass.Outcome{Ready: metav1.Condition{Status: "False", Reason: "Refused", Message: message}}
		for _, reason := range reasons {
			o.Problems = append(o.Problems, pass.Problem{Reason: reason})
		}
		return o
	}
	const count = " [problems: 1 Retained]"
	tests := []struct {
		name     string
		outcomes []pass.Outcome
		want     string
	}{
		{"not the one that it tells already", []pass.Outcome{outcome("no", "Refused")}, "no"},
		{"by reason", []pass.Outcome{outcome("no", "Retained", "Refused", "Retained")}, "no [problems: 1 Refused, 2 Retained]"},
		{"those of another pass", []pass.Outcome{outcome("no"), outcome("", "Retained")}, "no" + count},
		{"in place of an earlier count", []pass.Outcome{outcome("no"+count, "Retained"), outcome("", "Retained")}, "no [problems: 2 Retained]"},
		{"also after a long message", []pass.Outcome{outcome(strings.Repeat("x", 1024), "Retained")}, strings.Repeat("x", 1021-len(count)) + "..." + count},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) { assert.Equal(t, tt.want, pass.Join(tt.outcomes...).Ready.Message) })
	}
}

func TestAVerbReadsItsNameBack(t *testing.T) {
	for verb, name := range map[pass.Verb]string{0: "Verb(0)", pass.Get: "Get", pass.TryCreate: "TryCreate", pass.Orphan: "Orphan"} {
		text, err := verb.MarshalText()
		require.NoError(t, err)
		assert.Equal(t, name, string(text))
		var read pass.Verb
		require.NoError(t, read.UnmarshalText(text))
		assert.Equal(t, verb, read)
	}
}

func TestReject(t *testing.T) {
	owner := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Generation: 7}}
	tests := []struct {
		name       string
		owner      pass.Object
		cause      error
		message    string
		generation int64
	}{
		{"any error becomes invalid", owner, errors.New("no image"), "invalid request: no image", 7},
		{"one that is invalid is not wrapped again", owner, fmt.Errorf("%w: no image", pass.ErrInvalid), "invalid request: no image", 7},
		{"a long message fits an Event", owner, errors.New(strings.Repeat("é", 999)), "invalid request: " + strings.Repeat("é", 502) + "...", 7},
		{"no cause and no owner", (*metav1.PartialObjectMetadata)(nil), nil, "invalid request", 0},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			outcome, err := pass.Reject(test.owner, test.cause)
			require.ErrorIs(t, err, pass.ErrInvalid)
			if test.cause != nil {
				require.ErrorIs(t, err, test.cause)
			}
			assert.Equal(t, pass.Outcome{Ready: metav1.Condition{
				Type: "Ready", Status: "False", Reason: "InvalidRequest", Message: test.message, ObservedGeneration: test.generation,
			}}, outcome)
		})
	}
}
