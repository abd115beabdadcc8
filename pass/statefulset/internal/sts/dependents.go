package sts

// This file finds a set's pods, claims and revisions.

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/revision"
)

// OrdinalOf returns the number that ends a name, if it is written as Kubernetes writes ordinals.
func OrdinalOf(name string) (int32, bool) {
	digits := name[strings.LastIndexByte(name, '-')+1:]
	ordinal, err := strconv.ParseUint(digits, 10, 31)
	return int32(ordinal), err == nil && (len(digits) == 1 || digits[0] != '0')
}

// PodEntry returns the entry of the pod with an ordinal, which may be missing.
func (s *Set) PodEntry(ordinal int32) *observe.Entry {
	return s.Plan.View.At(observe.Pods, s.Entry.Namespace, s.Entry.Name+"-"+strconv.Itoa(int(ordinal)))
}

// Pod returns the set's pod with an ordinal, if there is one.
func (s *Set) Pod(ordinal int32) (roll.Pod, bool) {
	i, found := slices.BinarySearchFunc(s.Pods, ordinal, func(pod roll.Pod, ordinal int32) int { return cmp.Compare(pod.Ordinal, ordinal) })
	if !found {
		return roll.Pod{}, false
	}
	return s.Pods[i], true
}

// podsOf finds what the set controls or is about to: a pod of a set of this name, which may be the one before a
// replacement, or an orphan that the selector matches.
func podsOf(s *Set) []roll.Pod {
	entries := s.Plan.View.WithStem(observe.Pods, s.Entry.Namespace, s.Entry.Name)
	pods := make([]roll.Pod, 0, len(entries))
	var selector labels.Selector
	for _, e := range entries {
		ordinal, ok := OrdinalOf(e.Name)
		pod := observe.As[corev1.Pod](e)
		if !ok || pod == nil {
			continue
		}
		controller := observe.ControllerOf(pod)
		if controller == nil && selector == nil {
			selector, _ = metav1.LabelSelectorAsSelector(s.Selector()) // the server or the request's check has taken it
		}
		if controller != nil && namesTheSet(s, controller) || controller == nil && selector != nil && selector.Matches(labels.Set(pod.Labels)) {
			pods = append(pods, roll.Pod{Pod: pod, Entry: e, Ordinal: ordinal})
		}
	}
	slices.SortFunc(pods, func(a, b roll.Pod) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	return pods
}

func namesTheSet(s *Set, reference *metav1.OwnerReference) bool {
	return reference.Kind == s.Entry.Kind.Kind && reference.Name == s.Entry.Name && strings.HasPrefix(reference.APIVersion, "apps/")
}

// Controls reports whether the live set is an object's controller.
func (s *Set) Controls(o metav1.Object) bool {
	controller := observe.ControllerOf(o)
	return controller != nil && controller.UID == s.Live.UID && namesTheSet(s, controller)
}

// AsController returns the reference to the live set. It leaves out blockOwnerDeletion, which would need a further permission.
func (s *Set) AsController() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "apps/v1", Kind: s.Entry.Kind.Kind, Name: s.Live.Name, UID: s.Live.UID, Controller: ptr.To(true)}
}

// Span returns how many replicas a set that starts at an ordinal needs to keep all the pods that are not being deleted.
func (s *Set) Span(start int32) int32 {
	for _, pod := range slices.Backward(s.Pods) {
		if pod.DeletionTimestamp == nil {
			return max(min(pod.Ordinal, math.MaxInt32-1)-start+1, 0)
		}
	}
	return 0
}

// A Claim is one of the set's that exists.
type Claim struct {
	*corev1.PersistentVolumeClaim
	Entry   *observe.Entry
	Ordinal int32
}

// ClaimEntries returns those of the claims that the pod with an ordinal mounts, which may be missing.
func (s *Set) ClaimEntries(ordinal int32) (entries []*observe.Entry) {
	for _, template := range s.Latest().Spec.VolumeClaimTemplates {
		entries = append(entries, s.ClaimEntry(template.Name, ordinal))
	}
	return entries
}

// ClaimEntry returns one of them.
func (s *Set) ClaimEntry(template string, ordinal int32) *observe.Entry {
	return s.Plan.View.At(observe.Claims, s.Entry.Namespace, template+"-"+s.Entry.Name+"-"+strconv.Itoa(int(ordinal)))
}

// Claims returns those of one template by ordinal, also the ones that are scaled away or being deleted.
func (s *Set) Claims(template string) []Claim {
	if claims, known := s.claims[template]; known {
		return claims
	}
	entries, inRange := s.Plan.View.WithStem(observe.Claims, s.Entry.Namespace, template+"-"+s.Entry.Name), RangeOf(s.Latest())
	claims := make([]Claim, 0, len(entries))
	for _, e := range entries {
		// A pod mounts whatever has the name.
		if ordinal, ok := OrdinalOf(e.Name); ok {
			if claim := observe.As[corev1.PersistentVolumeClaim](e); claim != nil && (inRange.Has(ordinal) || !isForeign(s, claim)) {
				claims = append(claims, Claim{claim, e, ordinal})
			}
		}
	}
	slices.SortFunc(claims, func(a, b Claim) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	if s.claims == nil {
		s.claims = map[string][]Claim{}
	}
	s.claims[template] = claims
	return claims
}

// AllClaims returns those of all templates.
func (s *Set) AllClaims() (all []Claim) {
	for _, template := range s.Latest().Spec.VolumeClaimTemplates {
		all = append(all, s.Claims(template.Name)...)
	}
	return all
}

// isForeign is for a claim without a pod, whose name proves little: template a-b of set c has the same ones as template a of set b-c.
func isForeign(s *Set, claim *corev1.PersistentVolumeClaim) bool {
	if controller := observe.ControllerOf(claim); controller != nil && controller.Kind == s.Entry.Kind.Kind {
		return !namesTheSet(s, controller)
	}
	return len(claim.Labels) > 0 && !labels.SelectorFromValidatedSet(s.Selector().MatchLabels).Matches(labels.Set(claim.Labels))
}

// Revision returns the entry of a ControllerRevision, which may be missing.
func (s *Set) Revision(name string) *observe.Entry {
	return s.Plan.View.At(observe.Revisions, s.Entry.Namespace, name)
}

// Template returns a revision's pod template. If that is nil, lost says whether it is so for good. A revision that the
// cache lacks is read from the server.
func (s *Set) Template(name string) (spec *corev1.PodTemplateSpec, lost bool) {
	e := s.Revision(name)
	if !e.Exists() {
		return nil, s.Plan.Need(e)
	}
	spec = observe.Parsed(e, func() *corev1.PodTemplateSpec {
		spec, _ := revision.PodTemplate(observe.As[appsv1.ControllerRevision](e)) // one that cannot be read is as good as lost
		return spec
	})
	return spec, spec == nil
}
