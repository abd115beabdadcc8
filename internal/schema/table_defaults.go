package schema

import (
	"maps"
	"strings"
)

// What the server fills in, beyond upstream's +default markers. An unknown default is tolerated like any
// addition, so a row matters only for an explicit zero, for exact comparison and for deriving a value anew.

var constantDefaults = map[row]any{
	"core/v1.PodSpec dnsPolicy":                                                              "ClusterFirst",
	"core/v1.PodSpec restartPolicy":                                                          "Always",
	"core/v1.PodSpec schedulerName":                                                          "default-scheduler",
	"core/v1.PodSpec securityContext":                                                        Object{},
	"core/v1.PodSpec terminationGracePeriodSeconds":                                          int64(30),
	"core/v1.Pod spec.enableServiceLinks":                                                    true,
	"core/v1.Container terminationMessagePath":                                               "/dev/termination-log",
	"core/v1.Container terminationMessagePolicy":                                             "File",
	"core/v1.Probe timeoutSeconds successThreshold":                                          int64(1),
	"core/v1.Probe periodSeconds":                                                            int64(10),
	"core/v1.Probe failureThreshold":                                                         int64(3),
	"core/v1.HTTPGetAction path":                                                             "/",
	"core/v1.HTTPGetAction scheme":                                                           "HTTP",
	"core/v1.ObjectFieldSelector apiVersion":                                                 "v1",
	"core/v1.ConfigMapVolumeSource defaultMode":                                              int64(0o644),
	"core/v1.SecretVolumeSource defaultMode":                                                 int64(0o644),
	"core/v1.DownwardAPIVolumeSource defaultMode":                                            int64(0o644),
	"core/v1.ProjectedVolumeSource defaultMode":                                              int64(0o644),
	"core/v1.HostPathVolumeSource type":                                                      "",
	"core/v1.ServiceAccountTokenProjection expirationSeconds":                                int64(3600),
	"core/v1.PersistentVolumeClaimSpec volumeMode":                                           "Filesystem",
	"core/v1.PersistentVolumeSpec volumeMode":                                                "Filesystem",
	"core/v1.PersistentVolumeSpec persistentVolumeReclaimPolicy":                             "Retain",
	"core/v1.ServiceSpec type":                                                               "ClusterIP",
	"core/v1.ServiceSpec sessionAffinity":                                                    "None",
	"core/v1.ServiceSpec externalTrafficPolicy internalTrafficPolicy":                        "Cluster",
	"core/v1.ServiceSpec allocateLoadBalancerNodePorts":                                      true,
	"core/v1.ServiceSpec sessionAffinityConfig":                                              Object{},
	"core/v1.SessionAffinityConfig clientIP":                                                 Object{},
	"core/v1.ClientIPConfig timeoutSeconds":                                                  int64(10800),
	"core/v1.EndpointPort protocol":                                                          "TCP",
	"core/v1.Secret type":                                                                    "Opaque",
	"apps/v1.DeploymentSpec revisionHistoryLimit":                                            int64(10),
	"apps/v1.DeploymentSpec progressDeadlineSeconds":                                         int64(600),
	"apps/v1.DeploymentStrategy type":                                                        "RollingUpdate",
	"apps/v1.DeploymentStrategy rollingUpdate":                                               Object{},
	"apps/v1.RollingUpdateDeployment maxSurge maxUnavailable":                                "25%",
	"apps/v1.DaemonSetSpec revisionHistoryLimit":                                             int64(10),
	"apps/v1.DaemonSetUpdateStrategy type":                                                   "RollingUpdate",
	"apps/v1.DaemonSetUpdateStrategy rollingUpdate":                                          Object{},
	"apps/v1.RollingUpdateDaemonSet maxSurge":                                                int64(0),
	"apps/v1.RollingUpdateDaemonSet maxUnavailable":                                          int64(1),
	"apps/v1.StatefulSetSpec revisionHistoryLimit":                                           int64(10),
	"apps/v1.StatefulSetSpec podManagementPolicy":                                            "OrderedReady",
	"apps/v1.StatefulSetSpec persistentVolumeClaimRetentionPolicy":                           Object{},
	"apps/v1.StatefulSetUpdateStrategy type":                                                 "RollingUpdate",
	"apps/v1.StatefulSetUpdateStrategy rollingUpdate":                                        Object{},
	"apps/v1.RollingUpdateStatefulSetStrategy partition":                                     int64(0),
	"apps/v1.RollingUpdateStatefulSetStrategy maxUnavailable":                                int64(1),
	"apps/v1.StatefulSetPersistentVolumeClaimRetentionPolicy whenDeleted whenScaled":         "Retain",
	"autoscaling/v1.HorizontalPodAutoscalerSpec minReplicas":                                 int64(1),
	"autoscaling/v2.HorizontalPodAutoscalerSpec minReplicas":                                 int64(1),
	"autoscaling/v2.HPAScalingRules selectPolicy":                                            "Max",
	"batch/v1.Job spec.parallelism":                                                          int64(1),
	"batch/v1.Job spec.backoffLimit":                                                         int64(6),
	"batch/v1.Job spec.completionMode":                                                       "NonIndexed",
	"batch/v1.Job spec.suspend spec.manualSelector":                                          false,
	"batch/v1.PodFailurePolicyOnPodConditionsPattern status":                                 "True",
	"batch/v1.CronJobSpec concurrencyPolicy":                                                 "Allow",
	"batch/v1.CronJobSpec suspend":                                                           false,
	"batch/v1.CronJobSpec successfulJobsHistoryLimit":                                        int64(3),
	"batch/v1.CronJobSpec failedJobsHistoryLimit":                                            int64(1),
	"discovery/v1.EndpointPort name":                                                         "",
	"discovery/v1.EndpointPort protocol":                                                     "TCP",
	"networking/v1.NetworkPolicyPort protocol":                                               "TCP",
	"networking/v1.IngressClassParametersReference scope":                                    "Cluster",
	"core/v1.GRPCAction service":                                                             "",
	"flowcontrol/v1.FlowSchemaSpec matchingPrecedence":                                       int64(1000),
	"flowcontrol/v1.QueuingConfiguration queues":                                             int64(64),
	"flowcontrol/v1.QueuingConfiguration handSize":                                           int64(8),
	"flowcontrol/v1.QueuingConfiguration queueLengthLimit":                                   int64(50),
	"resource/v1.ExactDeviceRequest allocationMode":                                          "ExactCount",
	"resource/v1.ExactDeviceRequest count":                                                   int64(1),
	"resource/v1.DeviceSubRequest allocationMode":                                            "ExactCount",
	"resource/v1.DeviceSubRequest count":                                                     int64(1),
	"admissionregistration/v1.MatchResources matchPolicy":                                    "Equivalent",
	"admissionregistration/v1.MatchResources namespaceSelector objectSelector":               Object{},
	"admissionregistration/v1.ValidatingAdmissionPolicySpec failurePolicy":                   "Fail",
	"core/v1.VolumeSource emptyDir":                                                          Object{},
	"rbac/v1.RoleRef apiGroup":                                                               rbacGroup,
	"scheduling/v1.PriorityClass preemptionPolicy":                                           "PreemptLowerPriority",
	"storage/v1.StorageClass reclaimPolicy":                                                  "Delete",
	"storage/v1.StorageClass volumeBindingMode":                                              "Immediate",
	"storage/v1.CSIDriverSpec attachRequired":                                                true,
	"storage/v1.CSIDriverSpec podInfoOnMount storageCapacity requiresRepublish seLinuxMount": false,
	"storage/v1.CSIDriverSpec fsGroupPolicy":                                                 "ReadWriteOnceWithFSType",
	"storage/v1.CSIDriverSpec volumeLifecycleModes":                                          []any{"Persistent"},
	"admissionregistration/v1.Rule scope":                                                    "*",
	"admissionregistration/v1.ServiceReference port":                                         int64(443),
	"admissionregistration/v1.MutatingWebhook failurePolicy":                                 "Fail",
	"admissionregistration/v1.MutatingWebhook matchPolicy":                                   "Equivalent",
	"admissionregistration/v1.MutatingWebhook reinvocationPolicy":                            "Never",
	"admissionregistration/v1.MutatingWebhook timeoutSeconds":                                int64(10),
	"admissionregistration/v1.MutatingWebhook namespaceSelector objectSelector":              Object{},
	"admissionregistration/v1.ValidatingWebhook failurePolicy":                               "Fail",
	"admissionregistration/v1.ValidatingWebhook matchPolicy":                                 "Equivalent",
	"admissionregistration/v1.ValidatingWebhook timeoutSeconds":                              int64(10),
	"admissionregistration/v1.ValidatingWebhook namespaceSelector objectSelector":            Object{},
}

