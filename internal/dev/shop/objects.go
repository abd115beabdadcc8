// Package shop is a small operator for the tests that run the passes on a passtest.Cluster. It uses only what a user
// could.
package shop

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"
)

// Namespace holds all of a test's objects.
const Namespace = "shop"

// An App is the owner. What it is to have is in the test's own variables, and Spec.Edits counts their changes.
type App struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		Edits int `json:"edits"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions,omitempty"`
	} `json:"status,omitzero"`
}

// DeepCopyObject makes an App a runtime.Object.
func (a *App) DeepCopyObject() runtime.Object {
	clone := *a
	a.DeepCopyInto(&clone.ObjectMeta)
	clone.Status.Conditions = slices.Clone(a.Status.Conditions)
	return &clone
}

// SetReady reports whether it has changed the status.
func (a *App) SetReady(ready metav1.Condition, now metav1.Time) bool {
	ready.LastTransitionTime = now
	return meta.SetStatusCondition(&a.Status.Conditions, ready)
}

// Scheme knows App and the kinds of its children.
var Scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(schema.GroupVersion{Group: "example.com", Version: "v1"}, &App{})
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme, storagev1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}()

// Named returns the metadata of an object in the Namespace.
func Named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: Namespace, Name: name} }

// NewApp returns the owner, called app.
func NewApp() *App { return &App{ObjectMeta: Named("app")} }

// Class returns the StorageClass of the claims, which lets them grow.
func Class() *storagev1.StorageClass {
	return &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "ssd"}, Provisioner: "example.com/ssd", AllowVolumeExpansion: ptr.To(true)}
}

// Template returns a pod template with one container, whose image is name:1.
func Template(name string) corev1.PodTemplateSpec {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("1Gi")}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: name, Image: name + ":1", Resources: corev1.ResourceRequirements{Requests: requests}}}},
	}
}

// StatefulSet returns the set db: three pods, each with a claim data of 1Gi.
func StatefulSet() *appsv1.StatefulSet {
	claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: ptr.To("ssd"),
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
	return &appsv1.StatefulSet{ObjectMeta: Named("db"), Spec: appsv1.StatefulSetSpec{
		Replicas: ptr.To[int32](3), ServiceName: "db", Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}},
		Template: Template("db"), VolumeClaimTemplates: []corev1.PersistentVolumeClaim{claim},
	}}
}

// SetImage changes the image of a template's container.
func SetImage(template *corev1.PodTemplateSpec, image string) {
	template.Spec.Containers[0].Image = image
}

// SetCPU changes the request of a template's container.
func SetCPU(template *corev1.PodTemplateSpec, amount string) {
	template.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse(amount)
}

// SetStorage changes the size of a set's claims.
func SetStorage(set *appsv1.StatefulSet, size string) {
	set.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse(size)
}

// Deployment returns the Deployment web, with two pods.
func Deployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: Named("web"), Spec: appsv1.DeploymentSpec{
		Replicas: ptr.To[int32](2), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}, Template: Template("web"),
	}}
}

// Job returns the Job migrate.
func Job() *batchv1.Job {
	job := &batchv1.Job{ObjectMeta: Named("migrate"), Spec: batchv1.JobSpec{Template: Template("migrate")}}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return job
}

// Service returns a Service with one port.
func Service(name string) *corev1.Service {
	return &corev1.Service{ObjectMeta: Named(name), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
}

// Config returns the ConfigMap config, with one value under the key mode.
func Config(mode string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: Named("config"), Data: map[string]string{"mode": mode}}
}

// Secret returns the Secret credentials.
func Secret(password string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: Named("credentials"), StringData: map[string]string{"password": password}}
}

// UseConfig makes a template's container read Config.
func UseConfig(template *corev1.PodTemplateSpec) {
	source := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "config"}}
	template.Spec.Containers[0].EnvFrom = append(template.Spec.Containers[0].EnvFrom, corev1.EnvFromSource{ConfigMapRef: source})
}

// UseSecret makes a template's container read Secret.
func UseSecret(template *corev1.PodTemplateSpec) {
	source := &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "credentials"}}
	template.Spec.Containers[0].EnvFrom = append(template.Spec.Containers[0].EnvFrom, corev1.EnvFromSource{SecretRef: source})
}
