package schema

import (
	"cmp"
	"strings"
)

// What upstream's markers do not say about lists. Without a row here, a keyed list or a set is unordered,
// and an atomic list is ordered: a needless write is a smaller fault than a missed one.

var orderedLists = []row{
	"core/v1.PodSpec initContainers",
	"admissionregistration/v1.MutatingWebhookConfiguration webhooks",
	"admissionregistration/v1.ValidatingAdmissionPolicySpec variables",
	"discovery/v1.Endpoint addresses",
}

var unorderedLists = []row{
	"meta/v1.LabelSelector matchExpressions",
	"meta/v1.LabelSelectorRequirement values",
	"core/v1.PodSpec tolerations readinessGates",
	"core/v1.PodSecurityContext supplementalGroups sysctls",
	"core/v1.Container resizePolicy",
	"core/v1.Capabilities add drop",
	"core/v1.NodeSelector nodeSelectorTerms",
	"core/v1.NodeSelectorTerm matchExpressions matchFields",
	"core/v1.NodeSelectorRequirement values",
	"core/v1.NodeAffinity preferredDuringSchedulingIgnoredDuringExecution",
	"core/v1.PodAffinity requiredDuringSchedulingIgnoredDuringExecution preferredDuringSchedulingIgnoredDuringExecution",
	"core/v1.PodAntiAffinity requiredDuringSchedulingIgnoredDuringExecution preferredDuringSchedulingIgnoredDuringExecution",
	"core/v1.PodAffinityTerm namespaces matchLabelKeys mismatchLabelKeys",
	"core/v1.TopologySpreadConstraint matchLabelKeys",
	"core/v1.TopologySelectorTerm matchLabelExpressions",
	"core/v1.TopologySelectorLabelRequirement values",
	"core/v1.ConfigMapVolumeSource items",
	"core/v1.SecretVolumeSource items",
	"core/v1.DownwardAPIVolumeSource items",
	"core/v1.PersistentVolumeClaimSpec accessModes",
	"core/v1.PersistentVolumeSpec accessModes",
	"core/v1.ServiceSpec externalIPs loadBalancerSourceRanges",
	"core/v1.ServiceAccount imagePullSecrets",
	"core/v1.Endpoints subsets",
	"core/v1.EndpointSubset addresses notReadyAddresses ports",
	"core/v1.ResourceQuotaSpec scopes",
	"core/v1.ScopeSelector matchExpressions",
	"core/v1.NamespaceSpec finalizers",
	"core/v1.NodeSpec taints",
	"admissionregistration/v1.MutatingWebhook rules",
	"admissionregistration/v1.ValidatingWebhook rules",
	"admissionregistration/v1.RuleWithOperations operations",
	"admissionregistration/v1.Rule apiGroups apiVersions resources",
	"autoscaling/v2.HorizontalPodAutoscalerSpec metrics",
	"autoscaling/v2.HPAScalingRules policies",
	"discovery/v1.EndpointSlice endpoints ports",
	"networking/v1.NetworkPolicySpec ingress egress policyTypes",
	"networking/v1.NetworkPolicyIngressRule ports from",
	"networking/v1.NetworkPolicyEgressRule ports to",
	"networking/v1.IPBlock except",
	"networking/v1.IngressTLS hosts",
	"node/v1.Scheduling tolerations",
	"rbac/v1.Role rules",
	"rbac/v1.ClusterRole rules",
	"rbac/v1.AggregationRule clusterRoleSelectors",
	"rbac/v1.RoleBinding subjects",
	"rbac/v1.ClusterRoleBinding subjects",
	"rbac/v1.PolicyRule verbs apiGroups resources resourceNames nonResourceURLs",
	"storage/v1.StorageClass allowedTopologies",
}

var referencingLists = []row{"core/v1.Container env", "core/v1.EphemeralContainerCommon env"}

