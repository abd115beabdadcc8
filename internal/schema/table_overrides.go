package schema

import "strings"

// additive are the atomic lists and maps whose members each stand alone, so that one who overrides a template
// expects theirs to join the base's. Any other is replaced: args make sense only whole, and another node
// selector term would widen the choice of nodes, not narrow it.
var additive = []row{
	"core/v1.PodSpec readinessGates nodeSelector",
	"core/v1.Container envFrom",
	"core/v1.Capabilities add drop",
	"core/v1.PodSecurityContext supplementalGroups",
	"core/v1.PodDNSConfig nameservers searches",
	"core/v1.HostAlias hostnames",
	"core/v1.NodeAffinity preferredDuringSchedulingIgnoredDuringExecution",
	"core/v1.PodAffinity requiredDuringSchedulingIgnoredDuringExecution preferredDuringSchedulingIgnoredDuringExecution",
	"core/v1.PodAntiAffinity requiredDuringSchedulingIgnoredDuringExecution preferredDuringSchedulingIgnoredDuringExecution",
}

// additiveByKey are such lists in which a member overrides the one that has the same values in these fields.
var additiveByKey = map[row]string{
	"core/v1.PodSpec tolerations":                  "key operator value effect",
	"core/v1.PodSecurityContext sysctls":           "name",
	"core/v1.PodDNSConfig options":                 "name",
	"core/v1.Container resizePolicy":               "resourceName",
	"apps/v1.StatefulSetSpec volumeClaimTemplates": "metadata.name",
}

func addOverrideRules(s ruleSet) {
	s.add(func(f *Field) { f.Type.Additive = true }, additive...)
	for list, keys := range additiveByKey {
		s.add(func(f *Field) { f.Type.Additive, f.Type.OverrideKeys = true, strings.Fields(keys) }, list)
	}
}
