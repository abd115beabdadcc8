package history

import (
	"slices"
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
	return a.digest(root, fields, nil, 0, nil)
}

// Paths returns those paths themselves, so that a part of desired can be held against its own. It is nil if they
// are not known.
func (a *Apply) Paths(root *plan.Cursor) *record.Node {
	fields, usable, _ := a.own()
	if !usable {
		return nil
	}
	var children []*record.Node
	if _, ok := a.digest(root, fields, nil, 0, &children); !ok {
		return nil
	}
	return record.New("", children)
}

// IsClaimed reports whether a field counts in that digest, given the digest of what lies below it. Servers
// differ in whether they list a struct that holds nothing, so one that desired always sends does not count.
func IsClaimed(f *schema.Field, name string, below uint64, typed bool) bool {
	return below != 0 || f.Nullable || f.Type.Kind != schema.Struct || f.Type.Atomic || !typed && name != "metadata"
}

// digest also gathers the paths in nodes, unless that is nil.
func (a *Apply) digest(at *plan.Cursor, owned schema.Object, keys []string, depth int, nodes *[]*record.Node) (sum uint64, ok bool) {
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
			key := keyOf(at, identity, nil)
			if slices.ContainsFunc(key.Fields, func(name string) bool { return name != "" && schema.Lookup(identity, name) == nil }) {
				return 0, false // it may stand beside an item whose key is a zero, and has the same name here
			}
			child, name, itemKeys = at.Item(identity, -1, 0), key.Text(identity), key.Fields
		}
		if child.Ignored() {
			continue
		}
		var children *[]*record.Node
		if nodes != nil {
			children = new([]*record.Node)
		}
		below, ok := a.digest(&child, inner, itemKeys, depth+1, children)
		if !ok {
			return 0, false
		}
		if IsClaimed(child.Field, name, below, a.Typed) {
			if sum += record.Entry(record.Hash(name), below); nodes != nil {
				*nodes = append(*nodes, record.New(name, *children))
			}
		}
	}
	return sum, true
}