// sharedMembers are atomic, yet written into by others.
var sharedMembers = []row{
	// Admission adds the default tolerations and a RuntimeClass's; load balancer controllers add gates.
	"core/v1.Pod spec.tolerations spec.readinessGates",
	// OpenShift drops further capabilities.
	"core/v1.Pod spec.containers[*].securityContext.capabilities.drop spec.initContainers[*].securityContext.capabilities.drop",
	// The server merges matchLabelKeys into these selectors.
	"core/v1.Pod spec.topologySpreadConstraints[*].labelSelector.matchExpressions",
	"core/v1.Pod spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[*].labelSelector.matchExpressions",
	"core/v1.Pod spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[*].labelSelector.matchExpressions",
	"core/v1.Pod spec.affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution[*].podAffinityTerm.labelSelector.matchExpressions",
	"core/v1.Pod spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[*].podAffinityTerm.labelSelector.matchExpressions",
	// OpenShift adds its registry's secret.
	"core/v1.ServiceAccount imagePullSecrets",
	// A dual-stack cluster adds the second family.
	"core/v1.ServiceSpec clusterIPs ipFamilies",
	"core/v1.NamespaceSpec finalizers",
	"core/v1.NodeSpec taints",
	// AKS exempts its own namespaces.
	"admissionregistration/v1.MutatingWebhook namespaceSelector.matchExpressions",
	"admissionregistration/v1.ValidatingWebhook namespaceSelector.matchExpressions",
}

// exactTypes are those where an added field changes what is selected, or who may do what.
var exactTypes = map[string]bool{
	"meta/v1.LabelSelector":                  true,
	"core/v1.NodeSelector":                   true,
	"core/v1.NodeSelectorTerm":               true,
	"core/v1.ScopeSelector":                  true,
	"core/v1.TopologySelectorTerm":           true,
	"networking/v1.NetworkPolicyIngressRule": true,
	"networking/v1.NetworkPolicyEgressRule":  true,
	"rbac/v1.PolicyRule":                     true,
	"rbac/v1.Subject":                        true,
}

// usualLists describe a list of built-in items that has no markers: a custom resource's, or one on its own.
var usualLists = map[string]struct {
	keys  []string
	order Order
}{
	"meta/v1.OwnerReference":       {[]string{"uid"}, Unordered},
	"core/v1.Container":            {[]string{"name"}, Ordered}, // they may be init containers
	"core/v1.ContainerPort":        {[]string{"containerPort", "protocol"}, Unordered},
	"core/v1.EnvVar":               {[]string{"name"}, OrderedByReference},
	"core/v1.LocalObjectReference": {[]string{"name"}, Unordered},
	"core/v1.ServicePort":          {[]string{"port", "protocol"}, Unordered},
	"core/v1.Toleration":           {nil, Unordered},
	"core/v1.Volume":               {[]string{"name"}, Unordered},
	"core/v1.VolumeMount":          {[]string{"mountPath"}, Unordered},
	"rbac/v1.PolicyRule":           {nil, Unordered},
	"rbac/v1.Subject":              {nil, Unordered},
}

// spareKeys tell items apart where their key is empty: a fake client gives objects no UID.
var spareKeys = map[string][]string{"meta/v1.OwnerReference": {"apiVersion", "kind", "name"}}

// OrderOfKeyed returns what order means in a custom resource's keyed list of that name.
func OrderOfKeyed(name string, list *Type) Order {
	items := list.Items()
	switch {
	case name == "initContainers":
		return Ordered
	case name == "env", items.Field("value") != nil && items.Field("valueFrom") != nil:
		return OrderedByReference
	}
	return Unordered
}

func addListRules(s ruleSet) {
	s.add(func(f *Field) { f.Type.Order = Ordered }, orderedLists...)
	s.add(func(f *Field) { f.Type.Order = Unordered }, unorderedLists...)
	s.add(func(f *Field) { f.Type.Order = OrderedByReference }, referencingLists...)
	s.add(func(f *Field) { f.Type.Shared = true }, sharedMembers...)
	s.add(func(f *Field) { f.Type.Refilled = true }, "core/v1.Pod spec.tolerations", "core/v1.ServiceSpec clusterIPs ipFamilies")
	// Admission merges a RuntimeClass's node selector into the pod's.
	s.add(func(f *Field) {
		f.SharedIf = func(spec Object) bool { return spec["runtimeClassName"] != nil }
	}, "core/v1.Pod spec.nodeSelector")

	portName := func(port any) string { return Text(Lookup(port, "name")) }
	// Port names are unique, and only a Service's single port may have none.
	s.add(func(f *Field) {
		f.Type.UniqueName = func(port any) (string, bool) { return portName(port), true }
		f.Type.SpareName = func(port any) string {
			return strings.ToLower(cmp.Or(Text(Lookup(port, "protocol")), "TCP")) + "-" + Text(Lookup(port, "port"))
		}
	}, "core/v1.ServiceSpec ports")
	s.add(func(f *Field) {
		f.Type.UniqueName = func(port any) (string, bool) { return portName(port), portName(port) != "" }
	}, "core/v1.Container ports")
}
