// Package claims plans the growth of a StatefulSet's claims.
package claims

import (
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/ephemeral"
	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

const (
	growStep = "grow"
	// maxPatches is the share of one template in a pass, which leaves room for the pods.
	maxPatches = 100
	// onlineResize is how long a kubelet may take to grow a file system that is mounted.
	onlineResize = 5 * time.Minute
)

// A progress is how far the claims of a template have come. Of several, the greatest holds.
type progress int8

const (
	requested progress = iota // they ask for the size, or will once they are bound
	hindered                  // one cannot have it
	undecided                 // a call has yet to be made
)

// Grow gives each claim the size that Desired asks for, whatever the live template says. It returns the templates that
// the live set should now have another size for.
func Grow(s *sts.Set) sts.Sizes {
	wanted, have, due, worst := WantedSizes(s), sts.SizesOf(s.Live), sts.Sizes{}, requested
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		size := quantity.Stored(wanted[name])
		change := quantity.Cmp(size, have[name])
		if sent, ok := s.Record.Memory.RewrittenSizes[name]; ok && quantity.EqualStored(sent, size) {
			change = 0
		}
		state, allHaveIt := expand(s, name, size)
		if allHaveIt && change == 0 {
			continue
		}
		if change != 0 && s.Held != "" {
			s.Plan.Wait(s.Entry, pass.ReasonWaiting, s.Held, 0)
			state = undecided
		}
		if state == requested && change != 0 && s.Replacement() == nil && !s.Plan.Need(unsure(s, name, size, change < 0)...) {
			state = undecided
		}
		if state != undecided && canFollow(s, name, have[name], size, change < 0) && change != 0 && state == requested {
			due[name] = size
		}
		worst = max(worst, state)
	}
	if worst == undecided {
		return nil // one replacement is to serve all templates
	}
	return due
}

// larger returns a claim that asks for more than a size, or nil.
func larger(s *sts.Set, template string, size resource.Quantity) *sts.Claim {
	claims := s.Claims(template)
	for i := range claims {
		if c := &claims[i]; c.DeletionTimestamp == nil && quantity.Cmp(c.Spec.Resources.Requests[corev1.ResourceStorage], size) > 0 {
			return c
		}
	}
	return nil
}

// canFollow reports whether a template can have a size, and adds the Problem for claims that cannot shrink to it.
func canFollow(s *sts.Set, template string, have, size resource.Quantity, smaller bool) bool {
	switch c := larger(s, template, size); {
	case smaller && (c != nil || len(s.Claims(template)) == 0):
		s.Plan.Block(s.Entry, string(ephemeral.ReasonShrink), fmt.Sprintf("its claim template %s cannot shrink from %s to %s. Ask for the size that it has",
			template, quantity.String(have), quantity.String(size)), 0)
		return false
	case c != nil: // a request is a minimum, so the set can be ready
		s.Plan.Notice(c.Entry, string(ephemeral.ReasonShrink), "it is larger than the "+quantity.String(size)+" of its template, and cannot shrink", 0)
	}
	return true
}

// unsure returns the claims that a new size of the template must not be decided without: those of the replicas that the
// cache lacks, and for a smaller size all, unless the cache's word already rules it out.
func unsure(s *sts.Set, template string, size resource.Quantity, smaller bool) (entries []*observe.Entry) {
	claims := s.Claims(template)
	if smaller && (len(claims) == 0 || larger(s, template, size) != nil) {
		return nil
	}
	inRange := sts.RangeOf(s.Live)
	for ordinal := inRange.Start; ordinal < inRange.End && len(entries) < sts.MaxReads; ordinal++ {
		if e := s.ClaimEntry(template, ordinal); e.Cached == nil {
			entries = append(entries, e)
		}
	}
	for i := 0; smaller && i < min(len(claims), sts.MaxReads); i++ {
		entries = append(entries, claims[i].Entry)
	}
	return entries
}

// WantedSizes are Desired's, for the templates that the live set has and whose size the options do not ignore.
func WantedSizes(s *sts.Set) sts.Sizes {
	wanted, have := sts.SizesOf(s.Desired), sts.SizesOf(s.Live)
	maps.DeleteFunc(wanted, func(name string, _ resource.Quantity) bool {
		_, exists := have[name]
		return !exists || ignoresSize(s, name)
	})
	return wanted
}

// ignoresSize asks specdiff whether it would notice another size in a template.
func ignoresSize(s *sts.Set, template string) bool {
	if len(s.Own) == 0 {
		return false
	}
	with := func(size int64) *appsv1.StatefulSet {
		set := &appsv1.StatefulSet{}
		for _, claim := range s.Desired.Spec.VolumeClaimTemplates {
			stub := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: claim.Name}}
			if claim.Name == template {
				stub.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(size, resource.BinarySI)}
			}
			set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, stub)
		}
		return set
	}
	same, err := specdiff.Matches(with(2), with(1), s.Own...)
	return same && err == nil
}

