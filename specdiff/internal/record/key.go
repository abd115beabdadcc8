package record

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// KeyPrefix starts the annotation key of every owner's record.
const KeyPrefix = "reconcilekit/track."

// Key returns the annotation key for an owner. A name that a key cannot hold is cleaned, cut and hashed.
func Key(owner string) string {
	const room = validation.LabelValueMaxLength - len("track.")
	alphanumeric := func(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' }
	cleaned := strings.Map(func(r rune) rune {
		if alphanumeric(r) || r == '.' || r == '_' {
			return r
		}
		return '-'
	}, owner)
	if cleaned == owner && owner != "" && len(owner) <= room && alphanumeric(rune(owner[len(owner)-1])) {
		return KeyPrefix + owner
	}
	suffix := "-" + strconv.FormatUint(Hash(owner), 36)
	return KeyPrefix + cleaned[:min(len(cleaned), room-len(suffix))] + suffix
}
