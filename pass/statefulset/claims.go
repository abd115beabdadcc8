package statefulset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/ephemeral"
	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/digest"
	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// sizes are storage requests, by the name of the claim template.
type sizes map[string]resource.Quantity

func sizesOf(set *appsv1.StatefulSet) sizes {
	all := sizes{}
	for i := range set.Spec.VolumeClaimTemplates {
		template := &set.Spec.VolumeClaimTemplates[i]
		if size, ok := template.Spec.Resources.Requests[corev1.ResourceStorage]; ok {
			all[template.Name] = size
		}
	}
	return all
}

// rewrittenSizes returns the sizes that a set was sent with and does not have. To send them again would replace the
// set without end.
func rewrittenSizes(sent, stored *appsv1.StatefulSet) sizes {
	left, have := sizesOf(sent.DeepCopy()), sizesOf(stored)
	maps.DeleteFunc(left, func(name string, size resource.Quantity) bool { return quantity.EqualStored(size, have[name]) })
	return left
}

// claim is a claim of the set.
type claim struct {
	*corev1.PersistentVolumeClaim
	ordinal int32
}

func (c claim) exceeds(size resource.Quantity) bool {
	return quantity.Cmp(c.Spec.Resources.Requests[corev1.ResourceStorage], size) > 0
}

func (p *run) claimPrefix(template string) string { return template + "-" + p.desired.Name + "-" }

// claimsOf returns the cache's claims of one template, by ordinal.
func (p *run) claimsOf(template string) []claim {
	var claims []claim
	prefix, selected := p.claimPrefix(template), labels.SelectorFromValidatedSet(p.selector().MatchLabels)
	for i := range p.Claims {
		c := &p.Claims[i]
		ordinal, ok := ordinalAfter(prefix, c.Name)
		if !ok || c.Namespace != p.desired.Namespace || c.DeletionTimestamp != nil {
			continue
		}
		// A pod mounts whatever has the name. Without a pod the name proves little: template a-b of set c has the
		// same ones as template a of set b-c.
		controller := metav1.GetControllerOfNoCopy(c)
		foreign := controller != nil && controller.Kind == setType.Kind && !p.namesTheSet(controller) ||
			len(c.Labels) > 0 && !selected.Matches(labels.Set(c.Labels))
		if inRange(p.live, ordinal) || !foreign {
			claims = append(claims, claim{c, ordinal})
		}
	}
	slices.SortFunc(claims, func(a, b claim) int { return cmp.Compare(a.ordinal, b.ordinal) })
	return slices.CompactFunc(claims, func(a, b claim) bool { return a.ordinal == b.ordinal })
}

// A progress is how far the claims of a template have come. Of several, the greatest holds.
type progress int8

const (
	requested progress = iota // they ask for the size, or will once they are bound
	hindered                  // one cannot have it
	undecided                 // a call has to be made again
)

// growClaims gives each claim the size that Desired asks for, whatever the live template says. It returns the
// templates that the live set should now have another size for.
func (p *run) growClaims() sizes {
	if p.held {
		p.holdClaims()
		return nil
	}
	wanted, due, worst := p.wantedSizes(), sizes{}, requested
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		size, have := quantity.Stored(wanted[name]), sizesOf(p.live)[name]
		change := quantity.Cmp(size, have)
		claims := p.claimsOf(name)
		state := p.expand(claims, size)
		if sent, ok := p.record.RewrittenSizes[name]; ok && quantity.EqualStored(sent, size) {
			continue
		}
		if state == requested && change != 0 && p.record.Replacement == nil {
			claims, state = p.confirmClaims(name, claims, size, change < 0)
		}
		switch larger := slices.IndexFunc(claims, func(c claim) bool { return c.exceeds(size) }); {
		case change < 0 && state != undecided && (larger >= 0 || len(claims) == 0):
			p.problem(p.setReference(), string(ephemeral.ReasonShrink), fmt.Sprintf("Claim template %s of StatefulSet %s cannot shrink from %s to %s.",
				name, p.live.Name, quantity.String(have), quantity.String(size)))
		case larger >= 0:
			// A request is a minimum, so the set can be ready.
			p.journal.Problem(claimReference(claims[larger]), string(ephemeral.ReasonShrink),
				fmt.Sprintf("Claim %s is larger than the %s of its template, and cannot shrink.", claims[larger].Name, quantity.String(size)))
			fallthrough
		default:
			if change != 0 && state == requested {
				due[name] = size
			}
		}
		worst = max(worst, state)
	}
	if worst == undecided {
		return nil // one replacement is to serve all templates
	}
	return due
}

