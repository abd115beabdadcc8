package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
)

// How soon a pass asks to be run again.
const (
	Soon  = time.Second      // the cache or a controller is about to catch up
	Poll  = 10 * time.Second // the caller may not be watching what is waited for
	Later = time.Minute      // a quota, a role or a webhook may change, and no watch would tell
)

// A Severity ranks findings. Ready tells the highest.
type Severity int8

// The severities, lowest first.
const (
	Notice    Severity = iota + 1 // a Problem that leaves Ready alone
	Unhealthy                     // all is written, and the cluster has yet to follow
	Pending                       // a write waits for its turn
	Stale                         // a write has to be planned again
	Blocked                       // a Problem: a write waits for a person
	Failed                        // an error
)

// A Finding is something that keeps an object from being as desired, or that a person should know.
type Finding struct {
	Severity Severity
	Subject  *observe.Entry
	Reason   string
	// Message calls the subject "it", so that whoever shows it can name the subject once.
	Message string
	Requeue time.Duration
	// Unwritten says that a write is still to come, although the finding does not bear on Ready.
	Unwritten bool
	// Err goes into the error of the pass. The executor has those of calls and hooks already.
	Err error
}

// IsProblem reports whether the finding needs a person.
func (f *Finding) IsProblem() bool { return f.Severity == Notice || f.Severity == Blocked }

// String names the subject.
func (f *Finding) String() string { return f.Subject.String() + ": " + f.Message }

// About words the finding as a part of how whole stands, which it is or belongs to.
func (f *Finding) About(whole *observe.Entry) string {
	if f.Subject == whole {
		return f.Message
	}
	part := cmp.Or(nouns[f.Subject.Kind.Name], f.Subject.Kind.Kind) + " " + f.Subject.Name
	if predicate, ok := strings.CutPrefix(f.Message, "it "); ok {
		return part + " " + predicate
	}
	return part + ": " + f.Message
}

var nouns = map[string]string{observe.Pods.Name: "pod", observe.Claims.Name: "claim"}

// Worst returns the first of the most severe findings, or nil if none bears on Ready.
func Worst(findings []Finding) (worst *Finding) {
	for i := range findings {
		if f := &findings[i]; f.Severity > Notice && (worst == nil || f.Severity > worst.Severity) {
			worst = f
		}
	}
	return worst
}

// Find adds a finding, unless the plan has it already.
func (p *Plan) Find(f Finding) {
	same := func(known Finding) bool { return known.Subject == f.Subject && known.Message == f.Message }
	if !slices.ContainsFunc(p.Findings[max(len(p.Findings)-recent, 0):], same) {
		p.Findings = append(p.Findings, f)
	}
}

// recent is how far Find looks back, which keeps a plan with thousands of findings linear.
const recent = 32

// Wait says that a write waits for its turn.
func (p *Plan) Wait(subject *observe.Entry, reason, message string, requeue time.Duration) {
	p.Find(Finding{Severity: Pending, Subject: subject, Reason: reason, Message: message, Requeue: requeue})
}

// Block says that a write waits for a person.
func (p *Plan) Block(subject *observe.Entry, reason, message string, requeue time.Duration) {
	p.Find(Finding{Severity: Blocked, Subject: subject, Reason: reason, Message: message, Requeue: requeue})
}

// Notice tells a person of something that does not bear on Ready.
func (p *Plan) Notice(subject *observe.Entry, reason, message string, requeue time.Duration) {
	p.Find(Finding{Severity: Notice, Subject: subject, Reason: reason, Message: message, Requeue: requeue})
}

// Stale says that what the pass was given is behind the server.
func (p *Plan) Stale(subject *observe.Entry, message string) {
	p.Find(Finding{Severity: Stale, Subject: subject, Reason: pass.ReasonStale, Message: message, Requeue: Soon})
}

// Invalid says that the request is bad, where that shows only once the pass is under way.
func (p *Plan) Invalid(subject *observe.Entry, cause error) {
	p.Find(Finding{
		Severity: Failed, Subject: subject, Reason: pass.ReasonInvalidRequest, Message: cause.Error(),
		Err: fmt.Errorf("%w: %s: %w", pass.ErrInvalid, subject, cause),
	})
}

// Report adds the finding for a step that has not had its effect.
func (p *Plan) Report(subject *observe.Entry, a *observe.Answer) {
	switch a.Verdict {
	case observe.Failed:
		p.Find(Finding{Severity: Failed, Subject: subject, Reason: a.Reason, Message: a.Message})
	case observe.Invalid, observe.Refused:
		p.Block(subject, a.Reason, a.Message, Later)
	case observe.Waiting:
		p.Wait(subject, a.Reason, a.Message, a.RetryAfter)
	case observe.Postponed:
		p.Wait(subject, pass.ReasonUnfinished, "it waits for the next pass, since this one has made its share of writes", Soon)
	case observe.Stale, observe.Missing:
		p.Stale(subject, "it has changed since it was read")
	case observe.Done:
		p.Stale(subject, "the server does not show yet what was just written to it")
	}
}
