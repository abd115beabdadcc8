// Package controller is the controller of the kubebuilder guide.
package controller

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime"
	webv1 "github.com/reconcilekit/reconcilekit/pass/controllerruntime/examples/app/api/v1"
)

// +kubebuilder:rbac:groups=web.example.com,resources=apps,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=web.example.com,resources=apps/status,verbs=patch
// +kubebuilder:rbac:groups=web.example.com,resources=apps/finalizers,verbs=update
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=services,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// AppReconciler reconciles Apps.
type AppReconciler struct {
	client.Client
	Scheme *runtime.Scheme
	Kit    *controllerruntime.Kit
}

var options = controllerruntime.Options{
	Manager: "app-operator", Owner: &webv1.App{},
	Kinds: []client.Object{&appsv1.Deployment{}, &corev1.Service{}},
}

// SetupWithManager adds the controller to a manager.
func (r *AppReconciler) SetupWithManager(mgr ctrl.Manager) (err error) {
	if r.Kit, err = controllerruntime.New(mgr, options); err != nil {
		return err
	}
	return r.Kit.Watch(ctrl.NewControllerManagedBy(mgr).For(&webv1.App{})).Complete(r)
}

// Reconcile keeps an App's children.
func (r *AppReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	app := &webv1.App{}
	if err := r.Get(ctx, req.NamespacedName, app); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return r.Kit.Keep(ctx, app, children.Child{Desired: deploymentOf(app)}, children.Child{Desired: serviceOf(app)})
}

func deploymentOf(app *webv1.App) *appsv1.Deployment {
	labels := map[string]string{"app": app.Name}
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: app.Name}, Spec: appsv1.DeploymentSpec{
		Replicas: app.Spec.Replicas,
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: app.Spec.Image}}},
		},
	}}
}

func serviceOf(app *webv1.App) *corev1.Service {
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: app.Name}, Spec: corev1.ServiceSpec{
		Selector: map[string]string{"app": app.Name}, Ports: []corev1.ServicePort{{Port: 80}},
	}}
}
