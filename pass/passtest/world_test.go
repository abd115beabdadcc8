package passtest_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

func TestOnlyTheOperatorsCallsAreTaken(t *testing.T) {
	c := newCluster(t)
	c.Create(pod("one"))
	rest(t, c)
	call := resize(`{"requests":{"cpu":"2"}}`)
	call.Reason = "Busy"
	require.NoError(t, c.Send(call))
	require.Error(t, c.Send(pass.Call{Verb: pass.Get, Object: pod("two")}))
	c.Delete(pod("one"), background)
	require.Equal(t, "[Patch Pod one/resize (Busy) Get Pod two: NotFound]", fmt.Sprint(c.TakeCalls()))
	require.Empty(t, c.TakeCalls())
}

func TestEditWritesTheStatusToo(t *testing.T) {
	web := shop.Deployment()
	c := newCluster(t, web)
	c.Edit(web, func() { web.Spec.Paused, web.Status.Replicas = true, 7 })
	require.Equal(t, stored(t, c, shop.Deployment()), web)
	require.True(t, web.Spec.Paused)
	require.Equal(t, int32(7), web.Status.Replicas)
}

func TestAHookHoldsAControllerUntilItIsRemoved(t *testing.T) {
	c := newCluster(t, shop.StatefulSet())
	remove := c.Hook(func(r passtest.Request) error {
		if r.User == "statefulset-controller" && r.Verb == pass.Create && r.Object.GetName() == "db-1" {
			return errors.New("denied")
		}
		return nil
	})
	rest(t, c)
	require.Equal(t, int32(1), stored(t, c, shop.StatefulSet()).Status.ReadyReplicas)
	remove()
	rest(t, c)
	require.Equal(t, int32(3), stored(t, c, shop.StatefulSet()).Status.ReadyReplicas)
}

func TestAHookCanWinARaceForTheObject(t *testing.T) {
	config := shop.Config("a")
	c := newCluster(t, config)
	var remove func()
	remove = c.Hook(func(r passtest.Request) error {
		require.Equal(t, "a", r.Old.(*corev1.ConfigMap).Data["mode"])
		require.Equal(t, "b", r.Object.(*corev1.ConfigMap).Data["mode"])
		remove()
		c.Edit(config, func() { config.Data["other"] = "x" })
		return nil
	})
	require.NoError(t, c.Send(merge(shop.Config(""), `{"data":{"mode":"b"}}`)))
	require.Equal(t, map[string]string{"mode": "b", "other": "x"}, stored(t, c, config).Data)
}

func TestAFrozenKindAloneStaysBehind(t *testing.T) {
	c := newCluster(t, shop.Config("a"))
	release, again := c.Freeze(&corev1.ConfigMap{}), c.Freeze(&corev1.ConfigMap{})
	c.Delete(shop.Config(""), background)
	c.Create(shop.Service("web"))
	release()
	release()
	require.Len(t, shop.Only[corev1.ConfigMap](c.Live()), 1)
	require.Len(t, shop.Only[corev1.Service](c.Live()), 1)
	require.False(t, c.Get(shop.Config("")))
	again()
	require.Empty(t, shop.Only[corev1.ConfigMap](c.Live()))
}

func TestMisuseFailsTheTest(t *testing.T) {
	for says, misuse := range map[string]func(*passtest.Cluster){
		"there is no *v1.Pod called shop/one":     func(c *passtest.Cluster) { c.Edit(pod("one"), func() {}) },
		"the administrator's Create is refused":   func(c *passtest.Cluster) { c.Create(shop.NewApp()) },
		"is no propagation policy":                func(c *passtest.Cluster) { c.Delete(shop.NewApp(), "") },
		"Inject needs a Fault":                    func(c *passtest.Cluster) { c.Inject(0, "db-0") },
		"the clock cannot go back":                func(c *passtest.Cluster) { c.Advance(-1) },
		"Freeze: passtest: the object is nil":     func(c *passtest.Cluster) { c.Freeze(nil) },
		"what Until waits for has not happened":   func(c *passtest.Cluster) { c.Until(idle, func() bool { return false }) },
		"cannot be called while one of them runs": func(c *passtest.Cluster) { c.Settle(func() (pass.Outcome, error) { return c.Settle(idle), nil }) },
		"does not model the controller of DaemonSet agent": func(c *passtest.Cluster) {
			c.Create(&appsv1.DaemonSet{ObjectMeta: shop.Named("agent"), Spec: appsv1.DaemonSetSpec{Selector: shop.Deployment().Spec.Selector, Template: shop.Template("web")}})
			c.Settle(idle)
		},
	} {
		t.Run(says, func(t *testing.T) {
			require.Contains(t, failureOf(t, func(t testing.TB) { misuse(newCluster(t)) }), says)
		})
	}
}

func TestNewRefusesAWorkloadThatNoControllerCouldRun(t *testing.T) {
	output := failureOf(t, func(t testing.TB) { newCluster(t, &appsv1.StatefulSet{ObjectMeta: shop.Named("db")}) })
	require.Contains(t, output, "spec.selector: Required value")
}

func TestFaultsReadTheirNamesBack(t *testing.T) {
	for fault := passtest.Unready; fault <= passtest.StalledFileSystem; fault++ {
		text, err := fault.MarshalText()
		require.NoError(t, err)
		var read passtest.Fault
		require.NoError(t, read.UnmarshalText(text))
		require.Equal(t, fault, read)
	}
}
