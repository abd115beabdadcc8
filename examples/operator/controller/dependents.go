package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime"
)

// +kubebuilder:rbac:groups="",resources=services;configmaps,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch;create;patch;delete

// keepDependents writes down only what the set cares about. The rest of each object is for others to fill in.
func (p *setPass) keepDependents(ctx context.Context) error {
	var live []runtime.Object
	for _, list := range []client.ObjectList{&corev1.ConfigMapList{}, &corev1.ServiceList{}, &policyv1.PodDisruptionBudgetList{}} {
		if err := p.List(ctx, list, client.InNamespace(p.set.Namespace), client.MatchingFields{bySet: p.set.Name}); err != nil {
			return err
		}
		live = append(live, list)
	}
	spec, labels := &p.set.Spec, labelsOf(p.set)
	meta := metav1.ObjectMeta{Name: p.set.Name, Labels: labels}
	config := &corev1.ConfigMap{ObjectMeta: meta, Data: spec.Config}
	service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, Selector: labels, Ports: spec.Ports,
	}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector:     &metav1.LabelSelector{MatchLabels: labels},
		MinAvailable: ptr.To(intstr.FromInt32(max(ptr.Deref(spec.Replicas, 1)-spec.MaxUnavailable, 0))),
	}}
	kept, err := children.Run(children.Request{
		Owner: p.set, Scheme: p.Scheme(), Manager: "podset", Now: p.now, Live: live,
		Children: []children.Child{{Desired: config}, {Desired: service}, {Desired: budget}},
	}, controllerruntime.Send(ctx, p.Client, p.Server))

	// The pods alone decide whether a set has rolled out, so Ready is not used.
	for _, event := range kept.Events {
		p.event(&event.Object, event.Type, event.Reason, event.Message)
	}
	for _, lasting := range kept.Problems {
		p.problems = append(p.problems, problem{&lasting.Object, lasting.Reason, lasting.Message})
	}
	p.lookAgain(kept.RequeueAfter)
	return err
}