// Expansion says what a claim needs to have a size. Only the size is asked for, so that another change to the template holds up no growth.
func Expansion(s *sts.Set, c *sts.Claim, size resource.Quantity) (ephemeral.Expansion, error) {
	var classes []storagev1.StorageClass
	for _, e := range s.Plan.View.CachedOfKind(object.StorageClass) {
		if class := observe.As[storagev1.StorageClass](e); class != nil {
			classes = append(classes, *class)
		}
	}
	template := &corev1.PersistentVolumeClaimTemplate{}
	template.Spec.Resources.Requests, template.Spec.VolumeMode = corev1.ResourceList{corev1.ResourceStorage: size}, c.Spec.VolumeMode
	return ephemeral.Expand(c.PersistentVolumeClaim, template, classes)
}

// expand plans the patches that the claims of a template need. allHaveIt says that each has just that size.
func expand(s *sts.Set, template string, size resource.Quantity) (state progress, allHaveIt bool) {
	patches, claims, allHaveIt := 0, s.Claims(template), true
	for i := range claims {
		c := &claims[i]
		if c.DeletionTimestamp != nil ||
			quantity.Equal(c.Spec.Resources.Requests[corev1.ResourceStorage], size) && quantity.Equal(c.Status.Capacity[corev1.ResourceStorage], size) {
			continue
		}
		allHaveIt = false
		expansion, err := Expansion(s, c, size)
		if err != nil {
			s.Plan.Block(c.Entry, string(ephemeral.ReasonInvalidTemplate), err.Error(), 0)
			return hindered, false
		}
		// A claim that was read in this pass counts too, so that a cache which lags does not make the pass longer.
		if expansion.Patch != nil || c.Entry.Confirmed && c.Entry.Cached != nil || len(c.Entry.Answers) > 0 {
			patches++
		}
		if expansion.Patch != nil && patches > maxPatches {
			s.Plan.Wait(s.Entry, pass.ReasonUnfinished, "more of its claims grow in the next pass", plan.Soon)
			return undecided, false
		}
		state = max(state, follow(s, c, expansion))
	}
	return state, allHaveIt
}

func follow(s *sts.Set, c *sts.Claim, expansion ephemeral.Expansion) progress {
	p, reason, mounted := s.Plan, string(expansion.Reason), sts.RangeOf(s.Live).Has(c.Ordinal)
	switch {
	case expansion.Patch != nil && s.Held != "":
		p.Wait(c.Entry, pass.ReasonWaiting, s.Held, 0)
		return undecided
	case expansion.Patch != nil:
		p.Do(plan.Step{Target: c.Entry, Name: growStep, Independent: true, Owner: plan.OwnerCurrent, Event: corev1.EventTypeNormal, Call: pass.Call{
			Verb: pass.Patch, Patch: expansion.Patch, PatchType: types.MergePatchType, Reason: reason, Message: expansion.Message,
		}})
		if c.Entry.Last(growStep).IsRefusal() {
			return hindered
		}
		return undecided
	case expansion.Reason == ephemeral.ReasonUpToDate, expansion.Reason == ephemeral.ReasonShrink:
	case !mounted && (expansion.Reason == ephemeral.ReasonNotBound || expansion.Reason == ephemeral.ReasonFileSystemResizePending):
		// Both wait for a pod, and this ordinal has none.
	case expansion.Reason == ephemeral.ReasonFileSystemResizePending && isOverdue(c, p.View.Now):
		p.Block(c.Entry, reason, "its file system has not grown while it is mounted. Restart its pod when that is safe", plan.Poll)
	case expansion.Reason == ephemeral.ReasonFileSystemResizePending:
		p.Find(plan.Finding{Severity: plan.Unhealthy, Subject: c.Entry, Reason: string(ephemeral.ReasonExpanding), Message: "its file system is growing", Requeue: plan.Poll})
	case expansion.EventType == corev1.EventTypeWarning:
		p.Block(c.Entry, reason, expansion.Message, plan.Later)
		return hindered
	case expansion.Reason == ephemeral.ReasonExpanding:
		p.Find(plan.Finding{Severity: plan.Unhealthy, Subject: c.Entry, Reason: reason, Message: "it is growing", Requeue: plan.Poll})
	default:
		p.Wait(c.Entry, reason, expansion.Message, plan.Poll)
	}
	return requested
}

func isOverdue(c *sts.Claim, now time.Time) bool {
	return slices.ContainsFunc(c.Status.Conditions, func(condition corev1.PersistentVolumeClaimCondition) bool {
		return condition.Type == corev1.PersistentVolumeClaimFileSystemResizePending && now.Sub(condition.LastTransitionTime.Time) >= onlineResize
	})
}
