package specdiff

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"github.com/reconcilekit/reconcilekit/internal/schema"
)

const defaultMemoLimit = 10_000

// A Memo stops the loop of writes that cannot stick, because a webhook rewrites a value or an outdated CRD
// prunes it. Give it the server's answer to each write, and compare with [Remembering]. While desired and
// those live values stay as they were, the object matches. Any other edit is noticed, and so is a recreated
// object. A live copy of an older generation than the write, from a cache that lags, matches too.
//
// It holds hashes, not values, and only in memory: after a restart each such object is written once more.
// The zero Memo is ready to use. It is safe for concurrent use, and must not be copied.
type Memo struct {
	// Limit is how many objects are remembered, after which the least recently used is forgotten. Zero or
	// less means 10,000. Set it before the first use.
	Limit int

	once    sync.Once
	answers *lru.Cache // of types.UID to *answer
}

// answer is what the server made of one write.
type answer struct {
	desired, content hash
	generation       int64
	rewritten        map[Path]hash // the live values that differ from desired
}

type hash [sha256.Size]byte

func hashOf(value any) hash {
	text, _ := json.Marshal(value) // a tree always can be
	return sha256.Sum256(text)
}

// contentHash covers all of an object that is ever compared.
func contentHash(value any) hash {
	object, _ := value.(schema.Object)
	content := maps.Clone(object)
	delete(content, "status")
	delete(content, "apiVersion")
	delete(content, "kind")
	delete(content, "metadata")
	parts := []any{content}
	for _, name := range []string{"labels", "annotations", "ownerReferences", "finalizers"} {
		parts = append(parts, schema.Lookup(object, "metadata", name))
	}
	return hashOf(parts)
}

func generationOf(object any) int64 {
	generation, _ := schema.Lookup(object, "metadata", "generation").(int64)
	return generation
}

func (m *Memo) cache() *lru.Cache {
	m.once.Do(func() {
		limit := m.Limit
		if limit <= 0 {
			limit = defaultMemoLimit
		}
		m.answers = lru.New(limit)
	})
	return m.answers
}

// Remember notes written, the object as the server returned it from a successful write of desired, and
// returns what did not stick. Pass the options of the write, so that ignored paths are not among that.
func (m *Memo) Remember(desired, written any, opts ...Option) (Diff, error) {
	if m == nil {
		return nil, invalid("Memo", "is nil")
	}
	settings, err := settingsOf(opts)
	if err != nil {
		return nil, err
	}
	settings.memo = nil
	c, err := newComparison(desired, written, settings)
	if err != nil {
		return nil, err
	}
	uid := types.UID(metadataText(c.live.tree, "uid"))
	if !c.typ.Resource || uid == "" {
		return nil, invalid("written.metadata.uid", "is needed: pass the whole object as the server returned it")
	}
	if m.recall(c).isNewerThan(c) {
		return nil, nil // a cache's old copy, not the answer to a write
	}
	result, err := c.run()
	if err != nil {
		return nil, err
	}
	a := &answer{desired: hashOf(c.wish), content: contentHash(c.live.tree), generation: generationOf(c.live.tree), rewritten: map[Path]hash{}}
	for i, f := range result.findings {
		if c.skipImmutable && result.diff[i].Immutable {
			a.content = hash{} // it was never sent, and is to be reported again
		} else {
			a.rewritten[result.diff[i].Path] = hashOf(f.live)
		}
	}
	m.cache().Add(uid, a)
	return result.diff, nil
}

// Forget drops what is remembered of the object with that UID, so that the next comparison asks for a write again.
func (m *Memo) Forget(uid types.UID) {
	if m != nil {
		m.cache().Remove(uid)
	}
}

// recall returns the answer to the last write of this desired object to this live one, or nil.
func (m *Memo) recall(c *comparison) *answer {
	if m == nil {
		return nil
	}
	if stored, ok := m.cache().Get(types.UID(metadataText(c.live.tree, "uid"))); ok && stored.(*answer).desired == hashOf(c.wish) {
		return stored.(*answer)
	}
	return nil
}

func (a *answer) isNewerThan(c *comparison) bool {
	generation := generationOf(c.live.tree)
	return a != nil && 0 < generation && generation < a.generation
}

// acceptsAll reports whether live is what the write left, or is older than that.
func (a *answer) acceptsAll(c *comparison) bool {
	return a != nil && (a.isNewerThan(c) || c.manager == "" && a.content == contentHash(c.live.tree))
}

func (a *answer) accepts(f finding) bool {
	if a == nil {
		return false
	}
	live, rewritten := a.rewritten[Path(f.path.String())]
	return rewritten && live == hashOf(f.live)
}
