package main

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass/children"
)

// tourChildren makes three passes over the children of one owner.
func tourChildren() error {
	server, named := newServer(), metav1.ObjectMeta{Name: "web"}
	for _, round := range []struct {
		title, password string
		exposed         bool
	}{
		{"A new owner:", "first", true},
		{"The same again, with a newly generated password:", "second", true},
		{"The Service is switched off:", "third", false},
	} {
		fmt.Println(round.title)
		secret := &corev1.Secret{ObjectMeta: named, StringData: map[string]string{"password": round.password}}
		service := &corev1.Service{ObjectMeta: named, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
		result, err := children.Run(children.Request{
			Owner: owner, Scheme: server.scheme, Manager: "tour", Now: time.Now(), Live: server.objects,
			Children: []children.Child{
				{Desired: service, Wave: 1, Disabled: !round.exposed},
				{Desired: secret, Once: []string{"data.password"}},
			},
		}, server.send)
		if err != nil {
			return err
		}
		fmt.Printf("  Ready is %s: %s\n", result.Ready.Status, result.Ready.Message)
	}
	return nil
}
