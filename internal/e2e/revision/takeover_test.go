package revision_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// bareTemplate leaves out all that the server fills in. No scheduler takes its pods, so the test writes their status.
func bareTemplate() *corev1.PodTemplateSpec {
	return &corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "db"}},
		Spec: corev1.PodSpec{
			ServiceAccountName: "default",
			SchedulingGates:    []corev1.PodSchedulingGate{{Name: "never"}},
			NodeSelector:       map[string]string{"takeover": "true"},
			Tolerations:        []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Volumes: []corev1.Volume{
				{Name: "scratch"},
				{Name: "keys", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "keys"}}},
			},
			Containers: []corev1.Container{{
				Name:  "db",
				Image: "localhost/db",
				Args:  []string{"a < b && c"},
				Ports: []corev1.ContainerPort{{ContainerPort: 5432}},
				Env: []corev1.EnvVar{{Name: "POD", ValueFrom: &corev1.EnvVarSource{
					FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"},
				}}},
				ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt32(80)}}},
				Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{
					"cpu": resource.MustParse("1000m"), "memory": resource.MustParse("1.5Gi"),
				}},
			}},
		},
	}
}

var selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}}

func (o *operator) startStatefulSet(t *testing.T) *appsv1.StatefulSet {
	t.Helper()
	set := &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: "db"},
		Spec: appsv1.StatefulSetSpec{
			Replicas: ptr.To[int32](3), Selector: selector, Template: *bareTemplate(), PodManagementPolicy: appsv1.ParallelPodManagement,
			UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
		},
	}
	require.NoError(t, o.Client.Create(t.Context(), set))
	o.awaitReady(t, 3)
	return set
}

