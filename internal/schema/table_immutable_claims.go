package schema

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// A StatefulSet cannot get another claim template. These rows flag what depends on one, so that the pod template
// that is left without those changes is still valid, and still runs its containers on their volumes.

var (
	claimNames     = fieldpath.MustParse("spec.volumeClaimTemplates[*].metadata.name")
	containersPath = fieldpath.MustParse("spec.template.spec.containers[*]")
	mountedNames   = fieldpath.MustParse("volumeMounts[*].name")
	allMounted     = []fieldpath.Path{
		fieldpath.MustParse("spec.template.spec.containers[*].volumeMounts[*].name"),
		fieldpath.MustParse("spec.template.spec.initContainers[*].volumeMounts[*].name"),
	}
)

func textsAt(value any, paths ...fieldpath.Path) (texts []string) {
	for _, path := range paths {
		Each(value, path, func(text any) { texts = append(texts, Text(text)) })
	}
	return texts
}

// newClaims returns the names of the claim templates that an update tries to add.
func newClaims(u Update) sets.Set[string] {
	return noted(u, "new claims", "", func() sets.Set[string] {
		return sets.New(textsAt(u.After, claimNames)...).Delete(textsAt(u.Before, claimNames)...)
	})
}

// awaitsClaim reports whether the pods are to mount a claim template that cannot be added.
func awaitsClaim(u Update) bool {
	return len(newClaims(u)) > 0 && noted(u, "awaits a claim", "", func() bool {
		return newClaims(u).HasAny(textsAt(u.After, allMounted...)...)
	})
}

// mountsNoNewClaim judges a mount's name, a mount, or all those of a new container. A mount that goes may be the
// one that a new claim was to replace, so it stays meanwhile.
func mountsNoNewClaim(u Update) bool {
	if _, isMount := Open(u.From).(Object); u.To == nil {
		return !isMount || !awaitsClaim(u)
	}
	mounts, isList := Open(u.To).([]any)
	if !isList {
		mounts = []any{u.To}
	}
	var names []string
	for _, mount := range mounts {
		if !IsScalar(mount) {
			mount = Lookup(mount, "name")
		}
		names = append(names, Text(mount))
	}
	return !newClaims(u).HasAny(names...)
}

// notReplacedByNewClaim holds unless a volume goes while a new claim is awaited, or a container whose successor
// cannot be added.
func notReplacedByNewClaim(u Update) bool {
	if u.To != nil || len(u.Path) != len(containersPath) {
		return true
	}
	claims := newClaims(u)
	if len(claims) == 0 {
		return true
	}
	if !containersPath.Covers(u.Path) {
		return !awaitsClaim(u)
	}
	return !noted(u, "a new container awaits a claim", "", func() (awaits bool) {
		old := sets.New(textsAt(u.Before, containersPath.Child(fieldpath.Field("name")))...)
		Each(u.After, containersPath, func(container any) {
			awaits = awaits || !old.Has(Text(Lookup(container, "name"))) && claims.HasAny(textsAt(container, mountedNames)...)
		})
		return awaits
	})
}
