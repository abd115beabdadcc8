package pass_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func TestGroups(t *testing.T) {
	scenarios(t, map[string]func(*testing.T, *passtest.Cluster){
		"three sets of one pod go one at a time, and the primary last": func(t *testing.T, c *passtest.Cluster) {
			f, primary := newFleet(t, c, zone("a", 1), zone("b", 1), zone("c", 1)).start(), "a-0"
			f.choices.Rank = rankOf(&primary)
			f.setImage("db:2")
			f.settle()
			f.requireLog(around(replace, "b-0", "c-0", "a-0")...)
		},
		"a pod that a partition spares holds up no higher rank": func(t *testing.T, c *passtest.Cluster) {
			f, primary := newFleet(t, c, zone("a", 1), zone("b", 2)).start(), "a-0"
			f.choices.Rank = rankOf(&primary)
			partition(f.sets[1], 1)
			f.setImage("db:2")
			f.settle()
			f.requireLog(around(replace, "b-1", "a-0")...)
		},
		"a whole zone goes at once, by its maxUnavailable": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 3), zone("b", 3))
			f.editAll(func(set *appsv1.StatefulSet) {
				set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
				set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{MaxUnavailable: ptr.To(intstr.FromString("100%"))}
			})
			f.start().after = notYet
			f.setImage("db:2")
			f.rest(statefulset.ReasonFinishing)
			assert.Equal(t, "a-0=db:2/1 a-1=db:2/1 a-2=db:2/1 b-0=db:1/1 b-1=db:1/1 b-2=db:1/1", f.pods())
			f.after = nil
			f.settle()
		},
		"creation is never held, so that a quorum can form": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1), zone("b", 1), zone("c", 1))
			c.Inject(passtest.Unready, "*")
			f.rest("NotReady")
			assert.Equal(t, "a-0=db:1/1 b-0=db:1/1 c-0=db:1/1", f.pods())
		},
		"a set waits while another has a pod down, also if the cache hides that": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1), zone("b", 1)).start()
			c.Freeze(&corev1.Pod{})
			c.Inject(passtest.Unready, "b-0")
			c.Settle(f.Reconcile)
			f.Edit(func() { shop.SetImage(&f.sets[0].Spec.Template, "db:2") })
			f.rest("NotReady")
			assert.Contains(t, f.last.Ready.Message, "b-0")
			f.requireLog()
		},
		"a revert heals two broken sets": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1), zone("b", 1)).start()
			f.setImage("db:bad")
			f.rest("NotReady")
			c.Delete(podOf("b", 0), metav1.DeletePropagationBackground)
			f.rest("NotReady")
			assert.Equal(t, "a-0=db:bad/1 b-0=db:bad/1", f.pods())
			f.setImage("db:1")
			f.settle()
		},
		"a settled group sends nothing and calls no hook": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2), zone("b", 2)).start()
			f.setImage("db:2")
			f.start().settle()
			assert.Empty(t, c.TakeCalls())
			f.requireLog()
		},
		"its sets share a wave, and one that is no child has no group": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1))
			f.others = []children.Child{{Desired: zone("b", 1), Wave: 1, Keeper: statefulset.Keeper(f.choices, nil)}}
			_, err := f.Reconcile()
			require.ErrorIs(t, err, pass.ErrInvalid)
			require.ErrorContains(t, err, "Wave")
			alone := shop.Operator{Cluster: c, Set: statefulset.Request{Desired: zone("a", 1), Group: "db"}}
			_, err = alone.Reconcile()
			require.ErrorIs(t, err, pass.ErrInvalid)
			assert.Empty(t, passtest.List[*appsv1.StatefulSet](c))
		},
		"each set has a primary, and both come last": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2), zone("b", 2)).start()
			f.choices.Rank = func(pod *corev1.Pod) int32 { return map[string]int32{"a-1": 1, "b-1": 1}[pod.Name] }
			f.setImage("db:2")
			f.settle()
			f.requireLog(around(replace, "a-0", "b-0", "a-1", "b-1")...)
		},
		"sets that go by ordinal do not wait for the lower ranks behind each other's primary": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 3), zone("b", 3))
			f.editAll(func(set *appsv1.StatefulSet) { partition(set, 1) })
			f.start().choices.Rank = func(pod *corev1.Pod) int32 { return map[string]int32{"a-2": 1, "b-2": 1}[pod.Name] }
			f.setImage("db:2")
			f.settle()
			f.requireLog(around(replace, "a-2", "a-1", "b-2", "b-1")...)
		},
		"the rank holds for a restart that a later set has yet to record": func(t *testing.T, c *passtest.Cluster) {
			f, primary := newFleet(t, c, zone("a", 1), zone("b", 1)).start(), "a-0"
			f.choices.Rank, f.choices.Restart = rankOf(&primary), func(string) string { return "one" }
			f.settle()
			f.requireLog(around(replace, "b-0", "a-0")...)
		},
		"and for a template that it has yet to get": func(t *testing.T, c *passtest.Cluster) {
			f, primary := newFleet(t, c, zone("a", 1), zone("b", 1)).start(), "a-0"
			f.choices.Rank = rankOf(&primary)
			allow := refuse(c, pass.Patch, "b")
			f.setImage("db:2")
			f.rest(pass.ReasonRefused)
			allow()
			f.settle()
			f.requireLog(around(replace, "b-0", "a-0")...)
		},
		"and for a new service name": func(t *testing.T, c *passtest.Cluster) {
			f, primary := newFleet(t, c, zone("a", 1), zone("b", 1)).start(), "a-0"
			f.choices.Rank, f.choices.Recreate = rankOf(&primary), true
			f.editAll(func(set *appsv1.StatefulSet) { set.Spec.ServiceName = "peers" })
			f.settle()
			f.requireLog(around(replace, "b-0", "a-0")...)
		},
		"a set that is gone but for its record holds up no other": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1), zone("b", 1)).start()
			refuse(c, pass.Delete, "b-reconcilekit")
			f.Edit(func() { f.disabled["b"] = true })
			f.rest(pass.ReasonRefused)
			f.setImage("db:2")
			f.rest(pass.ReasonRefused)
			assert.Equal(t, "a-0=db:2/1", f.pods())
		},
		"one whose record cannot be read may have a pod in flight": func(t *testing.T, c *passtest.Cluster) {
			f, record := newFleet(t, c, zone("a", 1), zone("b", 1)).start(), &appsv1.ControllerRevision{ObjectMeta: shop.Named("b-reconcilekit")}
			f.setCPU("2")
			f.start()
			c.Edit(record, func() { record.Annotations["reconcilekit/statefulset"] = `{"version":99}` })
			f.setImage("db:2")
			f.rest(statefulset.ReasonRecordUnreadable)
			f.requireLog()
		},
		"one that is being deleted is about to lose its pods": func(t *testing.T, c *passtest.Cluster) {
			f, b := newFleet(t, c, zone("a", 1), zone("b", 1)).start(), zone("b", 1)
			c.Edit(b, func() { b.Finalizers = []string{"example.com/backup"} })
			c.Delete(b, metav1.DeletePropagationBackground)
			f.setImage("db:2")
			f.rest(statefulset.ReasonTerminating)
			f.requireLog()
		},
		"one that is too large to read counts other pods than the cache shows": func(t *testing.T, c *passtest.Cluster) {
			f, b := newFleet(t, c, zone("a", 1), zone("b", 1)).start(), zone("b", 1)
			c.Hook(func(r passtest.Request) error {
				return map[bool]error{true: apierrors.NewBadRequest("not now")}[r.User == "statefulset-controller" && r.Object.GetName() == "b"]
			})
			c.Edit(b, func() { b.Status.Replicas = 65 })
			f.Edit(func() { shop.SetImage(&f.sets[0].Spec.Template, "db:2") })
			f.rest(statefulset.ReasonUnobserved)
			f.requireLog()
		},
		"without hooks, a deletion that is recorded counts as a pod down": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1), zone("b", 1))
			f.choices = statefulset.Request{Group: "db"}
			f.start()
			allow := refuse(c, pass.Delete, "a-0")
			f.setImage("db:2")
			f.rest(pass.ReasonRefused)
			assert.Equal(t, "a-0=db:1/1 b-0=db:1/1", f.pods())
			allow()
			f.settle()
		},
		"a removal waits for a pod that is down in another set": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1), zone("b", 1)).start()
			c.Inject(passtest.Unready, "b-0")
			f.rest("NotReady")
			f.Edit(func() { f.disabled["a"] = true })
			f.rest("NotReady")
			f.requireLog()
		},
		"a restart asks the server about the other sets, where the cache shows nothing amiss": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1), zone("b", 1)).start()
			c.Freeze(&corev1.Pod{})
			c.Freeze(&appsv1.StatefulSet{})
			c.Inject(passtest.Unready, "b-0")
			c.Settle(f.Reconcile)
			f.choices.Restart = func(pod string) string { return map[string]string{"a-0": "one"}[pod] }
			f.rest("NotReady")
			f.requireLog()
		},
	})
}

