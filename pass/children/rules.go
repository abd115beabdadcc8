package children

// This file has each reason not to prune an object that is unwanted.

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/kept"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// reasonsToStay are asked in order. The first that holds may add a finding.
var reasonsToStay = []func(*pruning, *unwanted) bool{
	isGoing, accompaniesWanted, isFromLaterGeneration, mayBeSetFree, hasMembers, servesMembers, holdsData, isNeededByPods,
}

func isGoing(_ *pruning, u *unwanted) bool { return u.Deleting() }

// accompaniesWanted also keeps a companion whose mark is damaged.
func accompaniesWanted(g *pruning, u *unwanted) bool {
	of, isCompanion := u.mark.Tie.Companion()
	return isCompanion && (of == observe.Key{} || childAt(g.run, g.view.Find(of)) != nil && u.disabled == nil)
}

func isFromLaterGeneration(g *pruning, u *unwanted) bool {
	if u.relation != object.Ours || !g.marker.IsAhead(&u.mark) || g.view.Owner.Deleting() {
		return false
	}
	g.plan.Stale(u.Entry, object.WhyAhead)
	return true
}

func mayBeSetFree(g *pruning, u *unwanted) bool {
	if !u.isOurs {
		g.plan.Notice(u.Entry, ReasonRetained, "it was kept for an earlier owner of this name, and is not wanted now. It stays, since it "+
			"may have been set free on purpose. Delete it, or remove its annotation "+object.ChildAnnotation, 0)
	}
	return !u.isOurs
}

// hasMembers keeps a StatefulSet whose pods have to be drained, and what is stored beside it.
func hasMembers(g *pruning, u *unwanted) bool {
	if u.disabled != nil && u.disabled.kept != nil {
		return !u.disabled.status.Ready
	}
	of, isCompanion := u.mark.Tie.Companion()
	if isCompanion {
		return slices.ContainsFunc(g.all, func(other *unwanted) bool {
			otherOf, _ := other.mark.Tie.Companion()
			return (other.Key() == of || otherOf == of) && mustBeDrained(other) && report(g, other)
		})
	}
	return mustBeDrained(u) && report(g, u)
}

// mustBeDrained goes by the object's note, unless it is listed with a Keeper that says otherwise.
func mustBeDrained(u *unwanted) bool {
	if u.disabled != nil {
		if _, hasKeeper := u.disabled.Keeper.(kept.Keeper); hasKeeper {
			return u.disabled.kept != nil && !u.disabled.status.Ready
		}
	}
	return u.Object.GetAnnotations()[object.HoldsAnnotation] == string(object.Members) && !u.Deleting()
}

func report(g *pruning, u *unwanted) bool {
	g.plan.Notice(u.Entry, ReasonRetained, "it is kept although "+g.why+", since its members have to be drained first. "+
		"The operator has to list it as Disabled, with its Desired and its Keeper", 0)
	return true
}

// servesMembers keeps the Services through which such a set's members are reached.
func servesMembers(g *pruning, u *unwanted) bool {
	if u.Kind.Name != object.Service {
		return false
	}
	service := observe.As[corev1.Service](u.Entry)
	return slices.ContainsFunc(g.all, func(other *unwanted) bool {
		if other.Namespace != u.Namespace || !mustBeDrained(other) {
			return false
		}
		if other.Kind.Name != object.StatefulSet { // a record stands in only for a set that is being replaced
			return other.Object.GetAnnotations()[object.HoldsAnnotation] != ""
		}
		set := observe.As[appsv1.StatefulSet](other.Entry)
		return service == nil || set == nil || set.Spec.ServiceName == u.Name ||
			len(service.Spec.Selector) > 0 && labels.SelectorFromValidatedSet(service.Spec.Selector).Matches(labels.Set(set.Spec.Template.Labels))
	})
}

func holdsData(g *pruning, u *unwanted) bool {
	holds := slices.Contains(object.DataKinds, u.Kind.Name) || u.disabled != nil && len(u.disabled.Once) > 0 ||
		u.Object.GetAnnotations()[object.HoldsAnnotation] == string(object.Data)
	if !holds && u.Kind.Name == object.Secret {
		secret := observe.As[corev1.Secret](u.Entry)
		if (secret == nil || len(secret.Data) == 0) && !g.plan.Need(u.Entry) { // a cache may strip the values
			return true
		}
		holds = secret != nil && u.relation != object.Unmarked && hasUntrackedValues(secret, g.request.Manager)
	}
	if !holds || g.request.MayPruneData != nil && g.request.MayPruneData(u.Object) {
		return false
	}
	g.plan.Notice(u.Entry, ReasonRetained, "it is kept although "+g.why+", since it may hold data. Delete it once that is not needed", 0)
	return true
}

// hasUntrackedValues reports whether a Secret has values that the operator does not render: those of Once in one that has
// no note of them yet, or those that a controller has generated into it.
func hasUntrackedValues(secret *corev1.Secret, manager string) bool {
	rest := secret.DeepCopy()
	rest.ResourceVersion = "any" // without one it would count as new
	_, err := specdiff.MergeInto(&corev1.Secret{}, rest, specdiff.Track(manager), specdiff.Ignore("immutable", "type"))
	return secret.Type != corev1.SecretTypeServiceAccountToken && (err != nil || len(rest.Data) > 0)
}

func isNeededByPods(g *pruning, u *unwanted) bool {
	if !slices.Contains(object.InputKinds, u.Kind.Name) {
		return false
	}
	if g.needs == nil {
		g.needs = needsOf(g)
	}
	if !g.needs.has(u.Entry) {
		return false
	}
	if g.view.Owner.Deleting() {
		g.plan.Wait(u.Entry, pass.ReasonOwnerDeleting, "a pod may still need it", plan.Poll/2)
	} else {
		g.plan.Find(plan.Finding{Subject: u.Entry, Requeue: unwatched, Unwritten: true})
	}
	return true
}
