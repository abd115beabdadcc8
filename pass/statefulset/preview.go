package statefulset

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/ephemeral"
	"github.com/reconcilekit/reconcilekit/internal/equal"
	"github.com/reconcilekit/reconcilekit/internal/poddefaults"
	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/claims"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/replace"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// Preview says what calling [Run] until nothing is left to do would do: to the set, its claims and each of its pods. It
// only reads and makes dry runs, and calls no Veto, Before or After.
func Preview(r Request, send pass.Send) (pass.Preview, error) {
	k, x, err := openAlone(&r, send)
	if err != nil {
		_, err = pass.Reject(r.Owner, err)
		return pass.Preview{}, err
	}
	var changes []pass.Change
	findings := x.Run(func(p *plan.Plan) { changes = k.Preview(p) }, nil)
	return x.Preview(changes, findings)
}

// Preview is the planner of that.
func (k *keeper) Preview(p *plan.Plan) []pass.Change {
	s := k.observe(p, "")
	if k.View.Owner.Deleting() || !p.Need(s.Entry, s.Record.Entry) || s.Live != nil && !p.Need(slices.Concat(sts.PodEvidence(s), sts.ClaimEvidence(s))...) {
		return nil
	}
	if k.Retiring {
		return previewPods(k, s, nil)
	}
	over := cmp.Or(s.Live, s.Desired)
	set := wantedOver(k, s, over)
	if s.Live != nil {
		set = wanted(k, s)
	}
	set.Spec.Replicas, set.Spec.Ordinals, s.Spec.Desired = s.Desired.Spec.Replicas, s.Desired.Spec.Ordinals, set
	f := object.Preview(p, &s.Spec)
	if f == nil || s.Live == nil {
		return changesOf(f)
	}
	future, err := observe.Convert[appsv1.StatefulSet](f.Object)
	if err != nil {
		p.Invalid(s.Entry, err)
		return nil
	}
	grown, sized := previewClaims(s)
	if len(f.Immutable) > 0 && recreated(k, s, f.Immutable) != nil {
		sized = append(sized, object.Paths(f.Immutable)...)
		if future.Spec.ServiceName = s.Desired.Spec.ServiceName; slices.ContainsFunc(sized, func(path string) bool { return strings.HasPrefix(path, "spec.template") }) {
			future.Spec.Template = templateAfterReplacement(s)
		}
	}
	if len(sized) > 0 || s.Replacement() != nil {
		f.Change.Action, f.Change.Fields, f.Change.Reason = pass.WouldRecreate, append(f.Change.Fields, sized...), "its pods keep running"
	}
	if !s.Record.Usable(p) {
		return slices.Concat(changesOf(f), grown)
	}
	return slices.Concat(changesOf(f), grown, previewPods(k, s, future))
}

func changesOf(f *object.Forecast) []pass.Change {
	if f == nil || f.Change.Action == 0 {
		return nil
	}
	return []pass.Change{f.Change}
}

// templateAfterReplacement is for a template that has to wait for the new selector.
func templateAfterReplacement(s *sts.Set) corev1.PodTemplateSpec {
	whole, _ := replace.Recreated(s, s.Spec.Desired.(*appsv1.StatefulSet)) // it has just been made
	set, _ := observe.Convert[appsv1.StatefulSet](whole)
	return set.Spec.Template
}

// previewClaims returns the claims that would grow, and the paths of the sizes for which the set would be replaced.
func previewClaims(s *sts.Set) (changes []pass.Change, sized []string) {
	claims.ReportDeleting(s)
	wanted, have := claims.WantedSizes(s), sts.SizesOf(s.Live)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		size := quantity.Stored(wanted[name])
		follows := quantity.Cmp(size, have[name]) > 0 || quantity.Cmp(size, have[name]) < 0 && len(s.Claims(name)) > 0
		if sent, rewritten := s.Record.Memory.RewrittenSizes[name]; rewritten && quantity.EqualStored(sent, size) {
			follows = false
		}
		for _, c := range s.Claims(name) {
			switch expansion, err := claims.Expansion(s, &c, size); {
			case c.DeletionTimestamp != nil:
			case err != nil:
				s.Plan.Block(c.Entry, string(ephemeral.ReasonInvalidTemplate), err.Error(), 0)
				follows = false
			case expansion.Patch != nil:
				changes = append(changes, pass.Change{Action: pass.WouldChange, Object: c.Entry.Reference(), Fields: []string{"spec.resources.requests.storage"}})
			case expansion.EventType == corev1.EventTypeWarning && expansion.Reason != ephemeral.ReasonFileSystemResizePending:
				s.Plan.Block(c.Entry, string(expansion.Reason), expansion.Message, 0)
				follows = follows && expansion.Reason == ephemeral.ReasonShrink && quantity.Cmp(size, have[name]) > 0
			}
		}
		if follows {
			sized = append(sized, field.NewPath("spec", "volumeClaimTemplates").Key("metadata.name="+name).Child("spec", "resources", "requests", "storage").String())
		}
	}
	return changes, sized
}

