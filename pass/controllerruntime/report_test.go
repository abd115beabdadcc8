package controllerruntime_test

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime"
	webv1 "github.com/reconcilekit/reconcilekit/pass/controllerruntime/examples/app/api/v1"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/kittest"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

var backedUp = metav1.Condition{Type: "BackedUp", Status: metav1.ConditionTrue, Reason: "Done", LastTransitionTime: metav1.Unix(1, 0)}

func TestAStaleOwnerOverwritesNoCondition(t *testing.T) {
	w := newWorld(t, config("a"))
	stale, app := w.app(), w.app()
	w.Edit(app, func() { app.Status.Conditions = []metav1.Condition{backedUp} })

	result, err := w.Kit.Keep(t.Context(), stale, w.desired...)
	require.NoError(t, err)
	require.Positive(t, result.RequeueAfter)
	require.Empty(t, stale.Status.Conditions, "the caller's copy shows nothing that was not stored")

	w.settle()
	require.True(t, meta.IsStatusConditionTrue(w.app().Status.Conditions, "BackedUp"))
	require.Equal(t, metav1.ConditionTrue, w.ready().Status)
}

func TestTheMemoryOfACacheThatMakesNoCopiesIsNotChanged(t *testing.T) {
	w := newWorld(t, config("a"))
	w.settle()
	cached := w.app()
	before, shallow := cached.DeepCopyObject(), *cached
	_, err := w.Kit.Keep(t.Context(), &shallow, clusterRole(), config(""))
	require.ErrorIs(t, err, pass.ErrInvalid)
	require.Equal(t, before, cached)
	require.Equal(t, w.app().ResourceVersion, shallow.ResourceVersion)
}

func TestAStatusThatIsRebuiltEachTimeIsWrittenOnce(t *testing.T) {
	w := newWorld(t)
	w.keep = func(ctx context.Context, app *webv1.App) (reconcile.Result, error) {
		result, err := w.Kit.Run(ctx, children.Request{Owner: app})
		return w.Kit.Report(ctx, app, result.Outcome, err, func() { app.Status = webv1.AppStatus{Conditions: []metav1.Condition{backedUp}} })
	}
	w.settle()
	require.Len(t, w.writes(), 1)
	require.Len(t, w.app().Status.Conditions, 2)
}

func TestAnUnstructuredOwnerKeepsTheRestOfItsStatus(t *testing.T) {
	owner := loose("example.com/v1", "Gadget", "shop")
	owner.SetNamespace("prod")
	other := map[string]any{"type": "Other", "status": "True", "severity": "Info"}
	owner.Object["status"] = map[string]any{"phase": "Up", "conditions": []any{other}}
	c, o := passtest.New(t, scheme, owner), options(nil)
	o.Owner = loose("example.com/v1", "Gadget", "")
	m := kittest.New(t, c, scheme, o)
	c.Settle(m.Reconcile(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		cached := loose("example.com/v1", "Gadget", "")
		require.NoError(t, m.Client.Get(ctx, request.NamespacedName, cached))
		return m.Kit.Keep(ctx, cached, config("a"))
	})))
	require.True(t, c.Get(owner))
	conditions, _, _ := unstructured.NestedSlice(owner.Object, "status", "conditions")
	require.Equal(t, other, conditions[0])
	require.Subset(t, conditions[1], map[string]any{"type": "Ready", "status": "True"})
	require.Equal(t, "Up", owner.Object["status"].(map[string]any)["phase"])
}

func TestAnOwnerWithoutConditionsIsConfirmedOnce(t *testing.T) {
	owner := &corev1.ServiceAccount{ObjectMeta: inProd("shop")}
	c, o := passtest.New(t, scheme, owner), options(nil)
	o.Owner = &corev1.ServiceAccount{}
	require.True(t, c.Get(owner))
	_, err := kittest.New(t, c, scheme, o).Kit.Keep(t.Context(), owner, config("a"))
	require.NoError(t, err)
	c.TakeCalls()

	restarted := kittest.New(t, c, scheme, o).Kit
	for _, reads := range []int{1, 0} {
		_, err = restarted.Keep(t.Context(), owner, config("a"))
		require.NoError(t, err)
		require.Len(t, c.TakeCalls(), reads)
	}
}

