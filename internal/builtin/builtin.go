// Package builtin knows which kinds come with Kubernetes, and which of them have no namespace.
package builtin

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// groups gives the API group of each folder of Go types.
var groups = map[string]string{
	"k8s.io/api/admissionregistration": "admissionregistration.k8s.io",
	"k8s.io/api/apiserverinternal":     "internal.apiserver.k8s.io",
	"k8s.io/api/apps":                  "apps",
	"k8s.io/api/autoscaling":           "autoscaling",
	"k8s.io/api/batch":                 "batch",
	"k8s.io/api/certificates":          "certificates.k8s.io",
	"k8s.io/api/coordination":          "coordination.k8s.io",
	"k8s.io/api/core":                  "",
	"k8s.io/api/discovery":             "discovery.k8s.io",
	"k8s.io/api/events":                "events.k8s.io",
	"k8s.io/api/flowcontrol":           "flowcontrol.apiserver.k8s.io",
	"k8s.io/api/networking":            "networking.k8s.io",
	"k8s.io/api/node":                  "node.k8s.io",
	"k8s.io/api/policy":                "policy",
	"k8s.io/api/rbac":                  "rbac.authorization.k8s.io",
	"k8s.io/api/resource":              "resource.k8s.io",
	"k8s.io/api/scheduling":            "scheduling.k8s.io",
	"k8s.io/api/storage":               "storage.k8s.io",
	"k8s.io/api/storagemigration":      "storagemigration.k8s.io",

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions": "apiextensions.k8s.io",
	"k8s.io/kube-aggregator/pkg/apis/apiregistration":       "apiregistration.k8s.io",
}

var groupNames = sets.New(slices.Collect(maps.Values(groups))...)

// clusterScoped has no groups, since no two built-in kinds of one name differ in scope.
var clusterScoped = sets.New(
	"APIService", "CSIDriver", "CSINode", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding",
	"ClusterTrustBundle", "ComponentStatus", "CustomResourceDefinition", "DeviceClass", "DeviceTaintRule",
	"FlowSchema", "IPAddress", "IngressClass", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
	"MutatingWebhookConfiguration", "Namespace", "Node", "PersistentVolume", "PriorityClass",
	"PriorityLevelConfiguration", "ResourceSlice", "RuntimeClass", "ServiceCIDR", "StorageClass", "StorageVersion",
	"StorageVersionMigration", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	"ValidatingWebhookConfiguration", "VolumeAttachment", "VolumeAttributesClass",
)

// Is reports whether the kind comes with Kubernetes.
func Is(kind schema.GroupKind) bool { return groupNames.Has(kind.Group) }

// ClusterScoped reports whether the kind is a built-in one whose objects have no namespace.
func ClusterScoped(kind schema.GroupKind) bool { return Is(kind) && clusterScoped.Has(kind.Kind) }

// KindOf names a built-in Go type, whose objects seldom state their kind, and gives the stated kind of any other.
func KindOf(object runtime.Object) schema.GroupKind {
	if t := reflect.TypeOf(object); t.Kind() == reflect.Pointer {
		path := t.Elem().PkgPath()
		if group, ok := groups[path[:max(0, strings.LastIndexByte(path, '/'))]]; ok {
			return schema.GroupKind{Group: group, Kind: t.Elem().Name()}
		}
	}
	return object.GetObjectKind().GroupVersionKind().GroupKind()
}
