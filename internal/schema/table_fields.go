package schema

import (
	"encoding/base64"
	"maps"
	"strings"
)

// Identity is what names an object. It is no part of the content of the object that is compared.
var Identity = []string{"apiVersion", "kind", "metadata.name", "metadata.generateName", "metadata.namespace"}

// serverSet fields are never compared or written.
var serverSet = []row{
	"meta/v1.ObjectMeta uid resourceVersion generation selfLink managedFields",
	"meta/v1.ObjectMeta creationTimestamp deletionTimestamp deletionGracePeriodSeconds",
	"apps/v1.StatefulSetSpec volumeClaimTemplates[*].apiVersion volumeClaimTemplates[*].kind",
	"core/v1.PersistentVolumeClaim status", // also as a template, where the server fills it in
}

// meaningfulZeros are set even as the zero of a Go field.
var meaningfulZeros = []row{
	"core/v1.EnvVar value",
	"core/v1.HTTPHeader value",
	"core/v1.ISCSIVolumeSource lun",
	"core/v1.ISCSIPersistentVolumeSource lun",
	"networking/v1.NetworkPolicySpec podSelector",
	"scheduling/v1.PriorityClass value",
}

// scaled fields pass to an autoscaler when their owner stops setting them.
var scaled = []row{
	"apps/v1.DeploymentSpec replicas",
	"apps/v1.ReplicaSetSpec replicas",
	"apps/v1.StatefulSetSpec replicas",
	"core/v1.ReplicationControllerSpec replicas",
}

// secrets are never printed. Annotations are among them since a last-applied copy holds the data.
var secrets = []row{"core/v1.Secret data stringData metadata.annotations"}

// The names of types that have rules outside the tables.
const (
	Secret     = "core/v1.Secret"
	ObjectMeta = "meta/v1.ObjectMeta"
)

// HoldsSecrets reports whether a field or key may hold secret values although its type does not say so: any of
// a Secret's but the known harmless ones, and a last-applied copy of whatever object.
func HoldsSecrets(name string, ofSecret bool) bool {
	return ofSecret && name != "metadata" && name != "type" && name != "immutable" || strings.Contains(name, "/last-applied")
}

// serverKeys are labels and annotations that the server or its controllers keep putting back.
var serverKeys = map[string]bool{
	"kubernetes.io/metadata.name": true, "deployment.kubernetes.io/revision": true, "deprecated.daemonset.template.generation": true,
	"batch.kubernetes.io/controller-uid": true, "batch.kubernetes.io/job-name": true, "controller-uid": true, "job-name": true,
}

// IsServerKey reports whether a key, in a map of the struct with that name, is a label or an annotation that
// Kubernetes itself sets.
func IsServerKey(structName, key string) bool { return structName == "metadata" && serverKeys[key] }

// rewritten are the fields without which rewrites and discards do nothing.
var rewritten = []row{
	"core/v1.Secret stringData",
	"core/v1.PodSpec serviceAccount",
	"core/v1.ServiceSpec sessionAffinityConfig",
	"rbac/v1.ClusterRole aggregationRule",
}

// consulted are, for the two widest structs, all the fields that have or are read by a row of that struct, so
// that the others need not be converted. A struct with rows that is not listed here is converted whole.
var consulted = []row{
	"core/v1.Container image imagePullPolicy",
	"core/v1.PodSpec serviceAccount serviceAccountName runtimeClassName",
}

// rewrites do what the server does to an object on receiving it.
var rewrites = map[string]func(Object){
	"core/v1.Secret":  foldStringData,
	"core/v1.PodSpec": fillServiceAccountName,
}

// discards drop from a desired object what would never stick.
var discards = map[string]func(Object){
	"core/v1.PodSpec": func(spec Object) {
		if Text(spec["serviceAccount"]) != Text(spec["serviceAccountName"]) {
			delete(spec, "serviceAccount")
		}
	},
	"core/v1.ServiceSpec": func(spec Object) {
		if spec["sessionAffinity"] != "ClientIP" {
			delete(spec, "sessionAffinityConfig")
		}
	},
	"rbac/v1.ClusterRole": func(role Object) {
		if role["aggregationRule"] != nil {
			delete(role, "rules")
		}
	},
}

// plainContainers are the names under which, in an object of unknown type, {} means no more than absence.
// Elsewhere it may be a choice, as in emptyDir: {}.
var plainContainers = map[string]bool{
	"annotations": true, "labels": true, "limits": true, "matchLabels": true, "metadata": true,
	"nodeSelector": true, "requests": true, "resources": true,
}

// IsPlainContainer reports whether an object of unknown type under this name only holds its members.
func IsPlainContainer(name string) bool { return plainContainers[name] }

func foldStringData(secret Object) {
	plain, _ := Lookup(secret, "stringData").(Object)
	delete(secret, "stringData")
	if len(plain) == 0 {
		return
	}
	data := Object{}
	if given, ok := Lookup(secret, "data").(Object); ok {
		maps.Copy(data, given)
	}
	for key, value := range plain {
		data[key] = base64.StdEncoding.EncodeToString([]byte(Text(value)))
	}
	secret["data"] = data
}

func fillServiceAccountName(spec Object) {
	if alias := Text(spec["serviceAccount"]); alias != "" && Text(spec["serviceAccountName"]) == "" {
		spec["serviceAccountName"] = alias
	}
}

func skip(f *Field) { f.Skipped = true }

func addFieldRules(s ruleSet) {
	s.add(skip, serverSet...)
	s.add(func(f *Field) { f.Consulted = true }, consulted...)
	s.add(func(f *Field) { f.ZeroIsSet = true }, meaningfulZeros...)
	s.add(func(f *Field) { f.Kept = true }, scaled...)
	s.add(func(f *Field) { f.Type.Sensitive = true }, secrets...)
	s.add(func(f *Field) { f.Rewritten = true }, rewritten...)
}
