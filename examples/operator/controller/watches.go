package controller

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/reconcilekit/reconcilekit/ephemeral"
	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
)

// The cache's indexes.
const bySet, byClaim = "set", "claim"

// Register adds the controller to a manager.
func (r *PodSets) Register(ctx context.Context, manager ctrl.Manager) error {
	index := manager.GetFieldIndexer().IndexField
	// A change of the status alone starts no pass: an error message that differs each time would make that a loop.
	edited := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})
	return errors.Join(
		index(ctx, &corev1.Pod{}, bySet, setOf),
		index(ctx, &appsv1.ControllerRevision{}, bySet, setOf),
		index(ctx, &corev1.ConfigMap{}, bySet, setOf),
		index(ctx, &corev1.Service{}, bySet, setOf),
		index(ctx, &policyv1.PodDisruptionBudget{}, bySet, setOf),
		index(ctx, &corev1.Pod{}, byClaim, func(pod client.Object) []string { return ephemeral.ClaimNames(pod.(*corev1.Pod)) }),
		ctrl.NewControllerManagedBy(manager).
			For(&v1alpha1.PodSet{}, builder.WithPredicates(edited)).
			Owns(&corev1.Pod{}).
			Owns(&appsv1.ControllerRevision{}).
			Owns(&corev1.Service{}).
			Owns(&corev1.ConfigMap{}).
			Owns(&policyv1.PodDisruptionBudget{}).
			Watches(&corev1.PersistentVolumeClaim{}, handler.EnqueueRequestsFromMapFunc(r.setsUsing)).
			Complete(r),
	)
}

// setOf names the set that controls an object, or else the one that it is labelled for.
func setOf(object client.Object) []string {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && owner.Kind == podSetKind.Kind {
		return []string{owner.Name}
	}
	if name := object.GetLabels()[v1alpha1.SetLabel]; name != "" {
		return []string{name}
	}
	return nil
}

func (r *PodSets) setsUsing(ctx context.Context, claim client.Object) (sets []ctrl.Request) {
	var pods corev1.PodList
	if err := r.List(ctx, &pods, client.InNamespace(claim.GetNamespace()), client.MatchingFields{byClaim: claim.GetName()}); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Listing the pods of a claim")
	}
	for _, pod := range pods.Items {
		for _, name := range setOf(&pod) {
			sets = append(sets, ctrl.Request{NamespacedName: client.ObjectKey{Namespace: pod.Namespace, Name: name}})
		}
	}
	return sets
}

// Register adds the controller to a manager.
func (r *MachineTypes) Register(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).
		For(&v1alpha1.MachineType{}).
		Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(r.typesOf)).
		Complete(r)
}

func (r *MachineTypes) typesOf(ctx context.Context, node client.Object) (types []ctrl.Request) {
	var list v1alpha1.MachineTypeList
	if err := r.List(ctx, &list); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Listing the machine types")
	}
	for _, t := range list.Items {
		if labels.SelectorFromSet(t.Spec.NodeSelector).Matches(labels.Set(node.GetLabels())) {
			types = append(types, ctrl.Request{NamespacedName: client.ObjectKey{Name: t.Name}})
		}
	}
	return types
}
