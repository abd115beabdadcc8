package specdiff

import (
	"cmp"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/history"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/walk"
)

// comparison is a [call] that the scan has not answered. It converts what the scanner cannot prove, reads what
// was set before, and runs the walker.
type comparison struct {
	call
	creating bool

	at                    plan.Cursor
	desiredTree, liveTree any
	past                  history.Cursor
	records               *history.Records // with Track
	wanted                *record.Node     // the record of desired; nil if that is the stored one
	ownershipChanges      bool             // with Applied
}

// outcome is what a comparison finds.
type outcome struct {
	diff         Diff
	changes      []walk.Change
	live, merged any // the tree that live is, and the one that it becomes; nil if it stays as it is
	origins      tree.Origins
}

func (c *call) compare() (outcome, error) {
	if err := c.findRoot(); err != nil {
		return outcome{}, err
	}
	full := &comparison{call: *c, creating: c.purpose == merging && c.root.typ.Resource && !c.live.hasIdentity()}
	full.at = full.cursor(c.rules)
	if err := full.prepare(); err != nil {
		return outcome{}, err
	}
	if c.purpose == merging {
		if err := full.checkController(); err != nil {
			return outcome{}, err
		}
	}
	return full.run()
}

func (c *comparison) cursor(rules []plan.Rule) plan.Cursor {
	at := plan.Root(c.root.typ, rules)
	_, desiredKind := c.desired.typeMeta()
	_, liveKind := c.live.typeMeta()
	at.IsSecret = c.root.typ.Name == schema.Secret || desiredKind == "Secret" || liveKind == "Secret"
	return at
}

// prepare finds the two trees and their history.
func (c *comparison) prepare() error {
	if c.manager != "" {
		return c.prepareApply()
	}
	settled := c.isSettled()
	before, err := c.readHistory(settled)
	if err != nil {
		return err
	}
	// With Track and no record, all of desired has to be recorded.
	if err := c.convert(settled || before != nil || c.recordKey == "", before); err != nil {
		return err
	}
	if err := c.normalizeDesired(); err != nil {
		return err
	}
	switch {
	case settled && (c.recordKey != "" || c.previous != nil):
		c.past.State = history.Settled
	case c.recordKey != "" || c.previous != nil:
		if c.wanted = history.Record(&c.at, c.desiredTree); c.wanted == nil {
			c.wanted = &record.Node{}
		}
		c.past = c.past.Since(before, c.wanted)
	}
	return nil
}

// prepareApply is prepare where the history is in managedFields, which are read beside desired as it is sent.
func (c *comparison) prepareApply() error {
	apply := c.apply()
	before := apply.Paths(&c.at)
	if err := c.convert(before != nil, before); err != nil {
		return err
	}
	past, sameOwnership := apply.Read(&c.at, c.desiredTree, c.liveTree)
	c.past, c.ownershipChanges = past, !sameOwnership
	return c.normalizeDesired()
}

// readHistory reads what others have recorded, and returns what we set before, unless that is settled.
func (c *comparison) readHistory(settled bool) (*record.Node, error) {
	if c.recordKey != "" {
		c.records = history.ReadRecords(c.live.annotations(), c.recordKey, c.mapsAt)
		c.past.Others = c.records.Others
	}
	if settled {
		return nil, nil
	}
	var previous any
	if c.previous != nil {
		var err error
		if previous, err = c.earlier.tree(c.root.typ); err != nil {
			return nil, err
		}
		if err := c.normalize(c.earlier.name, previous, tree.NormalizeOptions{}); err != nil {
			return nil, err
		}
	}
	switch {
	case c.records != nil && c.records.Exists:
		return c.records.Stored(), nil
	case previous != nil:
		return history.Record(&c.at, previous), nil
	}
	return nil, nil
}

// mapsAt returns the maps that the two arguments have at a path, or nil.
func (c *comparison) mapsAt(path []string) (live, desired map[string]any) {
	live, _ = c.live.lookup(path...).(schema.Object)
	desired, _ = c.desired.lookup(path...).(schema.Object)
	return live, desired
}

// convert makes the two trees, which lack what is proven to match if they may be narrow.
func (c *comparison) convert(narrow bool, before *record.Node) (err error) {
	if narrow && c.scannable && !c.creating {
		if c.desiredTree, c.liveTree, narrow = c.scanner.Narrow(&c.at, &c.desiredValue, &c.liveValue, before); narrow {
			return nil
		}
	}
	if c.desiredTree, err = c.desired.tree(c.root.typ); err != nil {
		return err
	}
	c.liveTree, err = c.live.tree(c.root.typ)
	return err
}

func (c *comparison) normalizeDesired() error {
	return c.normalize(c.desired.name, c.desiredTree, tree.NormalizeOptions{Strict: c.live.form == typed})
}

func (c *call) normalize(name string, desired any, how tree.NormalizeOptions) error {
	how.Builtin = c.root.isBuiltin()
	if err := tree.Normalize(c.root.typ, desired, how); err != nil {
		if err.Detail == tree.UnknownField {
			err.Detail = "is not a field of the live object's Go type; if it is newer than that, pass both as unstructured"
		}
		return treeError(name, err)
	}
	if c.recordKey != "" {
		history.DropRecords(desired)
	}
	return nil
}

