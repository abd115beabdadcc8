package statefulset_test

import (
	"fmt"
	"log"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// The first reconcile of a database, against a server that has nothing yet.
func ExampleRun() {
	database := &metav1.PartialObjectMetadata{ // your own resource
		TypeMeta:   metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "Database"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "db", UID: "6b1f"},
	}
	labels := map[string]string{"app": "db"}
	desired := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "db"}, Spec: appsv1.StatefulSetSpec{
		Replicas: ptr.To[int32](3), Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "postgres:17"}}},
		},
	}}
	send := func(call pass.Call) error {
		fmt.Println(call.Verb, call.Object.GetObjectKind().GroupVersionKind().Kind, call.Object.GetName())
		if call.Verb == pass.Get {
			return apierrors.NewNotFound(schema.GroupResource{}, call.Object.GetName())
		}
		return nil
	}
	features, err := resize.FeaturesOf("v1.34.3") // the server's version
	if err != nil {
		log.Fatal(err)
	}
	scheme := runtime.NewScheme() // your manager's
	var (                         // from your cache
		live      *appsv1.StatefulSet
		pods      corev1.PodList
		claims    corev1.PersistentVolumeClaimList
		revisions appsv1.ControllerRevisionList
		classes   storagev1.StorageClassList

		conditions []metav1.Condition // of the database's status
	)

	result, err := statefulset.Run(statefulset.Request{
		Owner: database, Scheme: scheme, Manager: "my-operator", Desired: desired, Live: live,
		Pods: pods.Items, Claims: claims.Items, Revisions: revisions.Items, Classes: classes.Items,
		Resize: resize.Policy{Features: features}, Now: time.Now(),
	}, send)
	meta.SetStatusCondition(&conditions, result.Ready)

	fmt.Println(conditions[0].Status, conditions[0].Message, result.RequeueAfter, err)
	// Output:
	// Get ControllerRevision db-reconcilekit
	// Get StatefulSet db
	// Get Pod db-0
	// Create StatefulSet db
	// False StatefulSet db: the StatefulSet controller has yet to see its latest spec 10s <nil>
}

// The set as one of several children. The primary goes last, and no pod goes while another is catching up.
func ExampleKeeper() {
	scheme := runtime.NewScheme()
	if err := appsv1.AddToScheme(scheme); err != nil {
		log.Fatal(err)
	}
	database := &metav1.PartialObjectMetadata{ // your own resource
		TypeMeta:   metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "Database"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "db", UID: "6b1f"},
	}
	desired := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "db"}}
	desired.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}}
	primary, catchingUp := "db-0", "" // from the database itself

	var counts statefulset.Counts
	keeper := statefulset.Keeper(statefulset.Request{
		Rank: func(pod *corev1.Pod) int32 {
			if pod.Name == primary {
				return 1
			}
			return 0
		},
		Veto: func(pod *corev1.Pod, _ rollout.Action, _ []*corev1.Pod) string {
			if catchingUp != "" && catchingUp != pod.Name {
				return catchingUp + " is catching up"
			}
			return ""
		},
	}, &counts)

	result, err := children.Run(children.Request{
		Owner: database, Scheme: scheme, Manager: "my-operator", Now: time.Now(),
		Live:     []runtime.Object{&appsv1.StatefulSetList{}}, // and the lists of pods, claims, revisions and classes
		Children: []children.Child{{Desired: desired, Keeper: keeper}},
	}, func(call pass.Call) error {
		if call.Verb == pass.Get {
			return apierrors.NewNotFound(schema.GroupResource{}, call.Object.GetName())
		}
		return nil
	})
	fmt.Println(result.Events[0].Message, counts.ReadyReplicas, err)
	// Output: created StatefulSet db 0 <nil>
}