// changes are the stories of a cluster of two zones. Each has an edit, and its revert.
var changes = map[string][2]func(*fleet){
	"an image":     {func(f *fleet) { f.setImage("db:2") }, func(f *fleet) { f.setImage("db:1") }},
	"a resize":     {func(f *fleet) { f.setCPU("2") }, func(f *fleet) { f.setCPU("1") }},
	"a scale-down": {func(f *fleet) { f.scale(0) }, func(f *fleet) { f.scale(1) }},
	"a zone less":  {func(f *fleet) { f.Edit(func() { f.disabled["b"] = true }) }, func(f *fleet) { f.Edit(func() { f.disabled["b"] = false }) }},
}

func twoZones(t *testing.T, c *passtest.Cluster) *fleet {
	f, primary, asked := newFleet(t, c, zone("a", 1), zone("b", 1)), "a-0", map[string]bool{}
	f.choices.Rank = rankOf(&primary)
	f.before = func(d statefulset.Disruption) error {
		defer func() { asked[d.Pod.Name] = true }()
		return map[bool]error{false: notYet(d)}[asked[d.Pod.Name]]
	}
	return f.start()
}

func TestAGroupUnderStopsAndLaggingCaches(t *testing.T) {
	t.Parallel()
	for name, change := range changes {
		if testing.Short() && name != "a zone less" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			passtest.Explore(t, shop.Scheme, func(c *passtest.Cluster) {
				f := twoZones(t, c)
				change[0](f)
				f.settle()
			}, shop.NewApp(), shop.Class())
		})
	}
}

