package health_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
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

// byGroup gives each API group the same weight, however many objects it has.
type byGroup map[string]score

func (g byGroup) add(group, label string, judgedHealthy bool) {
	s := g[group]
	s.add(label, judgedHealthy)
	g[group] = s
}

func (g byGroup) String() string {
	var passed, withUnhealthy, missed, withHealthy float64
	for _, s := range g {
		if s.unhealthy > 0 {
			passed, withUnhealthy = passed+float64(s.passed)/float64(s.unhealthy), withUnhealthy+1
		}
		if s.healthy > 0 {
			missed, withHealthy = missed+float64(s.missed)/float64(s.healthy), withHealthy+1
		}
	}
	return fmt.Sprintf("as the mean of %d API groups: %.1f%% of the unhealthy pass, and %.1f%% of the healthy are missed",
		len(g), 100*passed/withUnhealthy, 100*missed/withHealthy)
}

// The labels are those of Argo CD's contributors.
func TestOnLabelledCustomResources(t *testing.T) {
	var ours, theirs score
	ourGroups, theirGroups := byGroup{}, byGroup{}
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
		group := row.Object.GroupVersionKind().Group
		ourGroups.add(group, row.Label, status.State == health.Healthy)
		theirGroups.add(group, row.Label, err == nil && peer.Status == kstatus.CurrentStatus)
	}
	for name, s := range map[string]score{"health": ours, "kstatus": theirs} {
		t.Logf("%s calls %d of %d unhealthy objects healthy, and misses %d of %d healthy ones", name, s.passed, s.unhealthy, s.missed, s.healthy)
	}
	t.Log("health,", ourGroups)
	t.Log("kstatus,", theirGroups)
	for _, group := range slices.Sorted(maps.Keys(ourGroups)) {
		if s := ourGroups[group]; s.passed+s.missed > 0 {
			t.Logf("%s: %d of %d pass, %d of %d are missed", group, s.passed, s.unhealthy, s.missed, s.healthy)
		}
	}
	require.Positive(t, ours.healthy)
	assert.LessOrEqual(t, 100*ours.passed, 8*ours.unhealthy, "at most 8% of the unhealthy pass")
	assert.LessOrEqual(t, 10*ours.missed, ours.healthy, "at most 10% of the healthy are missed")
}
