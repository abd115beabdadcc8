package schema

// additive are the atomic lists and maps whose members each stand alone, so that one who overrides a template
// expects theirs to join the base's. Any other is replaced: args make sense only whole, and another node
// selector term would widen the choice of nodes, not narrow it.
var additive = []row{
	"core/v1.PodSpec nodeSelector",
	"core/v1.Capabilities add drop",
	"core/v1.PodSecurityContext supplementalGroups",
	"core/v1.PodDNSConfig nameservers searches",
	"core/v1.HostAlias hostnames",
}

// additiveItems make such a list wherever it stands: also in a custom struct, or on its own. An item overrides the
// one that has the same values in these fields, or in all.
var additiveItems = map[string][]string{
	"core/v1.Toleration":               {"key", "operator=Equal", "value", "effect"},
	"core/v1.Sysctl":                   {"name"},
	"core/v1.PodDNSConfigOption":       {"name"},
	"core/v1.ContainerResizePolicy":    {"resourceName"},
	"core/v1.HostAlias":                {"ip"},
	"core/v1.TopologySpreadConstraint": {"topologyKey", "whenUnsatisfiable"},
	"core/v1.VolumeDevice":             {"devicePath"},
	"core/v1.PersistentVolumeClaim":    {"metadata.name"},
	"core/v1.EnvFromSource":            nil,
	"core/v1.PodReadinessGate":         nil,
	"core/v1.PodAffinityTerm":          nil,
	"core/v1.WeightedPodAffinityTerm":  nil,
	"core/v1.PreferredSchedulingTerm":  nil,
}

func addOverrideRules(s ruleSet) {
	s.add(func(f *Field) { f.Type.Additive = true }, additive...)
}
