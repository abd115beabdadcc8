package pass_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

const resize, replace, remove = statefulset.Resize, statefulset.Replace, statefulset.Remove

func rankOf(primary *string) func(*corev1.Pod) int32 {
	return func(pod *corev1.Pod) int32 { return map[string]int32{*primary: 1}[pod.Name] }
}

func TestHooks(t *testing.T) {
	scenarios(t, map[string]func(*testing.T, *passtest.Cluster){
		"they stand around each replacement and each resize": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			old := f.uids()
			f.after = func(d statefulset.Disruption) error {
				assert.Equal(t, old[d.Pod.Name], d.Pod.UID)
				assert.Equal(t, d.Kind == replace, d.Successor != nil)
				return nil
			}
			f.setCPU("2")
			f.settle()
			f.setImage("db:2")
			f.settle()
			f.requireLog(slices.Concat(around(resize, "a-1", "a-0"), around(replace, "a-1", "a-0"))...)
		},
		"Ready says why Before waits": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			f.before = func(statefulset.Disruption) error { return pass.Wait("it still has shards", 7*time.Second) }
			f.setImage("db:2")
			f.rest(statefulset.ReasonPreparing)
			assert.Equal(t, "StatefulSet a: pod a-1 is being prepared for its replacement: it still has shards", f.last.Ready.Message)
			assert.Equal(t, 7*time.Second, f.last.RequeueAfter)
			assert.False(t, f.last.Written)
			f.requireLog("Before Replace a-1")
		},
		"another error is returned, and disrupts nothing": func(t *testing.T, c *passtest.Cluster) {
			f, failure := newFleet(t, c, zone("a", 1)).start(), errors.New("no route")
			f.before = func(statefulset.Disruption) error { return failure }
			f.setImage("db:2")
			c.Until(f.Reconcile, func() bool { return len(f.log) > 0 })
			outcome, err := f.Reconcile()
			require.ErrorIs(t, err, failure)
			assert.Equal(t, statefulset.ReasonHookFailed, outcome.Ready.Reason)
			assert.Equal(t, "a-0=db:1/1", f.pods())
		},
		"no Before comes ahead of a veto or a dry run": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			f.choices.Veto = func(*corev1.Pod, rollout.Action, []*corev1.Pod) string { return "not now" }
			f.setImage("db:2")
			f.rest("Vetoed")
			f.choices.Veto = nil
			c.Hook(func(r passtest.Request) error {
				return map[bool]error{true: apierrors.NewBadRequest("no")}[r.DryRun()]
			})
			f.rest(statefulset.ReasonTemplateRefused)
			f.requireLog()
		},
		"a veto is asked once for a deletion": func(t *testing.T, c *passtest.Cluster) {
			f, asked := newFleet(t, c, zone("a", 2)).start(), 0
			f.choices = statefulset.Request{Veto: func(*corev1.Pod, rollout.Action, []*corev1.Pod) string { asked++; return "" }}
			f.setImage("db:2")
			f.settle()
			assert.Equal(t, 2, asked)
		},
		"a member in maintenance mode is unready from Before until After": func(t *testing.T, c *passtest.Cluster) {
			f, lift := newFleet(t, c, zone("a", 2), zone("b", 1)).start(), map[string]func(){}
			f.before = func(d statefulset.Disruption) error {
				if lift[d.Pod.Name] == nil {
					lift[d.Pod.Name] = c.Inject(passtest.Unready, d.Pod.Name)
				}
				if assert.False(t, d.Broken); isServing(d.Pod) {
					return notYet(d)
				}
				return nil
			}
			f.after = func(d statefulset.Disruption) error { lift[d.Pod.Name](); return nil }
			f.setImage("db:2")
			f.settle()
			f.requireLog(around(replace, "a-1", "a-0", "b-0")...)
		},
		"the pod counts against the budget until After is done": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2), zone("b", 1)).start()
			f.after = notYet
			f.setImage("db:2")
			f.rest(statefulset.ReasonFinishing)
			assert.Equal(t, "a-0=db:1/1 a-1=db:2/1 b-0=db:1/1", f.pods())
		},
		"a successor that is replaced itself inherits the share, and one After closes both": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			f.before = func(d statefulset.Disruption) error {
				return map[bool]error{true: notYet(d)}[!d.Broken && !isServing(d.Pod)]
			}
			f.setImage("db:bad")
			f.rest("NotReady")
			f.setImage("db:1")
			f.settle()
			f.requireLog("Before Replace a-1", "Before Replace a-1 broken", "After Replace a-1")
		},
		"a resize that falls back to a replacement gets a new Before": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			f.choices.Fits = func(*corev1.Pod, corev1.ResourceList) bool { return true }
			c.Inject(passtest.InfeasibleResize, "a-0")
			f.setCPU("64")
			f.settle()
			f.requireLog("Before Resize a-0", "Before Replace a-0", "After Replace a-0")
		},
		"a revert calls a disruption off": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			uids := f.uids()
			f.before = notYet
			f.setImage("db:2")
			f.rest(statefulset.ReasonPreparing)
			f.setImage("db:1")
			f.settle()
			f.requireLog("Before Replace a-1", "After Replace a-1 called off")
			assert.Equal(t, uids, f.uids())
		},
		"a pod that is evicted while it is prepared gets its After": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			f.before = notYet
			f.setImage("db:2")
			f.rest(statefulset.ReasonPreparing)
			c.Delete(podOf("a", 0), metav1.DeletePropagationBackground)
			f.settle()
			f.requireLog(around(replace, "a-0")...)
		},
		"the rollout follows a switchover, and does not swing": func(t *testing.T, c *passtest.Cluster) {
			f, primary := newFleet(t, c, zone("a", 3)).start(), "a-0"
			f.choices.Rank = rankOf(&primary)
			f.before = func(d statefulset.Disruption) error {
				switch {
				case len(f.log) == 1 && primary == "a-0": // a failover makes the pod that is being prepared the primary
					primary = d.Pod.Name
				case d.Pod.Name == primary:
					primary = map[string]string{"a-2": "a-1", "a-1": "a-2"}[primary]
				default:
					return nil
				}
				return pass.Wait("it hands over", 0)
			}
			f.setImage("db:2")
			f.settle()
			f.requireLog(around(replace, "a-2", "a-0", "a-1")...)
		},
		"under a partition Before has said done in the pass that deletes": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 3)).start()
			f.editAll(func(set *appsv1.StatefulSet) { partition(set, 1) })
			f.setImage("db:2")
			c.Hook(func(r passtest.Request) error {
				assert.False(t, r.Verb == pass.Delete && r.User == "statefulset-controller", "Kubernetes deletes %s", r.Object.GetName())
				return nil
			})
			f.settle()
			f.requireLog(around(replace, "a-2", "a-1")...)
		},
	})
}

