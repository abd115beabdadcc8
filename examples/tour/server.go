package main

import (
	"fmt"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
)

// owner stands for your custom resource.
var owner = &metav1.PartialObjectMetadata{
	TypeMeta:   metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "App"},
	ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "app", UID: "6b1f"},
}

// server is as much of an API server as the passes' chapters need. It prints each write, and keeps what is created.
type server struct {
	scheme  *runtime.Scheme
	objects []runtime.Object
}

func newServer() *server {
	scheme := runtime.NewScheme()
	utilruntime.Must(corev1.AddToScheme(scheme))
	utilruntime.Must(appsv1.AddToScheme(scheme))
	return &server{scheme: scheme}
}

func (s *server) send(call pass.Call) error {
	kind, name := call.Object.GetObjectKind().GroupVersionKind(), call.Object.GetName()
	at := slices.IndexFunc(s.objects, func(o runtime.Object) bool {
		return o.GetObjectKind().GroupVersionKind() == kind && o.(pass.Object).GetName() == name
	})
	switch {
	case call.Verb == pass.Get && at < 0:
		return apierrors.NewNotFound(schema.GroupResource{Resource: kind.Kind}, name)
	case call.Verb == pass.Get:
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(s.objects[at].DeepCopyObject())
		if err != nil {
			return err
		}
		reflect.ValueOf(call.Object).Elem().SetZero()
		return runtime.DefaultUnstructuredConverter.FromUnstructured(content, call.Object)
	case call.Verb == pass.Create:
		call.Object.SetUID("6f1c")
		call.Object.SetResourceVersion("1")
		s.objects = append(s.objects, call.Object)
	}
	fmt.Println(" ", call.Verb, kind.Kind, name)
	return nil
}
