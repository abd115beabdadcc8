package controllerruntime_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime"
	webv1 "github.com/reconcilekit/reconcilekit/pass/controllerruntime/examples/app/api/v1"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func kept(memory string) children.Child {
	return children.Child{Desired: statefulSet(memory), Keeper: statefulset.Keeper(statefulset.Request{}, nil)}
}

func TestBadOptionsNameTheirField(t *testing.T) {
	for name, row := range map[string]struct {
		edit  func(*controllerruntime.Options)
		field string
	}{
		"no manager":                   {func(o *controllerruntime.Options) { o.Manager = "" }, "Manager"},
		"a nil pointer as the owner":   {func(o *controllerruntime.Options) { o.Owner = (*webv1.App)(nil) }, "Owner"},
		"an unstructured without kind": {func(o *controllerruntime.Options) { o.Kinds[1] = loose("", "", "") }, "Kinds[1]"},
		"a kind in two forms":          {func(o *controllerruntime.Options) { o.Kinds[1] = loose("v1", "ConfigMap", "") }, "Kinds[1]"},
	} {
		t.Run(name, func(t *testing.T) {
			o := options(nil)
			row.edit(&o)
			_, err := controllerruntime.NewWithClient(fake.NewClientBuilder().WithScheme(scheme).Build(), o)
			var cause *field.Error
			require.ErrorIs(t, err, pass.ErrInvalid)
			require.ErrorAs(t, err, &cause)
			require.Equal(t, row.field, cause.Field)
		})
	}
}

func TestBadRequestsAreTerminalAndWriteNoChild(t *testing.T) {
	service := &corev1.Service{ObjectMeta: named("shop")}
	for name, row := range map[string]struct {
		request children.Request
		says    string
	}{
		"a kind that was not named":            {children.Request{Children: []children.Child{config("a"), {Desired: service}}}, "Service is not among Options.Kinds"},
		"a disabled child would not be pruned": {children.Request{Children: []children.Child{{Desired: service, Disabled: true}}}, "Options.Kinds"},
		"what a Keeper reads is not named":     {children.Request{Children: []children.Child{{Desired: &corev1.Pod{ObjectMeta: named("a")}}}}, "Options.Kinds"},
		"a nil pointer is the pass's to name":  {children.Request{Children: []children.Child{{Desired: (*corev1.Secret)(nil)}}}, "Children[0]"},
		"another manager":                      {children.Request{Manager: "other"}, "Manager"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			app := w.app()
			row.request.Owner = app
			result, err := w.Kit.Run(t.Context(), row.request)
			require.Len(t, result.Children, len(row.request.Children))
			_, err = w.Kit.Report(t.Context(), app, result.Outcome, err, nil)
			require.ErrorIs(t, err, reconcile.TerminalError(nil))
			require.Contains(t, w.ready().Message, row.says)
			require.Equal(t, []string{"Patch App shop/status (InvalidRequest)"}, w.writes())
		})
	}
}

func TestAnOwnerOfAnotherKindIsRefused(t *testing.T) {
	w := newWorld(t)
	for _, owner := range []client.Object{nil, (*webv1.App)(nil), &corev1.ConfigMap{ObjectMeta: inProd("shop")}} {
		_, err := w.Kit.Keep(t.Context(), owner, config("a"))
		require.ErrorIs(t, err, pass.ErrInvalid)
		_, err = w.Kit.Reject(t.Context(), owner, errors.New("bad"))
		require.ErrorIs(t, err, pass.ErrInvalid)
	}
	require.Empty(t, w.TakeCalls())
}

func TestASettledOwnerCostsNoCall(t *testing.T) {
	w := newWorld(t, config("a"), clusterRole(), kept("1Gi"), children.Child{Desired: loose("example.com/v1", "Widget", "shop")})
	require.Equal(t, metav1.ConditionTrue, w.settle().Ready.Status)
	w.TakeCalls()
	w.restart()
	w.settle()
	require.Empty(t, w.TakeCalls())
}