func TestARestartByToken(t *testing.T) {
	scenarios(t, map[string]func(*testing.T, *passtest.Cluster){
		"it happens in the pod's turn, once for each value": func(t *testing.T, c *passtest.Cluster) {
			f, primary, tokens := newFleet(t, c, zone("a", 3)).start(), "a-2", map[string]string{}
			f.choices.Rank, f.choices.Restart = rankOf(&primary), func(pod string) string { return tokens[pod] }
			tokens["a-0"], tokens["a-2"] = "one", "one"
			f.settle()
			delete(tokens, "a-0")
			f.settle()
			tokens["a-0"], tokens["a-2"] = "one", "two"
			f.settle()
			f.requireLog(around(replace, "a-0", "a-2", "a-2")...)
		},
		"a pod that is made after the token is not restarted": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1))
			f.choices.Restart = func(string) string { return "one" }
			f.settle()
			f.scale(2)
			f.settle()
			f.requireLog()
		},
		"it replaces a pod that could have been resized": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			f.choices.Restart = func(string) string { return "one" }
			f.setCPU("2")
			f.settle()
			f.requireLog(around(replace, "a-0")...)
		},
		"one that is withdrawn is called off": func(t *testing.T, c *passtest.Cluster) {
			f, token := newFleet(t, c, zone("a", 1)).start(), "one"
			f.choices.Restart, f.before = func(string) string { return token }, notYet
			f.rest(statefulset.ReasonPreparing)
			token = ""
			f.settle()
			f.requireLog("Before Replace a-0", "After Replace a-0 called off")
		},
	})
}

func TestEvict(t *testing.T) {
	budget := func(c *passtest.Cluster, minAvailable int32) *policyv1.PodDisruptionBudget {
		b := &policyv1.PodDisruptionBudget{ObjectMeta: shop.Named("quorum"), Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: ptr.To(intstr.FromInt32(minAvailable)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}},
		}}
		c.Create(b)
		return b
	}
	scenarios(t, map[string]func(*testing.T, *passtest.Cluster){
		"a budget that allows nothing is a wait that names it, and no Before begins": func(t *testing.T, c *passtest.Cluster) {
			f, b := newFleet(t, c, zone("a", 2)).start(), budget(c, 2)
			f.choices.Evict = true
			f.setImage("db:2")
			f.rest(statefulset.ReasonDisruptionBudget)
			assert.Contains(t, f.last.Ready.Message, "quorum")
			assert.Empty(t, f.last.Problems)
			f.requireLog()

			c.Edit(b, func() { b.Spec.MinAvailable = ptr.To(intstr.FromInt32(1)) })
			f.settle()
			f.requireLog(around(replace, "a-1", "a-0")...)
			assert.False(t, slices.ContainsFunc(c.TakeCalls(), func(r passtest.Request) bool { return r.Verb == pass.Delete }))
		},
		"a broken pod is deleted all the same": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			f.choices.Evict = true
			f.setImage("db:bad")
			f.rest("NotReady")
			budget(c, 2)
			f.setImage("db:1")
			f.settle()
			assert.Equal(t, "a-0=db:1/1 a-1=db:1/1", f.pods())
		},
	})
}
