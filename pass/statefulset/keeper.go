package statefulset

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/kept"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/opaque"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// Keeper returns [Run] for a StatefulSet that is one of the children of package pass/children. That pass supplies Owner,
// Scheme, Manager, Desired, Live, Adopt, LastReady and Now, and the pods, claims, revisions and classes that are among
// its live objects. The rest comes from r, which may be the zero Request.
//
// So list those four kinds into its Live, beside the StatefulSets.
//
// A set with a Before is emptied before it is pruned, one pod at a time. For that, list it as Disabled with its Desired
// and its Keeper. One that is simply left out stays, and is reported.
//
// If counts is not nil, it is set in each pass that has the child.
func Keeper(r Request, counts *Counts) pass.Keeper { return &choices{request: r, counts: counts} }

// choices are a Keeper's. They serve any number of passes.
type choices struct {
	opaque.Seal
	request Request
	counts  *Counts
}

func (c *choices) Group() string { return c.request.Group }

func (c *choices) Drains() bool { return c.request.Before != nil }

func (c *choices) Open(task kept.Task) (kept.Child, error) {
	if task.Entry.Kind.GroupVersionKind != observe.StatefulSets.GroupVersionKind {
		return nil, field.Invalid(field.NewPath("Desired"), task.Entry.Name, "must be a StatefulSet")
	}
	desired, err := observe.Convert[appsv1.StatefulSet](task.Desired())
	if err != nil {
		return nil, field.Invalid(field.NewPath("Desired"), field.OmitValueType{}, err.Error())
	}
	if err := validateDesired(desired, &task.View.Owner); err != nil {
		return nil, err
	}
	task.Entry.Kind = observe.StatefulSets
	k, err := open(&c.request, task)
	if err != nil {
		return nil, err
	}
	k.counts, k.isChild = c.counts, true
	if c.Drains() {
		k.spec.Holds = object.Members
	}
	return k, nil
}

// A keeper is one pass over one set.
type keeper struct {
	kept.Task
	request *Request
	choices roll.Choices
	spec    object.Spec
	isChild bool
	counts  *Counts

	given   pass.Object         // what Task.Desired last returned
	desired *appsv1.StatefulSet // and the same as it is written
	last    *sts.Set            // as the last plan saw it
}

func open(r *Request, task kept.Task) (*keeper, error) {
	k := &keeper{Task: task, request: r, choices: roll.Choices{
		Resize: r.Resize, Rank: r.Rank, Veto: r.Veto, Fits: r.Fits, ReplaceLost: r.ReplaceLost, SkipDryRun: r.SkipDryRun, Evict: r.Evict,
		Hooks: roll.Hooks{Before: adapt(r.Before), After: adapt(r.After), TooLate: ErrTooLate},
	}}
	k.choices.Resize.Features = cmp.Or(r.Resize.Features, task.Features)
	addObjects(task.View, r, task.Entry)
	k.spec = object.Spec{Entry: task.Entry, Desired: k.currentDesired(), Policy: &object.Policy{
		Own: slices.Concat(r.Options, task.Options), Marker: task.Marker, Tie: object.Owned, Adopt: task.Adopt, InPlace: true,
	}}
	k.spec.Options = object.Options(&k.spec, specdiff.Track(task.Manager))
	if _, err := specdiff.Matches(&appsv1.StatefulSet{}, &appsv1.StatefulSet{}, k.spec.Own...); err != nil {
		return nil, err
	}
	return k, validate(k, k.desired)
}

// currentDesired returns Desired with its namespace and its controller, to read. It has no status, and none of the
// metadata that a server sets.
func (k *keeper) currentDesired() *appsv1.StatefulSet {
	if given := k.Desired(); given != k.given {
		set, _ := observe.Convert[appsv1.StatefulSet](given) // only its checksum can have changed since it was checked
		k.given, k.desired = given, &appsv1.StatefulSet{Spec: set.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: k.Entry.Namespace, Name: set.Name, Labels: set.Labels, Annotations: set.Annotations,
			OwnerReferences: set.OwnerReferences, Finalizers: set.Finalizers,
		}}
		k.desired.SetGroupVersionKind(k.Entry.Kind.GroupVersionKind)
		k.View.Owner.TakeControl(k.desired)
	}
	return k.desired
}

// observe returns the set as the plan's view has it.
func (k *keeper) observe(p *plan.Plan, held string) *sts.Set {
	s := sts.Observe(p, k.spec, k.currentDesired(), k.isChild)
	s.Held = held
	return s
}

// Close sets the counts.
func (k *keeper) Close() string {
	var counts Counts
	s := k.last
	if s != nil && (!s.Entry.Exists() || object.IsOurs(&s.Spec)) {
		counts = count(s)
	}
	if k.counts != nil {
		*k.counts = counts
	}
	return fmt.Sprintf("%d of %d pods are available, and %d up to date", counts.AvailableReplicas, counts.Replicas, counts.UpdatedReplicas)
}

func count(s *sts.Set) (c Counts) {
	add := func(n *int32, holds bool) {
		if holds {
			*n++
		}
	}
	minReady, busy, observed := s.Strategy().MinReady, s.Record.Memory.Disruptions, s.Observed()
	for _, pod := range s.Pods {
		if ready, _ := pod.Ready(); pod.DeletionTimestamp == nil {
			c.Replicas++
			add(&c.ReadyReplicas, ready)
			add(&c.AvailableReplicas, pod.Available(minReady, s.Plan.View.Now) && !slices.ContainsFunc(busy, func(d roll.Disruption) bool { return d.Name == pod.Name }))
			add(&c.UpdatedReplicas, observed && !pod.Resizing() && pod.Revision() == s.Live.Status.UpdateRevision)
			add(&c.ResizingReplicas, pod.Resizing())
		}
	}
	return c
}
