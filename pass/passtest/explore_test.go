package passtest_test

import (
	"crypto/rand"
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func TestExplorePassesOverWhatIsRandomByDesign(t *testing.T) {
	passtest.Explore(t, shop.Scheme, func(c *passtest.Cluster) {
		set, web := shop.StatefulSet(), shop.Deployment()
		*set.Spec.Replicas, *web.Spec.Replicas = 1, 1
		shop.UseSecret(&set.Spec.Template)
		shop.UseSecret(&web.Spec.Template)
		operator := shop.Operator{Cluster: c, Children: func() []children.Child {
			return []children.Child{
				{Desired: shop.Secret(rand.Text()), Once: []string{"data.password"}},
				{Desired: shop.Job()},
				{Desired: set, RollOnConfigChange: true, Keeper: statefulset.Keeper(statefulset.Request{}, nil)},
				{Desired: web, RollOnConfigChange: true, Wave: 1},
			}
		}}
		require.Equal(t, metav1.ConditionTrue, c.Settle(operator.Reconcile).Ready.Status)
	}, shop.NewApp(), shop.Class())
}

// createsBoth takes the first object for a sign that the second exists too.
func createsBoth(c *passtest.Cluster) {
	c.Settle(func() (pass.Outcome, error) {
		if len(shop.Only[corev1.ConfigMap](c.Live())) > 0 {
			return ready, nil
		}
		if err := c.Send(pass.Call{Verb: pass.Create, Object: shop.Config("a")}); err != nil {
			return pass.Outcome{}, err
		}
		return ready, c.Send(pass.Call{Verb: pass.Create, Object: shop.Service("web")})
	})
}

// deletesUnguarded replaces an outdated pod on the cache's word, with no precondition.
func deletesUnguarded(c *passtest.Cluster) {
	set := shop.StatefulSet()
	*set.Spec.Replicas, set.Spec.UpdateStrategy.Type = 1, "OnDelete"
	c.Create(set)
	c.Settle(idle)
	c.Edit(set, func() { shop.SetImage(&set.Spec.Template, "db:2") })
	deleted := 0
	c.Settle(func() (pass.Outcome, error) {
		pods := shop.Only[corev1.Pod](c.Live())
		if deleted == 2 || len(pods) == 0 || pods[0].DeletionTimestamp != nil || pods[0].Spec.Containers[0].Image == "db:2" {
			return ready, nil
		}
		if c.Get(&pods[0]) && pods[0].DeletionTimestamp == nil {
			deleted++
		}
		_ = c.Send(pass.Call{Verb: pass.Delete, Object: &pods[0]}) // a pod that is gone is as good
		return ready, nil
	})
}

// generatesNames cannot tell that a creation without an answer has worked.
func generatesNames(c *passtest.Cluster) {
	done := false
	c.Settle(func() (outcome pass.Outcome, err error) {
		if !done {
			err = c.Send(pass.Call{Verb: pass.Create, Object: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: shop.Namespace, GenerateName: "backup-"}}})
			done = err == nil
		}
		return ready, err
	})
}

func TestExploreFinds(t *testing.T) {
	for _, tt := range []struct {
		name  string
		story func(*passtest.Cluster)
		says  []string
	}{
		{"work that a stop loses", createsBoth, []string{"stops after call 1, Create ConfigMap config", "Service web is missing", "-- the operator stops", "-passtest.case=stop-1"}},
		{"work that a lost answer doubles", generatesNames, []string{"ConfigMap backup-* #2 exists", "-passtest.case=lose-1"}},
		{"a pod that a lagging cache costs", deletesUnguarded, []string{"Pod db-0 is deleted twice, and undisturbed once", "the cache showed an old Pod db-0", "-passtest.case=lag-Pod"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			output := failureOf(t, func(t testing.TB) { passtest.Explore(t, nil, tt.story) })
			for _, text := range tt.says {
				require.Contains(t, output, text)
			}
		})
	}
}

func TestExploreNamesTheRunInWhichTheStoryFails(t *testing.T) {
	output := failureOf(t, func(t testing.TB) {
		passtest.Explore(t, nil, func(c *passtest.Cluster) {
			createsBoth(c)
			assert.True(t, c.Get(shop.Service("web")))
		})
	})
	require.Contains(t, output, "go test -run '^TestExploreNamesTheRunInWhichTheStoryFails$' -passtest.case=stop-1")
}

func TestTheFlagChoosesOneRun(t *testing.T) {
	require.NoError(t, flag.Set("passtest.case", "lose-2"))
	t.Cleanup(func() { require.NoError(t, flag.Set("passtest.case", "")) })
	runs := 0
	passtest.Explore(t, nil, func(c *passtest.Cluster) {
		runs++
		createsBoth(c)
	})
	require.Equal(t, 4, runs, "two are undisturbed, and one is slow")
}
