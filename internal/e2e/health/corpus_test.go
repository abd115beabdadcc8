package health_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/reconcilekit/reconcilekit/internal/dev/shareddata"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

// score counts a judge's two kinds of mistake.
type score struct{ unhealthy, passed, healthy, missed int }

func (s *score) add(label string, judgedHealthy bool) {
	switch label {
	case "Healthy":
		s.healthy++
		if !judgedHealthy {
			s.missed++
		}
	case "Progressing", "Degraded":
		s.unhealthy++
		if judgedHealthy {
			s.passed++
		}
	}
}

// The labels are those of Argo CD's contributors.
func TestOnLabelledCustomResources(t *testing.T) {
	var ours, theirs score
	for line := range bytes.Lines(shareddata.Read(t, "health.jsonl")) {
		var row struct {
			Source, Label string
			Object        *unstructured.Unstructured
		}
		require.NoError(t, json.Unmarshal(line, &row))
		status, err := health.Of(row.Object)
		require.NoError(t, err, row.Source)
		ours.add(row.Label, status.State == health.Healthy)
		peer, err := kstatus.Compute(row.Object)
		theirs.add(row.Label, err == nil && peer.Status == kstatus.CurrentStatus)
	}
	for name, s := range map[string]score{"health": ours, "kstatus": theirs} {
		t.Logf("%s calls %d of %d unhealthy objects healthy, and misses %d of %d healthy ones", name, s.passed, s.unhealthy, s.missed, s.healthy)
	}
	require.Positive(t, ours.healthy)
	assert.LessOrEqual(t, 4*ours.passed, ours.unhealthy, "at most 25% of the unhealthy pass")
	assert.LessOrEqual(t, 10*ours.missed, ours.healthy, "at most 10% of the healthy are missed")
}
