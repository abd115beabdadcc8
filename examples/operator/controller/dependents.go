package controller

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

// +kubebuilder:rbac:groups="",resources=services;configmaps,verbs=list;watch;create;update
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=list;watch;create;update

var track = specdiff.Track("podset")

// keepDependents writes down only what the set cares about. The rest of each object is for others to fill in.
func (p *pass) keepDependents(ctx context.Context) error {
	spec, labels := &p.set.Spec, labelsOf(p.set)
	meta := metav1.ObjectMeta{
		Namespace: p.set.Namespace, Name: p.set.Name, Labels: labels,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(p.set, podSetKind)},
	}
	config := &corev1.ConfigMap{ObjectMeta: meta, Data: spec.Config}
	service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, Selector: labels, Ports: spec.Ports,
	}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector:     &metav1.LabelSelector{MatchLabels: labels},
		MinAvailable: ptr.To(intstr.FromInt32(max(ptr.Deref(spec.Replicas, 1)-spec.MaxUnavailable, 0))),
	}}
	return errors.Join(
		p.keep(ctx, "ConfigMap", config, &corev1.ConfigMap{}),
		p.keep(ctx, "Service", service, &corev1.Service{}),
		p.keep(ctx, "PodDisruptionBudget", budget, &policyv1.PodDisruptionBudget{}),
	)
}

// keep writes an object unless it matches desired already. live is an empty one of its type.
func (p *pass) keep(ctx context.Context, kind string, desired, live client.Object) error {
	live.SetNamespace(desired.GetNamespace())
	live.SetName(desired.GetName())
	var diff specdiff.Diff
	done, err := controllerutil.CreateOrUpdate(ctx, p.Client, live, func() (err error) {
		diff, err = specdiff.MergeInto(desired, live, track, specdiff.Remembering(&p.memo))
		return err
	})
	switch {
	case err != nil:
		return fmt.Errorf("%s %s: %w", kind, live.GetName(), err)
	case done == controllerutil.OperationResultNone:
		return nil
	case done == controllerutil.OperationResultCreated:
		p.event(live, corev1.EventTypeNormal, "Created", kind+" "+live.GetName()+" is created.")
	default:
		p.event(live, corev1.EventTypeNormal, "Updated", kind+" "+live.GetName()+" is updated: "+diff.String())
	}
	// Where a webhook has rewritten a value, the memo keeps the next pass from writing it again.
	rewritten, err := p.memo.Remember(desired, live, track)
	if len(rewritten) > 0 {
		p.event(live, corev1.EventTypeWarning, "Rewritten", kind+" "+live.GetName()+" was stored otherwise: "+rewritten.String())
	}
	return err
}
