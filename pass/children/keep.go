package children

// This file brings one wanted child to what is desired.

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/specdiff"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

// keep may begin again once, when it has had to replace the cache's word with the server's.
func (s *set) keep(c *child) verdict {
	if c.live.exists() && !c.readable(c.live) {
		if answer, answered := s.refresh(c); !answered {
			return c.unanswered(answer)
		} else if !c.fresh {
			return s.stale(c, "the cache does not show all of it, and Send gave no answer to a Get")
		}
	}
	if c.RollOnConfigChange {
		if err := c.addChecksum(); err != nil {
			return s.unusable(c, err)
		}
	}
	var t title
	if c.live.exists() {
		t = s.titleTo(c)
	}
	switch c.foreign = t.refusal != ""; {
	case c.foreign:
		s.Requeue(journal.AfterRefusal) // no watch tells of an object that is not the owner's
		return s.problem(c, pass.ReasonNotOurs, "it "+t.refusal)
	case t.ahead:
		return s.stale(c, whyBehind)
	case c.Keeper != nil:
		return s.delegate(c, t)
	case !c.live.exists():
		return s.create(c)
	case c.live.deleting():
		s.Requeue(afterChange)
		return verdict{Status: health.Status{State: health.Terminating, Reason: "Terminating", Message: "it is being deleted, and will be made anew"}}
	case t.stamped && c.settled():
		s.reportDropped(c, c.diff)
		return s.judge(c)
	}
	return s.update(c, t)
}

// settled reports, without a copy of live, that it differs from desired by nothing but what the server rewrites.
func (c *child) settled() bool {
	if !c.compared && c.compare() != nil {
		return false
	}
	if len(c.diff) > 0 {
		known := c.rewrites()
		if slices.ContainsFunc(c.diff, func(change specdiff.Change) bool { return change.OtherOwner != "" || !known.Has(change) }) {
			return false
		}
	}
	if len(c.Once) == 0 {
		return true
	}
	missing, _, err := c.missingOnce()
	return err == nil && len(missing) == 0
}

// body returns the child as it is created.
func (s *set) body(c *child) (pass.Object, error) {
	body := c.blank()
	if _, err := specdiff.MergeInto(c.desired, body, c.options...); err != nil {
		return nil, err
	}
	body.SetNamespace(c.key.namespace)
	annotate(body, markAnnotation, "") // desired may be a copy of another child
	annotate(body, rewritesAnnotation, c.origin())
	s.stamp(c, body)
	return body, nil
}

func (s *set) create(c *child) verdict {
	if v, held := s.held(c); held {
		return v
	}
	body, err := s.body(c)
	if err != nil {
		return s.unusable(c, err)
	}
	answer := s.Try(pass.Call{Verb: pass.Create, Object: body, Reason: ReasonCreated, Message: "created " + c.String()})
	if answer.Verdict == journal.Done {
		s.Event(corev1.EventTypeNormal, answer.Object, answer.Reason, answer.Message)
		c.is(body)
		return s.settle(c, nil)
	}
	// A quota answers before the name is looked at, so a refusal too may hide an object that the cache lacks.
	if !c.fresh && (answer.Verdict == journal.Stale || answer.Verdict == journal.Refused) {
		if existing := c.blank(); s.Try(pass.Call{Verb: pass.Get, Object: existing}).Verdict == journal.Done && existing.GetResourceVersion() != "" {
			c.is(existing)
			s.Requeue(afterUnwatched) // the cache may never show it
			return s.keep(c)
		}
	}
	s.Note(answer)
	return c.unanswered(answer)
}

// An edit is what an update would do to a child.
type edit struct {
	merged    pass.Object
	changes   specdiff.Diff // that can be written
	immutable specdiff.Diff // that cannot
	contested specdiff.Diff // that are left to another manager
	rewritten specdiff.Diff // that the server is known to undo
	filled    specdiff.Diff // those of all these that add a value of Once
	spared    [][]string    // the parts of merged that the patch leaves out
}

func (s *set) edit(c *child, more ...specdiff.Option) (edit, error) {
	merged, err := clone(c.live.Object)
	if err != nil {
		return edit{}, err
	}
	// MergeInto takes an object without a version, as in a unit test, for a new one, and sets the ignored paths.
	if merged.GetResourceVersion() == "" {
		merged.SetResourceVersion("0")
		defer merged.SetResourceVersion("")
	}
	filled, err := c.fillOnce(merged)
	if err != nil {
		return edit{}, err
	}
	diff, err := specdiff.MergeInto(c.desired, merged, slices.Concat(c.options, more, []specdiff.Option{specdiff.SkipImmutable()})...)
	if err != nil {
		return edit{}, err
	}
	e, known := edit{merged: merged, filled: filled}, c.rewrites()
	for _, change := range slices.Concat(filled, diff) {
		switch {
		case change.OtherOwner != "":
			e.contested = append(e.contested, change)
		case known.Has(change):
			e.rewritten = append(e.rewritten, change)
		case change.Immutable:
			e.immutable = append(e.immutable, change)
		default:
			e.changes = append(e.changes, change)
		}
	}
	// A webhook may rewrite a value otherwise this time, as when it pins a tag, and that would restart the pods.
	if c.kind.GroupKind() == podKind {
		e.spare([]string{"spec"})
	} else {
		e.spare(templatePath(c.kind))
	}
	return e, nil
}