func TestObjectsWithoutOurReferenceAreFound(t *testing.T) {
	disabled := config("a")
	disabled.Disabled = true
	for name, row := range map[string]struct {
		edit   func(*corev1.ConfigMap)
		wanted []children.Child
		reason string
		write  string
	}{
		"from before this library": {func(c *corev1.ConfigMap) { c.Annotations = nil }, []children.Child{config("a")}, "Ready", "Patch ConfigMap a"},
		"the same, disabled":       {func(c *corev1.ConfigMap) { c.Annotations = nil }, []children.Child{disabled}, "Ready", "Delete ConfigMap a"},
		"only marked, as restored": {func(c *corev1.ConfigMap) { c.OwnerReferences = nil }, []children.Child{config("a")}, "Ready", "Patch ConfigMap a"},
		"foreign":                  {func(c *corev1.ConfigMap) { c.Annotations, c.OwnerReferences = nil, nil }, []children.Child{config("a")}, "NotOurs", "Patch App shop/status"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, config("a"))
			w.settle()
			child := &corev1.ConfigMap{ObjectMeta: inProd("a")}
			w.Edit(child, func() { row.edit(child) })
			w.TakeCalls()
			w.desired = row.wanted
			require.Equal(t, row.reason, w.settle().Ready.Reason)
			writes := w.writes()
			require.Len(t, writes, 1)
			require.Contains(t, writes[0], row.write)
		})
	}
}

func TestACustomResourceGetsTheOwnersNamespaceInACopy(t *testing.T) {
	widget := loose("example.com/v1", "Widget", "shop")
	widget.Object["spec"] = map[string]any{"size": 1}
	w := newWorld(t, children.Child{Desired: widget})
	w.settle()
	require.Empty(t, widget.GetNamespace())
	require.Same(t, widget, w.desired[0].Desired)

	stored := loose("example.com/v1", "Widget", "shop")
	stored.SetNamespace("prod")
	require.True(t, w.Get(stored))
	require.Empty(t, w.app().Finalizers)
}

func TestAFinalizerIsAddedOnlyWhereItIsNeeded(t *testing.T) {
	elsewhere, outliving, disabled := config("a"), clusterRole(), clusterRole()
	elsewhere.Desired.SetNamespace("other")
	outliving.Outlive, disabled.Disabled = true, true
	for name, row := range map[string]struct {
		child  children.Child
		needed bool
	}{
		"the garbage collector finds it": {config("a"), false},
		"it is to stay":                  {outliving, false},
		"it is not made":                 {disabled, false},
		"cluster-scoped":                 {clusterRole(), true},
		"in another namespace":           {elsewhere, true},
		"with a Keeper":                  {kept("1Gi"), true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, row.child)
			w.settle()
			if !row.needed {
				require.Empty(t, w.app().Finalizers)
				return
			}
			require.Equal(t, []string{"reconcilekit/test"}, w.app().Finalizers)
			require.Equal(t, "Patch App shop (AddFinalizer)", w.writes()[0])
		})
	}
}

func TestAnOwnerGoesWithAllItsChildren(t *testing.T) {
	for name, keep := range map[string]func(*world) objectFunc{
		"by Keep": func(*world) objectFunc { return nil },
		"with a spec that cannot be rendered": func(w *world) objectFunc {
			return func(ctx context.Context, app *webv1.App) (reconcile.Result, error) {
				return w.Kit.Reject(ctx, app, errors.New("bad"))
			}
		},
		"with a child that the pass refuses": func(w *world) objectFunc {
			return func(ctx context.Context, app *webv1.App) (reconcile.Result, error) {
				return w.Kit.Keep(ctx, app, config(""))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			passtest.Explore(t, scheme, func(c *passtest.Cluster) {
				w := worldOn(t, c, config("a"), clusterRole())
				w.settle()
				w.keep = keep(w)
				c.Delete(newApp(), metav1.DeletePropagationBackground)
				w.settle()
				require.False(t, c.Get(newApp()))
				require.Empty(t, passtest.List[*rbacv1.ClusterRole](c))
			}, newApp())
		})
	}
}

func TestEachSetHasAFinalizerOfItsOwn(t *testing.T) {
	w := newWorld(t)
	app := w.app()
	w.Edit(app, func() { app.Finalizers = []string{"example.com/other"} })
	sets := map[string]string{"a": "one", "no name/at all": "two"}
	w.keep = func(ctx context.Context, app *webv1.App) (reconcile.Result, error) {
		var outcomes []pass.Outcome
		var failed error
		for _, set := range []string{"a", "no name/at all"} {
			result, err := w.Kit.Run(ctx, children.Request{Owner: app, Set: set, Children: []children.Child{{Desired: &rbacv1.ClusterRole{ObjectMeta: named(sets[set])}}}})
			outcomes, failed = append(outcomes, result.Outcome), errors.Join(failed, err)
		}
		return w.Kit.Report(ctx, app, pass.Join(outcomes...), failed, nil)
	}
	w.settle()
	golden, err := os.ReadFile("testdata/golden/finalizers-v1.txt")
	require.NoError(t, err)
	require.Equal(t, append([]string{"example.com/other"}, strings.Fields(string(golden))...), w.app().Finalizers)
	w.Delete(app, metav1.DeletePropagationBackground)
	w.settle()
	require.Equal(t, []string{"example.com/other"}, w.app().Finalizers)
	require.Empty(t, passtest.List[*rbacv1.ClusterRole](w.Cluster))
}

