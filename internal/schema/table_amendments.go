package schema

import (
	"maps"
	"slices"
)

// amendments finish a merged object where the server would refuse it, or keep what a new object would not get.
var amendments = map[string]func(desired, live, merged Object) []Amendment{
	"core/v1.ServiceSpec": resetFamilyPolicy,
	"core/v1.ConfigMap":   moveBetweenDataMaps,
}

// resetFamilyPolicy spells out the policy that a new Service would get, since an update keeps the old one.
// That default is both families for a headless Service without a selector, which a cluster with one family
// allows for no other Service.
func resetFamilyPolicy(desired, live, merged Object) []Amendment {
	if desired["ipFamilyPolicy"] != nil || live["ipFamilyPolicy"] == nil || merged["type"] == "ExternalName" {
		return nil
	}
	selectsNothing := func(spec Object) bool { return spec["clusterIP"] == "None" && Untyped.IsZero(spec["selector"]) }
	dropped := merged["ipFamilyPolicy"] == nil
	getsSelector := selectsNothing(live) && !selectsNothing(merged) && live["ipFamilyPolicy"] == "RequireDualStack"
	policy := "SingleStack"
	if selectsNothing(merged) {
		policy = "RequireDualStack"
	}
	if !dropped && !getsSelector || policy == live["ipFamilyPolicy"] {
		return nil
	}
	changes := []Amendment{{[]string{"ipFamilyPolicy"}, policy}}
	for _, name := range []string{"clusterIPs", "ipFamilies"} {
		list, _ := Lookup(merged, name).([]any)
		if wanted, _ := Lookup(desired, name).([]any); len(wanted) > 1 {
			return nil // it needs both families all the same
		}
		if len(list) > 1 && policy == "SingleStack" {
			changes = append(changes, Amendment{[]string{name}, list[:1:1]})
		}
	}
	return changes
}

// moveBetweenDataMaps takes a key from one of a ConfigMap's maps when desired has it in the other.
func moveBetweenDataMaps(desired, _, merged Object) (changes []Amendment) {
	for _, move := range [][2]string{{"data", "binaryData"}, {"binaryData", "data"}} {
		from, to := move[0], move[1]
		if merged[from] == nil || desired[to] == nil {
			continue
		}
		wanted, _ := Lookup(desired, to).(Object)
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			if Lookup(merged, from, key) != nil && Lookup(desired, from, key) == nil && Lookup(merged, to, key) != nil {
				changes = append(changes, Amendment{Path: []string{from, key}})
			}
		}
	}
	return changes
}
