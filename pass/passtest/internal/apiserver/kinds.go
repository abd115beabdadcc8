package apiserver

import (
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/api/validation/path"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reconcilekit/reconcilekit/internal/builtin"
)

// unmodelled has the kinds whose mere presence would change a real server's answers, and what a test can do instead.
var unmodelled = map[schema.GroupKind]string{
	{Kind: "LimitRange"}: "a Hook can set or refuse a pod's resources",
}

// generational has the built-in kinds that count the changes to their spec.
var generational = sets.New(
	"CronJob", "CustomResourceDefinition", "DaemonSet", "Deployment", "Ingress", "IngressClass", "Job", "MutatingWebhookConfiguration",
	"NetworkPolicy", "Pod", "PodDisruptionBudget", "PodTemplate", "PriorityClass", "ReplicaSet", "ReplicationController", "StatefulSet",
	"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
)

func hasGeneration(kind schema.GroupKind) bool {
	return !builtin.Is(kind) || generational.Has(kind.Kind)
}

// nameRules has the kinds whose names are not DNS subdomains.
var nameRules = map[schema.GroupKind]validation.ValidateNameFunc{
	{Kind: "Namespace"}:                  validation.NameIsDNSLabel,
	{Kind: "Service"}:                    validation.NameIsDNS1035Label,
	{Group: "apps", Kind: "StatefulSet"}: validation.NameIsDNSLabel,

	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}:        path.ValidatePathSegmentName,
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"}: path.ValidatePathSegmentName,
	{Group: "rbac.authorization.k8s.io", Kind: "Role"}:               path.ValidatePathSegmentName,
	{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"}:        path.ValidatePathSegmentName,
}

// quotaNames has the kinds that a ResourceQuota counts under a plain name, beside count/<resource>.
var quotaNames = sets.New("configmaps", "persistentvolumeclaims", "pods", "replicationcontrollers", "secrets", "services")
