package statefulset

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/marker"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/revision"
)

// This file finds the set's pods and revisions, and hands them to package roll.

// member is a pod of the set.
type member struct {
	*corev1.Pod
	ordinal int32
}

func (m member) revision() string { return m.Labels[appsv1.StatefulSetRevisionLabel] }

// ordinalAfter returns the ordinal in a name that is the prefix and a number.
func ordinalAfter(prefix, name string) (int32, bool) {
	digits, ok := strings.CutPrefix(name, prefix)
	if !ok || digits == "" || len(digits) > 1 && digits[0] == '0' {
		return 0, false
	}
	ordinal, err := strconv.ParseUint(digits, 10, 31)
	return int32(ordinal), err == nil
}

func (p *run) selector() *metav1.LabelSelector {
	if p.live != nil && p.live.Spec.Selector != nil {
		return p.live.Spec.Selector
	}
	if p.record.Replacement != nil { // Desired may have another, which the set cannot be given
		return p.record.Replacement.typed().Spec.Selector
	}
	return p.desired.Spec.Selector
}

// belongs returns the test for what the set controls or is about to: an object of a set of this name, which may be
// the one before a replacement, or an orphan that the selector matches.
func (p *run) belongs() func(metav1.Object) bool {
	selector, err := metav1.LabelSelectorAsSelector(p.selector())
	return func(o metav1.Object) bool {
		if o.GetNamespace() != p.desired.Namespace {
			return false
		}
		if controller := metav1.GetControllerOfNoCopy(o); controller != nil {
			return p.namesTheSet(controller)
		}
		return err == nil && selector.Matches(labels.Set(o.GetLabels()))
	}
}

func (p *run) namesTheSet(reference *metav1.OwnerReference) bool {
	return reference.Kind == setType.Kind && reference.Name == p.desired.Name && strings.HasPrefix(reference.APIVersion, "apps/")
}

// adopted reports whether the live set is the object's controller.
func (p *run) adopted(o metav1.Object) bool {
	controller := metav1.GetControllerOfNoCopy(o)
	return controller != nil && controller.UID == p.live.UID && p.namesTheSet(controller)
}

// members returns the set's pods, by ordinal.
func (p *run) members() []member {
	var members []member
	belongs, prefix := p.belongs(), p.desired.Name+"-"
	for i := range p.Pods {
		if ordinal, ok := ordinalAfter(prefix, p.Pods[i].Name); ok && belongs(&p.Pods[i]) {
			members = append(members, member{&p.Pods[i], ordinal})
		}
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.ordinal, b.ordinal) })
	return slices.CompactFunc(members, func(a, b member) bool { return a.ordinal == b.ordinal })
}

// span returns how many replicas a set needs to keep all of the pods that are not being deleted.
func (p *run) span(set *appsv1.StatefulSet) int32 {
	for _, m := range slices.Backward(p.pods) {
		if m.DeletionTimestamp == nil {
			return max(min(m.ordinal, math.MaxInt32-1)-startOf(set)+1, 0)
		}
	}
	return 0
}

// template is a revision's pod template, or why there is none.
type template struct {
	spec *corev1.PodTemplateSpec
	lost bool
}

// revision returns a revision from the cache or else the server. If that is nil, lost says whether it is so for good.
func (p *run) revision(name string) (stored *appsv1.ControllerRevision, lost bool) {
	if cached := p.cachedRevision(name); cached != nil {
		return cached, false
	}
	stored = p.revisionTarget(name)
	result := p.get(stored, "The cache lacks revision "+name+", and may only be behind.")
	if result != found {
		return nil, result != failed
	}
	return stored, false
}

func (p *run) template(name string) (spec *corev1.PodTemplateSpec, lost bool) {
	t, known := p.templates[name]
	if !known {
		var stored *appsv1.ControllerRevision
		if stored, t.lost = p.revision(name); stored != nil {
			var err error
			t.spec, err = revision.PodTemplate(stored)
			t.lost = err != nil
		}
		p.templates[name] = t
	}
	return t.spec, t.lost
}

