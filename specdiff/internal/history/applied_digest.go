package history

import (
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// Digest returns the digest of the paths that the manager owns. The scanner takes the same digest of the paths
// that desired would claim, so that a settled apply needs no tree of either object.
func (a *Apply) Digest(root *plan.Cursor) (digest uint64, ok bool) {
	fields, usable, _ := a.own()
	if !usable {
		return 0, false
	}
	return a.digest(root, fields, nil, 0)
}

// IsClaimed reports whether a field counts in that digest, given the digest of what lies below it. Servers
// differ in whether they list a struct that holds nothing, so one that desired always sends does not count.
func IsClaimed(f *schema.Field, name string, below uint64, typed bool) bool {
	return below != 0 || f.Nullable || f.Type.Kind != schema.Struct || f.Type.Atomic || !typed && name != "metadata"
}

func (a *Apply) digest(at *plan.Cursor, owned schema.Object, keys []string, depth int) (sum uint64, ok bool) {
	var child plan.Cursor
	for element, value := range owned {
		inner, isObject := value.(schema.Object)
		name, isField := strings.CutPrefix(element, "f:")
		var itemKeys []string
		switch {
		case !isObject || depth > tree.MaxDepth:
			return 0, false
		case element == ".":
			continue
		case isField:
			if child = at.Child(name); child.Field.Skipped || IsImplied(child.Field, name, keys) {
				continue
			}
		default:
			identity := identityOf(element)
			if identity == nil || at.IsKeyed() == schema.IsScalar(identity) {
				return 0, false
			}
			key := keyOf(at, identity)
			child, name, itemKeys = at.Item(identity, -1, 0), key.Text(identity), key.Fields
		}
		if child.Ignored() {
			continue
		}
		below, ok := a.digest(&child, inner, itemKeys, depth+1)
		if !ok {
			return 0, false
		}
		if IsClaimed(child.Field, name, below, a.Typed) {
			sum += record.Entry(record.Hash(name), below)
		}
	}
	return sum, true
}
