package controllerruntime_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime"
	webv1 "github.com/reconcilekit/reconcilekit/pass/controllerruntime/examples/app/api/v1"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/kittest"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

var scheme = runtime.NewScheme()

func init() {
	log.SetLogger(logr.Discard())
	utilruntime.Must(errors.Join(clientgoscheme.AddToScheme(scheme), webv1.AddToScheme(scheme)))
}

func named(name string) metav1.ObjectMeta  { return metav1.ObjectMeta{Name: name} }
func inProd(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "prod", Name: name} }

func newApp() *webv1.App { return &webv1.App{ObjectMeta: inProd("shop")} }

func config(name string) children.Child {
	return children.Child{Desired: &corev1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{"a": "1"}}}
}

func clusterRole() children.Child {
	return children.Child{Desired: &rbacv1.ClusterRole{ObjectMeta: named("shop")}}
}

func loose(apiVersion, kind, name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name}}}
}

func statefulSet(memory string) *appsv1.StatefulSet {
	labels, size := map[string]string{"app": "shop"}, corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)}
	return &appsv1.StatefulSet{ObjectMeta: named("shop"), Spec: appsv1.StatefulSetSpec{
		Replicas: ptr.To[int32](2), Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "db", Image: "db:1", Resources: corev1.ResourceRequirements{Requests: size, Limits: size}}},
		}},
	}}
}

func options(recorder events.EventRecorder) controllerruntime.Options {
	return controllerruntime.Options{Manager: "test", Owner: &webv1.App{}, Recorder: recorder, Kinds: []client.Object{
		&corev1.ConfigMap{}, &corev1.Secret{}, &appsv1.StatefulSet{}, &rbacv1.ClusterRole{}, loose("example.com/v1", "Widget", ""),
	}}
}

func forbidden(verb, group, resource string) error {
	return apierrors.NewForbidden(schema.GroupResource{Group: group, Resource: resource}, "",
		fmt.Errorf(`User "operator" cannot %s resource %q in API group %q in the namespace "prod"`, verb, resource, group))
}

// A world is one App on a cluster in memory, whose operator keeps what desired holds.
type world struct {
	*passtest.Cluster
	*kittest.Manager
	t        *testing.T
	recorder *events.FakeRecorder
	desired  []children.Child
	// keep takes the place of Keep, if it is set.
	keep func(context.Context, *webv1.App) (reconcile.Result, error)
}

func newWorld(t *testing.T, desired ...children.Child) *world {
	return worldOn(t, passtest.New(t, scheme, newApp()), desired...)
}

func worldOn(t *testing.T, c *passtest.Cluster, desired ...children.Child) *world {
	w := &world{Cluster: c, t: t, recorder: events.NewFakeRecorder(1000), desired: desired}
	w.restart()
	return w
}

func (w *world) restart() { w.Manager = kittest.New(w.t, w.Cluster, scheme, options(w.recorder)) }

type objectFunc func(context.Context, *webv1.App) (reconcile.Result, error)

func (f objectFunc) Reconcile(ctx context.Context, app *webv1.App) (reconcile.Result, error) {
	return f(ctx, app)
}

func (w *world) reconciler() func() (pass.Outcome, error) {
	return w.Reconcile(reconcile.AsReconciler(w.Client, objectFunc(func(ctx context.Context, app *webv1.App) (reconcile.Result, error) {
		if w.keep != nil {
			return w.keep(ctx, app)
		}
		return w.Kit.Keep(ctx, app, w.desired...)
	})))
}

func (w *world) settle() pass.Outcome { return w.Settle(w.reconciler()) }

func (w *world) app() *webv1.App {
	app := newApp()
	w.Get(app)
	return app
}

func (w *world) ready() metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(w.app().Status.Conditions, pass.ConditionReady), metav1.Condition{})
}

func (w *world) events() (lines []string) {
	for len(w.recorder.Events) > 0 {
		lines = append(lines, <-w.recorder.Events)
	}
	return lines
}

func (w *world) writes() (lines []string) {
	for _, call := range w.TakeCalls() {
		if call.Writes() {
			lines = append(lines, call.String())
		}
	}
	return lines
}

// refuse answers the operator's calls of one verb, kind and subresource with an error.
func (w *world) refuse(verb pass.Verb, kind, subresource string, err error) (grant func()) {
	return w.Hook(func(r passtest.Request) error {
		if r.User == passtest.Operator && r.Verb == verb && r.Object.GetObjectKind().GroupVersionKind().Kind == kind && r.Subresource == subresource {
			return err
		}
		return nil
	})
}