func (o *operator) awaitReady(t *testing.T, n int) {
	t.Helper()
	cluster.Await(t, "the pods are there", func() bool { return len(o.pods(t)) == n })
	ready := client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`))
	for _, pod := range o.pods(t) {
		require.NoError(t, o.Client.Status().Patch(t.Context(), &pod, ready))
	}
}

func (o *operator) orphan(t *testing.T, set client.Object) {
	t.Helper()
	require.NoError(t, o.Client.Delete(t.Context(), set, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	cluster.Await(t, "the garbage collector has released all", func() bool {
		return apierrors.IsNotFound(o.Client.Get(t.Context(), client.ObjectKeyFromObject(set), set))
	})
}

// plan returns what a rollout would do to the pods, taking their labels as they are.
func (o *operator) plan(t *testing.T, result revision.Result, mode rollout.Mode) rollout.Plan {
	t.Helper()
	request := rollout.Request{Name: "db", Current: result.Current, Update: result.Update, Now: time.Now()}
	request.Strategy.Mode = mode
	for _, pod := range o.pods(t) {
		member, err := rollout.FromPod(&pod, "")
		require.NoError(t, err)
		member.Revision = result.Resolve(member.Revision)
		request.Members = append(request.Members, member)
	}
	request.Replicas = ptr.To(int32(len(request.Members)))
	plan, err := rollout.Next(request)
	require.NoError(t, err)
	return plan
}

// takeOver orphans a workload, and checks that the bare template restarts no pod and that a real change would.
func (o *operator) takeOver(t *testing.T, set client.Object, mode rollout.Mode) {
	t.Helper()
	o.orphan(t, set)
	before, theirs := o.pods(t), o.revisions(t)

	result := o.sync(t, bareTemplate())
	require.Equal(t, []revision.Action{revision.Adopt}, actions(result))
	require.Equal(t, result.Update, result.Current)
	for _, pod := range before {
		require.Equal(t, result.Update, pod.Labels[appsv1.ControllerRevisionHashLabelKey])
	}
	plan := o.plan(t, result, mode)
	require.Empty(t, plan.Steps)
	require.True(t, plan.Status.Complete)
	require.Equal(t, before, o.pods(t))
	adopted := o.revisions(t)
	require.Len(t, adopted, 1)
	require.Equal(t, theirs[0].UID, adopted[0].UID)
	require.True(t, metav1.IsControlledBy(&adopted[0], o.history.Owner))

	for name, change := range map[string]func(*corev1.PodSpec){
		"a default overridden": func(s *corev1.PodSpec) { s.Containers[0].ImagePullPolicy = corev1.PullIfNotPresent },
		"a zero for a default": func(s *corev1.PodSpec) { s.TerminationGracePeriodSeconds = ptr.To[int64](0) },
		"a field removed":      func(s *corev1.PodSpec) { s.Containers[0].ReadinessProbe = nil },
	} {
		changed := bareTemplate()
		change(&changed.Spec)
		next := o.decide(t, changed)
		require.Equal(t, revision.ReasonNewTemplate, next.Reason, name)
		require.NotEmpty(t, o.plan(t, next, mode).Steps, name)
	}

	t.Log("from the adopted revision to one of ours, only what was changed differs")
	bigger := bareTemplate()
	bigger.Spec.Containers[0].Resources.Limits["cpu"] = resource.MustParse("2")
	next := o.sync(t, bigger)
	from, err := revision.PodTemplate(next.Revisions[result.Update])
	require.NoError(t, err)
	to, err := revision.PodTemplate(next.Revisions[next.Update])
	require.NoError(t, err)
	coverage, err := revision.Cover(revision.Change{Current: from, Desired: to})
	require.NoError(t, err)
	require.Equal(t, []string{"spec.containers[name=db].resources.limits.cpu"}, coverage.Left)
	require.True(t, resize.OnlyResourcesDiffer(&from.Spec, &to.Spec))

	back := o.sync(t, bareTemplate())
	require.Equal(t, []revision.Action{revision.Renumber}, actions(back))
	require.Equal(t, result.Update, back.Update)
}

func TestTakeoverFromAStatefulSet(t *testing.T) {
	t.Parallel()
	o := newOperator(t, "db")
	set := o.startStatefulSet(t)

	t.Log("while the StatefulSet controls the revision, it is read but not touched")
	early := o.decide(t, bareTemplate())
	require.Equal(t, []revision.Action{revision.Create}, actions(early))
	require.Empty(t, o.plan(t, early, rollout.Ordered).Steps)

	o.takeOver(t, set, rollout.Ordered)
}

func TestTakeoverFromADaemonSet(t *testing.T) {
	t.Parallel()
	o := newOperator(t, "db")
	for i := range 2 {
		node := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(o.namespace, "-", i), Labels: map[string]string{"takeover": "true"}},
			Spec:       corev1.NodeSpec{Unschedulable: true},
		}
		require.NoError(t, o.Client.Create(t.Context(), node))
		t.Cleanup(func() { require.NoError(t, o.Client.Delete(context.Background(), node)) })
	}
	set := &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: "db"},
		Spec:       appsv1.DaemonSetSpec{Selector: selector, Template: *bareTemplate()},
	}
	require.NoError(t, o.Client.Create(t.Context(), set))
	o.awaitReady(t, 2)
	o.takeOver(t, set, rollout.Anonymous)
}

func TestTakeoverInTheMiddleOfARollout(t *testing.T) {
	t.Parallel()
	o := newOperator(t, "db")
	set := o.startStatefulSet(t)
	newer := bareTemplate()
	newer.Spec.Containers[0].Image = "localhost/db:2"
	changed := set.DeepCopy()
	changed.Spec.Template = *newer.DeepCopy()
	require.NoError(t, o.Client.Patch(t.Context(), changed, client.MergeFrom(set)))
	cluster.Await(t, "the StatefulSet has two revisions", func() bool {
		require.NoError(t, o.Client.Get(t.Context(), client.ObjectKeyFromObject(set), set))
		return set.Status.ObservedGeneration == changed.Generation
	})
	require.NoError(t, o.Client.Delete(t.Context(), &o.pods(t)[2]))
	cluster.Await(t, "db-2 is back", func() bool {
		return slices.ContainsFunc(o.pods(t), func(pod corev1.Pod) bool {
			return pod.Labels[appsv1.ControllerRevisionHashLabelKey] == set.Status.UpdateRevision
		})
	})
	o.awaitReady(t, 3)
	status := set.Status
	o.orphan(t, set)

	result := o.decide(t, newer)
	require.Equal(t, []revision.Action{revision.Adopt, revision.Adopt}, actions(result))
	require.Equal(t, status.UpdateRevision, result.Update)
	require.Equal(t, status.CurrentRevision, result.Current)
	steps := o.plan(t, result, rollout.Ordered).Steps
	require.Len(t, steps, 1)
	require.Equal(t, "db-1", steps[0].Name)

	t.Log("an orphan is adopted and renumbered in one pass")
	require.Equal(t, []revision.Action{revision.Adopt, revision.Adopt, revision.Renumber}, actions(o.sync(t, bareTemplate())))
}