// newerDefaults are those of fields that the oldest supported k8s.io/api lacks.
var newerDefaults = map[row]any{"storage/v1.CSIDriverSpec preventPodSchedulingIfMissing": false}

var derivedDefaults = map[row]func(parent Object) any{
	"core/v1.Container imagePullPolicy":    func(c Object) any { return pullPolicy(Text(c["image"])) },
	"core/v1.ImageVolumeSource pullPolicy": func(v Object) any { return pullPolicy(Text(v["reference"])) },
	"core/v1.PodSpec serviceAccount":       func(spec Object) any { return spec["serviceAccountName"] },
	"core/v1.ServicePort targetPort":       func(port Object) any { return port["port"] },
	"core/v1.ReplicationControllerSpec selector": func(spec Object) any {
		return Lookup(spec, "template", "metadata", "labels")
	},
	"core/v1.LimitRangeItem default":        func(item Object) any { return containerLimits(item, "max") },
	"core/v1.LimitRangeItem defaultRequest": func(item Object) any { return containerLimits(item, "min", "max", "default") },
	"batch/v1.Job spec.podReplacementPolicy": func(spec Object) any {
		if spec["podFailurePolicy"] != nil {
			return "Failed"
		}
		return "TerminatingOrFailed"
	},
	"networking/v1.NetworkPolicySpec policyTypes": func(spec Object) any {
		if Untyped.IsZero(spec["egress"]) {
			return []any{"Ingress"}
		}
		return []any{"Ingress", "Egress"}
	},
	"rbac/v1.Subject apiGroup": func(subject Object) any {
		if subject["kind"] == "ServiceAccount" {
			return nil
		}
		return rbacGroup
	},
}

