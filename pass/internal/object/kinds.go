package object

// This file has what the passes know about particular kinds.

import (
	"strings"

	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
)

// The names of kinds, as in an [observe.Key].
const (
	Claim          = "PersistentVolumeClaim"
	ConfigMap      = "ConfigMap"
	CRD            = "CustomResourceDefinition.apiextensions.k8s.io"
	CronJob        = "CronJob.batch"
	DaemonSet      = "DaemonSet.apps"
	Deployment     = "Deployment.apps"
	Ingress        = "Ingress.networking.k8s.io"
	Job            = "Job.batch"
	Namespace      = "Namespace"
	Pod            = "Pod"
	ReplicaSet     = "ReplicaSet.apps"
	Replication    = "ReplicationController"
	Secret         = "Secret"
	Service        = "Service"
	ServiceAccount = "ServiceAccount"
	StatefulSet    = "StatefulSet.apps"
	StorageClass   = "StorageClass.storage.k8s.io"
)

// DataKinds take data with them when they are deleted.
var DataKinds = []string{Claim, Namespace, "PersistentVolume", CRD}

// InputKinds are what a pod needs in order to start.
var InputKinds = []string{ConfigMap, Secret, ServiceAccount}

// templatePaths lead to the pod template of each built-in workload. A Pod is its own.
var templatePaths = map[string][]string{
	Pod:         {},
	CronJob:     {"spec", "jobTemplate", "spec", "template"},
	DaemonSet:   usualTemplatePath,
	Deployment:  usualTemplatePath,
	Job:         usualTemplatePath,
	ReplicaSet:  usualTemplatePath,
	Replication: usualTemplatePath,
	StatefulSet: usualTemplatePath,
}

// usualTemplatePath is also where a custom resource's pod template is looked for.
var usualTemplatePath = []string{"spec", "template"}

// volumePaths are where a StatefulSet's pod template may refer to a claim template.
var volumePaths = []string{
	"spec.template.spec.volumes",
	"spec.template.spec.containers[*].volumeMounts", "spec.template.spec.initContainers[*].volumeMounts",
	"spec.template.spec.containers[*].volumeDevices", "spec.template.spec.initContainers[*].volumeDevices",
}

// TemplatePath is nil for a kind that has no pods.
func TemplatePath(kind *observe.Kind) []string {
	if kind.Builtin {
		return templatePaths[kind.Name]
	}
	return usualTemplatePath
}

// podPart is the path of what pods are made from, or empty.
func podPart(kind *observe.Kind) string {
	if kind.Name == Pod {
		return "spec"
	}
	return strings.Join(TemplatePath(kind), ".")
}
