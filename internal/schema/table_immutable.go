package schema

import (
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// restrictions are the updates that the server's validation refuses, or that its storage ignores. Where
// releases differ, a row follows the oldest that is supported.
var restrictions = []restriction{
	{"apps/v1.Deployment spec.selector", nil},
	{"apps/v1.DaemonSet spec.selector", nil},
	{"apps/v1.ReplicaSet spec.selector", nil},
	{"apps/v1.StatefulSet spec.selector spec.volumeClaimTemplates spec.serviceName spec.podManagementPolicy", nil},
	{"apps/v1.Deployment spec.template.metadata.labels", stillSelected},
	{"apps/v1.DaemonSet spec.template.metadata.labels", stillSelected},
	{"apps/v1.ReplicaSet spec.template.metadata.labels", stillSelected},
	{"apps/v1.StatefulSet spec.template.metadata.labels", stillSelected},
	{"apps/v1.StatefulSet spec.template.spec.containers[*].volumeMounts spec.template.spec.initContainers[*].volumeMounts", mountsNoNewClaim},
	{"apps/v1.StatefulSet spec.template.spec.containers spec.template.spec.volumes", notReplacedByNewClaim},
	{"apps/v1.ControllerRevision data", nil},

	{"batch/v1.Job spec.selector spec.completionMode spec.podFailurePolicy spec.backoffLimitPerIndex spec.managedBy spec.successPolicy", nil},
	{"batch/v1.Job spec.template", schedulesSuspendedJob},
	{"batch/v1.Job spec.completions", scalesIndexedJob},

	{"core/v1.Pod spec", updatesPod},
	{"core/v1.Service spec.clusterIP spec.clusterIPs spec.ipFamilies", keepsAddress},
	{"core/v1.Service spec.type spec.ports[*].nodePort spec.externalTrafficPolicy spec.healthCheckNodePort", notExposingHeadless},
	{"core/v1.Service spec.loadBalancerSourceRanges spec.loadBalancerClass spec.loadBalancerIP spec.allocateLoadBalancerNodePorts", notExposingHeadless},
	{"core/v1.Service spec.loadBalancerClass", func(u Update) bool {
		return u.was("spec.type") != "LoadBalancer" || u.becomes("spec.type") != "LoadBalancer"
	}},
	{"core/v1.Service spec.healthCheckNodePort", func(u Update) bool { return u.From == nil || u.To == nil }},
	{"core/v1.PersistentVolumeClaim spec", updatesClaim},
	{`core/v1.PersistentVolumeClaim metadata.annotations["volume.beta.kubernetes.io/storage-class"]`, movesClassToSpec},
	{"core/v1.PersistentVolume spec", updatesVolume},
	{"core/v1.Secret type", nil},
	{"core/v1.Secret data immutable", notSealed},
	{"core/v1.ConfigMap data binaryData immutable", notSealed},
	{"core/v1.ResourceQuota spec.scopes", nil},
	{"core/v1.Namespace spec.finalizers", nil},
	{"core/v1.Node spec.podCIDR spec.podCIDRs spec.providerID", fromUnset},

	{"discovery/v1.EndpointSlice addressType", nil},
	{"networking/v1.IPAddress spec.parentRef", nil},
	{"networking/v1.IngressClass spec.controller", nil},
	{"node/v1.RuntimeClass handler", nil},
	{"rbac/v1.RoleBinding roleRef", nil},
	{"rbac/v1.ClusterRoleBinding roleRef", nil},
	{"resource/v1.ResourceClaim spec", nil},
	{"resource/v1.ResourceClaimTemplate spec", nil},
	{"scheduling/v1.PriorityClass value preemptionPolicy", nil},
	{"storage/v1.StorageClass provisioner parameters reclaimPolicy volumeBindingMode", nil},
	{"storage/v1.CSIDriver spec.attachRequired spec.volumeLifecycleModes", nil},
	{"storage/v1.CSIStorageCapacity storageClassName nodeTopology", nil},
	{"storage/v1.VolumeAttachment spec", nil},
	{"storage/v1.VolumeAttributesClass driverName parameters", nil},
}

// foreignRestrictions are those of kinds and fields that the oldest supported k8s.io/api lacks, by group and kind.
var foreignRestrictions = map[string][]restriction{
	"apiextensions.k8s.io/CustomResourceDefinition": {
		{"apiextensions/v1.CustomResourceDefinition spec.group spec.names.plural", nil},
		{"apiextensions/v1.CustomResourceDefinition spec.scope spec.names.kind", notEstablished},
	},
	"certificates.k8s.io/ClusterTrustBundle": {{"certificates/v1.ClusterTrustBundle spec.signerName", nil}},
	"batch/Job": {{"batch/v1.Job spec.scheduling", func(u Update) bool {
		return u.Path[len(u.Path)-1].Name == "minCount" && u.From != nil && u.To != nil
	}}},
}

func notEstablished(u Update) bool {
	conditions, _ := u.was("status.conditions").([]any)
	return !slices.ContainsFunc(conditions, func(c any) bool { return Lookup(c, "type") == "Established" && Lookup(c, "status") == "True" })
}

// movesClassToSpec holds where the annotation goes while the spec takes its value over, or where it is empty.
func movesClassToSpec(u Update) bool {
	return Text(u.From) == Text(u.To) || u.To == nil && u.was("spec.storageClassName") == nil && Untyped.Equal(u.From, u.becomes("spec.storageClassName"))
}

func fromUnset(u Update) bool { return u.From == nil }
func notSealed(u Update) bool { return u.was("immutable") != true }

// stillSelected holds unless a template's label leaves the selector, which cannot follow it.
func stillSelected(u Update) bool {
	label := u.Path[len(u.Path)-1].Name
	if value := Lookup(u.was("spec.selector.matchLabels"), label); value != nil && !Untyped.Equal(value, u.To) {
		return false
	}
	return !slices.ContainsFunc(expressionsByKey(u)[label], func(e any) bool {
		values, _ := Lookup(e, "values").([]any)
		listed := u.To != nil && slices.Contains(values, any(Text(u.To)))
		violated := map[string]bool{"In": !listed, "NotIn": listed, "Exists": u.To == nil, "DoesNotExist": u.To != nil}
		return violated[Text(Lookup(e, "operator"))]
	})
}

func expressionsByKey(u Update) map[string][]any {
	const path = "spec.selector.matchExpressions"
	return noted(u, "by key", path, func() map[string][]any {
		byKey := map[string][]any{}
		expressions, _ := u.was(path).([]any)
		for _, e := range expressions {
			key := Text(Lookup(e, "key"))
			byKey[key] = append(byKey[key], e)
		}
		return byKey
	})
}

// addsLateFinalizer holds for the one restriction that all kinds have.
func addsLateFinalizer(u Update) bool {
	return u.To != nil && len(u.Path) > 1 && u.Path[0].Name == "metadata" && u.Path[1].Name == "finalizers" && u.was("metadata.deletionTimestamp") != nil
}

func schedulesSuspendedJob(u Update) bool {
	return u.was("spec.suspend") == true && u.was("status.startTime") == nil && (u.under(
		"spec.template.metadata.labels", "spec.template.metadata.annotations", "spec.template.spec.nodeSelector",
		"spec.template.spec.tolerations", "spec.template.spec.schedulingGates", "spec.template.spec.affinity.nodeAffinity",
	) || u.under("spec.template.spec.affinity") && onlyNodeAffinity(u))
}

// onlyNodeAffinity holds where a whole affinity comes or goes, and has nothing to do with other pods.
func onlyNodeAffinity(u Update) bool {
	affinity, _ := Open(u.To).(Object)
	if u.To == nil {
		affinity, _ = Open(u.From).(Object)
	}
	return len(affinity) == 1 && affinity["nodeAffinity"] != nil
}

func scalesIndexedJob(u Update) bool {
	return u.was("spec.completionMode") == "Indexed" && Untyped.Equal(u.To, u.becomes("spec.parallelism"))
}

func updatesPod(u Update) bool {
	switch {
	case u.under("spec.containers[*].image", "spec.initContainers[*].image", "spec.tolerations[*].tolerationSeconds"):
		return true
	case u.under("spec.activeDeadlineSeconds"):
		from, _ := u.From.(int64)
		to, set := u.To.(int64)
		return set && (u.From == nil || to < from)
	case u.under("spec.tolerations"):
		return len(u.Path) <= 3 && (u.From == nil || u.To == nil && stillTolerated(u))
	case u.under("spec.containers[*].resources.requests.*", "spec.initContainers[*].resources.requests.*"):
		return u.To == nil && requestsItsLimit(u)
	case u.under("spec.schedulingGates"):
		return u.To == nil
	case u.under("spec.nodeSelector", "spec.affinity.nodeAffinity") || u.under("spec.affinity") && onlyNodeAffinity(u):
		return u.From == nil && u.was("spec.schedulingGates") != nil
	}
	return false
}

// stillTolerated holds where a toleration that goes has a successor that differs only in its tolerationSeconds.
func stillTolerated(u Update) bool {
	identity := func(toleration any) (parts [4]string) {
		for i, name := range []string{"key", "operator", "value", "effect"} {
			parts[i] = Text(Lookup(toleration, name))
		}
		return parts
	}
	return noted(u, "identities", "spec.tolerations", func() map[[4]string]bool {
		identities := map[[4]string]bool{}
		tolerations, _ := u.becomes("spec.tolerations").([]any)
		for _, toleration := range tolerations {
			identities[identity(toleration)] = true
		}
		return identities
	})[identity(u.From)]
}

// requestsItsLimit holds where the server puts a dropped request back, from a limit of the same size.
func requestsItsLimit(u Update) bool {
	limit := Lookup(u.find(after, Untyped, u.Path[:4]), "limits", u.Path[5].Name)
	return limit != nil && !exceeds(limit, u.From) && !exceeds(u.From, limit)
}

// notExposingHeadless holds unless a headless Service is to get node ports, which needs an address.
func notExposingHeadless(u Update) bool {
	exposed := u.becomes("spec.type") == "NodePort" || u.becomes("spec.type") == "LoadBalancer"
	return u.was("spec.clusterIP") != "None" || !exposed
}

func keepsAddress(u Update) bool {
	headless := u.was("spec.clusterIP") == "None"
	switch {
	case u.was("spec.type") == "ExternalName" || u.becomes("spec.type") == "ExternalName":
		return true
	case u.under("spec.ipFamilies") && headless:
		return true
	case u.under("spec.clusterIP"):
		// The server keeps an address that is left out. That only fails a wish to stop being headless.
		return u.From == nil || u.To == nil && !headless
	}
	list := "spec.clusterIPs"
	if u.under("spec.ipFamilies") {
		list = "spec.ipFamilies"
	}
	from, _ := u.was(list).([]any)
	to, _ := u.becomes(list).([]any)
	dualStack := u.becomes("spec.ipFamilyPolicy") != "SingleStack"
	// Only a second family can come or go, and an added address has to be of that family.
	return len(from) == 0 || len(to) == 0 || Untyped.Equal(from[0], to[0]) && (len(to) == 1 || len(to) == 2 && dualStack && !sameFamily(to))
}

func sameFamily(addresses []any) bool {
	isV4 := func(address any) bool { return strings.Contains(Text(address), ".") }
	return len(addresses) == 2 && isV4(addresses[0]) && isV4(addresses[1])
}

func updatesClaim(u Update) bool {
	bound := u.was("status.phase") == "Bound"
	switch {
	case u.under("spec.volumeName", "spec.storageClassName"):
		return u.From == nil
	case u.under("spec.volumeAttributesClassName"):
		return bound
	case u.under("spec.resources.requests.storage"):
		return bound && (exceeds(u.To, u.From) || exceeds(u.To, u.was("status.capacity.storage")))
	}
	return false
}

func exceeds(a, b any) bool {
	x, errA := parseQuantity(a)
	y, errB := parseQuantity(b)
	return errA == nil && errB == nil && quantity.Cmp(x, y) > 0
}

func updatesVolume(u Update) bool {
	if u.under("spec.nodeAffinity") {
		return u.was("spec.nodeAffinity") == nil
	}
	return u.under("spec.capacity", "spec.accessModes", "spec.claimRef", "spec.persistentVolumeReclaimPolicy",
		"spec.storageClassName", "spec.mountOptions", "spec.volumeAttributesClassName") ||
		u.under("spec.csi.controllerExpandSecretRef") && u.From == nil
}
