package controllerruntime_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime"
	webv1 "github.com/reconcilekit/reconcilekit/pass/controllerruntime/examples/app/api/v1"
)

// five spells out the numbers that the server would default, or DeepDerivative would see a difference on every pass.
func five(app *webv1.App) []client.Object {
	name := func() metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name, Labels: map[string]string{
			"app.kubernetes.io/name": "shop", "app.kubernetes.io/instance": app.Name, "app.kubernetes.io/managed-by": "operator",
		}}
	}
	d := deployment(name())
	c := &d.Spec.Template.Spec.Containers[0]
	c.Args, c.Ports = []string{"serve", "--port=80"}, []corev1.ContainerPort{{Name: "http", ContainerPort: 80}}
	c.Env = []corev1.EnvVar{{Name: "A", Value: "a"}, {Name: "B", Value: "b"}, {Name: "C", Value: "c"}, {Name: "D", Value: "d"}}
	c.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
	service := &corev1.Service{ObjectMeta: name(), Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, Selector: d.Spec.Selector.MatchLabels, Ports: []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromInt32(80)}},
	}}
	return []client.Object{configMap(name()), secret(name()), &corev1.ServiceAccount{ObjectMeta: name()}, service, d}
}

// A fleet is the owners of one namespace behind a real cache, and their controller.
type fleet struct {
	client.Client
	kit       *controllerruntime.Kit
	namespace string
	requests  atomic.Int64
}

func newFleet(t testing.TB, owners int) *fleet {
	c := cluster.Shared(t)
	installCRD(t, c, webv1.GroupVersion.WithKind("App"), "Namespaced")
	f := &fleet{namespace: c.Namespace(t)}
	config := observed(c.Config, func(r *http.Request) {
		if !strings.Contains(r.URL.Path, "/events") && !r.URL.Query().Has("watch") { // those are sent in the background
			f.requests.Add(1)
		}
	})
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Metrics: metrics.Options{BindAddress: "0"}, Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{f.namespace: {}}},
	})
	require.NoError(t, err)
	f.Client = manager.GetClient()
	f.kit, err = controllerruntime.New(manager, controllerruntime.Options{Manager: "test", Owner: &webv1.App{}, Kinds: five(&webv1.App{})})
	require.NoError(t, err)
	require.NoError(t, f.kit.Watch(ctrl.NewControllerManagedBy(manager).Named(f.namespace).For(&webv1.App{})).Complete(f))
	run(t, manager)

	var group errgroup.Group
	group.SetLimit(8)
	for i := range owners {
		group.Go(func() error {
			return c.Client.Create(t.Context(), &webv1.App{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: fmt.Sprint("shop-", i)}})
		})
	}
	require.NoError(t, group.Wait())
	for i := range owners {
		cluster.Await(t, "an owner is settled", func() bool {
			app := &webv1.App{}
			return f.Get(t.Context(), f.request(i).NamespacedName, app) == nil && meta.IsStatusConditionTrue(app.Status.Conditions, "Ready")
		})
	}
	cluster.Await(t, "the cache has caught up", func() bool {
		before := f.requests.Load()
		_, err := f.Reconcile(t.Context(), f.request(0))
		return err == nil && f.requests.Load() == before
	})
	return f
}

func (f *fleet) request(i int) ctrl.Request {
	return ctrl.Request{NamespacedName: client.ObjectKey{Namespace: f.namespace, Name: fmt.Sprint("shop-", i)}}
}

func (f *fleet) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	app := &webv1.App{}
	if err := f.Get(ctx, request.NamespacedName, app); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	desired := make([]children.Child, 0, 5)
	for _, object := range five(app) {
		desired = append(desired, children.Child{Desired: object})
	}
	return f.kit.Keep(ctx, app, desired...)
}

// each is a reconcile that keeps one child after another. Unlike Keep it prunes nothing, and judges no child's health.
func (f *fleet) each(keep func(context.Context, *webv1.App, client.Object) error) func(context.Context, ctrl.Request) (ctrl.Result, error) {
	return func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		app := &webv1.App{}
		err := f.Get(ctx, request.NamespacedName, app)
		for _, desired := range five(app) {
			if err == nil {
				err = keep(ctx, app, desired)
			}
		}
		return ctrl.Result{}, err
	}
}

