package schema

import (
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// references are lists whose items the server does not let go while a sibling field names them. A merge goes
// through fields in alphabetical order, so those that refer have to sort before the list.
var references = map[row]string{
	"core/v1.PodSpec volumes": `
		containers[*].volumeMounts[*].name containers[*].volumeDevices[*].name containers[*].env[*].valueFrom.fileKeyRef.volumeName
		initContainers[*].volumeMounts[*].name initContainers[*].volumeDevices[*].name initContainers[*].env[*].valueFrom.fileKeyRef.volumeName
		ephemeralContainers[*].volumeMounts[*].name ephemeralContainers[*].volumeDevices[*].name`,
	"core/v1.PodSpec resourceClaims": `
		containers[*].resources.claims[*].name initContainers[*].resources.claims[*].name`,
}

func addReferenceRules(s ruleSet) {
	for list, referrers := range references {
		var paths []fieldpath.Path
		for _, text := range strings.Fields(referrers) {
			paths = append(paths, fieldpath.MustParse(text))
		}
		s.add(func(f *Field) { f.NeededBy = paths }, list)
	}
}

// EachVariable calls visit with the name of each variable that an env var's value refers to, as $(NAME). Two
// dollar signs are one that starts no reference.
func EachVariable(value string, visit func(name string)) {
	for {
		_, rest, found := strings.Cut(value, "$")
		if !found || rest == "" {
			return
		}
		if value = rest[1:]; rest[0] == '(' {
			name, after, closed := strings.Cut(value, ")")
			if !closed {
				return
			}
			visit(name)
			value = after
		}
	}
}
