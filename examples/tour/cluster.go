package main

import (
	"fmt"
	"log"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

// owner stands for your custom resource.
var owner = &metav1.PartialObjectMetadata{
	TypeMeta:   metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "App"},
	ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "app", UID: "6b1f"},
}

var scheme = runtime.NewScheme()

func init() {
	utilruntime.Must(corev1.AddToScheme(scheme))
	utilruntime.Must(appsv1.AddToScheme(scheme))
}

// program lets a passtest.Cluster run outside a test.
type program struct{ testing.TB }

func (program) Helper()                           {}
func (program) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }

// settle runs an operator until the cluster is at rest, and prints its writes and its Ready.
func settle(c *passtest.Cluster, title string, reconcile func() (pass.Outcome, error)) {
	fmt.Println(title)
	ready := c.Settle(reconcile).Ready
	for _, call := range c.TakeCalls() {
		// These are the StatefulSet pass's notes to itself, and its hold on the pods while their set is made anew.
		kind := call.Object.GetObjectKind().GroupVersionKind().Kind
		isBookkeeping := kind == "ControllerRevision" || kind == "Pod" && call.Verb == pass.Patch && call.Subresource == ""
		if call.Writes() && !isBookkeeping {
			fmt.Println(" ", call)
		}
	}
	fmt.Printf("  Ready is %s: %s\n", ready.Status, ready.Message)
}