// wantedSizes are Desired's, for the templates that the live set has and whose size the options do not ignore.
func (p *run) wantedSizes() sizes {
	wanted, have := sizesOf(p.desired), sizesOf(p.live)
	maps.DeleteFunc(wanted, func(name string, _ resource.Quantity) bool {
		_, exists := have[name]
		return !exists || p.ignoresSize(name)
	})
	return wanted
}

// ignoresSize asks specdiff whether it would notice another size in a template.
func (p *run) ignoresSize(template string) bool {
	if len(p.Options) == 0 {
		return false
	}
	with := func(size int64) *appsv1.StatefulSet {
		set := &appsv1.StatefulSet{}
		for _, claim := range p.desired.Spec.VolumeClaimTemplates {
			stub := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: claim.Name}}
			if claim.Name == template {
				stub.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(size, resource.BinarySI)}
			}
			set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, stub)
		}
		return set
	}
	same, err := specdiff.Matches(with(2), with(1), p.Options...)
	return same && err == nil
}

// holdClaims reports how the claims stand, and writes nothing.
func (p *run) holdClaims() {
	have, wanted := sizesOf(p.live), p.wantedSizes()
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if !quantity.EqualStored(wanted[name], have[name]) {
			p.journal.NotReady(pass.ReasonWaiting, "StatefulSet "+p.live.Name+" waits to be updated.")
		}
		p.expand(p.claimsOf(name), quantity.Stored(wanted[name]))
	}
}

// readUnseenClaims keeps Ready from resting on an absence. Every pod has its claims, so one that the cache lacks is
// read from the server. A claim neither shrinks nor goes while its pod lives, so the record notes for which pods and
// sizes they were all in order, and a cache that never shows them costs no further call.
func (p *run) readUnseenClaims() {
	wanted, unseen := p.wantedSizes(), map[string][]member{}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		cached, size := p.claimsOf(name), quantity.String(quantity.Stored(wanted[name]))
		for _, m := range p.pods {
			if _, seen := slices.BinarySearchFunc(cached, m.ordinal, func(c claim, ordinal int32) int { return cmp.Compare(c.ordinal, ordinal) }); !seen {
				unseen[name], parts = append(unseen[name], m), append(parts, name, size, string(m.UID))
			}
		}
	}
	if len(parts) == 0 {
		return
	}
	sum := digest.Of("", parts...)
	if sum == p.record.ClaimsRead || p.offline() {
		return
	}
	all := true
	for _, name := range slices.Sorted(maps.Keys(unseen)) {
		for _, m := range unseen[name] {
			stored := p.claimTarget(name + "-" + m.Name)
			switch p.get(stored, "The cache lacks this claim, and the set is not ready before it has its size.") {
			case found:
				if stored.DeletionTimestamp == nil {
					p.expand([]claim{{stored, m.ordinal}}, quantity.Stored(wanted[name]))
				}
			case failed:
				return
			case unanswered:
				all = false
			case absent:
			}
		}
	}
	if all && p.journal.ReadySoFar() {
		p.remember(func(m *memory) { m.ClaimsRead = sum })
	}
}

