package pass_test

import (
	cryptorand "crypto/rand"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

var seeds = flag.Uint64("seeds", 24, "how many random stories to tell")

// A monkey edits an owner, breaks things and runs the operator and the controllers, all in a random order.
type monkey struct {
	shop.Operator
	t      *testing.T
	random *rand.Rand

	set      *appsv1.StatefulSet
	job      *batchv1.Job
	mode     string
	exposed  bool
	gibibyte int

	mends []func() // end the faults and the lags
	flaky bool     // calls fail, before or after they are carried out
}

func (m *monkey) children() []children.Child {
	return []children.Child{
		{Desired: shop.Secret(cryptorand.Text()), Once: []string{"data.password"}},
		{Desired: shop.Config(m.mode)},
		{Desired: m.job, Recreate: true},
		{Desired: m.set, Wave: 1, RollOnConfigChange: true, Keeper: keeper()},
		{Desired: shop.Service("db"), Wave: 2, Disabled: !m.exposed},
	}
}

func (m *monkey) send(call pass.Call) error {
	if !m.flaky || m.random.IntN(8) > 0 {
		return m.Cluster.Send(call)
	}
	if m.random.IntN(2) == 0 {
		call.Object = call.Object.DeepCopyObject().(pass.Object)
		_ = m.Cluster.Send(call) // its answer is lost
	}
	return apierrors.NewTimeoutError("no answer", 0)
}

func pick[T any](m *monkey, choices ...T) T { return choices[m.random.IntN(len(choices))] }

func (m *monkey) edit() {
	template := &m.set.Spec.Template
	m.Edit(pick(m,
		func() { shop.SetImage(template, pick(m, "db:1", "db:2", "db:bad")) },
		func() { shop.SetCPU(template, pick(m, "1", "2", "3")) },
		func() { *m.set.Spec.Replicas = pick[int32](m, 1, 2, 3, 4) },
		func() { partition(m.set, pick[int32](m, 0, 0, 1, 2)) },
		func() { m.gibibyte++; shop.SetStorage(m.set, fmt.Sprint(m.gibibyte, "Gi")) },
		func() { m.mode = pick(m, "a", "b") },
		func() { m.exposed = !m.exposed },
		func() { shop.SetImage(&m.job.Spec.Template, pick(m, "migrate:1", "migrate:2")) },
	))
}

func (m *monkey) disturb() {
	c, pod := m.Cluster, pick(m, "db-0", "db-1", "db-2")
	remove := func(object pass.Object) {
		if c.Get(object) {
			c.Delete(object, metav1.DeletePropagationBackground)
		}
	}
	pick(m,
		func() {
			m.mends = append(m.mends, c.Inject(pick(m, passtest.Unready, passtest.KeepsRunning, passtest.DeferredResize, passtest.InfeasibleResize), pod))
		},
		func() { m.mends = append(m.mends, c.Inject(passtest.StalledGrowth, "data-"+pod)) },
		func() {
			m.mends = append(m.mends, c.Freeze(pick[pass.Object](m, shop.NewApp(), m.set, m.job, &corev1.Pod{}, &corev1.PersistentVolumeClaim{},
				&appsv1.ControllerRevision{}, &corev1.ConfigMap{}, &corev1.Secret{}, &corev1.Service{})))
		},
		func() { m.flaky, m.mends = true, append(m.mends, func() { m.flaky = false }) },
		func() { remove(&corev1.Pod{ObjectMeta: shop.Named(pod)}) },
		func() { remove(pick[pass.Object](m, shop.Service("db"), shop.Config(""))) },
		func() { c.Advance(pick(m, time.Second, 10*time.Second, 5*time.Minute)) },
	)()
}

// watch checks what must hold at every moment.
func (m *monkey) watch() {
	c, secret := m.Cluster, shop.Secret("")
	require.True(m.t, c.Get(secret))
	password := string(secret.Data["password"])
	c.Invariant(func() error {
		if !c.Get(secret) || string(secret.Data["password"]) != password {
			return errors.New("the password is lost")
		}
		return nil
	})

	down := map[string]bool{} // the pods that the operator has deleted, and whose successors have not been ready
	var broken error
	c.Invariant(func() error { return broken })
	c.Hook(func(r passtest.Request) error {
		switch o := r.Object.(type) {
		case *corev1.PersistentVolumeClaim:
			if r.Verb == pass.Delete {
				broken = fmt.Errorf("claim %s is deleted", o.Name)
			}
		case *appsv1.StatefulSet:
			if old, ok := r.Old.(*appsv1.StatefulSet); ok && r.Writes() && *o.Spec.Replicas < *old.Spec.Replicas {
				clear(down)
			}
		case *corev1.Pod:
			isReady := o.DeletionTimestamp == nil && len(o.Status.ContainerStatuses) > 0 && o.Status.ContainerStatuses[0].Ready
			if isReady {
				delete(down, o.Name)
			}
			if uid := r.Preconditions.UID; r.Verb != pass.Delete || r.User != passtest.Operator || uid == nil || *uid != o.UID {
				break
			}
			if version := r.Preconditions.ResourceVersion; version != nil && *version != o.ResourceVersion {
				break
			}
			if isReady && len(down) > 0 {
				broken = fmt.Errorf("pod %s is deleted while %v are down", o.Name, down)
			}
			down[o.Name] = true
		}
		return nil
	})
}

// check compares the cluster at rest with what is rendered.
func (m *monkey) check() {
	c, t, want := m.Cluster, m.t, m.set.Spec.Template.Spec.Containers[0]
	config, job, set := shop.Config(""), shop.Job(), shop.StatefulSet()
	require.True(t, c.Get(config) && c.Get(job) && c.Get(set))
	require.Equal(t, m.mode, config.Data["mode"])
	require.Equal(t, m.job.Spec.Template.Spec.Containers[0].Image, job.Spec.Template.Spec.Containers[0].Image)
	require.Equal(t, m.exposed, c.Get(shop.Service("db")))
	require.Equal(t, *m.set.Spec.Replicas, set.Status.ReadyReplicas)
	size := fmt.Sprint(m.gibibyte, "Gi")
	require.Equal(t, size, set.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().String())
	for ordinal := range *m.set.Spec.Replicas {
		pod := &corev1.Pod{ObjectMeta: shop.Named(fmt.Sprint("db-", ordinal))}
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: shop.Named("data-" + pod.Name)}
		require.True(t, c.Get(pod) && c.Get(claim))
		require.Equal(t, size, claim.Status.Capacity.Storage().String())
		require.Equal(t, want.Image, pod.Status.ContainerStatuses[0].Image)
		require.Equal(t, want.Resources.Requests.Cpu().String(), pod.Status.ContainerStatuses[0].Resources.Requests.Cpu().String())
		require.Subset(t, pod.Annotations, set.Spec.Template.Annotations)
		require.Len(t, pod.OwnerReferences, 1)
	}
}

