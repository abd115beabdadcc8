package ownership

import (
	"slices"
	"strings"

	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// divide lists, once sources have given up what they can, the paths that were free to go and those that were not.
func (l *ledger) divide(sources []*entry, paths []fieldpath.Path, texts []string) (free, stuck string) {
	var went, stayed []string
	for i, path := range paths {
		if slices.ContainsFunc(sources, func(e *entry) bool { return l.isStuck(e, path) }) {
			stayed = append(stayed, texts[i])
		} else {
			went = append(went, texts[i])
		}
	}
	return strings.Join(went, ", "), strings.Join(stayed, ", ")
}

// isStuck reports whether source has kept a path: as an item's key, or inside a value that it owns whole.
func (l *ledger) isStuck(source *entry, path fieldpath.Path) bool {
	if !under(source.fields, path).Empty() {
		return l.left.Empty() // or else it stays for its API version
	}
	for depth := len(path) - 1; depth > 0; depth-- {
		if !under(source.fields, path[:depth]).Empty() {
			return !l.hadParts(path[:depth]) && !isGranularMetadata(path[:depth])
		}
	}
	return false
}

// hadParts reports whether an entry that was read owned anything below a path, which shows that it is not atomic.
func (l *ledger) hadParts(path fieldpath.Path) bool {
	parts := path.Child(fieldpath.Step{Kind: fieldpath.Wildcard})
	return slices.ContainsFunc(l.read, func(fields *smd.Set) bool { return !under(fields, parts).Empty() })
}

// closePaths is close for an edit of chosen paths, of which some may be stuck.
func (l *ledger) closePaths(stuck string, done, idle outcome) (Edit, error) {
	if stuck != "" {
		idle = because(ReasonIndivisible, "The list, item or struct around %s can only be given up whole.", stuck)
		done.message += " " + idle.message
	}
	return l.close(done, idle)
}
