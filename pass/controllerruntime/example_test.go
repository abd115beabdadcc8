package controllerruntime_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime"
	webv1 "github.com/reconcilekit/reconcilekit/pass/controllerruntime/examples/app/api/v1"
)

// A whole operator, which gives each App a ConfigMap.
func Example() {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})
	if err == nil {
		err = webv1.AddToScheme(mgr.GetScheme())
	}
	if err != nil {
		log.Fatal(err)
	}
	kit, err := controllerruntime.New(mgr, controllerruntime.Options{
		Manager: "my-operator", Owner: &webv1.App{}, Kinds: []client.Object{&corev1.ConfigMap{}},
	})
	if err != nil {
		log.Fatal(err)
	}
	reconciler := reconcile.AsReconciler(mgr.GetClient(), keeper{kit})
	if err := kit.Watch(ctrl.NewControllerManagedBy(mgr).For(&webv1.App{})).Complete(reconciler); err != nil {
		log.Fatal(err)
	}
	log.Fatal(mgr.Start(ctrl.SetupSignalHandler()))
}

type keeper struct{ kit *controllerruntime.Kit }

func (k keeper) Reconcile(ctx context.Context, app *webv1.App) (ctrl.Result, error) {
	config := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: app.Name}, Data: map[string]string{"image": app.Spec.Image}}
	return k.kit.Keep(ctx, app, children.Child{Desired: config})
}

// onFakeClient returns a Kit, and the one App that its client has.
func onFakeClient() (*controllerruntime.Kit, *webv1.App) {
	app := &webv1.App{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop"}}
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), webv1.AddToScheme(scheme)); err != nil {
		log.Fatal(err)
	}
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(app).WithStatusSubresource(app).Build()
	kit, err := controllerruntime.NewWithClient(c, controllerruntime.Options{
		Manager: "my-operator", Owner: &webv1.App{}, Kinds: []client.Object{&corev1.ConfigMap{}},
	})
	if err != nil {
		log.Fatal(err)
	}
	return kit, app
}

func ExampleKit_Keep() {
	kit, app := onFakeClient()
	config := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: app.Name}}

	_, err := kit.Keep(context.Background(), app, children.Child{Desired: config})
	fmt.Println(app.Status.Conditions[0].Message, err)
	// Output: all children are ready <nil>
}

// A second condition is stored in the same write as Ready.
func ExampleKit_Report() {
	kit, app := onFakeClient()
	ctx, desired := context.Background(), []children.Child{{Desired: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: app.Name}}}}

	result, err := kit.Run(ctx, children.Request{Owner: app, Children: desired})
	_, err = kit.Report(ctx, app, result.Outcome, err, func() {
		written := metav1.Condition{Type: "Written", Status: metav1.ConditionFalse, Reason: result.Ready.Reason}
		if result.Written {
			written.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&app.Status.Conditions, written)
	})
	fmt.Println(meta.IsStatusConditionTrue(app.Status.Conditions, "Written"), err)
	// Output: true <nil>
}

func ExampleKit_Reject() {
	kit, app := onFakeClient()

	_, err := kit.Reject(context.Background(), app, errors.New("spec.image is empty"))
	fmt.Println(app.Status.Conditions[0].Message, errors.Is(err, reconcile.TerminalError(nil)))
	// Output: invalid request: spec.image is empty true
}

func ExampleKit_Preview() {
	kit, app := onFakeClient()
	config := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: app.Name}}

	preview, err := kit.Preview(context.Background(), children.Request{Owner: app, Children: []children.Child{{Desired: config}}})
	fmt.Println(preview, err)
	// Output: Create   ConfigMap shop <nil>
}
