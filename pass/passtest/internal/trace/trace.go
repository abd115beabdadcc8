// Package trace records what happens in a cluster of package passtest, and tells it to a person.
package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

// An Entry is a request and what came of it, or else a Note.
type Entry struct {
	apiserver.Request
	apiserver.Change
	Err error
	At  time.Duration

	Note string
	// Missed is, in a Note about a reconcile, what its cache did not show.
	Missed []apiserver.Change
	// Mark asks for the entries around this one to be printed.
	Mark bool
}

// Changed reports whether the entry's request changed an object.
func (e *Entry) Changed() bool { return e.Old != nil || e.New != nil }

// A Trace is the entries in order.
type Trace struct {
	Entries []Entry
}

// Add appends an entry.
func (t *Trace) Add(entry Entry) { t.Entries = append(t.Entries, entry) }

// Describe gives a call in one line, with no value of its object.
func Describe(call pass.Call, err error) string {
	line := strings.TrimSpace(fmt.Sprint(call.Verb, " ", apiserver.KeyOf(call.Object)))
	if call.Subresource != "" {
		line += "/" + call.Subresource
	}
	if call.Reason != "" {
		line += " (" + call.Reason + ")"
	}
	if err != nil {
		line += ": " + cmp.Or(string(apierrors.ReasonForError(err)), "error")
	}
	return line
}

// String gives the entries around each mark, and the last ones.
func (t *Trace) String() string {
	const before, after, last = 6, 14, 20
	var told []*Entry
	for i := range t.Entries {
		if e := &t.Entries[i]; len(told) == 0 || !e.repeats(told[max(len(told)-last, 0):]) {
			told = append(told, e)
		}
	}
	secrets, skipped := t.Secrets(), false
	var text strings.Builder
	for i, e := range told {
		if i >= len(told)-last || slices.ContainsFunc(told[max(i-after, 0):min(i+before+1, len(told))], func(e *Entry) bool { return e.Mark }) {
			fmt.Fprintf(&text, "\n  %8s  %s", e.At, e.line(secrets))
			skipped = false
		} else if !skipped {
			text.WriteString("\n       ...")
			skipped = true
		}
	}
	return text.String()
}

// repeats reports whether an entry says nothing new, as a poll or a controller's retry does.
func (e *Entry) repeats(recent []*Entry) bool {
	if e.Changed() || e.Mark {
		return false
	}
	for _, other := range slices.Backward(recent) {
		switch {
		case e.Note != "" && other.Note != "":
			return e.Note == other.Note && missed(e.Missed) == missed(other.Missed)
		case other.Changed() && e.Note == "" && (e.User == other.User || e.Err == nil):
			return false
		case e.Note == "" && other.Note == "" && e.User == other.User && Describe(e.Call, e.Err) == Describe(other.Call, other.Err):
			return true
		}
	}
	return false
}

func (e *Entry) line(secrets Secrets) string {
	if e.Note != "" {
		return "-- " + secrets.Hide(e.Note) + missed(e.Missed)
	}
	line := e.User + ": " + Describe(e.Call, e.Err)
	switch {
	case e.Err != nil && !isSecret(apiserver.KeyOf(e.Object)):
		return line + ": " + clip(secrets.Hide(e.Err.Error()), 200)
	case e.Old != nil && e.New == nil && (e.Verb == pass.Update || e.Verb == pass.Patch):
		return line + ": it is gone"
	case e.Old != nil && e.New != nil && (e.Verb == pass.Update || e.Verb == pass.Patch):
		return strings.TrimSuffix(line+": "+some(FieldsOf(e.Old).Differing(FieldsOf(e.New)), 2), ": ")
	}
	return line
}

// missed says how the cache differed from the server.
func missed(changes []apiserver.Change) string {
	var parts []string
	seen := map[apiserver.Key]bool{}
	for _, change := range changes {
		switch {
		case seen[change.Key]:
		case change.Old == nil:
			parts = append(parts, "no "+change.Key.String())
		default:
			parts = append(parts, "an old "+change.Key.String())
		}
		seen[change.Key] = true
	}
	if len(parts) == 0 {
		return ""
	}
	return " [the cache showed " + some(parts, 3) + "]"
}

// Churn says which objects a user has changed most often since an entry, and how they changed the last time.
func (t *Trace) Churn(from int, counts func(user string) bool) string {
	times, latest := map[apiserver.Key]int{}, map[apiserver.Key]*Entry{}
	var keys []apiserver.Key
	for i := from; i < len(t.Entries); i++ {
		e := &t.Entries[i]
		if !e.Changed() || !counts(e.User) {
			continue
		}
		if times[e.Key]++; times[e.Key] == 1 {
			keys = append(keys, e.Key)
		}
		latest[e.Key] = e
	}
	slices.SortStableFunc(keys, func(a, b apiserver.Key) int { return cmp.Compare(times[b], times[a]) })
	keys = slices.DeleteFunc(slices.Clone(keys), func(key apiserver.Key) bool { return times[key]*4 < times[keys[0]] })
	// A status mostly follows the object that is at fault, so it comes last.
	slices.SortStableFunc(keys, func(a, b apiserver.Key) int { return strings.Compare(latest[a].Subresource, latest[b].Subresource) })
	var text strings.Builder
	for _, key := range keys[:min(len(keys), 3)] {
		e := latest[key]
		fmt.Fprintf(&text, "\n  %s, by %s (%d in all)", Describe(e.Call, nil), e.User, times[key])
		if e.Old != nil && e.New != nil {
			before, after := FieldsOf(e.Old), FieldsOf(e.New)
			text.WriteString(t.Secrets().Differences(key, before.Differing(after), before, after))
		}
	}
	return text.String()
}

func some(parts []string, most int) string {
	if len(parts) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(parts[:most], ", "), len(parts)-most)
	}
	return strings.Join(parts, ", ")
}

func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
