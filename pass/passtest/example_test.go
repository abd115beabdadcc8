package passtest_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// A rollout of a broken image stops at the first pod.
func Example() {
	t, scheme := &testing.T{}, runtime.NewScheme() // your test's, and your manager's
	utilruntime.Must(appsv1.AddToScheme(scheme))
	utilruntime.Must(corev1.AddToScheme(scheme))
	app := &metav1.PartialObjectMetadata{ // your own resource
		TypeMeta:   metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "App"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop"},
	}
	labels := map[string]string{"app": "db"}
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "db"}}
	set.Spec.Replicas, set.Spec.Selector, set.Spec.Template.Labels = ptr.To[int32](3), &metav1.LabelSelector{MatchLabels: labels}, labels
	set.Spec.Template.Spec.Containers = []corev1.Container{{Name: "db", Image: "db:1"}}

	c := passtest.New(t, scheme, app)
	reconcile := func() (pass.Outcome, error) {
		c.Get(app)
		result, err := children.Run(children.Request{
			Owner: app, Scheme: scheme, Manager: "my-operator", Now: c.Now(), Live: c.Live(),
			Children: []children.Child{{Desired: set, Keeper: statefulset.Keeper(statefulset.Request{}, nil)}},
		}, c.Send)
		return result.Outcome, err
	}
	fmt.Println(c.Settle(reconcile).Ready.Status)

	c.Inject(passtest.BrokenImage, "db:2")
	set.Spec.Template.Spec.Containers[0].Image = "db:2"
	fmt.Println(c.Settle(reconcile).Ready.Status)
	for _, pod := range passtest.List[*corev1.Pod](c) {
		fmt.Println(pod.Name, pod.Spec.Containers[0].Image, pod.Status.Phase)
	}
	// Output:
	// True
	// False
	// db-0 db:1 Running
	// db-1 db:1 Running
	// db-2 db:2 Pending
}

// A webhook that adds a label to all that the operator creates.
func ExampleCluster_Hook() {
	c := passtest.New(&testing.T{}, nil)
	c.Hook(func(r passtest.Request) error {
		if r.User == passtest.Operator && r.Verb == pass.Create {
			r.Object.SetLabels(map[string]string{"team": "a"})
		}
		return nil
	})
	config := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "config"}}
	err := c.Send(pass.Call{Verb: pass.Create, Object: config})
	fmt.Println(config.Labels, err, c.TakeCalls())
	// Output: map[team:a] <nil> [Create ConfigMap config]
}
