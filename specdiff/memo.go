package specdiff

import (
	"cmp"
	"hash/maphash"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/scan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/walk"
)

const (
	defaultMemoLimit = 10_000
	mostWriters      = 16 // of one object
)

// A Memo stops the loop of writes that cannot stick, because a webhook rewrites a value or an outdated CRD
// prunes it. Give it the server's answer to each write, and compare with [Remembering]. While desired and
// those live values stay as they were, the object matches. Any other edit is noticed, and so is a recreated
// object. A live copy of an older generation than the write, from a cache that lags, matches too.
//
// Owners of [Track] and managers of [Applied] may share one: it keeps the last write of each, for up to 16 to an object.
//
// It holds hashes, not values, and only in memory: after a restart each such object is written once more.
// It trusts generations to grow, so restart the operator after restoring etcd.
//
// The zero Memo is ready to use. It is safe for concurrent use, and must not be copied.
type Memo struct {
	// Limit is how many objects are remembered, after which the least recently used is forgotten. Zero or
	// less means 10,000. Set it before the first use.
	Limit int

	once    sync.Once
	seed    maphash.Seed
	adding  sync.Mutex
	answers *lru.Cache // of memoKey to []*answer, the latest first; a slice is never changed
}

// memoKey names an object: by its UID, or where a fake client has given it none, by its kind and name.
type memoKey struct {
	uid                          types.UID
	group, kind, namespace, name string
}

// answer is what the server made of one write.
type answer struct {
	seed          maphash.Seed
	writer        string // empty if the options name none
	desired, live fingerprint
	complete      bool // all of desired was sent
	generation    int64
	rewritten     map[Path]uint64 // the live values that differ from desired
}

// fingerprint is a hash of an argument in its own form, which is quick, and one for when it comes in another.
type fingerprint struct {
	form      reflect.Type
	own, tree uint64
}

func (m *Memo) cache() *lru.Cache {
	m.once.Do(func() {
		limit := m.Limit
		if limit <= 0 {
			limit = defaultMemoLimit
		}
		m.answers, m.seed = lru.New(limit), maphash.MakeSeed()
	})
	return m.answers
}

// Remember notes written, the object as the server returned it from a successful write of desired, and
// returns what did not stick. Pass the options of the write, so that ignored paths are not among that.
func (m *Memo) Remember(desired, written any, opts ...Option) (Diff, error) {
	if m == nil {
		return nil, invalid("Memo", "is nil")
	}
	var c call
	if err := c.read(comparing, desired, written, opts); err != nil {
		return nil, err
	}
	c.scan()
	result, err := c.compare()
	switch {
	case err != nil:
		return nil, err
	case !c.root.typ.Resource || !c.live.hasIdentity():
		return nil, invalid("written.metadata.uid", "is needed: pass the whole object as the server returned it")
	case m.recall(&c).isNewerThan(&c):
		return nil, nil // a cache's old copy, not the answer to a write
	}
	a := &answer{seed: m.seed, writer: c.writer(), complete: true, generation: c.live.generation(), rewritten: map[Path]uint64{}}
	a.desired, a.live = a.fingerprint(&c, &c.desired), a.fingerprint(&c, &c.live)
	for i, change := range result.changes {
		if c.skipImmutable && result.diff[i].Immutable || change.OtherOwner != "" {
			a.complete = false // it was never sent, and is to be reported again
		} else {
			a.rewritten[result.diff[i].Path] = a.hash(change.Live)
		}
	}
	m.add(c.memoKey(), a)
	return result.diff, nil
}

func (c *call) writer() string { return cmp.Or(c.recordKey, c.manager) }

// mayBeOf reports whether a write may be that writer's. One without a name may be anyone.
func (a *answer) mayBeOf(writer string) bool {
	return a.writer == writer || a.writer == "" || writer == ""
}

func (m *Memo) stored(key memoKey) []*answer {
	stored, _ := m.cache().Get(key)
	answers, _ := stored.([]*answer)
	return answers
}

// add puts an answer in the place of its writer's last.
func (m *Memo) add(key memoKey, latest *answer) {
	m.adding.Lock()
	defer m.adding.Unlock()
	answers := []*answer{latest}
	for _, a := range m.stored(key) {
		if !a.mayBeOf(latest.writer) && len(answers) < mostWriters {
			answers = append(answers, a)
		}
	}
	m.cache().Add(key, answers)
}

// Forget drops what is remembered of the object with that UID, so that the next comparison asks for a write again.
func (m *Memo) Forget(uid types.UID) {
	if m != nil {
		m.adding.Lock()
		defer m.adding.Unlock()
		m.cache().Remove(memoKey{uid: uid})
	}
}

func (c *call) memoKey() memoKey {
	if uid := c.live.metadata("uid"); uid != "" {
		return memoKey{uid: types.UID(uid)}
	}
	key := memoKey{namespace: c.live.metadata("namespace"), name: c.live.metadata("name")}
	if key.group, key.kind = c.live.typeMeta(); c.root.goType != nil {
		key.group, key.kind = c.root.goType.PkgPath(), c.root.goType.Name()
	}
	return key
}

// recall returns the answer to the last write of this desired object to this live one, or nil.
func (m *Memo) recall(c *call) *answer {
	for _, a := range m.stored(c.memoKey()) {
		if c.live.hasIdentity() && a.mayBeOf(c.writer()) && a.is(a.desired, c, &c.desired) {
			return a
		}
	}
	return nil
}

func (a *answer) fingerprint(c *call, o *operand) fingerprint {
	f := fingerprint{form: reflect.TypeOf(o.value)}
	f.own, _ = a.hashInPlace(c, o) // it has been compared, so it is no bad input
	f.tree, _ = a.hashAsTree(c, o)
	return f
}

// is reports whether an operand has a fingerprint.
func (a *answer) is(f fingerprint, c *call, o *operand) bool {
	if f.form == reflect.TypeOf(o.value) {
		sum, ok := a.hashInPlace(c, o)
		return ok && sum == f.own
	}
	sum, ok := a.hashAsTree(c, o)
	return ok && sum == f.tree
}

func (a *answer) hashInPlace(c *call, o *operand) (uint64, bool) {
	value, ok := o.inPlace(c.root)
	if !ok {
		return a.hashAsTree(c, o)
	}
	return scan.Fingerprint(a.seed, c.root.typ, &value)
}

func (a *answer) hashAsTree(c *call, o *operand) (uint64, bool) {
	converted, err := o.tree(c.root.typ)
	if err != nil || o == &c.desired && c.normalize(o.name, converted, tree.NormalizeOptions{}) != nil {
		return 0, false
	}
	return scan.Fingerprint(a.seed, c.root.typ, &scan.Value{Tree: converted})
}

func (a *answer) hash(value any) uint64 {
	sum, _ := scan.Fingerprint(a.seed, schema.Untyped, &scan.Value{Tree: value})
	return sum
}

func (a *answer) isNewerThan(c *call) bool {
	return a != nil && 0 < c.live.generation() && c.live.generation() < a.generation
}

// acceptsAll reports whether live is what the write left, or is older than that.
func (a *answer) acceptsAll(c *call) bool {
	return a != nil && (a.isNewerThan(c) || a.complete && c.manager == "" && a.is(a.live, c, &c.live))
}

func (a *answer) accepts(change *walk.Change) bool {
	if a == nil {
		return false
	}
	live, rewritten := a.rewritten[Path(change.Path.String())]
	return rewritten && live == a.hash(change.Live)
}
