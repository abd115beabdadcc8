package ownership

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// Owner identifies an entry of managedFields.
type Owner struct {
	Manager     string
	Operation   metav1.ManagedFieldsOperationType
	Subresource string // such as "status" or "scale"; empty for the main resource
	APIVersion  string
}

// Owners returns, sorted, who owns a path or anything below it. A path inside an atomic list or struct has the
// owners of the whole. Only managedFields are read, so the path need not exist.
func Owners(object metav1.Object, path string) ([]Owner, error) {
	where := field.NewPath("path")
	pattern, err := fieldpath.Parse(path)
	if err != nil {
		return nil, badInput(field.Invalid(where, path, err.Error()))
	}
	l, err := openIf(object, func(*entry) bool { return true })
	if err != nil {
		return nil, err
	}
	// The path may lead into an atomic value. Climb until something is owned, and see whether it is one.
	for depth := len(pattern); depth >= 0; depth-- {
		owners, deepest := l.ownersUnder(pattern[:depth])
		switch {
		case len(owners) == 0:
		case depth == len(pattern) || deepest == depth && !isGranularMetadata(pattern[:depth]):
			return owners, nil
		case isPosition(pattern[depth]):
			return nil, badInput(field.Invalid(where, path, byKeyAdvice))
		default:
			return nil, nil
		}
	}
	return nil, nil
}

// ownersUnder also returns the length of the longest path that they own there.
func (l *ledger) ownersUnder(pattern fieldpath.Path) (owners []Owner, deepest int) {
	for _, e := range l.entries {
		owned := under(e.fields, pattern)
		if owned.Empty() {
			continue
		}
		owners = append(owners, Owner{e.Manager, e.Operation, e.Subresource, e.APIVersion})
		for path := range owned.All() {
			deepest = max(deepest, len(path))
		}
	}
	slices.SortFunc(owners, func(a, b Owner) int {
		return cmp.Or(cmp.Compare(a.Manager, b.Manager), cmp.Compare(a.Operation, b.Operation),
			cmp.Compare(a.Subresource, b.Subresource), cmp.Compare(a.APIVersion, b.APIVersion))
	})
	return owners, deepest
}

// isGranularMetadata names what looks atomic once it is empty, but is known not to be.
func isGranularMetadata(path fieldpath.Path) bool {
	return len(path) <= 2 && metadataPath.Covers(path)
}