// allocated fields get their value from the server, admission or a controller.
var allocated = []row{
	"core/v1.ServiceSpec clusterIP clusterIPs ipFamilies ipFamilyPolicy healthCheckNodePort",
	"core/v1.ServicePort nodePort",
	"core/v1.Pod spec.nodeName spec.serviceAccountName spec.priorityClassName spec.priority spec.preemptionPolicy spec.overhead",
	// A pod's image may change but its pull policy may not, so that is never derived anew.
	"core/v1.Pod spec.containers[*].imagePullPolicy spec.initContainers[*].imagePullPolicy",
	"core/v1.Pod spec.containers[*].ports[*].hostPort spec.initContainers[*].ports[*].hostPort",
	"core/v1.PersistentVolumeClaim spec.volumeName spec.storageClassName",
	"core/v1.PersistentVolumeSpec claimRef",
	"core/v1.NamespaceSpec finalizers",
	"core/v1.NodeSpec podCIDR podCIDRs providerID",
	"autoscaling/v2.HorizontalPodAutoscalerSpec metrics",
	"autoscaling/v2.HPAScalingRules policies",
	"batch/v1.Job spec.selector spec.completions",
	"autoscaling/v2.HorizontalPodAutoscalerBehavior scaleUp scaleDown",
	"core/v1.PersistentVolumeClaim spec.dataSource spec.dataSourceRef",
	"admissionregistration/v1.WebhookClientConfig caBundle",
}

const rbacGroup = "rbac.authorization.k8s.io"

// containerLimits merges the named resource lists of a LimitRange's item for containers. Later ones win.
func containerLimits(item Object, names ...string) any {
	merged := Object{}
	for _, name := range names {
		if resources, ok := Lookup(item, name).(Object); ok && item["type"] == "Container" {
			maps.Copy(merged, resources)
		}
	}
	return merged
}

func pullPolicy(image string) string {
	name, _, hasDigest := strings.Cut(image, "@")
	_, tag, hasTag := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || image != "" && !hasTag && !hasDigest {
		return "Always"
	}
	return "IfNotPresent"
}

func addDefaultRules(s ruleSet) {
	for _, defaults := range []map[row]any{constantDefaults, newerDefaults} {
		for fields, value := range defaults {
			s.add(func(f *Field) { f.Default = value }, fields)
		}
	}
	for fields, derive := range derivedDefaults {
		s.add(func(f *Field) { f.Derive = derive }, fields)
	}
	s.add(func(f *Field) { f.Allocated, f.Derive = true, nil }, allocated...)
}