func (c *comparison) run() (outcome, error) {
	var deferredRemovals [][]string // they stay in the record
	suppress := func(change *walk.Change) bool {
		if c.records != nil && c.records.OtherIsUnreadable && change.ByHistory {
			deferredRemovals = append(deferredRemovals, change.RecordPath)
			return true
		}
		return c.answer.accepts(change)
	}
	found, err := c.walk(suppress)
	if err != nil {
		return outcome{}, err
	}
	result := outcome{diff: c.describe(&found), changes: found.Changes, live: c.liveTree}

	if c.purpose == merging && c.skipImmutable && slices.ContainsFunc(result.diff, func(c Change) bool { return c.Immutable }) {
		refused := map[Path]bool{}
		for i, change := range result.diff {
			refused[change.Path] = refused[change.Path] || change.Immutable
			if change.Immutable && change.Kind == Removed {
				deferredRemovals = append(deferredRemovals, found.Changes[i].RecordPath)
			}
		}
		if found, err = c.walk(func(change *walk.Change) bool { return refused[Path(change.Path.String())] || suppress(change) }); err != nil {
			return outcome{}, err
		}
	}
	result.merged, result.origins = found.Merged, found.Origins
	if c.ownershipChanges && len(result.diff) == 0 {
		result.diff = Diff{{Path: "metadata.managedFields", Kind: RecordOnly}}
	}
	if c.records == nil {
		return result, nil
	}
	return c.withRecord(result, append(deferredRemovals, found.StillNeeded...))
}

func (c *comparison) walk(suppress func(*walk.Change) bool) (walk.Result, error) {
	at, desired := c.at, c.desiredTree
	if c.creating && !c.root.isBuiltin() && c.root.goType != nil { // it sends more than is recorded
		desired, _ = c.desired.tree(c.root.typ) // it has been converted before
		if err := c.normalize(c.desired.name, desired, tree.NormalizeOptions{Creating: true}); err != nil {
			return walk.Result{}, err
		}
	}
	if c.creating {
		at = c.cursor(slices.DeleteFunc(slices.Clone(c.rules), func(r plan.Rule) bool { return r.Effect == plan.Ignore }))
	}
	result, err := walk.Run(&at, c.past, desired, c.liveTree, walk.Options{Creating: c.creating, Suppress: suppress})
	if err != nil {
		return result, treeError(c.desired.name, err)
	}
	if c.creating {
		c.fillIdentity(&result)
	}
	if c.creating && result.Merged != nil && !c.root.isBuiltin() && c.live.form == untyped {
		given, _ := tree.From(c.desired.value) // it has been converted before
		result.Merged = tree.WithNulls(c.root.typ, result.Merged, given)
	}
	return result, nil
}

func (c *comparison) mergedOrLive(merged any) any {
	if merged == nil {
		return c.liveTree
	}
	return merged
}

var kinds = [...]Kind{walk.Changed: Changed, walk.Added: Added, walk.Removed: Removed, walk.Reordered: Reordered}

func (c *comparison) describe(found *walk.Result) Diff {
	before, _ := c.liveTree.(schema.Object)
	after, _ := c.mergedOrLive(found.Merged).(schema.Object)
	var diff Diff
	var notes schema.Notes
	for i := range found.Changes {
		change := &found.Changes[i]
		update := schema.Update{Path: change.Path, From: change.Live, To: change.Desired, Before: before, After: after, Existing: change.Existing, Notes: &notes}
		update.Typed = c.live.form == typed
		diff = append(diff, Change{
			Path: Path(change.Path.String()), Kind: kinds[change.Kind], Desired: change.Render(change.Desired), Live: change.Render(change.Live),
			Immutable:  !c.creating && !change.ToDefault && change.OtherOwner == "" && (change.Immutable || c.root.typ.Refuses(update)),
			OtherOwner: change.OtherOwner,
		})
	}
	return diff
}

// withRecord adds a changed record to the outcome. It is listed only where it is the sole reason for a write.
func (c *comparison) withRecord(result outcome, deferredRemovals [][]string) (outcome, error) {
	wanted := c.wanted.Keep(c.past.Owned, deferredRemovals)
	for _, change := range result.changes {
		if change.OtherOwner != "" && change.Kind != walk.Reordered { // giving the list up lets the other owner change it
			wanted = cmp.Or(wanted, c.records.Stored()).Without(change.RecordPath)
		}
	}
	merged := c.mergedOrLive(result.merged)
	// A change of all the metadata or all the annotations, which Equate can bring about, drops the record.
	dropped := slices.ContainsFunc(result.changes, func(change walk.Change) bool { return len(change.Path) < 3 }) &&
		schema.Lookup(merged, "metadata", "annotations", c.recordKey) == nil
	if (wanted == nil || c.records.HasDigest(wanted.Digest())) && !dropped {
		return result, nil
	}
	if wanted == nil {
		wanted = c.records.Stored()
	}
	var err *tree.Error
	if result.merged, err = c.records.Write(merged, wanted); err != nil {
		return outcome{}, treeError("", err)
	}
	if !slices.ContainsFunc(result.diff, func(change Change) bool { return change.OtherOwner == "" }) {
		result.diff = append(result.diff, Change{Kind: RecordOnly, Path: Path(c.records.Path().String())})
	}
	return result, nil
}
