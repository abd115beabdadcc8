package specdiff

import (
	"slices"

	"github.com/reconcilekit/reconcilekit/specdiff/internal/history"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/scan"
)

// call is the first half of every verb: it reads the arguments and scans them where they are. That answers the
// usual reconcile, in which nothing has changed. A [comparison] is the second half.
type call struct {
	settings
	purpose                purpose
	desired, live, earlier operand // the last is that of Previous, if there is one
	root                   *root
	kindsCompared          bool

	scanner                   scan.Scanner
	scope                     plan.Scope
	desiredValue, liveValue   scan.Value
	scannable                 bool
	matches                   bool    // the walker would find nothing
	answer                    *answer // of the Memo
	digestTaken, settledPaths bool    // the second says that desired has the paths that were set before
}

// purpose is what a call is to find out.
type purpose uint8

const (
	matching  purpose = iota // whether there is a change
	comparing                // which there are
	merging                  // and what live becomes, which is going to be written
)

func (c *call) start(p purpose, desired, live any, opts []Option) error {
	if err := c.read(p, desired, live, opts); err != nil {
		return err
	}
	c.scan()
	if !c.matches && c.memo != nil {
		c.answer = c.memo.recall(c)
		c.matches = c.answer.acceptsAll(c)
	}
	return nil
}

func (c *call) read(p purpose, desired, live any, opts []Option) (err error) {
	c.purpose = p
	if err := c.addOptions(opts); err != nil {
		return err
	}
	if err := c.desired.read("desired", desired, &c.desired); err != nil {
		return err
	}
	if err := c.live.read("live", live, &c.desired); err != nil {
		return err
	}
	if c.previous != nil {
		if err := c.earlier.read("previous", c.previous, &c.desired); err != nil {
			return err
		}
	}
	// Values of one Go type need their kinds compared only if they turn out to differ.
	if c.root = c.desired.own; c.root == nil || c.root != c.live.own || c.crds != nil || c.previous != nil && c.earlier.own != c.root {
		if err := c.findRoot(); err != nil {
			return err
		}
	}
	if (c.recordKey != "" || c.manager != "") && (!c.root.typ.Resource || !c.desired.isWhole() && !c.live.isWhole()) {
		return invalid("live", "Track and Applied need a whole object, with its own kind and metadata; for a part use Previous")
	}
	if err := c.checkRules(c.root.typ, c.root.standsIn); err != nil {
		return err
	}
	c.rules = withStoredPaths(c.rules, c.root.typ, &c.desired)
	c.scope = plan.RootScope(c.root.typ, c.rules)
	return nil
}

// findRoot compares the kinds of the arguments, unless that has been done.
func (c *call) findRoot() (err error) {
	switch {
	case c.kindsCompared:
	case c.previous != nil:
		if c.root, err = c.commonRoot(&c.live, &c.desired, &c.earlier); err != nil && c.isOtherVersion() {
			if c.root, err = c.commonRoot(&c.live, &c.desired); err == nil {
				err = c.earlier.carryOver(c.root.typ)
			}
		}
	default:
		c.root, err = c.commonRoot(&c.live, &c.desired)
	}
	c.kindsCompared = err == nil
	return err
}

func (c *call) scan() {
	c.scanner = scan.Scanner{Builtin: c.root.isBuiltin(), Strict: c.live.form == typed && c.desired.form != typed, GoesOn: c.purpose != matching}
	if c.scannable = !c.walkOnly && c.prepareScan(); !c.scannable {
		return
	}
	switch {
	case c.manager != "":
		c.scanner.Digest = scan.Claimed
	case c.recordKey != "" || c.previous != nil:
		c.scanner.Digest = scan.Recorded
	}
	if digest, ok := c.scanner.Run(&c.scope, c.root.typ, &c.desiredValue, &c.liveValue); ok {
		c.digestTaken, c.settledPaths = true, c.wasSetBefore(digest)
		c.matches = c.settledPaths && !c.scanner.PassedMiss()
	}
}

// prepareScan brings the two arguments into one form. Of a typed and an unstructured one, the first is converted.
func (c *call) prepareScan() bool {
	var desiredOK, liveOK bool
	if c.desired.form == c.live.form {
		c.desiredValue, desiredOK = c.desired.inPlace(c.root)
		if c.liveValue, liveOK = c.live.inPlace(c.root); desiredOK && liveOK {
			return true
		}
	}
	if c.manager != "" && c.desired.form == typed {
		return false // its tree would not show the zeros that it sends
	}
	c.desiredValue, desiredOK = c.desired.asTree(c.root.typ)
	c.liveValue, liveOK = c.live.asTree(c.root.typ)
	return desiredOK && liveOK
}

// wasSetBefore reports whether the paths of a digest are just those that were set before, so that there is
// nothing to remove and no record to change.
func (c *call) wasSetBefore(digest uint64) bool {
	switch {
	case c.manager != "":
		apply, at := c.apply(), plan.At(c.scope, c.root.typ)
		owned, ok := apply.Digest(&at)
		return ok && owned == digest
	case c.recordKey != "":
		return record.HasDigest(c.live.annotation(c.recordKey), digest)
	case c.previous != nil:
		previous, ok := c.earlier.inPlace(c.root)
		if !ok {
			return false
		}
		scanner := scan.Scanner{Digest: scan.Recorded, Builtin: c.root.isBuiltin()}
		before, ok := scanner.DigestOf(&c.scope, c.root.typ, &previous)
		return ok && before == digest
	}
	return true
}

// isSettled reports whether desired is known to have the paths that were set before, whatever their values.
func (c *call) isSettled() bool {
	if !c.digestTaken && c.scannable && c.scanner.Digest == scan.Recorded {
		digest, ok := c.scanner.DigestOf(&c.scope, c.root.typ, &c.desiredValue)
		c.digestTaken, c.settledPaths = true, ok && c.wasSetBefore(digest)
	}
	return c.settledPaths
}

// surelyDiffers reports whether the walker would find a change, and no error.
func (c *call) surelyDiffers() bool {
	if !c.scanner.Differs || c.desiredValue.Program == nil || c.desiredValue.Program.Fallible || c.answer != nil ||
		slices.ContainsFunc(c.rules, func(r plan.Rule) bool { return r.Effect == plan.Equate }) {
		return false
	}
	return c.findRoot() == nil && (c.scanner.Digest != scan.Recorded || c.isSettled())
}

func (c *call) apply() history.Apply {
	apiVersion, _ := c.desired.typeMeta()
	return history.Apply{
		Manager: c.manager, APIVersion: apiVersion, Typed: c.desired.form == typed, Builtin: c.root.isBuiltin(), Entries: c.live.managedFields(),
	}
}
