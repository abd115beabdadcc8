package specdiff

import (
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/internal/tree"
)

// comparison is one call that the fast path could not answer.
type comparison struct {
	settings
	desired, live operand
	typ           *schema.Type
	wish          any // what desired asks for
	previousWish  any

	merging  bool // the result is going to be written
	creating bool
}

// outcome is what a comparison finds.
type outcome struct {
	diff     Diff
	findings []finding
	merged   any // the tree that live becomes; nil if it stays as it is
}

func newComparison(desired, live any, s settings) (*comparison, error) {
	c := &comparison{settings: s}
	var err error
	if c.desired, err = readOperand("desired", desired, tree.Reading{}); err != nil {
		return nil, err
	}
	if c.live, err = readOperand("live", live, tree.Reading{Live: true, ManagedFields: s.manager != ""}); err != nil {
		return nil, err
	}
	operands := []operand{c.live, c.desired}
	if s.previous != nil {
		previous, err := readOperand("previous", s.previous, tree.Reading{})
		if err != nil {
			return nil, err
		}
		operands = append(operands, previous)
	}
	shape, err := s.commonShape(operands...)
	if err != nil {
		return nil, err
	}
	c.typ = shape.root
	if err := c.checkOptions(); err != nil {
		return nil, err
	}
	c.rules = withStoredPaths(c.rules, c.typ, c.desired.tree)
	if c.wish, err = c.wishOf(c.desired, c.live.typed); err == nil && s.previous != nil {
		c.previousWish, err = c.wishOf(operands[2], false)
	}
	return c, err
}

func (c *comparison) checkOptions() error {
	if (c.recordKey != "" || c.manager != "") && (!c.typ.Resource || !c.desired.isWhole() && !c.live.isWhole()) {
		return invalid("live", "Track and Applied need a whole object, with its own kind and metadata; for a part use Previous")
	}
	return c.checkRules(c.typ)
}

func hasIdentity(object any) bool {
	return metadataText(object, "uid") != "" || metadataText(object, "resourceVersion") != ""
}

func metadataText(object any, name string) string {
	text, _ := schema.Lookup(object, "metadata", name).(string)
	return text
}

func (c *comparison) wishOf(o operand, strict bool) (any, error) {
	wish, err := tree.Wish(c.typ, o.tree, tree.Wishing{Strict: strict, Builtin: c.typ.Name != ""})
	if err != nil {
		return nil, treeError(o.name, err)
	}
	if c.recordKey != "" {
		dropRecords(wish)
	}
	return wish, nil
}

func (c *comparison) root(rules []rule) place {
	root := rootPlace(c.typ, rules)
	root.secret = c.typ.Name == schema.Secret || schema.Lookup(c.desired.tree, "kind") == "Secret" || schema.Lookup(c.live.tree, "kind") == "Secret"
	return root
}

// history returns the root place with what was set before, the records if they are tracked, and whether
// managedFields would change.
func (c *comparison) history() (root place, records *tracking, ownershipChanges bool) {
	root = c.root(c.rules)
	if c.manager != "" {
		root, same := readManagedFields(root, c.manager, c.desired, c.live.tree)
		return root, nil, !same
	}
	bare := root
	if c.recordKey != "" {
		root, records = readRecords(root, c.recordKey, c.wish, c.live.tree)
	}
	if c.previousWish != nil && annotationsOf(c.live.tree)[c.recordKey] == nil {
		root.mine = recordOf(bare, "", c.previousWish)
	}
	return root, records, false
}

func (c *comparison) run() (outcome, error) {
	remembered := c.memo.recall(c)
	if remembered.acceptsAll(c) {
		return outcome{}, nil
	}
	root, records, ownershipChanges := c.history()
	var putOff []finding // removals that have to stay in the record
	holds := func(f finding) bool {
		if records != nil && records.blind && f.byHistory {
			putOff = append(putOff, f)
			return true
		}
		return remembered.accepts(f)
	}
	result, err := c.walk(root, holds)
	if err != nil {
		return outcome{}, err
	}
	result.diff = c.describe(result)

	if c.merging && c.skipImmutable && len(result.diff.Immutable()) > 0 {
		refused := map[Path]bool{}
		for i, change := range result.diff {
			refused[change.Path] = refused[change.Path] || change.Immutable
			if change.Immutable && change.Kind == Removed {
				putOff = append(putOff, result.findings[i])
			}
		}
		rest, err := c.walk(root, func(f finding) bool { return refused[Path(f.path.String())] || holds(f) })
		if err != nil {
			return outcome{}, err
		}
		result.merged = rest.merged
	}
	if ownershipChanges && len(result.diff) == 0 {
		result.diff = Diff{{Path: "metadata.managedFields", Kind: RecordOnly}}
	}
	if records == nil {
		return result, nil
	}
	records.keep(root.mine, putOff)
	return c.withRecord(result, records)
}

func (c *comparison) walk(root place, holds func(finding) bool) (outcome, error) {
	w := walker{holds: holds, creating: c.creating, resource: c.typ.Resource, builtin: c.typ.Name != "", hasHistory: root.mine != nil}
	if c.creating {
		mine, theirs := root.mine, root.theirs
		root = c.root(slices.DeleteFunc(slices.Clone(c.rules), func(r rule) bool { return r.effect == ignoring }))
		root.mine, root.theirs = mine, theirs
	}
	merged, _ := w.value(root, c.wish, c.live.tree)
	if c.creating {
		merged = c.fillIdentity(&w, merged)
	}
	if len(w.findings) == 0 {
		merged = nil
	}
	return outcome{findings: w.findings, merged: merged}, w.err
}

// fillIdentity gives an object that is about to be created the name and kind that it lacks.
func (c *comparison) fillIdentity(w *walker, merged any) any {
	object, _ := merged.(schema.Object)
	for _, path := range schema.Identity {
		names := strings.Split(path, ".")
		value, _ := schema.Lookup(c.desired.tree, names...).(string)
		if goTypeSaysIt := len(names) == 1 && c.live.typed; value == "" || goTypeSaysIt || schema.Text(schema.Lookup(object, names...)) != "" {
			continue
		}
		object = tree.With(object, value, names...)
		w.findings = append(w.findings, finding{path: fieldpath.MustParse(path), kind: Added, desired: value, at: place{typ: schema.Untyped}})
	}
	return object
}

func (c *comparison) describe(result outcome) Diff {
	before, _ := c.live.tree.(schema.Object)
	after, _ := result.merged.(schema.Object)
	var diff Diff
	for _, f := range result.findings {
		diff = append(diff, Change{
			Path: Path(f.path.String()), Kind: f.kind, Desired: render(f.at, f.desired), Live: render(f.at, f.live),
			Immutable: !c.creating && !f.toDefault &&
				c.typ.Refuses(schema.Update{Path: f.path, From: f.live, To: f.desired, Before: before, After: after}),
		})
	}
	return diff
}

// withRecord adds a changed record to the outcome. It is listed only where it is the sole reason for a write.
func (c *comparison) withRecord(result outcome, records *tracking) (outcome, error) {
	merged := result.merged
	if merged == nil {
		merged = c.live.tree
	}
	if records.upToDate() && annotationsOf(merged)[records.key] != nil {
		return result, nil
	}
	merged, change, err := records.write(merged)
	if err != nil {
		return outcome{}, err
	}
	if result.merged = merged; len(result.diff) == 0 {
		result.diff = Diff{change}
	}
	return result, nil
}
