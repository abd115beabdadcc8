package children_test

import (
	"crypto/rand"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

// The first pass for a new owner. The Send only prints, which is all that a unit test needs.
func ExampleRun() {
	scheme := runtime.NewScheme()
	_, _ = corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme)
	app := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "app", UID: "1"}} // your custom resource
	named, labels := metav1.ObjectMeta{Name: "web"}, map[string]string{"app": "web"}
	config := &corev1.ConfigMap{ObjectMeta: named, Data: map[string]string{"MODE": "fast"}}
	deployment := &appsv1.Deployment{ObjectMeta: named, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "web", Image: "web:1", EnvFrom: []corev1.EnvFromSource{{
				ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "web"}},
			}}}},
		}},
	}}
	service := &corev1.Service{ObjectMeta: named, Spec: corev1.ServiceSpec{Selector: labels, Ports: []corev1.ServicePort{{Port: 80}}}}
	exposed := true
	var configMaps corev1.ConfigMapList // these three come from the cache
	var deployments appsv1.DeploymentList
	var services corev1.ServiceList
	send := func(call pass.Call) error {
		fmt.Println(call.Verb, call.Object.GetObjectKind().GroupVersionKind().Kind, call.Object.GetName())
		return nil
	}

	result, err := children.Run(children.Request{
		Owner: app, Scheme: scheme, Manager: "my-operator", Now: time.Now(),
		Live: []runtime.Object{&configMaps, &deployments, &services},
		Children: []children.Child{
			{Desired: config},
			{Desired: deployment, RollOnConfigChange: true},
			{Desired: service, Wave: 1, Disabled: !exposed},
		},
	}, send)

	fmt.Println(result.Ready.Status, result.Ready.Message, err)
	// Output:
	// Get ConfigMap web
	// Create ConfigMap web
	// Get Deployment web
	// Create Deployment web
	// False Deployment web: 0 of 1 pods are up to date <nil>
}

// A password is generated on every pass, and written on the first.
func ExampleChild_once() {
	scheme := runtime.NewScheme()
	_ = corev1.AddToScheme(scheme)
	app := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "app", UID: "1"}}
	var stored []runtime.Object
	for range 3 {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "admin"}, StringData: map[string]string{"password": rand.Text()}}
		result, err := children.Run(children.Request{
			Owner: app, Scheme: scheme, Manager: "my-operator", Now: time.Now(), Live: stored,
			Children: []children.Child{{Desired: secret, Once: []string{"data.password"}}},
		}, func(call pass.Call) error {
			stored = append(stored, call.Object)
			return nil
		})
		fmt.Println(len(result.Events), "changes, Ready is", result.Ready.Status, err)
	}
	// Output:
	// 1 changes, Ready is True <nil>
	// 0 changes, Ready is True <nil>
	// 0 changes, Ready is True <nil>
}
