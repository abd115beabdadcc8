package pass_test

// This file is an operator with a StatefulSet for each zone, which holds the passes to the promises about hooks and groups.

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

type fleet struct {
	shop.Operator
	t *testing.T

	sets     []*appsv1.StatefulSet
	disabled map[string]bool
	choices  statefulset.Request
	others   []children.Child

	// before and after answer for the hooks. log has each call that differs from the one before it.
	before, after func(statefulset.Disruption) error
	log           []string

	open     map[string]bool    // the pods that have had a Before, and no After that is done
	called   map[string]bool    // the hooks and pods of this pass
	prepared map[types.UID]bool // in this pass
	broken   error
	last     pass.Outcome
}

// zone returns a set whose pods are called name-0 and so on.
func zone(name string, replicas int32) *appsv1.StatefulSet {
	set := shop.StatefulSet()
	set.Name, set.Spec.Replicas = name, &replicas
	set.Spec.Selector.MatchLabels["zone"], set.Spec.Template.Labels["zone"] = name, name
	return set
}

func newCluster(t *testing.T) *passtest.Cluster {
	return passtest.New(t, shop.Scheme, shop.NewApp(), shop.Class())
}

// newFleet has not reconciled yet.
func newFleet(t *testing.T, c *passtest.Cluster, sets ...*appsv1.StatefulSet) *fleet {
	f := &fleet{t: t, sets: sets, disabled: map[string]bool{}, open: map[string]bool{}}
	f.Operator = shop.Operator{Cluster: c, Children: f.children}
	f.choices = statefulset.Request{Group: "db", Before: f.callBefore, After: f.callAfter}
	c.Inject(passtest.BrokenImage, "db:bad")
	c.Invariant(func() error { return f.broken })
	c.Hook(f.watch)
	return f
}

func (f *fleet) children() []children.Child {
	f.called, f.prepared = map[string]bool{}, map[types.UID]bool{}
	all := slices.Clone(f.others)
	for _, set := range f.sets {
		all = append(all, children.Child{Desired: set, Keeper: statefulset.Keeper(f.choices, nil), Disabled: f.disabled[set.Name]})
	}
	return all
}

func (f *fleet) note(hook string, d statefulset.Disruption) {
	if f.called[hook+d.Pod.Name] {
		f.broken = fmt.Errorf("%s is called twice for %s in one pass", hook, d.Pod.Name)
	}
	f.called[hook+d.Pod.Name] = true
	line := fmt.Sprint(hook, " ", d.Kind, " ", d.Pod.Name)
	if d.Broken {
		line += " broken"
	}
	if d.CalledOff {
		line += " called off"
	}
	if len(f.log) == 0 || f.log[len(f.log)-1] != line {
		f.log = append(f.log, line)
	}
}

func (f *fleet) callBefore(d statefulset.Disruption) (err error) {
	f.note("Before", d)
	if f.open[d.Pod.Name] = true; f.before != nil {
		err = f.before(d)
	}
	f.prepared[d.Pod.UID] = err == nil
	return err
}

func (f *fleet) callAfter(d statefulset.Disruption) (err error) {
	if f.note("After", d); f.after != nil {
		err = f.after(d)
	}
	if err == nil {
		delete(f.open, d.Pod.Name)
	}
	return err
}

func isServing(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func rangeOf(set *appsv1.StatefulSet) (start, end int32) {
	start = ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	return start, start + *set.Spec.Replicas
}

func podOf(set string, ordinal int32) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: shop.Named(fmt.Sprint(set, "-", ordinal))}
}

// watch sees each disruption that is about to happen.
func (f *fleet) watch(r passtest.Request) error {
	switch o := r.Object.(type) {
	case *corev1.Pod:
		version := r.Preconditions.ResourceVersion
		deletes := (r.Verb == pass.Delete || r.Verb == pass.Evict) && (version == nil || *version == o.ResourceVersion)
		if r.User == passtest.Operator && (deletes || r.Subresource == "resize") {
			f.disrupts(r.Old.(*corev1.Pod))
		}
	case *appsv1.StatefulSet:
		old, updated := r.Old.(*appsv1.StatefulSet)
		if !updated || r.User != passtest.Operator || r.Verb != pass.Patch || o.ResourceVersion != old.ResourceVersion {
			break
		}
		start, end := rangeOf(o)
		for ordinal, oldEnd := rangeOf(old); ordinal < oldEnd; ordinal++ {
			if pod := podOf(o.Name, ordinal); (ordinal < start || ordinal >= end) && f.Cluster.Get(pod) && f.choices.Before != nil {
				f.disrupts(pod)
			}
		}
	}
	return nil
}

