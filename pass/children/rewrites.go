package children

// This file keeps on each child the notes of package rewrite, so that a restart recreates nothing. It is a stored
// format, which docs/children.md describes.

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/digest"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/pass/internal/rewrite"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

const (
	rewritesAnnotation = "reconcilekit/rewritten"
	rewritesPrefix     = "1;"
	originPrefix       = "1;from="
	// maxRewrites keeps the annotation within 24 KiB.
	maxRewrites = 2000
)

// rewrites returns the notes on this very object.
func (c *child) rewrites() rewrite.Notes {
	notes := rewrite.Notes{Key: string(c.live.GetUID()), Reveal: c.reveal}
	if list, ok := strings.CutPrefix(c.live.GetAnnotations()[rewritesAnnotation], rewritesPrefix); ok && c.storedOrigin() == "" {
		notes.Digests = sets.New(strings.Split(list, ",")...)
	}
	return notes
}

// storedOrigin returns the whole annotation, while it only says what the child was made from.
func (c *child) storedOrigin() string {
	if text := c.live.GetAnnotations()[rewritesAnnotation]; strings.HasPrefix(text, originPrefix) {
		return text
	}
	return ""
}

func (c *child) reveal(change specdiff.Change) specdiff.Change {
	if c.fills(change) {
		change.Desired = "" // it may be another on every pass
	}
	change.Desired, change.Live = c.shown(change.Desired, c.desired, change.Path), c.shown(change.Live, c.live.Object, change.Path)
	return change
}

// shown stands in for a value that specdiff hides: by the entry of a ConfigMap or Secret, or else by all the
// object's content. That would miss an annotation and include the values of Once, so there it is the part at the path.
func (c *child) shown(value string, o pass.Object, path specdiff.Path) string {
	if !strings.Contains(value, "(hidden)") {
		return value
	}
	entries, _ := entriesOf(o) // none if they cannot be read
	for name, entry := range entries {
		if strings.HasSuffix(string(path), "data."+name) || strings.HasSuffix(string(path), `ata["`+name+`"]`) {
			return entry
		}
	}
	content, _ := contentOf(o) // specdiff has read it
	if strings.HasPrefix(string(path), "metadata.") || len(c.Once) > 0 && path != "data" {
		part, _, _ := unstructured.NestedFieldNoCopy(content, partAt(path)...)
		text, _ := json.Marshal(part) // it came from JSON
		return string(text)
	}
	if len(entries) > 0 {
		text, _ := json.Marshal(entries) // strings always can be
		return string(text)
	}
	delete(content, "metadata")
	delete(content, "status")
	delete(content, "apiVersion")
	delete(content, "kind")
	text, _ := json.Marshal(content)
	return string(text)
}

// partAt returns the fields that lead to a path, up to the first list: the least that a merge patch can set there.
func partAt(path specdiff.Path) []string {
	steps, _ := fieldpath.Parse(string(path)) // specdiff has made it
	var names []string
	for _, step := range steps {
		if step.Kind != fieldpath.Named {
			break
		}
		names = append(names, step.Name)
	}
	return names
}

// overlap reports whether one part lies within the other.
func overlap(a, b []string) bool {
	shared := min(len(a), len(b))
	return slices.Equal(a[:shared], b[:shared])
}

// spare leaves a part out of the patch if that would only put back rewritten values there.
func (e *edit) spare(part []string) {
	within := func(change specdiff.Change) bool {
		return change.Kind != specdiff.RecordOnly && overlap(partAt(change.Path), part)
	}
	if len(part) > 0 && slices.ContainsFunc(e.rewritten, within) && !slices.ContainsFunc(e.changes, within) {
		e.spared = append(e.spared, part)
	}
}

// spareMore leaves out every rewritten value that it can, and reports whether there were any. The metadata stay,
// since the mark goes there.
func (e *edit) spareMore() bool {
	before := len(e.spared)
	for _, change := range e.rewritten {
		part := partAt(change.Path)
		covered := func(other []string) bool { return overlap(other, part) }
		if !change.Immutable && !covered([]string{"metadata"}) && !slices.ContainsFunc(e.spared, covered) {
			e.spare(part)
		}
	}
	return len(e.spared) > before
}

