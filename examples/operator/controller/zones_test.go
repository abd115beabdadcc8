package controller

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

type spec = v1alpha1.DatabaseSpec

func cpu(amount string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}}
}

var stories = map[string]struct {
	replicas  int32
	zones     []string
	edit      func(*spec)
	disrupted []string
	primary   string
}{
	"a new image":                    {1, []string{"a", "b", "c"}, func(s *spec) { s.Image = "db:2" }, []string{"shop-a-0", "shop-b-0", "shop-c-0"}, "shop-b-0"},
	"more CPU":                       {1, []string{"a", "b", "c"}, func(s *spec) { s.Resources = cpu("2") }, []string{"shop-a-0", "shop-b-0", "shop-c-0"}, "shop-a-0"},
	"a scale-down":                   {2, []string{"a", "b"}, func(s *spec) { s.Replicas = ptr.To[int32](1) }, []string{"shop-a-1", "shop-b-1"}, "shop-a-0"},
	"the primary's zone is given up": {1, []string{"a", "b", "c"}, func(s *spec) { s.Zones = s.Zones[1:] }, []string{"shop-a-0"}, "shop-b-0"},
}

// A witness checks each disruption against the server's state at that moment.
type witness struct {
	*passtest.Cluster
	t         *testing.T
	db        *v1alpha1.Database
	reconcile func() (pass.Outcome, error)
	disrupted []string
	writes    int
}

func newWitness(t *testing.T, c *passtest.Cluster, replicas int32, zones []string) *witness {
	w := &witness{Cluster: c, t: t, db: newDatabase(), reconcile: reconciler(t, c)}
	w.db.Spec.Zones, w.db.Spec.Replicas, w.db.Spec.Resources, w.db.Spec.Metrics = zones, &replicas, cpu("1"), false
	c.Create(w.db)
	w.settle()
	var broken error
	c.Hook(func(r passtest.Request) error {
		if r.User == passtest.Operator && r.Writes() {
			w.writes++
		}
		if pod, is := r.Old.(*corev1.Pod); is && pod.DeletionTimestamp == nil && (r.Verb == pass.Delete || r.Subresource == "resize") && broken == nil {
			w.disrupted, broken = append(w.disrupted, pod.Name), w.check(r, pod)
		}
		return nil
	})
	c.Invariant(func() error { return broken })
	return w
}

func (w *witness) members() map[string]string {
	members := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop-members"}}
	w.Get(members)
	return members.Data
}

func (w *witness) served() string {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop"}}
	w.Get(service)
	return service.Spec.Selector[appsv1.StatefulSetPodNameLabel]
}

func serves(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (w *witness) check(r passtest.Request, pod *corev1.Pod) error {
	members, prepared := w.members(), maintenance
	if r.User != passtest.Operator { // the StatefulSet controller scales it away
		prepared = drained
	}
	switch {
	case state(members[pod.Name]) != prepared:
		return fmt.Errorf("%s is disrupted while it is %q", pod.Name, members[pod.Name])
	case r.Verb == pass.Delete && (members[primaryKey] == pod.Name || w.served() == pod.Name):
		return fmt.Errorf("%s goes while it leads", pod.Name)
	case !serves(pod):
		return nil
	}
	for _, set := range passtest.List[*appsv1.StatefulSet](w.Cluster) {
		for ordinal := range *set.Spec.Replicas {
			other := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: fmt.Sprint(set.Name, "-", ordinal)}}
			if other.Name != pod.Name && (!w.Get(other) || !serves(other) || state(members[other.Name]) != serving) {
				return fmt.Errorf("%s is taken while %s is down or %q", pod.Name, other.Name, members[other.Name])
			}
		}
	}
	return nil
}

// settle also requires that every Before has had its After.
func (w *witness) settle() {
	ready := w.Settle(w.reconcile).Ready
	require.Equal(w.t, metav1.ConditionTrue, ready.Status, ready.Message)
	require.Equal(w.t, map[string]string{primaryKey: w.served()}, w.members())
	require.True(w.t, w.Get(w.db))
	pods := int(*w.db.Spec.Replicas) * len(w.db.Spec.Zones)
	require.Len(w.t, passtest.List[*corev1.Pod](w.Cluster), pods)
	require.Len(w.t, passtest.List[*appsv1.StatefulSet](w.Cluster), len(w.db.Spec.Zones))
	require.EqualValues(w.t, pods, w.db.Status.UpdatedReplicas)
}

func TestZonesKeepTheirQuorumAcrossStopsAndLags(t *testing.T) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			passtest.Explore(t, scheme, func(c *passtest.Cluster) {
				w := newWitness(t, c, story.replicas, story.zones)
				c.Edit(w.db, func() { story.edit(&w.db.Spec) })
				w.settle()
				assert.ElementsMatch(t, story.disrupted, slices.Compact(w.disrupted))
				assert.Equal(t, story.primary, w.served())
			}, class)
		})
	}
}

func TestZonesKeepTheirQuorumAcrossARevertAfterEachWrite(t *testing.T) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			whole := newWitness(t, passtest.New(t, scheme, class), story.replicas, story.zones)
			whole.Edit(whole.db, func() { story.edit(&whole.db.Spec) })
			whole.settle()
			for after := 1; after < whole.writes; after++ {
				t.Run(fmt.Sprint(after), func(t *testing.T) {
					w := newWitness(t, passtest.New(t, scheme, class), story.replicas, story.zones)
					before := w.db.DeepCopy()
					w.Edit(w.db, func() { story.edit(&w.db.Spec) })
					reverted := false
					w.Hook(func(r passtest.Request) error { // in the middle of a pass, as a person may
						if r.User == passtest.Operator && w.writes > after && !reverted {
							reverted = true
							w.Edit(w.db, func() { w.db.Spec = before.Spec })
						}
						return nil
					})
					w.settle()
					require.True(t, reverted)
				})
			}
		})
	}
}
