package controller

// This file says what a Database is made of. It sets no namespace, owner reference or default.

import (
	"crypto/rand"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

const secretSuffix = "-credentials"

var errBadTemplate = errors.New("spec.podTemplate")

var (
	databasePort = corev1.ServicePort{Name: "database", Port: 5432}
	metricsPort  = corev1.ServicePort{Name: "metrics", Port: 9187}
)

func selectorOf(db *v1alpha1.Database) map[string]string {
	return map[string]string{v1alpha1.DatabaseLabel: db.Name}
}

func metaOf(db *v1alpha1.Database, suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: db.Name + suffix, Labels: selectorOf(db)}
}

// secretOf has a new password each time. Only the first is ever written.
func secretOf(db *v1alpha1.Database) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metaOf(db, secretSuffix), StringData: map[string]string{"username": "admin", "password": rand.Text()}}
}

func configOf(db *v1alpha1.Database) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metaOf(db, ""), Data: db.Spec.Config}
}

func serviceOf(db *v1alpha1.Database, suffix string, port corev1.ServicePort) *corev1.Service {
	return &corev1.Service{ObjectMeta: metaOf(db, suffix), Spec: corev1.ServiceSpec{Selector: selectorOf(db), Ports: []corev1.ServicePort{port}}}
}

func peersOf(db *v1alpha1.Database) *corev1.Service {
	service := serviceOf(db, "-peers", databasePort)
	service.Spec.ClusterIP, service.Spec.PublishNotReadyAddresses = corev1.ClusterIPNone, true
	return service
}

// primaryOf leads to the pod that has this label.
func primaryOf(db *v1alpha1.Database, label, value string) *corev1.Service {
	service := serviceOf(db, "", databasePort)
	service.Spec.Selector[label] = value
	return service
}

func metricsOf(db *v1alpha1.Database) *corev1.Service { return serviceOf(db, "-metrics", metricsPort) }

// primaryLast ranks the pods for a rollout.
func primaryLast(pod *corev1.Pod) int32 {
	if pod.Labels[appsv1.PodIndexLabel] == "0" {
		return 1
	}
	return 0
}

func statefulSetOf(db *v1alpha1.Database) (*appsv1.StatefulSet, error) {
	template, err := specdiff.Overlay(podTemplateOf(db), db.Spec.PodTemplate)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadTemplate, err)
	}
	metav1.SetMetaDataLabel(&template.ObjectMeta, v1alpha1.DatabaseLabel, db.Name) // not the user's to change

	claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: db.Spec.StorageClassName,
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: db.Spec.Storage}},
	}}
	return &appsv1.StatefulSet{ObjectMeta: metaOf(db, ""), Spec: appsv1.StatefulSetSpec{
		Replicas: db.Spec.Replicas, ServiceName: peersOf(db).Name, Selector: &metav1.LabelSelector{MatchLabels: selectorOf(db)},
		Template: template, VolumeClaimTemplates: []corev1.PersistentVolumeClaim{claim},
	}}, nil
}

// inZone returns the copy of a set that is for one zone.
func inZone(set *appsv1.StatefulSet, zone string) *appsv1.StatefulSet {
	set = set.DeepCopy()
	set.Name += "-" + zone
	for _, labels := range []map[string]string{set.Labels, set.Spec.Selector.MatchLabels, set.Spec.Template.Labels} {
		labels[v1alpha1.ZoneLabel] = zone
	}
	set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement // a member may not be ready before there is a quorum

	// It is only a preference, so that the sample runs on one node.
	if pod := &set.Spec.Template.Spec; pod.Affinity == nil {
		pod.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: corev1.NodeSelectorTerm{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}},
			}}},
		}}
	}
	return set
}

func podTemplateOf(db *v1alpha1.Database) corev1.PodTemplateSpec {
	config, secret := corev1.LocalObjectReference{Name: db.Name}, corev1.LocalObjectReference{Name: db.Name + secretSuffix}
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{
			Name: "database", Image: db.Spec.Image, Resources: db.Spec.Resources,
			Env: []corev1.EnvVar{{Name: "PASSWORD", ValueFrom: &corev1.EnvVarSource{
				SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: secret, Key: "password"},
			}}},
			VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}, {Name: "config", MountPath: "/etc/database"}},
		}},
		Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: config},
		}}},
	}}
}