func (s *set) update(c *child, t title) verdict {
	e, err := s.edit(c)
	if err != nil {
		return s.unusable(c, err)
	}
	if len(e.immutable) > 0 && c.madeFromDesired() {
		return s.settle(c, e.changes) // the pass that created it stopped before it could note the rewrites
	}
	if len(e.immutable) > 0 && c.recreatable() && t.stamped {
		return s.recreate(c, "cannot change "+places(e.immutable))
	}
	if len(e.changes) > 0 || !t.stamped {
		if v, held := s.held(c); held {
			return v
		}
		answer := s.write(c, t, e)
		if mayBeImmutable(answer) && e.spareMore() { // what a webhook set at the creation may be fixed since
			answer = s.write(c, t, e)
		}
		if answer.Verdict != journal.Done {
			return s.refused(c, t, answer)
		}
		if len(e.immutable) > 0 && c.recreatable() {
			return s.recreate(c, "cannot change "+places(e.immutable))
		}
		if v := s.settle(c, e.immutable); len(e.immutable)+len(e.contested) == 0 {
			return v
		}
	}
	if len(e.immutable) > 0 {
		return s.problem(c, pass.ReasonImmutable, "the server does not allow a change of "+places(e.immutable))
	}
	if len(e.contested) > 0 {
		return s.problem(c, pass.ReasonContested, fmt.Sprintf("manager %q sets %s too", e.contested[0].OtherOwner, places(e.contested)))
	}
	s.reportDropped(c, e.rewritten)
	return s.judge(c)
}

// write sends an edit, and notes the answer only if it is Done. It is a patch, since an update from a Go type
// would drop the fields that are newer than the type, and so roll a workload's pods.
func (s *set) write(c *child, t title, e edit) journal.Answer {
	if c.tie == tieOwned && !s.Owner.Controls(c.live) {
		if answer := s.ConfirmOwner(); answer.Verdict != journal.Done {
			return answer
		}
	}
	s.stamp(c, e.merged)
	if c.storedOrigin() != "" {
		annotate(e.merged, rewritesAnnotation, "")
	}
	call := pass.Call{Verb: pass.Patch, Object: c.live.target(), PatchType: types.MergePatchType, Reason: ReasonUpdated}
	switch changed := places(e.changes); {
	case t.adopting:
		call.Reason, call.Message = ReasonAdopted, "adopted "+c.String()
	case changed == "":
		call.Message = "marked " + c.String()
	default:
		call.Message = fmt.Sprintf("updated %s: %s", c, changed)
	}
	var err error
	if call.Patch, err = patchBetween(c.live.Object, e.merged, e.spared); err != nil {
		return journal.Answer{Err: err, Reason: pass.ReasonCallFailed, Message: "the patch of " + c.String() + " could not be made"}
	}
	answer := s.Try(call)
	if answer.Verdict != journal.Done {
		return answer
	}
	s.Event(corev1.EventTypeNormal, answer.Object, answer.Reason, answer.Message)
	if call.Object.GetResourceVersion() == "" { // from a Send that only records
		call.Object = e.merged
	}
	c.is(call.Object)
	c.filled = e.filled
	c.changed = slices.ContainsFunc(e.changes, func(change specdiff.Change) bool {
		return change.Kind != specdiff.RecordOnly && !strings.HasPrefix(string(change.Path), "metadata.")
	})
	return answer
}

// patchBetween returns a merge patch that holds only for the version that it was made from.
func patchBetween(before, after pass.Object, spared [][]string) ([]byte, error) {
	unversioned, err := clone(before)
	if err != nil {
		return nil, err
	}
	unversioned.SetResourceVersion("")
	from, err := json.Marshal(unversioned)
	if err != nil {
		return nil, err
	}
	to, err := json.Marshal(after)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.CreateMergePatch(from, to)
	if err != nil || len(spared) == 0 {
		return patch, err
	}
	var content map[string]any
	if err := recode(json.RawMessage(patch), &content); err != nil {
		return nil, err
	}
	for _, part := range spared {
		unstructured.RemoveNestedField(content, part...)
	}
	return json.Marshal(content)
}

// places lists where a diff changes something, without the values.
func places(diff specdiff.Diff) string {
	const most = 5
	var paths []string
	for _, change := range diff {
		if change.Kind != specdiff.RecordOnly {
			paths = append(paths, string(change.Path))
		}
	}
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}
