package main

import (
	"crypto/rand"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

// tourChildren keeps the children of one owner in a cluster in memory.
func tourChildren() error {
	c, named, exposed := passtest.New(program{}, scheme, owner), metav1.ObjectMeta{Name: "web"}, true
	reconcile := func() (pass.Outcome, error) {
		secret := &corev1.Secret{ObjectMeta: named, StringData: map[string]string{"password": rand.Text()}}
		service := &corev1.Service{ObjectMeta: named, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
		result, err := children.Run(children.Request{
			Owner: owner, Scheme: scheme, Manager: "tour", Now: c.Now(), Live: c.Live(),
			Children: []children.Child{
				{Desired: service, Wave: 1, Disabled: !exposed},
				{Desired: secret, Once: []string{"data.password"}},
			},
		}, c.Send)
		return result.Outcome, err
	}
	settle(c, "A new owner:", reconcile)
	settle(c, "The same again, with a newly generated password:", reconcile)
	exposed = false
	settle(c, "The Service is switched off:", reconcile)
	return nil
}