// origin is what a new child that may be recreated says of the desired object that it is made from. There is no
// UID yet to key the digest with, so a Secret says nothing.
func (c *child) origin() string {
	if !c.recreatable() || c.kind.input {
		return ""
	}
	text, _ := json.Marshal(c.desired) // specdiff has read it
	return originPrefix + digest.Of("", string(text))
}

// madeFromDesired reports whether making the child anew would give the same object again.
func (c *child) madeFromDesired() bool {
	origin := c.storedOrigin()
	return origin != "" && origin == c.origin()
}

// settle compares the server's answer to a write with desired, and notes on the child what did not stick. The
// unsent changes are no part of that.
func (s *set) settle(c *child, unsent specdiff.Diff) verdict {
	var noted specdiff.Diff
	// Noting it is a write as well, at which a webhook that sets a new value every time sets another.
	for _, unsteady := range []bool{false, true} {
		if err := c.compare(); err != nil {
			return s.unusable(c, err)
		}
		lost := slices.DeleteFunc(slices.Concat(c.diff, c.unfilled()), func(change specdiff.Change) bool {
			return change.Kind == specdiff.RecordOnly || change.OtherOwner != "" || lists(unsent, change)
		})
		known := c.rewrites()
		if !slices.ContainsFunc(lost, func(change specdiff.Change) bool { return !known.Has(change) }) {
			s.reportDropped(c, lost)
			break
		}
		if unsteady && slices.ContainsFunc(lost, func(change specdiff.Change) bool { return !lists(noted, change) }) {
			return s.stale(c, "somebody else has just changed it")
		}
		if answer := s.noteRewrites(c, lost, unsteady); answer.Verdict != journal.Done {
			return c.unanswered(answer)
		}
		noted = lost
	}
	return s.judge(c)
}

// lists reports whether a diff has a change at the same path.
func lists(diff specdiff.Diff, change specdiff.Change) bool {
	return slices.ContainsFunc(diff, func(listed specdiff.Change) bool { return listed.Path == change.Path })
}

func (s *set) noteRewrites(c *child, lost specdiff.Diff, unsteady bool) journal.Answer {
	digests := c.rewrites().Next(lost, maxRewrites, unsteady)
	// The digests hold only for the values that they were made from, so the patch needs no resourceVersion.
	metadata := map[string]any{"annotations": map[string]string{rewritesAnnotation: rewritesPrefix + strings.Join(digests, ",")}}
	if uid := c.live.GetUID(); uid != "" {
		metadata["uid"] = uid
	}
	patch, _ := json.Marshal(map[string]any{"metadata": metadata}) // strings always can be
	call := pass.Call{
		Verb: pass.Patch, Object: c.live.target(), Patch: patch, PatchType: types.MergePatchType,
		Reason: ReasonRewritten, Message: fmt.Sprintf("the server stored %s with another %s", c, places(lost)),
	}
	answer := s.Try(call)
	s.Note(answer)
	if answer.Verdict == journal.Done && call.Object.GetResourceVersion() != "" {
		c.is(call.Object)
		if !unsteady && c.live.GetAnnotations()[rewritesAnnotation] != "" {
			s.Event(corev1.EventTypeNormal, answer.Object, answer.Reason, answer.Message)
		}
	}
	return answer
}

// reportDropped tells of the values that the server does not store at all, as under a CRD that is too old.
func (s *set) reportDropped(c *child, rewritten specdiff.Diff) {
	if len(rewritten) == 0 {
		return
	}
	dropped := slices.DeleteFunc(slices.Clone(rewritten), func(change specdiff.Change) bool { return change.Kind != specdiff.Added })
	if len(dropped) > 0 {
		s.Problem(c.live.reference(), ReasonRewritten, fmt.Sprintf(
			"%s: the server drops %s; remove the annotation %s to have it written again", c, places(dropped), rewritesAnnotation))
	}
}