func TestAGroupWithARevertAfterEveryWrite(t *testing.T) {
	t.Parallel()
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			for left, n := 0, 1; left <= 0; n++ {
				f := twoZones(t, newCluster(t))
				before := f.pods()
				left = n
				f.Send = func(call pass.Call) error {
					if left <= 0 {
						return apierrors.NewTimeoutError("the operator has stopped", 0)
					}
					err := f.Cluster.Send(call)
					if (passtest.Request{Call: call}).Writes() {
						left--
					}
					return err
				}
				change[0](f)
				f.Cluster.Settle(func() (pass.Outcome, error) {
					if outcome, err := f.Reconcile(); left > 0 {
						return outcome, err
					}
					return pass.Outcome{}, nil
				})
				f.Send = nil
				change[1](f)
				f.settle()
				require.Equal(t, before, f.pods(), "after %d writes", n)
			}
		})
	}
}

func TestAGroupUnderRandomEditsFaultsAndLag(t *testing.T) {
	t.Parallel()
	stories := *seeds
	if testing.Short() {
		stories /= 8
	}
	for seed := range stories {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c, primary, token := newCluster(t), "a-0", ""
			f, m := newFleet(t, c, zone("a", 2), zone("b", 2)), &monkey{random: rand.New(rand.NewPCG(seed, 1))}
			m.Cluster, f.Send = c, m.send
			policy := pick(m, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement)
			f.editAll(func(set *appsv1.StatefulSet) { set.Spec.PodManagementPolicy = policy })
			f.choices.Rank, f.choices.Evict, f.choices.Restart = rankOf(&primary), pick(m, true, false), func(string) string { return token }
			f.start()
			f.before = func(d statefulset.Disruption) error { return pick(m, nil, notYet(d)) }
			f.after = func(d statefulset.Disruption) error {
				return pick(m, nil, notYet(d), map[bool]error{true: statefulset.ErrTooLate}[d.CalledOff && d.Kind == remove])
			}
			for range 400 {
				set := pick(m, f.sets...)
				switch n, pod := m.random.IntN(100), podOf(set.Name, pick[int32](m, 0, 1)); {
				case n < 4:
					pick(m,
						func() { f.setImage(pick(m, "db:1", "db:2", "db:bad")) },
						func() { f.setCPU(pick(m, "1", "2")) },
						func() { f.Edit(func() { set.Spec.Replicas = ptr.To(pick[int32](m, 1, 2, 3)) }) },
						func() {
							f.Edit(func() { set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: pick[int32](m, 0, 1)} })
						},
						func() { f.Edit(func() { partition(set, pick[int32](m, 0, 1)) }) },
						func() { f.Edit(func() { f.disabled["b"] = !f.disabled["b"] }) },
						func() { primary, token = pod.Name, pick(m, "", "one", "two") },
					)()
				case n < 7:
					pick(m,
						func() { m.mends = append(m.mends, c.Inject(passtest.Unready, pod.Name)) },
						func() {
							m.mends = append(m.mends, c.Freeze(pick[pass.Object](m, shop.NewApp(), set, pod, &appsv1.ControllerRevision{})))
						},
						func() { m.flaky, m.mends = true, append(m.mends, func() { m.flaky = false }) },
						func() { c.Advance(5 * time.Minute) },
					)()
				case n < 10 && len(m.mends) > 0:
					m.mends[0]()
					m.mends = m.mends[1:]
				case n < 45:
					_, err := f.Reconcile()
					require.NotErrorIs(t, err, pass.ErrInvalid)
				default:
					c.Step()
				}
			}
			for _, mend := range m.mends {
				mend()
			}
			f.before, f.after = nil, nil
			f.editAll(func(set *appsv1.StatefulSet) { partition(set, 0) })
			f.Edit(func() { f.disabled["b"] = false })
			f.setImage("db:3")
			f.settle()
			for _, pod := range passtest.List[*corev1.Pod](c) {
				require.Equal(t, "db:3", pod.Spec.Containers[0].Image, pod.Name)
			}
			require.Len(t, passtest.List[*corev1.Pod](c), int(*f.sets[0].Spec.Replicas+*f.sets[1].Spec.Replicas))
		})
	}
}

// BenchmarkSettledGroup shows that a set costs the same in a group of any size.
func BenchmarkSettledGroup(b *testing.B) {
	for _, n := range []int{3, 10, 100} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			c, hook := passtest.New(b, shop.Scheme, shop.NewApp(), shop.Class()), func(statefulset.Disruption) error { panic("a hook is called") }
			r := children.Request{Owner: shop.NewApp(), Scheme: shop.Scheme, Manager: shop.Manager, Now: c.Now()}
			for i := range n {
				keeper := statefulset.Keeper(statefulset.Request{Group: "db", Before: hook, After: hook}, nil)
				r.Children = append(r.Children, children.Child{Desired: zone(fmt.Sprint("zone", i), 3), Keeper: keeper})
			}
			require.True(b, c.Get(r.Owner))
			_, err := children.Run(r, c.Send)
			require.NoError(b, err)
			for c.Step() {
				continue
			}
			r.Live = c.Live()
			for b.Loop() {
				if result, err := children.Run(r, func(pass.Call) error { panic("a call is made") }); result.Ready.Status != metav1.ConditionTrue {
					b.Fatal(result.Ready, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/set")
		})
	}
}
