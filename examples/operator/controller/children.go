package controller

// This file lists a Database's children, and says how each is kept.

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

type desired struct {
	children []children.Child
	sets     []statefulset.Counts // which the Keepers fill in
}

func (r *Databases) desired(ctx context.Context, db *v1alpha1.Database) (*desired, error) {
	set, err := statefulSetOf(db)
	if err != nil {
		return nil, err
	}
	d := &desired{sets: []statefulset.Counts{db.Status.Counts}} // those stand if no Keeper runs
	d.children = []children.Child{
		{Desired: secretOf(db), Once: []string{"data.password"}, Outlive: true, Adopt: true},
		{Desired: configOf(db)},
		{Desired: peersOf(db)},
		{Desired: metricsOf(db), Wave: 1, Disabled: !db.Spec.Metrics},
	}
	if len(db.Spec.Zones) > 0 {
		return d, r.addZones(ctx, db, set, d)
	}
	keeper := statefulset.Keeper(statefulset.Request{Resize: r.Resize, Rank: primaryLast}, &d.sets[0])
	d.children = append(d.children,
		children.Child{Desired: primaryOf(db, appsv1.PodIndexLabel, "0")},
		children.Child{Desired: set, Wave: 1, RollOnConfigChange: true, Keeper: keeper},
	)
	return d, nil
}

func (r *Databases) addZones(ctx context.Context, db *v1alpha1.Database, set *appsv1.StatefulSet, d *desired) error {
	members, err := membersOf(ctx, r.Client, db)
	if err != nil {
		return err
	}
	zones, err := r.zonesOf(ctx, db)
	if err != nil {
		return err
	}
	d.children = append(d.children, members.child(), children.Child{Desired: primaryOf(db, appsv1.StatefulSetPodNameLabel, members.primary)})
	d.sets = append(d.sets, make([]statefulset.Counts, len(zones)-1)...)

	request := statefulset.Request{Resize: r.Resize, Group: "zones", Rank: members.rank, Before: members.before, After: members.after}
	for i, zone := range zones {
		d.children = append(d.children, children.Child{
			Desired: inZone(set, zone), Wave: 1, RollOnConfigChange: true, Keeper: statefulset.Keeper(request, &d.sets[i]),
			Disabled: !slices.Contains(db.Spec.Zones, zone),
		})
	}
	return nil
}

// zonesOf returns those of the spec, and then those that still have a set, which has to be drained.
func (r *Databases) zonesOf(ctx context.Context, db *v1alpha1.Database) ([]string, error) {
	var sets appsv1.StatefulSetList
	err := r.List(ctx, &sets, client.InNamespace(db.Namespace), client.MatchingLabels(selectorOf(db)))
	var former []string
	for _, set := range sets.Items {
		if zone := set.Labels[v1alpha1.ZoneLabel]; zone != "" && !slices.Contains(db.Spec.Zones, zone) {
			former = append(former, zone)
		}
	}
	slices.Sort(former)
	return slices.Concat(db.Spec.Zones, slices.Compact(former)), err
}
