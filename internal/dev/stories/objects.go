package stories

import (
	"reflect"
	"strings"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

const podKind, claimKind, setKind, revisionKind = "Pod", "PersistentVolumeClaim", "StatefulSet", "ControllerRevision"

var scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	for kind := range shop.Scheme.AllKnownTypes() {
		object, err := shop.Scheme.New(kind)
		utilruntime.Must(err)
		scheme.AddKnownTypeWithName(kind, object)
	}
	utilruntime.Must(rbacv1.AddToScheme(scheme))
	utilruntime.Must(policyv1.AddToScheme(scheme))
	return scheme
}()

func kindOf(o pass.Object) string {
	if kind := o.GetObjectKind().GroupVersionKind().Kind; kind != "" {
		return kind
	}
	return reflect.TypeOf(o).Elem().Name()
}

func copyOf[T pass.Object](o T) T {
	clone, _ := o.DeepCopyObject().(T)
	return clone
}

func sizeOf(claim *corev1.PersistentVolumeClaim) string {
	return claim.Spec.Resources.Requests.Storage().String()
}

// local lets an object of shop's take the owner's namespace, and keeps its pods from a real scheduler.
func local[T pass.Object](o T) T {
	o.SetNamespace("")
	if template := TemplateOf(o); template != nil {
		template.Spec.SchedulerName = "simulated"
	}
	return o
}

// TemplateOf returns the pod template of a workload, or nil.
func TemplateOf(o pass.Object) *corev1.PodTemplateSpec {
	switch o := o.(type) {
	case *appsv1.StatefulSet:
		return &o.Spec.Template
	case *appsv1.Deployment:
		return &o.Spec.Template
	case *batchv1.Job:
		return &o.Spec.Template
	}
	return nil
}

func newStatefulSet() *appsv1.StatefulSet {
	set := local(shop.StatefulSet())
	set.Spec.Template.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	return set
}

func credentials() children.Child {
	return children.Child{Desired: local(shop.Secret("")), Once: []string{"data.password"}}
}

func config(name string) *corev1.ConfigMap {
	config := local(shop.Config("a"))
	config.Name = name
	return config
}

// role has the name of the namespace, so that stories on one cluster do not share it.
func (w *world) role() *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}
}

// add lists a child, and returns its Desired for a later edit.
func add[T pass.Object](w *world, desired T, child children.Child) T {
	child.Desired = local(desired)
	w.children = append(w.children, child)
	return desired
}

// useCredentials makes the set roll with a Secret that has a generated password. Alone there is no such thing.
func (w *world) useCredentials() {
	if w.pass == Kept {
		w.children, w.kept.RollOnConfigChange = append(w.children, credentials()), true
		shop.UseSecret(&w.set.Spec.Template)
	}
}

func (w *world) setImage(image string) { shop.SetImage(&w.set.Spec.Template, image) }
func (w *world) setCPU(amount string)  { shop.SetCPU(&w.set.Spec.Template, amount) }
func (w *world) setReplicas(n int32)   { w.set.Spec.Replicas = &n }
func (w *world) grow()                 { shop.SetStorage(w.set, "2Gi") }
func (w *world) upgrade()              { w.setImage("db:2") }

func (w *world) setMemory(amount string) {
	w.set.Spec.Template.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse(amount)
}

func (w *world) setPartition(ordinal int32) {
	w.set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: &ordinal}
}

func (w *world) deleteClaimsWithTheSet() {
	w.set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Delete", WhenScaled: "Retain"}
}

// quota creates one from pairs of a resource and an amount.
func (w *world) quota(name string, scopes *corev1.ScopeSelector, hard ...string) *corev1.ResourceQuota {
	quota := &corev1.ResourceQuota{ObjectMeta: w.named(name), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{}, ScopeSelector: scopes}}
	for i := 0; i < len(hard); i += 2 {
		quota.Spec.Hard[corev1.ResourceName(hard[i])] = resource.MustParse(hard[i+1])
	}
	w.Create(quota)
	return quota
}

// pinTags adds a webhook that pins each tag to the digest "old", and to "new" once the tags have moved.
func (w *world) pinTags(onUpdate bool) (moveTags func()) {
	var moved atomic.Bool
	w.Mutate(Webhook{OnUpdate: onUpdate, Mutate: func(template *corev1.PodTemplateSpec) {
		if container := &template.Spec.Containers[0]; !strings.Contains(container.Image, "@") {
			container.Image += map[bool]string{false: "@old", true: "@new"}[moved.Load()]
		}
	}})
	return func() { moved.Store(true) }
}