// newPod returns the pod that the StatefulSet controller would make in old's place.
func (p *run) newPod(old *corev1.Pod, template *corev1.PodTemplateSpec) *corev1.Pod {
	ordinal := strings.TrimPrefix(old.Name, p.live.Name+"-")
	pod := roll.Target(old.Namespace, old.Name)
	pod.Spec, pod.Annotations, pod.Finalizers = template.Spec, template.Annotations, template.Finalizers
	pod.Labels = labels.Merge(template.Labels, labels.Set{
		appsv1.StatefulSetRevisionLabel: p.live.Status.UpdateRevision, appsv1.StatefulSetPodNameLabel: old.Name, appsv1.PodIndexLabel: ordinal,
	})
	pod.OwnerReferences = []metav1.OwnerReference{p.setAsController()}
	pod.Spec.Hostname, pod.Spec.Subdomain = old.Name, p.live.Spec.ServiceName
	for _, claim := range p.live.Spec.VolumeClaimTemplates {
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name })
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + old.Name},
		}})
	}
	return pod
}

// setAsController leaves out blockOwnerDeletion, which would need a further permission.
func (p *run) setAsController() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: setType.APIVersion, Kind: setType.Kind, Name: p.live.Name, UID: p.live.UID, Controller: ptr.To(true)}
}

func (p *run) rollRequest() roll.Request {
	set := cmp.Or(p.live, p.desired)
	r := roll.Request{
		Strategy: strategyOf(p.desired, set), Replicas: replicasOf(set), Pods: make([]*corev1.Pod, len(p.pods)),
		State: p.record.State, Now: p.Now, Template: p.template,
		Resize: p.Resize, Rank: p.Rank, Veto: p.Veto, Fits: p.Fits, ReplaceLost: p.ReplaceLost,
	}
	for i, m := range p.pods {
		r.Pods[i] = m.Pod
	}
	return r
}

func (p *run) plan(r roll.Request) *roll.Rollout {
	rollout, err := roll.Next(p.journal, r)
	if err != nil {
		p.invalid(err)
		return nil
	}
	status := rollout.Plan.Status
	p.counts = Counts{
		Replicas: status.Replicas, ReadyReplicas: status.Ready, AvailableReplicas: status.Available,
		UpdatedReplicas: status.Updated, ResizingReplicas: status.InFlight,
	}
	return rollout
}

// count is all that is done about the pods in a pass that cannot roll.
func (p *run) count() {
	p.plan(p.rollRequest())
	if p.live != nil && p.observed() {
		for _, m := range p.pods {
			if _, resizing := m.Annotations[marker.Annotation]; !resizing && m.DeletionTimestamp == nil && m.revision() == p.live.Status.UpdateRevision {
				p.counts.UpdatedReplicas++
			}
		}
	}
}

// roll updates the pods whose turn it is, and reports whether it could plan at all. When it is paused it only ends
// the resizes that have begun.
func (p *run) roll(paused bool) bool {
	if !p.observed() {
		p.wait(ReasonUnobserved, "The StatefulSet controller has not yet seen the latest spec of "+p.live.Name+".")
		return false
	}
	if i := slices.IndexFunc(p.pods, func(m member) bool { return !p.adopted(m.Pod) }); i >= 0 {
		p.wait(ReasonUnobserved, "Pod "+p.pods[i].Name+" is not yet StatefulSet "+p.live.Name+"'s.")
		return false
	}
	// Where an option or a webhook keeps the strategy from the pass, Kubernetes does the rolling.
	paused = paused || p.live.Spec.UpdateStrategy.Type != onDelete && partitionOf(p.desired) == 0
	r := p.rollRequest()
	r.Update, r.Strategy.Paused = p.live.Status.UpdateRevision, paused && !r.Strategy.OnDelete
	if !p.SkipDryRun {
		r.NewPod = p.newPod
	}
	if r.Strategy.Partition > 0 {
		r.Rank = nil
	}
	if p.gated() {
		r.Hold = p.holdOutOfOrder()
	}
	rollout := p.plan(r)
	if rollout == nil {
		return true
	}
	if p.remember(func(m *memory) { m.State = rollout.State }) {
		steps := rollout.Plan.Steps
		if !paused {
			steps = p.movePartition(steps)
		}
		for _, step := range steps {
			rollout.Send(step)
		}
	}
	rollout.Report()
	// After a scale that is taken back, a cache that lags shows the right pods. A fixture's status may count none.
	if counted := p.live.Status.Replicas; rollout.Resting() && counted != 0 && counted != r.Replicas {
		p.wait(ReasonUnobserved, fmt.Sprintf("The StatefulSet controller counts %d pods of %s, not %d.", counted, p.live.Name, r.Replicas))
	}
	p.summary = fmt.Sprintf("StatefulSet %s has %d of %d pods available, and %d up to date.",
		p.live.Name, p.counts.AvailableReplicas, r.Replicas, p.counts.UpdatedReplicas)
	return true
}