// To tell more stories, run go test ./pass -run Random -seeds 2000.
func TestChildrenWithAKeeperUnderRandomEditsFaultsAndLag(t *testing.T) {
	stories := *seeds
	if testing.Short() {
		stories /= 8
	}
	for seed := range stories {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &monkey{t: t, random: rand.New(rand.NewPCG(seed, 0)), set: shop.StatefulSet(), job: shop.Job(), mode: "a", gibibyte: 1}
			c := passtest.New(t, shop.Scheme, shop.NewApp(), shop.Class())
			m.Operator = shop.Operator{Cluster: c, Children: m.children, Send: m.send}
			m.set.Spec.PodManagementPolicy = pick(m, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement)
			shop.UseConfig(&m.set.Spec.Template)
			shop.UseSecret(&m.set.Spec.Template)
			c.Inject(passtest.BrokenImage, "db:bad")
			c.Settle(m.Reconcile)
			m.watch()

			for range 250 {
				switch n := m.random.IntN(100); {
				case n < 5:
					m.edit()
				case n < 10:
					m.disturb()
				case n < 15 && len(m.mends) > 0:
					m.mends[0]()
					m.mends = m.mends[1:]
				case n < 45:
					_, err := m.Reconcile()
					require.NotErrorIs(t, err, pass.ErrInvalid)
				default:
					c.Step()
				}
			}

			for _, mend := range m.mends {
				mend()
			}
			m.Edit(func() {
				shop.SetImage(&m.set.Spec.Template, pick(m, "db:1", "db:2"))
				partition(m.set, 0)
			})
			outcome := c.Settle(m.Reconcile)
			require.Equal(t, metav1.ConditionTrue, outcome.Ready.Status, outcome.Ready.Message)
			require.Empty(t, outcome.Problems)
			m.check()
		})
	}
}
