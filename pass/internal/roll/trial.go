package roll

// This file makes sure by dry runs that a pod may be evicted, and that the server will admit its successor.

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/podtotal"
	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/internal/refusal"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// evicts leaves out a broken pod, since a PodDisruptionBudget would keep a revert from healing it.
func evicts(ro *Rollout, c *candidate) bool {
	return ro.Evict && !c.member.Broken && !holdsUpOthers(ro, c)
}

// holdsUpOthers reports whether a pod has stopped serving since its Before, and so keeps an ordered set from making a
// higher one. A PodDisruptionBudget would wait for that one for ever.
func holdsUpOthers(ro *Rollout, c *candidate) bool {
	if c.prepared == "" || c.ready || ro.Strategy.Mode == rollout.Parallel {
		return false
	}
	missing := ro.Controller.Missing()
	if missing == nil {
		return false
	}
	_, ordinal := ro.Controller.Locate(missing.Name)
	return ordinal > c.Ordinal
}

// tryReplacement says why a pod must not be given up, or is nil.
func tryReplacement(ro *Rollout, c *candidate) *plan.Finding {
	if !ro.SkipDryRun {
		if hold := trySuccessor(ro, c); hold != nil {
			return hold
		}
	}
	if !evicts(ro, c) {
		return nil
	}
	answer := ro.plan.Ask(plan.Step{Target: c.Entry, Name: "try eviction", Independent: true, Call: pass.Call{
		Verb: pass.TryEvict, Reason: "CheckEviction", Message: c.Entry.String() + " is prepared only if it may be evicted",
	}})
	if answer != nil && answer.Verdict == observe.Waiting && c.prepared != "" && !c.ready {
		advised := *answer
		advised.Message, answer = answer.Message+adviceOnBudget, &advised
	}
	return unlessDone(ro, c, answer)
}

// adviceOnBudget is for a pod that is prepared and unready. Another set under the same budget may have one too, and then
// each waits for the other. The pass sees neither the budget nor the sets of others, so it cannot tell that from an outage.
const adviceOnBudget = ". It is prepared and not ready. If the budget waits only for such pods, set its unhealthyPodEvictionPolicy to " +
	"AlwaysAllow, or delete one of these pods when that is safe"

// unlessDone reports an answer that is against a pod, and holds the pod.
func unlessDone(ro *Rollout, c *candidate, answer *observe.Answer) *plan.Finding {
	if answer == nil && ro.plan.Busy() || answer.IsDone() {
		return nil
	}
	if answer != nil {
		ro.plan.Report(c.Entry, answer)
	}
	return Held(c.Pod, string(rollout.ReasonOrder), "it waits for a dry run to succeed")
}

func trySuccessor(ro *Rollout, c *candidate) *plan.Finding {
	to, _ := ro.Controller.Template(ro.Update)
	if to == nil {
		return unlessDone(ro, c, nil)
	}
	from := &c.Spec
	if template, _ := ro.Controller.Template(c.Revision()); template != nil {
		from = &template.Spec
	}
	modest := needsNoMore(c.Pod.Pod, from, &to.Spec)
	switch answer := tryCreate(ro, c, to, 1); {
	case !answer.IsRefusal() && !answer.WouldCreate():
		return unlessDone(ro, c, answer)
	case !answer.WouldCreate() && refusal.Excess(answer.Err) == nil:
		return refused(c, "it keeps running, since its replacement would not be admitted. Mend the template, or what refuses it: "+answer.Message)
	case !answer.WouldCreate() && (!modest || !makesRoom(c.Pod.Pod, refusal.Excess(answer.Err))):
		// The server names only the first quota that is exceeded, and not its scope, so others may stand behind it.
		return refused(c, "it keeps running, since a ResourceQuota is full and its replacement may not fit into what it frees. "+
			"Raise the quota to leave room for one more such pod, or delete the pod when that is safe: "+answer.Message)
	}
	// The dry run has shown room for one successor, and those of other pods may take it first.
	rivals := rivalsOf(ro)
	if modest || rivals == 0 || c.member.Broken {
		return nil
	}
	if sameScopes(from, &to.Spec) {
		if answer := tryCreate(ro, c, to, rivals+1); answer == nil && ro.plan.Busy() || answer.WouldCreate() {
			return nil
		}
	}
	return Held(c.Pod, string(rollout.ReasonOrder), "it waits until the replacements of other pods have been admitted")
}

func refused(c *candidate, message string) *plan.Finding {
	return &plan.Finding{Severity: plan.Blocked, Subject: c.Entry, Reason: ReasonTemplateRefused, Message: message}
}

