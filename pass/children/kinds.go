package children

// This file has what the pass knows about particular kinds, apart from how it keeps them.

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

var (
	claimKind          = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	configMapKind      = schema.GroupKind{Kind: "ConfigMap"}
	podKind            = schema.GroupKind{Kind: "Pod"}
	secretKind         = schema.GroupKind{Kind: "Secret"}
	serviceKind        = schema.GroupKind{Kind: "Service"}
	serviceAccountKind = schema.GroupKind{Kind: "ServiceAccount"}
	controllerKind     = schema.GroupKind{Kind: "ReplicationController"}
	cronJobKind        = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	jobKind            = schema.GroupKind{Group: "batch", Kind: "Job"}
	daemonSetKind      = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	deploymentKind     = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	replicaSetKind     = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	statefulSetKind    = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	ingressKind        = schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
	storageClassKind   = schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
)

// dataKinds take data with them when they are deleted.
var dataKinds = sets.New(
	claimKind,
	schema.GroupKind{Kind: "Namespace"},
	schema.GroupKind{Kind: "PersistentVolume"},
	schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"},
)

// inputKinds are what a pod needs in order to start.
var inputKinds = sets.New(configMapKind, secretKind, serviceAccountKind)

const firstOrder = -2

// groundKinds are written first within their wave, the lowest number first, since others cannot do without them.
var groundKinds = map[schema.GroupKind]int{
	{Kind: "Namespace"}: firstOrder,
	{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}: firstOrder,
	configMapKind: -1, secretKind: -1, serviceAccountKind: -1,
}

// templatePaths lead to the pod template of each built-in workload. A Pod is its own.
var templatePaths = map[schema.GroupKind][]string{
	podKind:         {},
	controllerKind:  usualTemplatePath,
	cronJobKind:     {"spec", "jobTemplate", "spec", "template"},
	daemonSetKind:   usualTemplatePath,
	deploymentKind:  usualTemplatePath,
	jobKind:         usualTemplatePath,
	replicaSetKind:  usualTemplatePath,
	statefulSetKind: usualTemplatePath,
}

// usualTemplatePath is also where a custom resource's pod template is looked for.
var usualTemplatePath = []string{"spec", "template"}