func TestEachEventAndProblemIsRecordedOnce(t *testing.T) {
	w := newWorld(t, config("a"), config("b"))
	for _, name := range []string{"b", "c"} {
		w.Create(&corev1.ConfigMap{ObjectMeta: inProd(name)})
	}
	expect := func(why string, prefixes ...string) {
		w.settle()
		events := w.events()
		require.Len(t, events, len(prefixes), "%s: %q", why, events)
		for i, prefix := range prefixes {
			require.Contains(t, events[i], prefix, why)
		}
	}
	expect("at first", "Normal Created", "Warning NotOurs ConfigMap b")
	w.restart()
	expect("the stored Ready counts it")
	w.desired = append(w.desired, config("c"))
	expect("Ready changes, and one of two is news", "Warning NotOurs ConfigMap c")
	w.desired = w.desired[:1]
	expect("both are over")
	w.desired = append(w.desired, config("b"))
	expect("one is back", "Warning NotOurs ConfigMap b")
	w.keep = func(ctx context.Context, app *webv1.App) (reconcile.Result, error) {
		return w.Kit.Reject(ctx, app, errors.New("bad"))
	}
	expect("a bad spec", "Warning InvalidRequest")
}

func TestTheAnswerForTheQueue(t *testing.T) {
	outage, ready := errors.New("outage"), metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, Reason: "Waiting"}
	for name, row := range map[string]struct {
		failed, onStatus error
		after            time.Duration
		says             string
		terminal         bool
	}{
		"the pass's time":                  {after: time.Hour},
		"an error leaves it to the queue":  {failed: outage, says: "outage"},
		"bad input is not retried":         {failed: pass.ErrInvalid, says: "invalid", terminal: true},
		"unless its Ready was not stored":  {failed: pass.ErrInvalid, onStatus: outage, says: "outage"},
		"a status that may not be written": {onStatus: forbidden("patch", "web.example.com", "apps/status"), says: "resources=apps/status,verbs=patch"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.refuse(pass.Patch, "App", "status", row.onStatus)
			result, err := w.Kit.Report(t.Context(), w.app(), pass.Outcome{Ready: ready, RequeueAfter: time.Hour}, row.failed, nil)
			require.Equal(t, row.after, result.RequeueAfter)
			require.Equal(t, row.terminal, errors.Is(err, reconcile.TerminalError(nil)))
			if row.says == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, row.says)
			}
		})
	}
}

func TestOnTheFakeClient(t *testing.T) {
	failing := func(kind client.ObjectList, err error) interceptor.Funcs {
		return interceptor.Funcs{List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if reflect.TypeOf(list) == reflect.TypeOf(kind) {
				return err
			}
			return c.List(ctx, list, options...)
		}}
	}
	for name, row := range map[string]struct {
		funcs         interceptor.Funcs
		keeper        bool
		noSubresource bool
		reason, fails string
		made          bool
	}{
		"all is well":                             {reason: "Ready", made: true},
		"a status without its subresource":        {noSubresource: true, fails: "WithStatusSubresource", made: true},
		"a list that fails leaves Ready alone":    {funcs: failing(&corev1.SecretList{}, errors.New("outage")), fails: "outage"},
		"a forbidden kind stops nothing else":     {funcs: failing(&corev1.SecretList{}, forbidden("list", "", "secrets")), reason: "MissingPermission", made: true},
		"pods are not needed without a Keeper":    {funcs: failing(&corev1.PodList{}, forbidden("list", "", "pods")), reason: "Ready", made: true},
		"a Keeper does not run blind to its pods": {funcs: failing(&corev1.PodList{}, forbidden("list", "", "pods")), keeper: true, reason: "MissingPermission"},
	} {
		t.Run(name, func(t *testing.T) {
			app := newApp()
			builder := fake.NewClientBuilder().WithScheme(scheme).WithObjects(app).WithInterceptorFuncs(row.funcs)
			if !row.noSubresource {
				builder.WithStatusSubresource(app)
			}
			c, desired := builder.Build(), []children.Child{config("a"), clusterRole()}
			if row.keeper {
				desired = append(desired, kept("1Gi"))
			}
			kit, err := controllerruntime.NewWithClient(c, options(nil))
			require.NoError(t, err)
			if _, err = kit.Keep(t.Context(), app, desired...); row.fails != "" {
				require.ErrorContains(t, err, row.fails)
				require.Empty(t, app.Status.Conditions)
			} else {
				require.NoError(t, err)
				require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(app), app))
				require.Equal(t, row.reason, app.Status.Conditions[0].Reason)
			}
			require.Equal(t, row.made, c.Get(t.Context(), client.ObjectKey{Namespace: "prod", Name: "a"}, &corev1.ConfigMap{}) == nil)
		})
	}
}
