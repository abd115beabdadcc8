package ownership

import (
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// divide lists, once sources have given up what they can, the paths that were free to go and those that were not.
func (l *ledger) divide(sources []*entry, paths []fieldpath.Path, texts []string) (free, stuck string) {
	root, trails := newPatterns(paths)
	read := root.survey(l.read...)
	kept := make([]survey, len(sources))
	for i, source := range sources {
		kept[i] = root.survey(source.fields)
	}
	var went, stayed []string
	for i, path := range paths {
		if slices.ContainsFunc(kept, func(s survey) bool { return l.isStuck(s, read, path, trails[i]) }) {
			stayed = append(stayed, texts[i])
		} else {
			went = append(went, texts[i])
		}
	}
	return excerpt.Of(strings.Join(went, ", ")), excerpt.Of(strings.Join(stayed, ", "))
}

// isStuck reports whether a source has kept a path: as an item's key, or inside a value that it owns whole. That
// an entry owned parts of a value, when it was read, shows that the value is not atomic.
func (l *ledger) isStuck(kept, read survey, path fieldpath.Path, trail []*pattern) bool {
	if kept.owned[trail[len(path)]] {
		return l.left.Empty() // or else it stays for its API version
	}
	for depth := len(path) - 1; depth > 0; depth-- {
		if kept.owned[trail[depth]] {
			return !read.hasParts[trail[depth]] && !isGranularMetadata(path[:depth])
		}
	}
	return false
}

// closePaths is close for an edit of chosen paths, of which some may be stuck.
func (l *ledger) closePaths(stuck string, done, idle outcome) (Edit, error) {
	if stuck != "" {
		idle = because(ReasonIndivisible, "The list, item or struct around %s can only be given up whole.", stuck)
		done.message += " " + idle.message
	}
	return l.close(done, idle)
}
