package capacity_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	peer "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/capacity"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// The lab is the test's own, since its nodes have no kubelet.
func TestPods(t *testing.T) {
	c := cluster.StartLab(t, cluster.LabOptions{Controllers: "serviceaccount"}).Cluster
	t.Run("Requests is what the peer counts for the stored pod", func(t *testing.T) { requestsMatchThePeer(t, c) })
	t.Run("a full node fits, and one with a unit less does not", func(t *testing.T) { fitMatchesTheScheduler(t, c) })
}

// store creates a copy of pod and reads it back, or returns nil if the server refuses it.
func store(t *testing.T, c *cluster.Cluster, pod *corev1.Pod) *corev1.Pod {
	sent, stored := pod.DeepCopy(), &corev1.Pod{}
	err := c.Client.Create(t.Context(), sent)
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		return nil
	}
	require.NoError(t, err)
	require.NoError(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(sent), stored))
	return stored
}

func requestsMatchThePeer(t *testing.T, c *cluster.Cluster) {
	const namespaces, podsEach = 25, 60
	g, compared, podLevel := generator{rand.New(rand.NewPCG(1, 1))}, 0, 0
	for range namespaces {
		namespace := c.Namespace(t)
		a := g.admission(t, c, namespace)
		for range podsEach {
			pod := g.pod(namespace, a)
			pod.Spec.SchedulerName = "nobody"
			stored := store(t, c, pod)
			if stored == nil {
				continue
			}
			want := peer.PodRequests(stored.DeepCopy(), peer.PodResourcesOptions{})
			for form, spec := range map[string]*corev1.PodSpec{"as written": &pod.Spec, "as stored": &stored.Spec} {
				got, err := capacity.Requests(spec, a)
				require.NoError(t, err)
				require.True(t, equality.Semantic.DeepEqual(want, got), "%s: want %v, got %v for\n%v\nunder %v", form, want, got, spec, a.LimitRanges)
			}
			compared++
			if pod.Spec.Resources != nil {
				podLevel++
			}
		}
	}
	t.Logf("equal on all %d pods that the server took of %d, %d with pod-level resources", compared, namespaces*podsEach, podLevel)
	require.Greater(t, compared, namespaces*podsEach/3)
	require.Greater(t, podLevel, compared/10)
}

// units returns an amount as the scheduler holds it.
func units(name corev1.ResourceName, q resource.Quantity) *resource.Quantity {
	if name == cpu {
		return resource.NewMilliQuantity(q.MilliValue(), resource.DecimalSI)
	}
	return resource.NewQuantity(q.Value(), resource.DecimalSI)
}

func fitMatchesTheScheduler(t *testing.T, c *cluster.Cluster) {
	g, namespace := generator{rand.New(rand.NewPCG(2, 2))}, c.Namespace(t)
	a := g.admission(t, c, namespace)
	nodes, shortOf := 0, map[corev1.ResourceName]int{}
	for range 10 {
		// The size of the node comes from the server and the peer, and the verdict from the pods as written.
		var pods []*corev1.Pod
		var requests []corev1.ResourceList
		full := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("3")}
		for len(pods) < 3 {
			pod := g.pod(namespace, a)
			admitted := pod.DeepCopy()
			if c.Client.Create(t.Context(), admitted, client.DryRunAll) != nil {
				continue
			}
			for name, q := range peer.PodRequests(admitted, peer.PodResourcesOptions{}) {
				sum := units(name, q)
				sum.Add(full[name])
				full[name] = *sum
			}
			counted, err := capacity.Requests(&pod.Spec, a)
			require.NoError(t, err)
			pods, requests = append(pods, pod), append(requests, counted)
		}

		for _, name := range append(slices.Sorted(maps.Keys(full)), "") {
			allocatable, short := full.DeepCopy(), corev1.ResourceList{}
			if room := allocatable[name]; !room.IsZero() {
				short[name] = *units(name, resource.MustParse("1m"))
				room.Sub(short[name])
				allocatable[name] = room
				shortOf[name]++
			}
			nodes++
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", nodes)}}
			node.Labels, node.Status.Capacity = map[string]string{corev1.LabelHostname: node.Name}, allocatable
			create(t, c, node)

			fit, err := capacity.FitNode(node, requests...)
			require.NoError(t, err)
			require.True(t, equality.Semantic.DeepEqual(short, fit.Short), fit.Message)
			refusal := scheduleAll(t, c, node, pods)
			require.Equal(t, fit.Fits, refusal == "", "%s, but: %s", fit.Message, refusal)
			for name := range fit.Short {
				require.Contains(t, strings.ReplaceAll(refusal, "Too many", "Insufficient"), "Insufficient "+string(name))
			}
			require.NoError(t, c.Client.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace(namespace), client.GracePeriodSeconds(0)))
		}
	}
	t.Logf("the scheduler agrees on all %d nodes, of which one unit short were: %v", nodes, shortOf)
	require.Len(t, shortOf, len(amounts)+1)
}

// scheduleAll sends pods to a node, and returns why the scheduler finds no room for one, or "" if it binds all.
func scheduleAll(t *testing.T, c *cluster.Cluster, node *corev1.Node, pods []*corev1.Pod) (refusal string) {
	for _, pod := range pods {
		pod = pod.DeepCopy()
		pod.Spec.NodeSelector, pod.Spec.Tolerations = node.Labels, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		create(t, c, pod)
	}
	cluster.Await(t, "the scheduler has judged the pods", func() bool {
		var list corev1.PodList
		require.NoError(t, c.Client.List(t.Context(), &list, client.InNamespace(pods[0].Namespace)))
		return !slices.ContainsFunc(list.Items, func(pod corev1.Pod) bool {
			for _, verdict := range pod.Status.Conditions {
				// Any other refusal is from before the scheduler saw the node.
				if strings.Contains(verdict.Message, "Insufficient") || strings.Contains(verdict.Message, "Too many") {
					refusal = verdict.Message
					return false
				}
			}
			return pod.Spec.NodeName == ""
		})
	})
	return refusal
}
