package rollout_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// stage is what an owner asks for, until the set has settled.
type stage struct {
	why                        string
	version                    string
	replicas, partition, start int32
	lose                       string // a pod that someone deletes
}

// TestSameOrderAsStatefulSet takes a real StatefulSet and a set that Next drives through the same stages. The
// API server must see the same pods created, become ready and deleted, in the same order.
func TestSameOrderAsStatefulSet(t *testing.T) {
	t.Parallel()
	for name, stages := range map[string][]stage{
		"partition": {
			{why: "creation", version: "A", replicas: 5},
			{why: "a canary", version: "B", replicas: 5, partition: 3},
			{why: "a loss below the partition", version: "B", replicas: 5, partition: 3, lose: "db-1"},
			{why: "a loss above it", version: "B", replicas: 5, partition: 3, lose: "db-3"},
			{why: "the rest", version: "B", replicas: 5},
		},
		"scaling": {
			{why: "creation", version: "A", replicas: 2},
			{why: "up with a change", version: "B", replicas: 4, partition: 3},
			{why: "a revert", version: "A", replicas: 4},
			{why: "down with a change", version: "C", replicas: 2},
		},
		"start ordinal": {
			{why: "creation", version: "A", replicas: 3, start: 2},
			{why: "a canary", version: "B", replicas: 3, start: 2, partition: 2},
			{why: "a loss below the partition", version: "B", replicas: 3, start: 2, partition: 2, lose: "db-3"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ours, theirs := newSet(t), newSet(t)
			r := rollout.Request{Name: "db"}
			for _, at := range stages {
				theirs.applyStatefulSet(at, appsv1.RollingUpdateStatefulSetStrategyType)
				r.Update, r.Replicas, r.Strategy = at.version, &at.replicas, rollout.Strategy{Partition: at.partition, StartOrdinal: at.start}
				if at.lose != "" {
					ours.lose(at.lose)
					theirs.lose(at.lose)
				}
				cluster.Await(t, "both sets have settled after "+at.why, func() bool {
					ours.kubelet()
					theirs.kubelet()
					plan := ours.reconcile(&r)
					if plan.Status.Complete {
						r.Current = r.Update
					}
					return (plan.Status.Complete || plan.Reason == rollout.ReasonPartition) && theirs.settled(at)
				})
			}
			want := theirs.history()
			require.Equal(t, want, ours.history())
			t.Logf("%d events: %q", len(want), want)
		})
	}
}

func TestDrivesStatefulSetWithOnDelete(t *testing.T) {
	t.Parallel()
	s, at := newSet(t), stage{version: "A", replicas: 3}
	s.applyStatefulSet(at, appsv1.OnDeleteStatefulSetStrategyType)
	cluster.Await(t, "the pods are ready", func() bool {
		s.kubelet()
		return s.settled(at)
	})

	at.version = "B"
	s.applyStatefulSet(at, appsv1.OnDeleteStatefulSetStrategyType)
	r := rollout.Request{Replicas: &at.replicas, Strategy: rollout.Strategy{Mode: rollout.Parallel, UpdateOnly: true}}
	r.Veto = func(m rollout.Member, _ rollout.Action, _ []rollout.Member) string {
		if m.Name == "db-2" && !slices.ContainsFunc(r.Members, func(m rollout.Member) bool { return m.Revision == r.Update }) {
			return "it is catching up"
		}
		return ""
	}
	cluster.Await(t, "the rollout is complete", func() bool {
		s.kubelet()
		if live := s.statefulSet(); live.Status.ObservedGeneration == live.Generation {
			r.Update = live.Status.UpdateRevision
		}
		return s.reconcile(&r).Status.Complete
	})
	require.Equal(t, []string{
		"delete db-1", "create db-1 at B", "ready db-1",
		"delete db-2", "create db-2 at B", "ready db-2",
		"delete db-0", "create db-0 at B", "ready db-0",
	}, s.history()[6:])
}

func (s *set) applyStatefulSet(at stage, kind appsv1.StatefulSetUpdateStrategyType) {
	live := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "db"}}
	_, err := controllerutil.CreateOrPatch(s.t.Context(), s.Client, live, func() error {
		live.Spec.Replicas, live.Spec.Template = &at.replicas, template(at.version)
		live.Spec.Selector = &metav1.LabelSelector{MatchLabels: live.Spec.Template.Labels}
		live.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: at.start}
		live.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: kind}
		if kind == appsv1.RollingUpdateStatefulSetStrategyType {
			live.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: &at.partition}
		}
		return nil
	})
	require.NoError(s.t, err)
}

func (s *set) statefulSet() *appsv1.StatefulSet {
	live := &appsv1.StatefulSet{}
	require.NoError(s.t, s.Client.Get(s.t.Context(), client.ObjectKey{Namespace: s.namespace, Name: "db"}, live))
	return live
}

// settled says whether the StatefulSet controller has nothing left to do.
func (s *set) settled(at stage) bool {
	live, pods := s.statefulSet(), s.pods()
	for _, pod := range pods {
		if pod.Status.Phase != corev1.PodRunning {
			return false
		}
	}
	status := live.Status
	return status.ObservedGeneration == live.Generation && len(pods) == int(at.replicas) && status.Replicas == at.replicas &&
		status.ReadyReplicas == at.replicas && status.UpdatedReplicas >= at.replicas-at.partition
}

func (s *set) lose(name string) {
	require.NoError(s.t, s.Client.Delete(s.t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}}))
}