func TestAKeeperLearnsWhatTheServerCanResize(t *testing.T) {
	w := newWorld(t, kept("2Gi"))
	w.settle()
	before := passtest.List[*corev1.Pod](w.Cluster)
	w.desired = []children.Child{kept("1Gi")} // on 1.33, a lower limit needs a new pod
	require.Equal(t, metav1.ConditionTrue, w.settle().Ready.Status)
	for i, pod := range passtest.List[*corev1.Pod](w.Cluster) {
		require.Equal(t, before[i].UID, pod.UID)
		require.Equal(t, "1Gi", pod.Spec.Containers[0].Resources.Limits.Memory().String())
	}
}

func TestASetThatIsLeftOutGoesWithItsRecord(t *testing.T) {
	w := newWorld(t, kept("2Gi"))
	w.settle()
	w.desired = []children.Child{kept("1Gi")}
	w.settle()
	require.True(t, w.Get(&appsv1.ControllerRevision{ObjectMeta: inProd("shop-reconcilekit")}))
	w.desired = nil
	w.restart()
	w.settle()
	require.Empty(t, passtest.List[*appsv1.ControllerRevision](w.Cluster))
}

func TestAMissingPermissionIsReportedWithItsRule(t *testing.T) {
	secret := children.Child{Desired: &corev1.Secret{ObjectMeta: named("a")}}
	for name, row := range map[string]struct {
		child  children.Child
		verb   pass.Verb
		kind   string
		denial error
		rule   string
	}{
		"the pass hides the server's words on a Secret": {secret, pass.Create, "Secret", forbidden("create", "", "secrets"), `groups="",resources=secrets,verbs=create`},
		"no child is made without its finalizer":        {clusterRole(), pass.Patch, "App", forbidden("patch", "web.example.com", "apps"), "groups=web.example.com,resources=apps,verbs=patch"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, row.child)
			grant := w.refuse(row.verb, row.kind, "", row.denial)
			require.Positive(t, w.settle().RequeueAfter)
			require.Equal(t, controllerruntime.ReasonMissingPermission, w.ready().Reason)
			require.Contains(t, w.ready().Message, "+kubebuilder:rbac:"+row.rule)
			require.Empty(t, passtest.List[*rbacv1.ClusterRole](w.Cluster))
			grant()
			require.Equal(t, metav1.ConditionTrue, w.settle().Ready.Status)
		})
	}
}

func TestEachWriteIsLoggedWithoutASecretsValue(t *testing.T) {
	w := newWorld(t)
	w.refuse(pass.Create, "Secret", "", apierrors.NewBadRequest("hunter2 is too short"))
	var lines []string
	ctx := log.IntoContext(t.Context(), funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{}))
	_, err := w.Kit.Keep(ctx, w.app(), config("a"), children.Child{Desired: &corev1.Secret{ObjectMeta: named("b"), StringData: map[string]string{"password": "hunter2"}}})
	require.NoError(t, err)
	require.Len(t, lines, 3)
	require.Contains(t, lines[0], `"msg"="Create" "kind"="ConfigMap" "object"="prod/a" "reason"="Created"`)
	require.Contains(t, lines[1], `"failed"="BadRequest"`)
	require.Contains(t, lines[2], `"subresource"="status" "reason"="Refused"`)
	require.NotContains(t, strings.Join(lines, ""), "hunter2")
}

func TestAPreviewWritesNothing(t *testing.T) {
	w := newWorld(t, config("a"), kept("2Gi"))
	w.settle()
	w.TakeCalls()
	preview, err := w.Kit.Preview(t.Context(), children.Request{Owner: w.app(), Children: []children.Child{kept("1Gi"), clusterRole()}})
	require.NoError(t, err)
	for _, line := range []string{"Resize   Pod shop-0", "Create   ClusterRole shop", "Prune    ConfigMap a"} {
		require.Contains(t, preview.String(), line)
	}
	require.Empty(t, w.writes())
}
