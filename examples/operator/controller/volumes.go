package controller

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/ephemeral"
	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
)

// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=list;watch;create
// +kubebuilder:rbac:groups="",resources=pods/finalizers,verbs=update
// +kubebuilder:rbac:groups=storage.k8s.io,resources=storageclasses,verbs=list;watch

// volumeFaults is what the server would object to in the ephemeral volumes of the pod with the longest name.
func volumeFaults(set *v1alpha1.PodSet) field.ErrorList {
	last := fmt.Sprint(set.Name, "-", max(ptr.Deref(set.Spec.Replicas, 1)-1, 0))
	return ephemeral.ValidateTemplate(&set.Spec.Template, field.NewPath("spec", "template"), last)
}

// checkVolumes says why a pod does not get its ephemeral volumes. Creating the claims is left to Kubernetes.
func (p *setPass) checkVolumes(ctx context.Context) error {
	for _, fault := range volumeFaults(p.set) {
		p.problem(nil, string(ephemeral.ReasonInvalidTemplate), fault.Error())
	}
	if p.set.Generation != p.stored.ObservedGeneration {
		var classes storagev1.StorageClassList
		if err := p.List(ctx, &classes); err != nil {
			return err
		}
		for _, warning := range ephemeral.Warnings(&p.set.Spec.Template.Spec, classes.Items) {
			p.event(nil, corev1.EventTypeWarning, string(warning.Reason), warning.Message)
		}
	}

	lookup := func(name string) (*corev1.PersistentVolumeClaim, error) {
		claim := &corev1.PersistentVolumeClaim{}
		return claim, p.Get(ctx, client.ObjectKey{Namespace: p.set.Namespace, Name: name}, claim)
	}
	for i := range p.pods {
		plan, err := ephemeral.Next(&p.pods[i], lookup)
		if err != nil {
			return err
		}
		for _, step := range plan.Steps {
			if step.Action == ephemeral.Create { // a dry run tells what keeps the claim missing, such as a quota
				step = step.AfterCreate(p.Create(ctx, step.Claim, client.DryRunAll))
			}
			if step.EventType == corev1.EventTypeWarning {
				p.problem(&p.pods[i], string(step.Reason), step.Message)
			}
			p.lookAgain(step.RequeueAfter)
		}
	}
	return nil
}
