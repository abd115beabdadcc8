package children

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/specdiff"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

// How soon the pass asks to be run again where no watch may tell it to.
const (
	afterChange    = 5 * time.Second
	afterUnwatched = 30 * time.Second
)

// Run makes one pass over a set. A settled set sends nothing. The rules, in order:
//
//  1. Bad input is an error around pass.ErrInvalid, and nothing is sent.
//  2. An object is the set's if it has the set's mark, or if the owner controls it and no other set has marked
//     it. Any other object that has a child's name is left alone and reported.
//  3. Wave by wave, a missing child is created and one that differs is patched, as specdiff.MergeInto with Track
//     would change it. One child's failure does not stop its wave. Within a wave, namespaces and CRDs go first,
//     then ConfigMaps, Secrets and ServiceAccounts, and then the others as they are listed.
//  4. What a webhook rewrites is noted on the child, and causes no further write until desired or that value changes.
//  5. A change that the server does not allow is reported and the others are made, unless the child has Recreate.
//  6. Whatever in Live has the set's mark and is not wanted is deleted, whatever the waves do. What holds data
//     stays, and so does a ConfigMap, Secret or ServiceAccount while one of the owner's workloads may run on it.
//  7. For an owner that is being deleted nothing is created or updated. The children that have no owner
//     reference are deleted, except those that are to outlive it or that hold data.
//
// What a write or a new Ready rests on is read from the server first, as docs/children.md lists. A cache may
// therefore lag by any amount, provided that you store Ready in the owner's status.conditions.
//
// The Result is valid beside every error. See package pass for which failures are errors.
func Run(r Request, send pass.Send) (Result, error) {
	s, err := open(&r, send)
	if err != nil {
		outcome, err := pass.Reject(r.Owner, err)
		return Result{Outcome: outcome, Children: make([]ChildStatus, len(r.Children))}, err
	}
	result := Result{Children: s.standings}
	if s.Owner.Deleting() {
		result.Finalized = s.finalize()
	} else {
		s.keepAll()
		s.prune()
	}
	result.Outcome, err = s.Close("all children are ready")
	return result, err
}

// A set is the state of one pass.
type set struct {
	*journal.Journal
	request  *Request
	send     pass.Send
	ownerKey key
	name     string            // as in a mark
	options  []specdiff.Option // of a child that has none of its own

	kinds  map[schema.GroupVersionKind]*kind
	typed  []*kind // those that a Go type tells; so few that a map would be slower
	groups map[schema.GroupKind]*group

	lastMark     mark // that was parsed, with its text up to the last part
	lastMarkHead string

	children  []*child // the wanted ones, in the order of writing
	wanted    index
	disabled  []key
	standings []ChildStatus
	live      []object
	others    []object      // the live objects that are no wanted child
	cache     []pass.Object // live as a Keeper gets it, once one has asked

	gate      gate
	confirmed *needs          // once a prune has asked
	classes   map[string]bool // whether each StorageClass binds at once, once a claim has asked
}

// A child is a wanted Child, and what the pass has learnt of it.
type child struct {
	*Child
	index   int
	kind    *kind
	key     key
	tie     string
	desired pass.Object // Desired, or a copy of it with a checksum
	options []specdiff.Option
	inputs  []input // with RollOnConfigChange

	live     object        // the latest that is known; it does not exist if the child is missing
	diff     specdiff.Diff // from live to desired, if they are compared
	filled   specdiff.Diff // the values of Once that this pass has sent in a patch
	compared bool
	fresh    bool // live came from the server in this pass
	changed  bool // this pass changed more than its metadata
	unsure   bool // a call for it failed or was stale, or it was held, so live may be about to change
	foreign  bool // live is not the set's

	holdsWave bool
	judged    bool // its standing is the object's health, and no trouble of the pass
	standing  *ChildStatus
}

func (c *child) String() string { return c.kind.Kind + " " + c.key.name }

// blank returns an empty object of desired's Go type that names the child.
func (c *child) blank() pass.Object { return blank(c.Desired, c.kind, c.key.namespace, c.key.name) }

