package controller

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/capacity"
	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
)

// +kubebuilder:rbac:groups=reconcilekit.example.com,resources=machinetypes,verbs=list;watch
// +kubebuilder:rbac:groups=reconcilekit.example.com,resources=machinetypes/status,verbs=update
// +kubebuilder:rbac:groups="",resources=nodes,verbs=list;watch

// MachineTypes predicts what each MachineType's next node will hold, and holds its nodes to that.
type MachineTypes struct {
	client.Client
	Recorder events.EventRecorder

	calculator capacity.Calculator
}

// Reconcile learns from the nodes of one type, and reports one that has drifted.
func (r *MachineTypes) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	t, nodes := &v1alpha1.MachineType{}, &corev1.NodeList{}
	if err := r.Get(ctx, request.NamespacedName, t); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.List(ctx, nodes, client.MatchingLabels(t.Spec.NodeSelector)); err != nil {
		return ctrl.Result{}, err
	}
	// The cache lists in any order, and the same node is to be reported each time.
	slices.SortFunc(nodes.Items, func(a, b corev1.Node) int { return strings.Compare(a.Name, b.Name) })

	stored := t.Status.DeepCopy()
	drifted, err := r.predict(t, nodes.Items)
	if err != nil { // the spec is at fault, so trying again would not help
		drifted = condition(t, v1alpha1.Drifted, false, "Invalid", err.Error())
		drifted.Status, t.Status.Allocatable, t.Status.MemorySource = metav1.ConditionUnknown, nil, ""
	}
	news := meta.SetStatusCondition(&t.Status.Conditions, drifted)
	if equality.Semantic.DeepEqual(&t.Status, stored) {
		return ctrl.Result{}, nil
	}
	if err = r.Status().Update(ctx, t); err == nil && news && drifted.Status != metav1.ConditionFalse {
		r.event(t, nil, corev1.EventTypeWarning, drifted.Reason, drifted.Message)
	}
	return result(0, err)
}

// predict puts the prediction into t's status, and returns the Drifted condition.
func (r *MachineTypes) predict(t *v1alpha1.MachineType, nodes []corev1.Node) (drifted metav1.Condition, err error) {
	machine := capacity.Machine{Type: string(t.UID), Advertised: t.Spec.Advertised}
	for i := range nodes {
		seen, err := r.calculator.Observe(&nodes[i], machine, time.Now())
		if err != nil {
			return drifted, err
		}
		if seen.Changed {
			r.event(t, &nodes[i], corev1.EventTypeNormal, string(seen.Reason), seen.Message)
		}
	}
	prediction, err := r.calculator.Predict(machine, t.Spec.Kubelet)
	if err != nil {
		return drifted, err
	}
	t.Status.Allocatable, t.Status.MemorySource = prediction.Allocatable, prediction.MemorySource.String()

	for i := range nodes {
		drift, err := r.calculator.CheckDrift(&nodes[i], prediction, t.Spec.Kubelet)
		if err != nil || drift.Overstated || drift.Misdeclared {
			return condition(t, v1alpha1.Drifted, true, string(drift.Reason), drift.Message), err
		}
	}
	return condition(t, v1alpha1.Drifted, false, "None", "No node holds less than is predicted, or is other than declared."), nil
}

func (r *MachineTypes) event(t *v1alpha1.MachineType, node client.Object, eventType, reason, message string) {
	r.Recorder.Eventf(t, node, eventType, reason, "Predict", "%s", cut(message, maxEventNote))
}