func derive[T any](desired T, live *T) {
	if !equality.Semantic.DeepDerivative(desired, *live) {
		*live = desired
	}
}

func (f *fleet) createOrUpdate(ctx context.Context, app *webv1.App, desired client.Object) error {
	var live client.Object
	var mutate func()
	name := metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name}
	switch desired := desired.(type) {
	case *corev1.ConfigMap:
		l := &corev1.ConfigMap{ObjectMeta: name}
		live, mutate = l, func() { derive(desired.Labels, &l.Labels); derive(desired.Data, &l.Data) }
	case *corev1.Secret:
		l := &corev1.Secret{ObjectMeta: name}
		live, mutate = l, func() { derive(desired.Labels, &l.Labels); derive(desired.Data, &l.Data) }
	case *corev1.ServiceAccount:
		l := &corev1.ServiceAccount{ObjectMeta: name}
		live, mutate = l, func() { derive(desired.Labels, &l.Labels) }
	case *corev1.Service:
		l := &corev1.Service{ObjectMeta: name}
		live, mutate = l, func() { derive(desired.Labels, &l.Labels); derive(desired.Spec, &l.Spec) }
	case *appsv1.Deployment:
		l := &appsv1.Deployment{ObjectMeta: name}
		live, mutate = l, func() { derive(desired.Labels, &l.Labels); derive(desired.Spec, &l.Spec) }
	}
	_, err := controllerutil.CreateOrUpdate(ctx, f.Client, live, func() error {
		mutate()
		return controllerutil.SetControllerReference(app, live, f.Scheme())
	})
	return err
}

func (f *fleet) apply(ctx context.Context, app *webv1.App, desired client.Object) error {
	gvk, err := f.GroupVersionKindFor(desired)
	if err == nil {
		err = controllerutil.SetControllerReference(app, desired, f.Scheme())
	}
	if err != nil {
		return err
	}
	desired.GetObjectKind().SetGroupVersionKind(gvk)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(desired)
	if err != nil {
		return err
	}
	return f.Apply(ctx, client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: content}), client.FieldOwner("apply"), client.ForceOwnership)
}

func TestASettledReconcileSendsNothingAndReadsOnlyItsOwn(t *testing.T) {
	var allocations []float64
	for _, owners := range []int{1, 20} {
		f := newFleet(t, owners)
		cluster.Await(t, "the controller rests", func() bool {
			before := f.requests.Load()
			count := testing.AllocsPerRun(200, func() {
				result, err := f.Reconcile(t.Context(), f.request(0))
				require.NoError(t, err)
				require.Zero(t, result)
			})
			if f.requests.Load() != before {
				return false
			}
			allocations = append(allocations, count)
			return true
		})
	}
	require.Less(t, allocations[1], 1.2*allocations[0])
}

// BenchmarkSettled times each way in turns with the others, and gives the median reconcile, since the cores are shared.
// The owners take turns too, so among many each reconcile finds the CPU's caches cold.
func BenchmarkSettled(b *testing.B) {
	for _, owners := range []int{1, 1000} {
		b.Run(fmt.Sprint(owners, " owners"), func(b *testing.B) {
			f := newFleet(b, owners)
			requests, next := make([]ctrl.Request, owners), 0
			for i := range requests {
				requests[i] = f.request(i)
			}
			turn := func(reconcile func(context.Context, ctrl.Request) (ctrl.Result, error), times int, sends int64) (took []float64) {
				sent := f.requests.Load()
				for range times {
					next = (next + 1) % len(requests)
					start := time.Now()
					_, err := reconcile(b.Context(), requests[next])
					took = append(took, time.Since(start).Seconds()*1e6)
					require.NoError(b, err)
				}
				require.Equal(b, sends*int64(times), f.requests.Load()-sent)
				return took
			}
			var keep, createOrUpdate []float64
			for b.Loop() {
				keep, createOrUpdate = append(keep, turn(f.Reconcile, 50, 0)...), append(createOrUpdate, turn(f.each(f.createOrUpdate), 50, 0)...)
			}
			requests = requests[:1] // only its first apply changes an object
			apply := turn(f.each(f.apply), 21, 5)
			median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(keep), "µs/Keep")
			b.ReportMetric(median(createOrUpdate), "µs/CreateOrUpdate")
			b.ReportMetric(median(apply), "µs/apply")
		})
	}
}