// is notes the latest that the server has said of the child.
func (c *child) is(latest pass.Object) {
	c.live, c.fresh, c.compared = object{latest, c.kind}, true, false
}

// compare makes diff that of the latest live and desired.
func (c *child) compare() (err error) {
	if !c.compared {
		c.diff, err = specdiff.Compare(c.desired, c.live.Object, c.options...)
		c.compared = err == nil
	}
	return err
}

func open(r *Request, send pass.Send) (*set, error) {
	j, err := journal.Open(r.Owner, r.Scheme, r.Manager, send)
	if err != nil {
		return nil, err
	}
	s := &set{
		Journal: j, request: r, send: send, name: setName(j.Owner, r.Manager, r.Set),
		options: []specdiff.Option{specdiff.Track(r.Manager)},
		kinds:   map[schema.GroupVersionKind]*kind{}, groups: map[schema.GroupKind]*group{},
		children: make([]*child, 0, len(r.Children)), wanted: newIndex(len(r.Children), j.Owner.GetNamespace()),
		standings: make([]ChildStatus, len(r.Children)), live: make([]object, 0, len(r.Children)),
	}
	s.ownerKey = key{s.group(j.Owner.Kind.GroupKind()), j.Owner.GetNamespace(), j.Owner.GetName()}
	return s, s.intake()
}

func (s *set) keepAll() {
	for i, c := range s.children {
		if i > 0 && c.Wave != s.children[i-1].Wave {
			s.gate.close(s.children[:i])
		}
		s.record(c, s.keep(c))
	}
	s.report()
}

// A verdict is how a child stands after its turn.
type verdict struct {
	health.Status
	asDesired bool // the status is the object's health, and no trouble of the pass
}

func waiting(reason, message string) verdict {
	return verdict{Status: health.Status{State: health.Progressing, Reason: reason, Message: message}}
}

// problem lists what needs a person.
func (s *set) problem(c *child, reason, message string) verdict {
	s.Problem(c.live.reference(), reason, fmt.Sprintf("%s: %s", c, message))
	return verdict{Status: health.Status{State: health.Failed, Reason: reason, Message: message}}
}

// unanswered is the verdict on a child for which a call did not go through. The answer has been noted.
func (c *child) unanswered(answer journal.Answer) verdict {
	v := waiting(answer.Reason, answer.Message)
	if answer.Verdict == journal.Invalid || answer.Verdict == journal.Refused {
		v.State = health.Failed
	} else {
		c.unsure = true
	}
	return v
}

// unusable is the verdict on a child that rehearse could not tell to be bad, since that took the server's copy.
func (s *set) unusable(c *child, err error) verdict {
	s.Fail(fmt.Errorf("%w: %s (%s): %w", pass.ErrInvalid, childPath(c.index), c, err))
	return verdict{Status: health.Status{State: health.Failed, Reason: pass.ReasonInvalidRequest, Message: err.Error()}}
}

func (s *set) stale(c *child, message string) verdict {
	s.Requeue(journal.AfterStale)
	c.unsure = true
	return waiting(pass.ReasonStale, message)
}

// fetch reads an object from the server. The object does not exist if the answer is Missing, or if a Send that
// only records has left it empty.
func (s *set) fetch(target pass.Object, kind *kind) (object, journal.Answer) {
	answer := s.Send(pass.Call{Verb: pass.Get, Object: target})
	if answer.Verdict != journal.Done || target.GetResourceVersion() == "" {
		return object{}, answer
	}
	return object{target, kind}, answer
}

// refresh replaces the cache's word on a child with the server's, and reports whether there was an answer.
func (s *set) refresh(c *child) (journal.Answer, bool) {
	if c.fresh {
		return journal.Answer{Verdict: journal.Done}, true
	}
	latest, answer := s.fetch(c.blank(), c.kind)
	if latest.exists() || answer.Verdict == journal.Missing {
		c.is(latest.Object)
	}
	return answer, answer.Verdict == journal.Done || answer.Verdict == journal.Missing
}
