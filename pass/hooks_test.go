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
		"a Before needs no After": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			f.choices.After = nil
			f.setImage("db:2")
			f.rest(pass.ReasonReady)
			f.requireLog("Before Replace a-1", "Before Replace a-0")
		},
		"a pod that stops while it is prepared is replaced, and not called off": func(t *testing.T, c *passtest.Cluster) {
			f, pod := newFleet(t, c, zone("a", 1)).start(), podOf("a", 0)
			f.before = notYet
			f.setImage("db:2")
			f.rest(statefulset.ReasonPreparing)
			c.Edit(pod, func() { pod.Status.Phase = corev1.PodFailed })
			f.settle()
			f.requireLog(around(replace, "a-0")...)
		},
		"a resize that is taken back has disrupted the pod all the same": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			c.Inject(passtest.InfeasibleResize, "a-0")
			f.setCPU("64")
			f.rest("Infeasible")
			f.setCPU("1")
			f.settle()
			f.requireLog(around(resize, "a-0")...)
		},
		"an edit that leaves only a label to patch calls the replacement off": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			f.before, f.choices.Resize.PatchAnnotations = notYet, []string{"note"}
			f.setImage("db:2")
			f.rest(statefulset.ReasonPreparing)
			f.editAll(func(set *appsv1.StatefulSet) { set.Spec.Template.Annotations = map[string]string{"note": "x"} })
			f.setImage("db:1")
			f.settle()
			f.requireLog("Before Replace a-0", "After Replace a-0 called off")
		},
		"a Before for a resize does not count for the replacement that follows in the same pass": func(t *testing.T, c *passtest.Cluster) {
			f, tooLarge := newFleet(t, c, zone("a", 1)).start(), apierrors.NewForbidden(corev1.Resource("pods"), "a-0", errors.New("too large"))
			tooLarge.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: "NodeCapacity"}}
			c.Hook(func(r passtest.Request) error { return map[string]error{"resize": tooLarge}[r.Subresource] })
			f.choices.Fits = func(*corev1.Pod, corev1.ResourceList) bool { return true }
			f.setCPU("64")
			f.settle()
			f.requireLog("Before Resize a-0", "Before Replace a-0", "After Replace a-0")
		},
		"Ready says that a disruption is being called off": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			f.before, f.after = notYet, notYet
			f.setImage("db:2")
			f.rest(statefulset.ReasonPreparing)
			f.setImage("db:1")
			f.rest(statefulset.ReasonFinishing)
			assert.Equal(t, "StatefulSet a: pod a-0 waits for its replacement to be called off: it still has shards", f.last.Ready.Message)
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
		"under NeverRecreate it is a Problem": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			f.choices.Restart, f.choices.Resize.NeverRecreate = func(string) string { return "one" }, true
			f.rest("Blocked")
			assert.Contains(t, f.last.Ready.Message, "Delete the pod when that is safe")
			f.requireLog()
			c.Delete(podOf("a", 0), metav1.DeletePropagationBackground)
			f.settle()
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
	// lowestPrepared has replaced a-1, and a-0 is unready until its After. The budget lets it go no more.
	lowestPrepared := func(t *testing.T, c *passtest.Cluster, policy appsv1.PodManagementPolicyType) *fleet {
		set := zone("a", 2)
		set.Spec.PodManagementPolicy = policy
		f := newFleet(t, c, set).start()
		f.choices.Evict, f.before = true, func(d statefulset.Disruption) error { return map[string]error{"a-0": notYet(d)}[d.Pod.Name] }
		f.setImage("db:2")
		f.rest(statefulset.ReasonPreparing)
		mend := c.Inject(passtest.Unready, "a-0")
		f.before, f.after = nil, func(statefulset.Disruption) error { mend(); return nil }
		budget(c, 2)
		f.rest(statefulset.ReasonDisruptionBudget)
		return f
	}
	// inMaintenance has two sets under one budget, whose pods are unready from Before until After.
	inMaintenance := func(t *testing.T, c *passtest.Cluster, group string) *fleet {
		f, lift := newFleet(t, c, zone("a", 1), zone("b", 1)).start(), map[string]func(){}
		f.choices.Evict, f.choices.Group = true, group
		f.before = func(d statefulset.Disruption) error {
			if lift[d.Pod.Name] == nil {
				lift[d.Pod.Name] = c.Inject(passtest.Unready, d.Pod.Name)
			}
			return map[bool]error{true: notYet(d)}[isServing(d.Pod)]
		}
		f.after = func(d statefulset.Disruption) error { lift[d.Pod.Name](); return nil }
		budget(c, 1)
		f.setImage("db:2")
		for range 2 { // the cluster outruns the operator, so that both pods are unready before either is evicted
			_, err := f.Reconcile()
			require.NoError(t, err)
			for c.Step() {
				continue
			}
		}
		return f
	}
	twoAtOnce := func(t *testing.T, c *passtest.Cluster, policy appsv1.PodManagementPolicyType) *fleet {
		f := newFleet(t, c, inPairs(zone("a", 2), policy)).start()
		f.choices.Evict, f.before, f.after = true, notYet, notYet
		f.setImage("db:2")
		return f
	}
	scenarios(t, map[string]func(*testing.T, *passtest.Cluster){
		"a budget that allows nothing is a wait that names it, and no Before begins": func(t *testing.T, c *passtest.Cluster) {
			f, b := newFleet(t, c, zone("a", 2)).start(), budget(c, 2)
			f.choices.Evict = true
			f.setImage("db:2")
			f.rest(statefulset.ReasonDisruptionBudget)
			assert.Contains(t, f.last.Ready.Message, "quorum")
			assert.NotContains(t, f.last.Ready.Message, "prepared")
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
		"a prepared, unready pod that keeps a higher one from being made is deleted": func(t *testing.T, c *passtest.Cluster) {
			f := lowestPrepared(t, c, appsv1.OrderedReadyPodManagement)
			c.Delete(podOf("a", 1), metav1.DeletePropagationBackground)
			f.settle()
		},
		"in a Parallel set it keeps none from being made, and waits for the budget": func(t *testing.T, c *passtest.Cluster) {
			f := lowestPrepared(t, c, appsv1.ParallelPodManagement)
			c.Hook(func(r passtest.Request) error {
				return map[bool]error{true: apierrors.NewBadRequest("no room")}[r.Verb == pass.Create && r.Object.GetName() == "a-1"]
			})
			c.Delete(podOf("a", 1), metav1.DeletePropagationBackground)
			f.rest(statefulset.ReasonDisruptionBudget)
			assert.Equal(t, "a-0=db:1/1", f.pods())
		},
		"sets of one group never prepare two pods under one budget": func(t *testing.T, c *passtest.Cluster) {
			f := inMaintenance(t, c, "db")
			f.settle()
			f.requireLog(around(replace, "a-0", "b-0")...)
		},
		"sets without a group may, and Ready names the way out: deleting a pod": func(t *testing.T, c *passtest.Cluster) {
			f := inMaintenance(t, c, "")
			f.rest(statefulset.ReasonDisruptionBudget)
			assert.Contains(t, f.last.Ready.Message, "delete one of these pods")
			c.Delete(podOf("a", 0), metav1.DeletePropagationBackground)
			f.settle()
		},
		"or letting the budget give up unready pods": func(t *testing.T, c *passtest.Cluster) {
			f, b := inMaintenance(t, c, ""), &policyv1.PodDisruptionBudget{ObjectMeta: shop.Named("quorum")}
			f.rest(statefulset.ReasonDisruptionBudget)
			assert.Contains(t, f.last.Ready.Message, "unhealthyPodEvictionPolicy to AlwaysAllow")
			c.Edit(b, func() { b.Spec.UnhealthyPodEvictionPolicy = ptr.To(policyv1.AlwaysAllow) })
			f.settle()
		},
		"a Parallel set prepares one pod at a time, and the next once that is evicted": func(t *testing.T, c *passtest.Cluster) {
			f := twoAtOnce(t, c, appsv1.ParallelPodManagement)
			f.rest(statefulset.ReasonPreparing)
			f.requireLog("Before Replace a-1")
			f.before = nil
			f.rest(statefulset.ReasonFinishing)
			assert.Equal(t, "a-0=db:2/1 a-1=db:2/1", f.pods())
		},
		"an ordered one waits until the first is back": func(t *testing.T, c *passtest.Cluster) {
			f := twoAtOnce(t, c, appsv1.OrderedReadyPodManagement)
			f.before = nil
			f.rest(statefulset.ReasonFinishing)
			assert.Equal(t, "a-0=db:1/1 a-1=db:2/1", f.pods())
		},
		"without it, both are prepared at once": func(t *testing.T, c *passtest.Cluster) {
			f := twoAtOnce(t, c, appsv1.ParallelPodManagement)
			f.choices.Evict = false
			f.rest(statefulset.ReasonPreparing)
			assert.Len(t, f.open, 2)
		},
	})
}

func TestAKindReadsItsNameBack(t *testing.T) {
	for name, kind := range map[string]statefulset.Kind{"Resize": resize, "Replace": replace, "Remove": remove} {
		text, err := kind.MarshalText()
		require.NoError(t, err)
		assert.Equal(t, name, string(text))
		var read statefulset.Kind
		require.NoError(t, read.UnmarshalText(text))
		assert.Equal(t, kind, read)
	}
}
