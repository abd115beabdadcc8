package shop

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// Manager is the operator's field manager.
const Manager = "shop-operator"

// An Operator reconciles the App of a cluster: it runs children.Run if it has Children, and otherwise statefulset.Run.
type Operator struct {
	Cluster *passtest.Cluster
	// Children renders the children anew for each pass.
	Children func() []children.Child
	// Set has Desired and the choices for statefulset.Run. The operator fills in the rest.
	Set statefulset.Request
	// Send takes the place of the cluster's if it is not nil.
	Send pass.Send
}

// Edit calls a function that changes what the operator renders, and raises the App's generation as a new spec would.
func (o *Operator) Edit(edit func()) {
	app := NewApp()
	o.Cluster.Edit(app, func() { app.Spec.Edits++ })
	edit()
}

// Reconcile reads the App from the cache, runs the pass and stores Ready.
func (o *Operator) Reconcile() (pass.Outcome, error) {
	live := o.Cluster.Live()
	apps := Only[App](live)
	if len(apps) == 0 {
		return pass.Outcome{}, nil
	}
	app := &apps[0]
	outcome, err := o.run(app, live)
	if app.SetReady(outcome.Ready, metav1.NewTime(o.Cluster.Now())) {
		err = cmp.Or(err, o.send(pass.Call{Verb: pass.Update, Object: app, Subresource: "status"}))
	}
	return outcome, err
}

func (o *Operator) send(call pass.Call) error {
	if o.Send != nil {
		return o.Send(call)
	}
	return o.Cluster.Send(call)
}

func (o *Operator) run(app *App, live []runtime.Object) (pass.Outcome, error) {
	c := o.Cluster
	if o.Children != nil {
		result, err := children.Run(children.Request{Owner: app, Scheme: Scheme, Manager: Manager, Now: c.Now(), Live: live, Children: o.Children()}, o.send)
		return result.Outcome, err
	}
	r := o.Set
	r.Owner, r.Scheme, r.Manager, r.Now = app, Scheme, Manager, c.Now()
	r.Pods, r.Claims = Only[corev1.Pod](live), Only[corev1.PersistentVolumeClaim](live)
	r.Revisions, r.Classes = Only[appsv1.ControllerRevision](live), Only[storagev1.StorageClass](live)
	for _, set := range Only[appsv1.StatefulSet](live) {
		if set.Name == r.Desired.Name {
			r.Live = &set
		}
	}
	result, err := statefulset.Run(r, o.send)
	return result.Outcome, err
}

// Only returns the objects of one type.
func Only[T any](objects []runtime.Object) (list []T) {
	for _, object := range objects {
		if typed, ok := any(object).(*T); ok {
			list = append(list, *typed)
		}
	}
	return list
}