// previewPods goes from the highest ordinal down. future is nil for a set that would be emptied.
func previewPods(k *keeper, s *sts.Set, future *appsv1.StatefulSet) (changes []pass.Change) {
	strategy := s.Strategy()
	if future != nil {
		strategy.StartOrdinal, strategy.Partition = sts.RangeOf(future).Start, sts.PartitionOf(s.Desired)
	}
	for _, pod := range slices.Backward(s.Pods) {
		change := pass.Change{Object: pod.Entry.Reference()}
		switch {
		case pod.DeletionTimestamp != nil:
		case future == nil || !sts.RangeOf(future).Has(pod.Ordinal):
			change.Action, change.Reason = pass.WouldPrune, "it is scaled away"
		case !roll.Spares(&strategy, pod.Ordinal):
			previewPod(k, s, future, pod, &change)
		}
		if change.Action == 0 {
			continue
		}
		if change.Action != pass.WouldChange && (k.request.Veto != nil || k.request.Before != nil) {
			change.Uncertain = strings.TrimPrefix(change.Uncertain+"; a veto or a hook may hold it", "; ")
		}
		changes = append(changes, change)
	}
	return changes
}

func previewPod(k *keeper, s *sts.Set, future *appsv1.StatefulSet, pod roll.Pod, change *pass.Change) {
	c, to := &controller{keeper: k, Set: s}, &future.Spec.Template
	step := resize.Step{Action: resize.NeedsRecreate, Message: whyRestartLater(k, s, future, pod)}
	from, lost := c.Template(pod.Revision())
	switch {
	case step.Message != "" && k.request.Resize.NeverRecreate:
		step.Action, step.Reason = resize.Blocked, resize.Reason(rollout.ReasonBlocked)
	case step.Message != "":
	case sameMeaning(&s.Live.Spec.Template, to) && s.Observed() && pod.Revision() == s.Live.Status.UpdateRevision && !pod.Resizing():
		return
	case from == nil && !lost:
		return
	case from == nil && (!k.request.ReplaceLost || k.request.Resize.NeverRecreate):
		step.Action, step.Reason, step.Message = resize.Blocked, ReasonRevisionLost, "its revision is gone or cannot be read"
	case from != nil && sameMeaning(from, to) && !pod.Resizing():
		return
	default:
		var err error
		request := resize.Request{Pod: pod.Pod, From: from, FromLost: lost, To: to, Revision: "preview", Policy: roll.PolicyFor(k.choices.Resize, pod, from, to), Now: k.View.Now}
		if step, err = resize.Next(request); err != nil {
			step = resize.Step{Action: resize.Blocked, Reason: resize.ReasonInvalidTarget, Message: err.Error()}
		}
		if step.Action != resize.Blocked && roll.Member(pod).Broken && !k.request.Resize.NeverRecreate {
			step.Action, step.Message = resize.NeedsRecreate, "It is outdated and does not get ready."
		}
	}
	change.Reason = strings.TrimSuffix(step.Message, ".")
	switch step.Action {
	case resize.Blocked:
		s.Plan.Block(pod.Entry, string(step.Reason), step.Message, 0)
	case resize.NeedsRecreate:
		if hold := claims.Hold(s, pod.Ordinal); hold == nil {
			change.Action, change.Uncertain = pass.WouldRestart, trySuccessor(c, pod, to)
		}
	case resize.Finish:
		change.Action, change.Reason = pass.WouldChange, "it gets other labels or annotations in place"
	default:
		change.Action, change.Uncertain = pass.WouldResize, "its node has to have room"
		if len(step.Restarts) > 0 {
			change.Reason += ". That restarts " + strings.Join(step.Restarts, ", ")
		}
	}
}

func sameMeaning(a, b *corev1.PodTemplateSpec) bool {
	a, b = a.DeepCopy(), b.DeepCopy()
	poddefaults.Apply(&a.Spec)
	poddefaults.Apply(&b.Spec)
	return equal.Values(a, b)
}

// trySuccessor says what admission has against the pods of a template. One dry run serves a set.
func trySuccessor(c *controller, pod roll.Pod, template *corev1.PodTemplateSpec) (uncertain string) {
	if c.keeper.request.SkipDryRun {
		return ""
	}
	highest := c.Pods[len(c.Pods)-1]
	answer := c.Plan.Ask(plan.Step{Target: highest.Entry, Name: "preview", Call: pass.Call{
		Verb: pass.TryCreate, Object: c.NewPod(highest.Pod, template.DeepCopy()), Reason: "CheckTemplate", Message: "a dry run shows whether " + pod.Entry.String() + " could be replaced",
	}})
	if answer.IsRefusal() {
		return "admission: in a dry run " + answer.Message
	}
	return ""
}
