package passtest_test

// Each test here is an operator with a mistake that its author could make, and what passtest says of it.

import (
	"crypto/rand"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func failureOfRendering(t *testing.T, render func(*passtest.Cluster) pass.Object) string {
	return failureOf(t, func(t testing.TB) {
		c := newCluster(t)
		operator := shop.Operator{Cluster: c, Children: func() []children.Child { return []children.Child{{Desired: render(c)}} }}
		c.Settle(operator.Reconcile)
	})
}

func TestATimestampInATemplate(t *testing.T) {
	output := failureOfRendering(t, func(c *passtest.Cluster) pass.Object {
		web := shop.Deployment()
		web.Spec.Template.Annotations = map[string]string{"renderedAt": c.Now().Format(time.RFC3339)}
		return web
	})
	require.Regexp(t, `hot loop.*\n  Patch Deployment web.*\n    spec.template.metadata.annotations.renderedAt: "2025-.*" -> "2025-`, output)
}

func TestAMapsOrderInAList(t *testing.T) {
	settings := map[int]bool{}
	for i := range 8 {
		settings[i] = true
	}
	output := failureOfRendering(t, func(*passtest.Cluster) pass.Object {
		web := shop.Deployment()
		for setting := range settings {
			web.Spec.Template.Spec.Containers[0].Args = append(web.Spec.Template.Spec.Containers[0].Args, fmt.Sprint("--option-", setting))
		}
		return web
	})
	require.Regexp(t, `hot loop.*\n  Patch Deployment web.*\n    spec.template.spec.containers\[0\].args\[0\]: "--option-\d" -> "--option-\d"`, output)
}

// A small map mostly keeps its order, so the cluster comes to rest.
func TestAListThatSeldomChangesItsOrder(t *testing.T) {
	rendered := 0
	output := failureOfRendering(t, func(*passtest.Cluster) pass.Object {
		if rendered++; rendered%10 == 0 {
			return shop.Config("b,a")
		}
		return shop.Config("a,b")
	})
	require.Contains(t, output, "is a list in the order of a map?")
	require.Contains(t, output, `data.mode: "a,b" -> "b,a"`)
}

func TestAPasswordWithoutOnce(t *testing.T) {
	output := failureOfRendering(t, func(*passtest.Cluster) pass.Object { return shop.Secret(rand.Text()) })
	require.Regexp(t, `hot loop.*\n  Patch Secret credentials.*\n    data.password: \(hidden\) -> \(hidden\)`, output)
}

func TestAChildThatIsLeftOutWhenRenderingFails(t *testing.T) {
	output := failureOf(t, func(t testing.TB) {
		passtest.Explore(t, shop.Scheme, func(c *passtest.Cluster) {
			mode := "a"
			operator := shop.Operator{Cluster: c, Children: func() []children.Child {
				list := []children.Child{{Desired: shop.Config(mode)}}
				if c.Send(pass.Call{Verb: pass.Get, Object: &corev1.Secret{ObjectMeta: shop.Named("credentials")}}) == nil {
					list = append(list, children.Child{Desired: shop.Deployment()})
				}
				return list
			}}
			c.Settle(operator.Reconcile)
			operator.Edit(func() { mode = "b" })
			c.Settle(operator.Reconcile)
		}, shop.NewApp(), shop.Secret("theirs"))
	})
	require.Regexp(t, `the answer is lost to call \d+, Get Secret credentials`, output)
	require.Contains(t, output, "Deployment web is deleted once, and undisturbed never: Delete Deployment web (Pruned) by operator")
}

func TestAnIgnoredRequeueAfter(t *testing.T) {
	output := failureOf(t, func(t testing.TB) {
		c := newCluster(t)
		operator, set := running(t, c)
		operator.Set.Resize.Soak = time.Minute
		operator.Edit(func() { shop.SetCPU(&set.Spec.Template, "2") })
		c.Settle(func() (pass.Outcome, error) {
			outcome, err := operator.Reconcile()
			return pass.Outcome{Ready: outcome.Ready}, err
		})
	})
	require.Regexp(t, `stall: .*db-2.*\n.*Is the pass's RequeueAfter dropped\?`, output)
}

func TestSetsWithoutAGroupGoDownTogether(t *testing.T) {
	for name, row := range map[string]struct {
		group string
		down  int
	}{
		"without one":            {down: 2},
		"in one they take turns": {group: "zones", down: 1},
	} {
		t.Run(name, func(t *testing.T) {
			c, image, most := newCluster(t), "db:1", 0
			o := &shop.Operator{Cluster: c, Children: func() (all []children.Child) {
				for _, zone := range []string{"a", "b"} {
					set := shop.StatefulSet()
					set.Name, set.Spec.Replicas, set.Spec.Template = zone, ptr.To[int32](1), shop.Template(zone)
					set.Spec.Selector.MatchLabels = set.Spec.Template.Labels
					shop.SetImage(&set.Spec.Template, image)
					all = append(all, children.Child{Desired: set, Keeper: statefulset.Keeper(statefulset.Request{Group: row.group}, nil)})
				}
				return all
			}}
			c.Settle(o.Reconcile)
			c.Invariant(func() error {
				up := slices.DeleteFunc(passtest.List[*corev1.Pod](c), func(pod *corev1.Pod) bool { return !isReady(pod) || pod.DeletionTimestamp != nil })
				most = max(most, 2-len(up))
				return nil
			})
			o.Edit(func() { image = "db:2" })
			c.Settle(o.Reconcile)
			require.Equal(t, row.down, most)
		})
	}
}
