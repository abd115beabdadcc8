package passtest

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/cache"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/trace"
)

var onlyCase = flag.String("passtest.case", "", "the one disturbed run of passtest.Explore to make, as a failure names it")

// longLag is well beyond the time for which a pass waits for its own write to show.
const longLag = 5 * time.Minute

// Explore tells a story once undisturbed, and then again with stops and lagging caches. Each must end as the first did.
//
// Every run has a new cluster with the objects, and disturbs the reconciles that [Cluster.Settle] and [Cluster.Until]
// make in one of these ways:
//
//   - The operator is slow: the controllers come to rest between its reconciles.
//   - The operator stops after a write. The later calls of that reconcile fail and reach nothing, the controllers run
//     until they are at rest, and then the operator starts again.
//   - A call is carried out, and its answer is lost to a timeout. Of the same reads in one Settle, only the first is.
//   - One kind's cache lags until all else is at rest, and then shows one more change.
//   - One kind's cache lags by five minutes.
//
// The stops and lost answers are those of the slow run, and of any call that only the undisturbed run makes.
//
// A run fails if it ends with other objects or other values, if it deletes more pods or claims, or if the operator
// deletes an object that it otherwise does not. UIDs, versions, times and revisions are not compared. Nor are values that
// are random by design, which Explore finds by telling the story undisturbed a second time.
//
// It stops at the first run that fails, and prints the flag -passtest.case that makes only that one.
func Explore(t testing.TB, scheme *runtime.Scheme, story func(*Cluster), objects ...pass.Object) {
	t.Helper()
	tell := func(d disturbance) (c *Cluster, passed bool) {
		t.Helper()
		c, failedBefore, ended := New(t, scheme, objects...), t.Failed(), false
		c.disturbance = d
		defer func() { // also when the story's own assertion ends the goroutine
			if passed = ended && !c.failed && t.Failed() == failedBefore; !passed && !c.failed {
				t.Logf("passtest: the story has failed.%s", c.report())
			}
		}()
		story(c)
		ended = true
		return c, true
	}

	first, passed := tell(disturbance{})
	if !passed {
		return
	}
	second, passed := tell(disturbance{})
	if !passed {
		return
	}
	want := trace.Expect(endOf(first), endOf(second))
	endsAlike := func(d disturbance) (*Cluster, bool) {
		t.Helper()
		c, passed := tell(d)
		if !passed {
			return c, false
		}
		difference := want.Compare(endOf(c))
		if difference != "" {
			c.fail("the story ends otherwise when %s:%s", d.what, difference)
		}
		return c, difference == ""
	}
	slow, passed := endsAlike(disturbance{name: "slow", what: "the operator is slower than the controllers", slow: true})
	if !passed {
		return
	}
	cases := slices.Concat(interruptions(slow, nil), interruptions(first, slow.calls), lags(first))
	if *onlyCase != "" {
		if cases = slices.DeleteFunc(cases, func(d disturbance) bool { return d.name != *onlyCase }); len(cases) == 0 {
			t.Logf("passtest: this story has no case %s", *onlyCase)
		}
	}
	for _, d := range cases {
		if _, passed := endsAlike(d); !passed {
			return
		}
	}
}

func endOf(c *Cluster) *trace.End { return c.trace.End(c.server.All(), Operator) }

// A disturbance is what sets one run of Explore apart. The zero value is none.
type disturbance struct {
	name, what string
	// slow lets the controllers come to rest before each reconcile.
	slow bool
	// stopAfter and loseAnswer count the operator's calls from 1.
	stopAfter, loseAnswer int
	lag                   cache.Lag
}

// An attempt is a call of the operator that a run can interrupt.
type attempt struct {
	Request
	// thenRests says that the reconcile ends with this call and the controllers then come to rest. That is just what a
	// stop here would bring about, so it needs no run of its own.
	thenRests bool
}

// interruptions returns a stop after each write of a run and a loss of each answer, but for the calls that are covered.
// A slow operator makes the same changes with far fewer reconciles, so most calls are interrupted in its run.
func interruptions(run *Cluster, covered []attempt) (all []disturbance) {
	slow, suffix := run.disturbance.slow, "-quick"
	if slow {
		suffix = ""
	}
	for i, call := range run.calls {
		if slices.ContainsFunc(covered, func(other attempt) bool { return other.String() == call.String() }) {
			continue
		}
		n := i + 1
		if call.Writes() && !call.thenRests {
			what := fmt.Sprintf("the operator stops after call %d, %s", n, call)
			all = append(all, disturbance{name: fmt.Sprint("stop-", n, suffix), what: what, slow: slow, stopAfter: n})
		}
		what := fmt.Sprintf("the answer is lost to call %d, %s", n, call)
		all = append(all, disturbance{name: fmt.Sprint("lose-", n, suffix), what: what, slow: slow, loseAnswer: n})
	}
	return all
}

func lags(undisturbed *Cluster) (all []disturbance) {
	for _, kind := range slices.DeleteFunc(slices.Clone(undisturbed.server.Kinds()), func(kind schema.GroupKind) bool { return !cache.Wakes(kind) }) {
		all = append(all,
			disturbance{name: "lag-" + kind.String(), what: "the cache of " + kind.Kind + " lags", lag: cache.Lag{Kind: kind}},
			disturbance{name: "long-lag-" + kind.String(), what: "the cache of " + kind.Kind + " lags by " + longLag.String(), lag: cache.Lag{Kind: kind, For: longLag}})
	}
	return all
}

func (d disturbance) report(t testing.TB) string {
	levels := strings.Split(t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	pattern := strings.ReplaceAll(strings.Join(levels, "/"), "'", ".")
	return fmt.Sprintf("\n\nIn this run %s. To make only this one:\n  go test -run '%s' -passtest.case=%s", d.what, pattern, d.name)
}
