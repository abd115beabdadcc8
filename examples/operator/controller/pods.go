package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods/resize,verbs=patch

// assessed is a pod, with the question for package resize and its answer.
type assessed struct {
	resize.Request
	finding resize.Step
}

// roll moves the pods to the template. Package revision names the target, resize says how each pod can get
// there, and rollout says whose turn it is.
func (p *setPass) roll(ctx context.Context) error {
	history, err := p.syncHistory(ctx)
	if err != nil {
		return err
	}
	members, pods, err := p.assess(history)
	if err != nil {
		return err
	}
	plan, err := rollout.Next(rollout.Request{
		Name: p.set.Name, Replicas: p.set.Spec.Replicas, Strategy: p.strategy(), Members: members,
		Current: history.Current, Update: history.Update,
		Pending: p.set.Status.Pending, MaxCacheLag: p.MaxCacheLag, Now: p.now,
	})
	if err != nil {
		return err
	}
	p.lookAgain(plan.RequeueAfter)

	// The steps are stored before they are sent, so that the budget holds across a crash or a lagging cache.
	if err := p.reportPlan(ctx, history, plan); err != nil {
		return err
	}
	for _, step := range plan.Steps {
		switch step.Action {
		case rollout.Create:
			err = errors.Join(err, p.createPod(ctx, step, history))
		case rollout.UpdateInPlace:
			err = errors.Join(err, p.resizePod(ctx, pods[step.Name]))
		case rollout.Delete:
			err = errors.Join(err, p.deletePod(ctx, step, pods[step.Name]))
		}
	}
	return err
}

func (p *setPass) strategy() rollout.Strategy {
	spec := &p.set.Spec
	strategy := rollout.Strategy{
		MaxUnavailable: ptr.To(intstr.FromInt32(spec.MaxUnavailable)),
		MinReady:       time.Duration(spec.MinReadySeconds) * time.Second,
		Partition:      spec.Partition,
		Paused:         len(volumeFaults(p.set)) > 0, // no pod is given up for one that the server would refuse
	}
	if spec.Parallel {
		strategy.Mode = rollout.Parallel
	}
	return strategy
}

// assess asks about every pod and writes nothing. One that looks up to date may be halfway to a reverted template.
func (p *setPass) assess(history revision.Result) ([]rollout.Member, map[string]assessed, error) {
	templates, policy := history.PodTemplates(), p.Resize
	policy.Soak = p.strategy().MinReady

	members, pods := make([]rollout.Member, len(p.pods)), map[string]assessed{}
	for i := range p.pods {
		pod := &p.pods[i]
		member, err := rollout.FromPod(pod, policy.RevisionLabel)
		if err != nil {
			return nil, nil, err
		}
		member.Revision = history.Resolve(member.Revision)
		request := resize.Request{
			Pod: pod, From: templates[member.Revision], FromLost: history.Lost(member.Revision),
			To: templates[history.Update], Revision: history.Update, Policy: policy, Now: p.now,
		}
		finding, err := resize.Next(request)
		switch {
		case err != nil && request.From == nil && !request.FromLost:
			member.Method = rollout.Blocked
			p.problem(pod, string(resize.ReasonUnknownRevision), "Revision "+member.Revision+" cannot be read, so the pod is left as it is.")
		case err != nil:
			member.Method = rollout.Blocked
			p.problem(pod, string(resize.ReasonInvalidTarget), err.Error())
		case finding.Action == resize.Blocked:
			member.Method = rollout.Blocked
			p.problem(pod, string(finding.Reason), finding.Message)
		case finding.Action == resize.NeedsRecreate:
			member.Method = rollout.Recreate
		default:
			member.Method = rollout.InPlace
		}
		members[i], pods[pod.Name] = member, assessed{request, finding}
	}
	return members, pods, nil
}

func (p *setPass) createPod(ctx context.Context, step rollout.Step, history revision.Result) error {
	pod, err := history.NewPod(step.Name, step.Revision)
	if err != nil {
		return err
	}
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, p.set.Name
	switch err := p.Create(ctx, pod); {
	case apierrors.IsAlreadyExists(err):
		// Mostly this is the pod of the last pass, which the cache has yet to show.
		if p.Get(ctx, client.ObjectKeyFromObject(pod), pod) == nil && !metav1.IsControlledBy(pod, p.set) {
			p.problem(pod, "NameTaken", "A pod that is not the set's has this name.")
		}
	case err != nil:
		return fmt.Errorf("creating pod %s: %w", step.Name, err)
	default:
		p.event(pod, corev1.EventTypeNormal, string(step.Reason), step.Message)
	}
	return nil
}

func (p *setPass) resizePod(ctx context.Context, pod assessed) error {
	last, err := resize.Run(pod.Request, func(step resize.Step) (*corev1.Pod, error) {
		stored := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Pod.Namespace, Name: pod.Pod.Name}}
		err := p.SubResource(step.Subresource).Patch(ctx, stored, client.RawPatch(step.PatchType, step.Patch))
		if err == nil && step.EventType != "" {
			p.event(stored, step.EventType, string(step.Reason), stored.Name+": "+step.Message)
		}
		return stored, err
	})
	if last.EventType == corev1.EventTypeWarning {
		p.problem(pod.Pod, string(last.Reason), last.Message)
	}
	p.lookAgain(last.RequeueAfter)
	return err
}

func (p *setPass) deletePod(ctx context.Context, step rollout.Step, pod assessed) error {
	// If the pod has changed, so may the decision. Its watch brings the next pass.
	switch err := p.Delete(ctx, pod.Pod, client.Preconditions{UID: &pod.Pod.UID, ResourceVersion: &pod.Pod.ResourceVersion}); {
	case apierrors.IsNotFound(err) || apierrors.IsConflict(err):
		return nil
	case err != nil:
		return fmt.Errorf("deleting pod %s: %w", step.Name, err)
	}
	if why := pod.finding; why.Action == resize.NeedsRecreate && step.Reason != rollout.ReasonScaleDown {
		p.event(pod.Pod, why.EventType, string(why.Reason), step.Name+": "+why.Message)
	}
	p.event(pod.Pod, corev1.EventTypeNormal, string(step.Reason), step.Message)
	return nil
}
