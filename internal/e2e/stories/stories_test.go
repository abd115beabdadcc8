// Package stories_test tells the stories of internal/dev/stories to a real API server with its controllers. The
// operator has exactly the rules in the passes' doc comments.
package stories_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/internal/dev/stories"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

var (
	moments  = flag.String("moments", string(stories.Sample), "at which moments to disturb a story: sample, writes or calls")
	patience = flag.Duration("patience", 4*time.Minute, "how long a story waits for one thing before it fails")
)

func TestStories(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	s.requireOwnerReferencesAreEnforced(t)
	alone, kept := s.logIn(t, "alone", statefulSetRules(t)), s.logIn(t, "kept", slices.Concat(statefulSetRules(t), childrenRules(t)))
	accounts := map[stories.Pass]account{stories.Alone: alone, stories.Kept: kept, stories.Children: s.logIn(t, "children", childrenRules(t))}
	// A stop after every write is slow here, so beside the stories about the gap it is left to passtest.
	tellings := slices.DeleteFunc(stories.Tellings(), func(telling stories.Telling) bool {
		return telling.Stops && os.Getenv("E2E_LONG") == "" && !strings.Contains(telling.Story, "the gap")
	})
	together(t, tellings, func(t *testing.T, telling stories.Telling) {
		telling.Run(t, stories.Moments(*moments), func(t *testing.T) stories.Cluster { return s.newLab(t, accounts[telling.Pass]) })
	})
}

// Those rules never sufficed under OwnerReferencesPermissionEnforcement, so this cluster runs without it.
func TestTheFirstDocumentedRulesStillSuffice(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.StartLab(t, cluster.LabOptions{}).Cluster)
	operator := s.logIn(t, "first", parseMarkers(firstRules))
	operator.mayBeForbidden = true
	names := []string{
		"a claim grows, and the pods run on through the gap",
		"a new image replaces each pod once, and ends at the current revision",
		"a resize with a larger claim restarts no pod, and ends at the current revision",
		"a pod below the partition that is evicted in the gap comes back as it was",
		"a claim that is scaled away goes with the set that has replaced its own",
		"an owner with a finalizer that is deleted in a replacement leaves nothing",
		"a full quota lets a successor through that needs no more",
	}
	tellings := slices.DeleteFunc(stories.Tellings(), func(telling stories.Telling) bool {
		return !slices.Contains(names, telling.Story) || telling.Name != telling.Story+"/"+string(stories.Alone)
	})
	require.Len(t, tellings, len(names))
	together(t, tellings, func(t *testing.T, telling stories.Telling) {
		telling.Run(t, stories.Moments(*moments), func(t *testing.T) stories.Cluster { return s.newLab(t, operator) })
	})
}

// together tells six stories at a time. They often wait, so t.Parallel's limit of one for each core is too low.
func together(t *testing.T, tellings []stories.Telling, run func(*testing.T, stories.Telling)) {
	var group sync.WaitGroup
	turns := make(chan struct{}, 6)
	for _, telling := range tellings {
		turns <- struct{}{}
		group.Go(func() {
			defer func() { <-turns }()
			t.Run(telling.Name, func(t *testing.T) { run(t, telling) })
		})
	}
	group.Wait()
}

func BenchmarkStories(b *testing.B) {
	s := newSite(b, cluster.Shared(b))
	operator := s.logIn(b, "alone", statefulSetRules(b))
	stories.Benchmark(b, func(b *testing.B) stories.Cluster { return s.newLab(b, operator) })
}
