package children_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

const (
	running   = "status: {active: 1, startTime: '2025-01-01T00:00:00Z'}"
	suspended = "status: {active: 0, conditions: [{type: Suspended, status: 'True'}]}"
)

func TestAJobIsStoppedBeforeItIsPruned(t *testing.T) {
	for _, tt := range []struct {
		name    string
		desired *loose
		change  func(*world)
		want    string
	}{
		{"one that runs is suspended", job(), func(*world) {}, "Patch Job migrate"},
		{"also if the cache has only its metadata", job(), func(s *world) { s.cacheAsMetadata("Job migrate") }, "Patch Job migrate"},
		{"not on the word of the cache alone", job(), func(s *world) { s.refuse = refusing(errForbidden, "Get") }, ""},
		{"one that has ended since it was cached is deleted", job(), func(s *world) {
			s.freeze()
			s.edit("Job migrate", "status: {active: 0, conditions: [{type: Complete, status: 'True'}]}")
		}, "Delete Job migrate"},
		{"so is another kind with such a status", widget(), func(*world) {}, "Delete Widget w"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true)
			s.run(of(tt.desired)...)
			s.edit(nameOf(tt.desired), running)
			tt.change(s)
			s.writes(nil, tt.want)
		})
	}
}

func TestARenamedJobDoesNotRunBesideItself(t *testing.T) {
	inBothForms(t, func(t *testing.T, s *world) {
		s.run(of(job())...)
		s.edit("Job migrate", running)
		renamed := of(job("metadata: {name: next}"))
		requireNotReady(t, s.writes(renamed, "Patch Job migrate"), pass.ReasonWaiting, "the pods of Job migrate")
		s.writes(renamed)
		s.edit("Job migrate", suspended)
		s.writes(renamed, "Create Job next", "Delete Job migrate")
	})
}

func TestAStoppedJobThatIsWantedAgain(t *testing.T) {
	for _, tt := range []struct {
		name    string
		desired *loose
		suspend bool
	}{{"goes on", job(), false}, {"unless it is wanted suspended", job("spec: {suspend: true}"), true}} {
		t.Run(tt.name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, s *world) {
				s.run(of(job())...)
				s.edit("Job migrate", running)
				requireNotReady(t, s.run(), children.ReasonStopping, "Job migrate")
				s.writes(of(tt.desired), "Patch Job migrate")
				assert.Equal(t, tt.suspend, s.get("Job migrate").Object["spec"].(map[string]any)["suspend"])
				s.quiet(of(tt.desired)...)
			})
		})
	}
}

func TestAJobFromBeforeLosesItsTTLOrItWouldRunAgain(t *testing.T) {
	s := newWorld(t, true, job(controlled, "spec: {ttlSecondsAfterFinished: 60}"))
	s.writes(of(job("spec: {ttlSecondsAfterFinished: 60}")), "Patch Job migrate")
	assert.NotContains(t, s.get("Job migrate").Object["spec"], "ttlSecondsAfterFinished")
}
