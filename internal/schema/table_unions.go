package schema

import (
	"slices"
	"strings"
)

// oneOfs are sets of fields of which a struct may hold only one.
var oneOfs = []row{
	"core/v1.EnvVar value valueFrom",
	"core/v1.PodResourceClaim resourceClaimName resourceClaimTemplateName",
	"core/v1.FlockerVolumeSource datasetName datasetUUID",
	"core/v1.EnvFromSource configMapRef secretRef",
	"core/v1.DownwardAPIVolumeFile fieldRef resourceFieldRef",
	"core/v1.VolumeMount subPath subPathExpr",
	"admissionregistration/v1.WebhookClientConfig url service",
	"admissionregistration/v1.ParamRef name selector",
	"networking/v1.IngressBackend service resource",
	"networking/v1.ServiceBackendPort name number",
	"policy/v1.PodDisruptionBudgetSpec minAvailable maxUnavailable",
}

// unions are structs that may hold only one of all their fields, including those of later releases.
var unions = []string{
	"core/v1.EnvVarSource",
	"core/v1.LifecycleHandler",
	"core/v1.PersistentVolumeSource",
	"core/v1.ProbeHandler",
	"core/v1.VolumeProjection",
	"core/v1.VolumeSource",
}

// dependents are fields that belong only with certain values of their siblings. An unset sibling is "".
var dependents = map[row]func(parent Object) bool{
	"apps/v1.DeploymentStrategy rollingUpdate":        with("type", "", "RollingUpdate"),
	"apps/v1.DaemonSetUpdateStrategy rollingUpdate":   with("type", "", "RollingUpdate"),
	"apps/v1.StatefulSetUpdateStrategy rollingUpdate": with("type", "", "RollingUpdate"),
	"core/v1.AppArmorProfile localhostProfile":        with("type", "Localhost"),
	"core/v1.SeccompProfile localhostProfile":         with("type", "Localhost"),
	"core/v1.ServiceSpec externalName":                with("type", "ExternalName"),
	"core/v1.ServiceSpec sessionAffinityConfig":       with("sessionAffinity", "ClientIP"),

	"core/v1.ServiceSpec loadBalancerSourceRanges loadBalancerClass loadBalancerIP allocateLoadBalancerNodePorts": with("type", "LoadBalancer"),
	"core/v1.ServiceSpec clusterIP clusterIPs ipFamilies ipFamilyPolicy internalTrafficPolicy":                    with("type", "", "ClusterIP", "NodePort", "LoadBalancer"),

	"core/v1.ServiceSpec externalTrafficPolicy": func(spec Object) bool {
		return with("type", "NodePort", "LoadBalancer")(spec) || spec["type"] != "ExternalName" && !Untyped.IsZero(spec["externalIPs"])
	},
	"core/v1.ServiceSpec healthCheckNodePort": func(spec Object) bool {
		return spec["type"] == "LoadBalancer" && spec["externalTrafficPolicy"] == "Local"
	},
}

func with(sibling string, values ...string) func(Object) bool {
	return func(parent Object) bool { return slices.Contains(values, Text(parent[sibling])) }
}

func addUnionRules(s ruleSet) {
	rows := slices.Clone(oneOfs)
	for _, name := range unions {
		goType := namedTypes()[name]
		for i := range goType.NumField() {
			field, _, _ := strings.Cut(goType.Field(i).Tag.Get("json"), ",")
			name += " " + field
		}
		rows = append(rows, name)
	}
	for _, fields := range rows {
		s.add(func(f *Field) {
			f.OneOf = slices.DeleteFunc(strings.Fields(fields)[1:], func(name string) bool { return name == f.Name })
		}, fields)
	}
	for fields, allowed := range dependents {
		s.add(func(f *Field) { f.Allowed = allowed }, fields)
	}
}
