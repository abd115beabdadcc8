package object

// This file ends the loop of writes that cannot stick, because a webhook rewrites a value or an outdated CRD drops it.
// What a write did not change is noted on the object. That is a stored format, which docs/formats.md describes.

import (
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/digest"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

const (
	rewritesPrefix = "1;"
	originPrefix   = "1;from="
	sentAtPrefix   = "@"

	// maxRewrites keeps the annotation within 24 KiB.
	maxRewrites = 2000
	// retryDropped is how often values that the server drops are sent again, since it may have been upgraded.
	retryDropped = 10 * time.Minute

	noteStep = "note rewrites"
)

// noteRewrites compares the server's answer to this pass's last write with what that write was meant to bring about, and
// plans to note what did not stick. It reports whether there is nothing left to note.
func noteRewrites(p *plan.Plan, s *Spec) bool {
	write := s.Entry.Last(CreateStep, UpdateStep)
	if !write.IsDone() || write.Stored == nil || write.Desired == nil {
		return true
	}
	lost := lostIn(s, write, write.Stored)
	// Noting it is a write as well, at which a webhook that sets a new value every time sets another.
	noted := s.Entry.Last(CreateStep, UpdateStep, noteStep)
	unsteady := noted.Step == noteStep && noted.Stored != nil
	if unsteady {
		paths := Paths(lost)
		lost = slices.DeleteFunc(lostIn(s, write, noted.Stored), func(change specdiff.Change) bool { return !slices.Contains(paths, string(change.Path)) })
	} else {
		noted = write
	}
	known := notesOf(s, write.Desired, noted.Stored)
	if !slices.ContainsFunc(lost, func(change specdiff.Change) bool { return !known.has(change) }) {
		return true
	}
	note(p, s, known, lost, unsteady)
	return false
}

// lostIn returns how a copy that the server has stored differs from what a write carried.
func lostIn(s *Spec, write *observe.Answer, stored pass.Object) specdiff.Diff {
	diff, _ := specdiff.Compare(written(s, write.Desired), stored, s.Options...) // a fault shows in the comparison that follows
	missing, _, _ := missingOnce(s, stored)
	diff = append(diff, slices.DeleteFunc(missing, func(change specdiff.Change) bool { return slices.Contains(diff, change) })...)
	known := notesOf(s, write.Desired, stored)
	var held specdiff.Diff
	if write.Step == UpdateStep && len(diff) > 0 {
		if e, err := NewEdit(s); err == nil {
			held = e.Immutable
		}
	}
	return slices.DeleteFunc(diff, func(change specdiff.Change) bool {
		return change.Kind == specdiff.RecordOnly || change.OtherOwner != "" ||
			!known.has(change) && (leftOut(s, write, change) || touches(held, string(change.Path)))
	})
}

// NoteRewritten plans to note differences from Desired as the server's own doing. It reports whether they are noted.
func NoteRewritten(p *plan.Plan, s *Spec, rewritten func(specdiff.Change) bool) bool {
	diff, _ := s.compare() // Keep reports a fault
	known := notesOf(s, s.Desired, s.Entry.Object)
	diff = slices.DeleteFunc(slices.Clone(diff), func(c specdiff.Change) bool { return c.Kind == specdiff.RecordOnly || !known.has(c) && !rewritten(c) })
	if !slices.ContainsFunc(diff, func(change specdiff.Change) bool { return !known.has(change) }) {
		return true
	}
	note(p, s, known, diff, false)
	return false
}

func note(p *plan.Plan, s *Spec, known notes, lost specdiff.Diff, unsteady bool) {
	list := known.digestsOf(lost[:min(len(lost), maxRewrites)], unsteady)
	annotations := map[string]string{rewritesAnnotation: notesText(list, lost, p.View.Now)}
	// The digests hold only for the values that they were made from, so the patch needs no resourceVersion.
	metadata := map[string]any{"annotations": annotations}
	if uid := s.Entry.Object.GetUID(); uid != "" {
		metadata["uid"], annotations[keyAnnotation] = uid, keyPrefix+known.key
	}
	step := plan.Step{Target: s.Entry, Name: noteStep, Repeats: true, Call: pass.Call{
		Verb: pass.Patch, PatchType: types.MergePatchType, Patch: observe.JSON(map[string]any{"metadata": metadata}),
		Reason: ReasonRewritten, Message: "the server stored " + s.Entry.String() + " with another " + Summary(lost),
	}}
	if s.Entry.Last(noteStep) == nil {
		step.Event = corev1.EventTypeNormal
	}
	p.Do(step)
}

// notesText adds the time if values are dropped.
func notesText(digests []string, rewritten specdiff.Diff, now time.Time) string {
	if slices.ContainsFunc(rewritten, isDropped) && !now.IsZero() {
		digests = append(slices.DeleteFunc(digests, isTime), sentAtPrefix+strconv.FormatInt(now.Unix(), 10))
	}
	return rewritesPrefix + strings.Join(digests, ",")
}

func isTime(entry string) bool { return strings.HasPrefix(entry, sentAtPrefix) }

func isDropped(change specdiff.Change) bool { return change.Kind == specdiff.Added }

// renewNotes brings the notes on the caller's own copy up to date for a patch.
func renewNotes(own pass.Object, e *Edit, now time.Time) {
	if storedOrigin(own) != "" && Summary(e.Changes) != "" {
		Annotate(own, rewritesAnnotation, "")
	} else if e.retries {
		Annotate(own, rewritesAnnotation, notesText(storedNotes(own), e.rewritten, now))
	}
}

// retriesDropped reports whether values that the server has dropped are due to be sent again. If not, they are a Problem.
func retriesDropped(p *plan.Plan, s *Spec, rewritten specdiff.Diff) bool {
	dropped := slices.DeleteFunc(slices.Clone(rewritten), func(change specdiff.Change) bool { return !isDropped(change) })
	if len(dropped) == 0 {
		return false
	}
	sent, now := s.Entry.Object.GetCreationTimestamp().Time, p.View.Now
	for _, entry := range storedNotes(s.Entry.Object) {
		if seconds, err := strconv.ParseInt(strings.TrimPrefix(entry, sentAtPrefix), 10, 64); err == nil && isTime(entry) {
			sent = time.Unix(seconds, 0)
		}
	}
	if !sent.IsZero() && now.Sub(sent) >= retryDropped && s.Held == "" && s.Entry.Last(UpdateStep) == nil {
		return true
	}
	p.Notice(s.Entry, ReasonRewritten, "the server drops "+Summary(dropped)+". Upgrade the cluster or the CRD, or stop setting it", retryDropped)
	return false
}

// storedOrigin returns the whole annotation, while it only says what the object was made from.
func storedOrigin(o pass.Object) string {
	if text := o.GetAnnotations()[rewritesAnnotation]; strings.HasPrefix(text, originPrefix) {
		return text
	}
	return ""
}

// origin is what a new object that may be recreated says of the desired one that it is made from. There is no UID yet to
// key the digest with, so a Secret says nothing.
func origin(s *Spec) string {
	if !MayRecreate(s) || slices.Contains(InputKinds, s.Entry.Kind.Name) {
		return ""
	}
	return originPrefix + digest.Of("", string(observe.JSON(s.Desired)))
}

// isFromDesired reports whether making the object anew would give the same one again.
func isFromDesired(s *Spec) bool {
	stored := storedOrigin(s.Entry.Object)
	return stored != "" && stored == origin(s)
}