// tryCreate asks about a successor that takes as much as n of them.
func tryCreate(ro *Rollout, c *candidate, template *corev1.PodTemplateSpec, n int) *observe.Answer {
	pod := ro.Controller.NewPod(c.Pod.Pod, template.DeepCopy())
	for _, list := range amountsOf(&pod.Spec) {
		for name, amount := range list {
			amount.Mul(int64(n))
			list[name] = amount
		}
	}
	return ro.plan.Ask(plan.Step{Target: c.Entry, Name: "try successor", Variant: n, Independent: true, Call: pass.Call{
		Verb: pass.TryCreate, Object: pod, Reason: "CheckTemplate", Message: c.Entry.String() + " is deleted only if the server would make its replacement",
	}})
}

// rivalsOf counts the pods that are being replaced, and whose successors have yet to be made.
func rivalsOf(ro *Rollout) int {
	rivals := len(ro.replaced)
	for _, r := range ro.State.Replaced {
		if c := ro.byName[r.Name]; c == nil || c.DeletionTimestamp != nil {
			rivals++
		}
	}
	return rivals
}

// amountsOf returns all requests and limits of a pod, by where they stand.
func amountsOf(spec *corev1.PodSpec) map[string]corev1.ResourceList {
	own := ptr.Deref(spec.Resources, corev1.ResourceRequirements{})
	lists := map[string]corev1.ResourceList{"requests": own.Requests, "limits": own.Limits}
	for container := range podtotal.Containers(spec) {
		lists[container.Name+"/requests"], lists[container.Name+"/limits"] = container.Resources.Requests, container.Resources.Limits
	}
	return lists
}

// needsNoMore reports whether a pod from the spec to counts in the same quotas as old, which came from the spec from,
// and for no more of anything. A value or a container that only one of the specs has may get any default from admission.
func needsNoMore(old *corev1.Pod, from, to *corev1.PodSpec) bool {
	before := amountsOf(from)
	for place, list := range amountsOf(to) {
		if earlier, exists := before[place]; !exists || len(list) != len(earlier) || !within(list, earlier) {
			return false
		}
	}
	return sameScopes(from, to) && ptr.Equal(from.RuntimeClassName, to.RuntimeClassName) &&
		within(podtotal.Requests(to), podtotal.Requests(&old.Spec)) && within(podtotal.Limits(to), podtotal.Limits(&old.Spec))
}

func within(list, most corev1.ResourceList) bool {
	for name, amount := range list {
		if limit, stated := most[name]; !stated || quantity.Cmp(amount, limit) > 0 {
			return false
		}
	}
	return true
}

// sameScopes compares what a ResourceQuota can select pods by.
func sameScopes(a, b *corev1.PodSpec) bool {
	return a.PriorityClassName == b.PriorityClassName && (a.ActiveDeadlineSeconds == nil) == (b.ActiveDeadlineSeconds == nil) &&
		isBestEffort(a) == isBestEffort(b) && crossesNamespaces(a) == crossesNamespaces(b)
}

func isBestEffort(spec *corev1.PodSpec) bool {
	for _, list := range amountsOf(spec) {
		if !list.Cpu().IsZero() || !list.Memory().IsZero() {
			return false
		}
	}
	return true
}

func crossesNamespaces(spec *corev1.PodSpec) bool {
	affinity := ptr.Deref(spec.Affinity, corev1.Affinity{})
	with, apart := ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{}), ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{})
	terms := slices.Concat(with.RequiredDuringSchedulingIgnoredDuringExecution, apart.RequiredDuringSchedulingIgnoredDuringExecution)
	for _, weighted := range slices.Concat(with.PreferredDuringSchedulingIgnoredDuringExecution, apart.PreferredDuringSchedulingIgnoredDuringExecution) {
		terms = append(terms, weighted.PodAffinityTerm)
	}
	return slices.ContainsFunc(terms, func(term corev1.PodAffinityTerm) bool {
		return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
	})
}

// makesRoom reports whether deleting the pod frees all that its replacement exceeds a quota by.
func makesRoom(pod *corev1.Pod, excess corev1.ResourceList) bool {
	requests, limits := podtotal.Requests(&pod.Spec), podtotal.Limits(&pod.Spec)
	for name, amount := range excess {
		freed := requests[corev1.ResourceName(strings.TrimPrefix(string(name), corev1.DefaultResourceRequestsPrefix))]
		if limited, ok := strings.CutPrefix(string(name), "limits."); ok {
			freed = limits[corev1.ResourceName(limited)]
		} else if name == corev1.ResourcePods || name == "count/pods" {
			freed = *resource.NewQuantity(1, resource.DecimalSI)
		}
		if quantity.Cmp(amount, freed) > 0 {
			return false
		}
	}
	return len(excess) > 0
}
