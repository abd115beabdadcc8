// Package plan says what holds at a path of the object: its type, which additions are tolerated, and which
// options reach it. The scanner and the walker both ask it, so that they cannot disagree about an option.
package plan

import "github.com/reconcilekit/reconcilekit/internal/fieldpath"

// Rule is an option that holds at a path.
type Rule struct {
	Effect Effect
	Path   fieldpath.Path
	Among  map[string]any                        // if set, the path ends in any of these keys, so that one rule serves for many
	Keys   []string                              // with ListKeys
	Equal  func(desired, live any) (bool, error) // with Equate
}

// Effect is what a [Rule] does.
type Effect uint8

// Each effect has the name of its option.
const (
	Ignore Effect = 1 << iota
	Exact
	AllowAdditions
	ListKeys
	Equate
	Immutable
	RequireZeros
)

var effectNames = map[Effect]string{
	Ignore: "Ignore", Exact: "Exact", AllowAdditions: "AllowAdditions", ListKeys: "ListKeys", Equate: "Equate",
	Immutable: "Immutable", RequireZeros: "RequireZeros",
}

func (e Effect) String() string { return effectNames[e] }
