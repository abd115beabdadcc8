package specdiff

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// Matches reports whether live already is what desired asks for: whether it differs by nothing but additions.
//
// Each may be an API struct or any part of one, a custom resource, an *unstructured.Unstructured, a
// map[string]any or an apply configuration, in any mix. Neither is changed. The rules, in order:
//
//  1. A path given to [Ignore] is not compared. Nor are status and the metadata that the server sets. Of an
//     object's own metadata only labels, annotations, owner references and finalizers count.
//  2. What desired leaves unset is not compared, unless [Track], [Previous] or [Applied] shows that it was set
//     before, or [Exact] covers it.
//  3. In a Go struct a nil is unset, and so is a zero or an empty slice or map. Those are set behind a pointer
//     (replicas: 0, emptyDir: {}), as a map's value or a list's item, in a custom resource's field without
//     omitempty, and in the few built-in fields where they have a meaning, such as an env var's value and a
//     NetworkPolicy's podSelector.
//  4. In unstructured input a zero is set: readOnly: false matches a live object that omits it, unless
//     [RequireZeros] says otherwise, and not one that says true. A zero in a field that the server fills
//     (nodePort: 0) is unset. So is a null, except where the server is known to store it: in raw JSON, and
//     where a [Schema] is nullable or preserves unknown fields.
//  5. What is set must be there with the same meaning. Meaning follows a field's type, never the look of a
//     string: 1000m is 1 as a quantity, but the label 1.10 is not 1.1. [Equate] supplies another meaning.
//  6. Items of a keyed list pair by their keys, wherever they stand, and other items are tolerated. So are
//     other keys in a map.
//  7. An atomic list or map (args, tolerations, nodeSelector, a custom resource's own lists of any item type)
//     must have the same members, except the few that Kubernetes or a common platform adds to, such as
//     a Pod's tolerations. [AllowAdditions] and [ListKeys] lift this.
//  8. Inside a member additions are tolerated again, except in selectors, RBAC rules and NetworkPolicy rules,
//     which must be equal apart from the server's defaults.
//  9. Where order has meaning (init containers, args, env vars that refer to one another, lists of unknown type), the items
//     that desired has must keep their order.
//
// It returns an error for a bad option, for objects of different kinds, for a desired value that does not fit
// its field, and for values that are cyclic, nested more than 200 deep or made of more than two million parts.
func Matches(desired, live any, opts ...Option) (bool, error) {
	var c call
	if err := c.start(matching, desired, live, opts); err != nil || c.matches {
		return err == nil, err
	}
	if c.surelyDiffers() {
		return false, nil
	}
	result, err := c.compare()
	return err == nil && len(result.diff) == 0, err
}

// Compare gives the answer of [Matches], explained: the changes that [MergeInto] would make, and none if the
// two match. It changes nothing.
func Compare(desired, live any, opts ...Option) (Diff, error) {
	var c call
	if err := c.start(comparing, desired, live, opts); err != nil || c.matches {
		return nil, err
	}
	result, err := c.compare()
	return result.diff, err
}

// invalid returns the error for bad input. It leaves the value out, which might be secret.
func invalid(where, format string, args ...any) error {
	return fmt.Errorf("specdiff: %w", &field.Error{
		Type: field.ErrorTypeInvalid, Field: where, BadValue: field.OmitValueType{}, Detail: fmt.Sprintf(format, args...),
	})
}

func treeError(argument string, err *tree.Error) error {
	if len(err.Path) > 0 && argument != "" {
		argument += "."
	}
	if len(err.Path) > 0 {
		argument += err.Path.String()
	}
	return invalid(argument, "%s", err.Detail)
}

// ErrOtherController is returned by [MergeInto] and [Patch] when desired names a controller among its owner
// references and live has a different one.
var ErrOtherController = errors.New("the object belongs to another controller")
