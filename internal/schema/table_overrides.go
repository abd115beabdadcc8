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

var roomMakers = map[string]func(before, base, override Object){
	"core/v1.ServiceSpec": dropWithServiceType,
	"core/v1.PodSpec": func(before, base, _ Object) {
		if before["serviceAccountName"] != nil && base["serviceAccountName"] == nil {
			delete(base, "serviceAccount") // or the server would bring the name back from this alias
		}
	},
}

// dropWithServiceType takes the node ports from a Service that stops being exposed, and gives one that starts an address.
func dropWithServiceType(before, base, override Object) {
	exposed := with("type", "NodePort", "LoadBalancer")
	switch was, is := exposed(before), exposed(override) || override["type"] == nil && exposed(base); {
	case was && !is:
		ports, _ := base["ports"].([]any)
		for _, port := range ports {
			fields, _ := port.(Object)
			delete(fields, "nodePort")
		}
	case !was && is && base["clusterIP"] == "None":
		delete(base, "clusterIP")
		delete(base, "clusterIPs")
	}
}

// marshalledNulls are the names under which a pod template has a null when Go writes it with nothing set.
var marshalledNulls = map[string]bool{"containers": true, "creationTimestamp": true}

// MarshalsNull reports whether encoding/json writes a null under that name in a value of type t where nothing is set.
func (t *Type) MarshalsNull(name string) bool {
	f := t.Field(name)
	if f == nil || f.Index == nil {
		return t.Kind != Map && marshalledNulls[name]
	}
	switch f.Type.Kind {
	case List, Map, Bytes:
		return f.Required
	case Time, Any:
		return f.Required || !f.Nullable
	}
	return f.Required && f.Nullable
}

func addOverrideRules(s ruleSet) {
	s.add(func(f *Field) { f.Type.Additive = true }, additive...)
}