func (f *fleet) disrupts(pod *corev1.Pod) {
	if f.choices.Before != nil && !f.prepared[pod.UID] {
		f.broken = errors.Join(f.broken, fmt.Errorf("%s is disrupted without its Before", pod.Name))
	}
	if _, resizing := pod.Annotations["reconcilekit/resize"]; !isServing(pod) || f.choices.Group == "" || resizing && f.open[pod.Name] && len(f.open) > 1 {
		return
	}
	for _, set := range passtest.List[*appsv1.StatefulSet](f.Cluster) {
		for ordinal, end := rangeOf(set); ordinal < end && set.Name != pod.Labels["zone"]; ordinal++ {
			other := podOf(set.Name, ordinal)
			if _, resizing := pod.Annotations["reconcilekit/resize"]; !resizing && (!f.Cluster.Get(other) || !isServing(other)) {
				f.broken = errors.Join(f.broken, fmt.Errorf("%s is taken while %s is down", pod.Name, other.Name))
			} else if _, inFlight := other.Annotations["reconcilekit/resize"]; inFlight {
				f.broken = errors.Join(f.broken, fmt.Errorf("%s is taken while %s is being resized", pod.Name, other.Name))
			}
		}
	}
}

// rest settles, and requires the reason of Ready.
func (f *fleet) rest(reason string) {
	f.t.Helper()
	f.last = f.Cluster.Settle(f.Reconcile)
	require.Equal(f.t, reason, f.last.Ready.Reason, "%s\n%q\n%s", f.last.Ready.Message, f.log, f.pods())
}

// settle requires Ready, with no Before left without its After.
func (f *fleet) settle() {
	f.t.Helper()
	f.rest(pass.ReasonReady)
	require.Equal(f.t, metav1.ConditionTrue, f.last.Ready.Status)
	require.Empty(f.t, f.open, "%q", f.log)
}

func (f *fleet) start() *fleet {
	f.t.Helper()
	f.settle()
	f.log = nil
	f.Cluster.TakeCalls()
	return f
}

func (f *fleet) editAll(edit func(*appsv1.StatefulSet)) {
	f.Edit(func() {
		for _, set := range f.sets {
			edit(set)
		}
	})
}

func (f *fleet) setImage(image string) {
	f.editAll(func(set *appsv1.StatefulSet) { shop.SetImage(&set.Spec.Template, image) })
}

func (f *fleet) setCPU(cpu string) {
	f.editAll(func(set *appsv1.StatefulSet) { shop.SetCPU(&set.Spec.Template, cpu) })
}

func (f *fleet) scale(replicas int32) {
	f.editAll(func(set *appsv1.StatefulSet) { set.Spec.Replicas = &replicas })
}

// pods describes each by name, image and CPU, as in "a-0=db:1/1".
func (f *fleet) pods() string {
	var all []string
	for _, pod := range passtest.List[*corev1.Pod](f.Cluster) {
		c := &pod.Spec.Containers[0]
		all = append(all, fmt.Sprintf("%s=%s/%s", pod.Name, c.Image, c.Resources.Requests.Cpu()))
	}
	return strings.Join(all, " ")
}

func (f *fleet) uids() map[string]types.UID {
	uids := map[string]types.UID{}
	for _, pod := range passtest.List[*corev1.Pod](f.Cluster) {
		uids[pod.Name] = pod.UID
	}
	for _, claim := range passtest.List[*corev1.PersistentVolumeClaim](f.Cluster) {
		uids[claim.Name] = claim.UID
	}
	return uids
}

func (f *fleet) requireLog(want ...string) {
	f.t.Helper()
	require.Equal(f.t, strings.Join(want, "\n"), strings.Join(f.log, "\n"))
}

// around is what a disruption that goes well leaves in the log.
func around(kind statefulset.Kind, pods ...string) (log []string) {
	for _, pod := range pods {
		log = append(log, fmt.Sprint("Before ", kind, " ", pod), fmt.Sprint("After ", kind, " ", pod))
	}
	return log
}

func notYet(statefulset.Disruption) error { return pass.Wait("it still has shards", 0) }

// refuse makes the server refuse the operator one verb for the objects of a name.
func refuse(c *passtest.Cluster, verb pass.Verb, name string) (allow func()) {
	return c.Hook(func(r passtest.Request) error {
		return map[bool]error{true: apierrors.NewBadRequest("not now")}[r.User == passtest.Operator && r.Verb == verb && r.Object.GetName() == name]
	})
}

func scenarios(t *testing.T, all map[string]func(*testing.T, *passtest.Cluster)) {
	t.Parallel()
	for name, scenario := range all {
		t.Run(name, func(t *testing.T) { scenario(t, newCluster(t)) })
	}
}
