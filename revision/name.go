package revision

import (
	"crypto/sha256"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// What this file computes is frozen, since pods carry it in their labels.
const (
	hashLength   = 10
	hashAlphabet = "bcdfghjklmnpqrstvwxz2456789" // no vowels, so that no hash spells a word
	maxPrefix    = validation.LabelValueMaxLength - len("-") - hashLength
)

// nameOf returns the name for a new revision. Each attempt gives another one.
//
// The owner's kind and whole name are hashed in, so that owners with one template and alike names do not collide.
// Its UID is not, so that a restored backup arrives at the names that its pods carry.
func nameOf(kind, owner string, canonical []byte, attempt int) string {
	return withHash(owner, fmt.Appendf(nil, "%s\n%s\n%d\n%s", kind, owner, attempt, canonical))
}

// withHash returns a valid object name and label value, whatever the prefix.
func withHash(prefix string, content []byte) string {
	prefix = strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z' || '0' <= r && r <= '9':
			return r
		case 'A' <= r && r <= 'Z':
			return r - 'A' + 'a'
		}
		return '-'
	}, prefix)
	name := []byte(strings.Trim(prefix[:min(len(prefix), maxPrefix)], "-"))
	if len(name) > 0 {
		name = append(name, '-')
	}
	sum := sha256.Sum256(content)
	for _, b := range sum[:hashLength] {
		name = append(name, hashAlphabet[int(b)%len(hashAlphabet)])
	}
	return string(name)
}

// ID returns the value that members made from a revision carry in their label. That is its name, except that a
// DaemonSet's pods carry only the hash, and that a name above 63 characters is shortened. It is empty for nil.
func ID(revision *appsv1.ControllerRevision) string {
	if revision == nil {
		return ""
	}
	hash := revision.Labels[appsv1.DefaultDaemonSetUniqueLabelKey]
	switch prefix, hashed := strings.CutSuffix(revision.Name, hash); {
	case hash != "" && hashed && strings.HasSuffix(prefix, "-"):
		return hash
	case len(revision.Name) > validation.LabelValueMaxLength:
		return withHash(revision.Name, []byte(revision.Name))
	}
	return revision.Name
}
