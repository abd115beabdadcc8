package revision

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/canon"
	"github.com/reconcilekit/reconcilekit/internal/excerpt"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// Change is what [Cover] decides from.
type Change struct {
	// Current and Desired are two templates or objects of one type.
	Current, Desired any
	// Offers are applied to Current in order, each to the result of the one before.
	Offers []Offer
	// Only limits the question to these paths, such as "spec". By default it is about everything.
	Only []string
	// Ignore lists paths that reach a member by other means, such as `metadata.labels["a.io/b"]` or
	// "spec.containers[*].resources".
	Ignore []string
}

// Offer is the part of a change that one in-place updater says it can make.
type Offer struct {
	// Patch is written against the JSON of [Change.Current]. An empty one offers nothing.
	Patch []byte
	// PatchType is [types.JSONPatchType] or [types.MergePatchType]. If it is empty, a list is taken for the first
	// and an object for the second.
	PatchType types.PatchType
}

// Coverage is the answer of [Cover].
type Coverage struct {
	// Covered says that the offers turn Current into Desired, so that the member need not be replaced.
	Covered bool
	// Left lists the paths at which they do not, including those that an offer changes for the worse.
	Left []string

	Reason  Reason
	Message string
}

// The reasons of a [Coverage], beside [ReasonUpToDate] when Current already is as desired.
const (
	ReasonCovered    Reason = "Covered"
	ReasonNotCovered Reason = "NotCovered"
)

// Cover reports whether the patches that in-place updaters offer make the whole change, as Cluster API asks with
// CanUpdateMachine. It compares by meaning and with defaults, as [Sync] does.
//
// A path in Only or Ignore is an error if the Go type cannot have it. So is a path in Only that leads into untyped
// content and that neither Current nor Desired has, since a mistyped one would make every change look covered.
//
// A patch is an error if it is malformed, does not apply, or leaves something that the type cannot hold. So are
// more than 100 offers, and offers that together exceed 1.5 MiB or 20,000 JSON values.
func Cover(c Change) (Coverage, error) {
	coverage, err := cover(c)
	if err != nil {
		return Coverage{}, badInput(err)
	}
	return coverage, nil
}

func cover(c Change) (Coverage, *field.Error) {
	current, before, err := templateAndTree(c.Current)
	if err != nil {
		return Coverage{}, invalid(field.NewPath("Current"), err)
	}
	desired, wanted, err := templateAndTree(c.Desired)
	if err == nil && desired.typ != current.typ {
		err = fmt.Errorf("is a %v, and Current is a %v", desired.typ, current.typ)
	}
	if err != nil {
		return Coverage{}, invalid(field.NewPath("Desired"), err)
	}
	within, fieldErr := scopeOf(c, schema.Of(current.typ), before, wanted)
	if fieldErr != nil {
		return Coverage{}, fieldErr
	}
	patched, fieldErr := applyOffers(current, c.Offers)
	if fieldErr != nil {
		return Coverage{}, fieldErr
	}
	after := before
	if patched != nil {
		if after, err = canon.Tree(withDefaults(patched)); err != nil {
			return Coverage{}, invalid(offersPath, errors.New("the result "+err.Error()))
		}
	}

	switch left := differences(after, wanted, within); {
	case len(left) > 0:
		return Coverage{Left: left, Reason: ReasonNotCovered, Message: "No updater covers " + excerpt.Of(listSome(left)) + "."}, nil
	case len(differences(before, wanted, within)) == 0:
		return Coverage{Covered: true, Reason: ReasonUpToDate, Message: "There is nothing to update."}, nil
	}
	return Coverage{Covered: true, Reason: ReasonCovered, Message: "The updaters cover the whole change."}, nil
}

func templateAndTree(v any) (*template, any, error) {
	t, err := newTemplate(v)
	if err != nil {
		return nil, nil, err
	}
	copied, err := t.reread()
	if err != nil {
		return nil, nil, err
	}
	tree, err := canon.Tree(withDefaults(copied))
	return t, tree, err
}

// listSome keeps a message short enough for an Event.
func listSome(paths []string) string {
	const shown = 3
	if len(paths) <= shown {
		return strings.Join(paths, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(paths[:shown], ", "), len(paths)-shown)
}