// confirmClaims reads from the server the claims that a new template size must not be decided without: those of the
// replicas that the cache lacks, and for a smaller size all.
func (p *run) confirmClaims(template string, cached []claim, size resource.Quantity, smaller bool) ([]claim, progress) {
	if smaller && (len(cached) == 0 || slices.ContainsFunc(cached, func(c claim) bool { return c.exceeds(size) })) {
		return cached, requested
	}
	unsure := map[int32]bool{}
	for _, ordinal := range p.ordinals() {
		unsure[ordinal] = true
	}
	var sure, read []claim
	for _, c := range cached {
		if unsure[c.ordinal] = smaller; !smaller {
			sure = append(sure, c)
		}
	}
	for _, ordinal := range slices.Sorted(maps.Keys(unsure)) {
		if !unsure[ordinal] {
			continue
		}
		stored := p.claimTarget(p.claimPrefix(template) + strconv.Itoa(int(ordinal)))
		switch p.get(stored, "The size of a claim template follows that of its claims.") {
		case found:
			read = append(read, claim{stored, ordinal})
		case failed:
			return cached, undecided
		case absent, unanswered:
		}
	}
	state := p.expand(read, size)
	return append(sure, read...), state
}

// expand sends the patches that the claims need, and puts the server's answers in their place.
func (p *run) expand(claims []claim, size resource.Quantity) progress {
	state := requested
	// Only the size is asked for, so that another change to the template holds up no growth.
	template := &corev1.PersistentVolumeClaimTemplate{}
	template.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: size}
	for i := range claims {
		c := &claims[i]
		if quantity.Equal(c.Spec.Resources.Requests[corev1.ResourceStorage], size) && quantity.Equal(c.Status.Capacity[corev1.ResourceStorage], size) {
			continue
		}
		template.Spec.VolumeMode = c.Spec.VolumeMode
		expansion, err := ephemeral.Expand(c.PersistentVolumeClaim, template, p.Classes)
		if err != nil {
			p.problem(claimReference(*c), string(ephemeral.ReasonInvalidTemplate), err.Error())
			return hindered
		}
		state = max(state, p.follow(c, expansion))
	}
	return state
}

func (p *run) follow(c *claim, expansion ephemeral.Expansion) progress {
	reason, mounted := string(expansion.Reason), inRange(p.live, c.ordinal)
	switch {
	case expansion.Patch != nil && p.held:
		p.journal.NotReady(pass.ReasonWaiting, "Claim "+c.Name+" waits to grow.")
	case expansion.Patch != nil:
		stored := p.claimTarget(c.Name)
		switch verdict := p.write(pass.Call{
			Verb: pass.Patch, Object: stored, Patch: expansion.Patch, PatchType: types.MergePatchType, Reason: reason, Message: expansion.Message,
		}); {
		case refused(verdict):
			return hindered
		case verdict != journal.Done:
			return undecided
		}
		c.PersistentVolumeClaim = stored
		p.wait(string(ephemeral.ReasonExpanding), "Claim "+c.Name+" is growing.")
	case expansion.Reason == ephemeral.ReasonUpToDate, expansion.Reason == ephemeral.ReasonShrink:
	case !mounted && (expansion.Reason == ephemeral.ReasonNotBound || expansion.Reason == ephemeral.ReasonFileSystemResizePending):
		// Both wait for a pod, and this ordinal has none.
	case expansion.Reason == ephemeral.ReasonFileSystemResizePending:
		p.problem(claimReference(*c), reason, expansion.Message)
		p.journal.Requeue(roll.Poll)
	case expansion.EventType == corev1.EventTypeWarning:
		p.problem(claimReference(*c), reason, expansion.Message)
		p.journal.Requeue(journal.AfterRefusal)
		return hindered
	default:
		p.wait(reason, expansion.Message)
	}
	return requested
}

func claimReference(c claim) corev1.ObjectReference {
	return identity.Reference(claimType.GroupVersionKind(), c)
}
