package revision

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Sync finds or makes the revision that holds the owner's template, and says what to write to keep its history.
//
//  1. The history is the revisions that the owner controls, and the orphans that carry [History.Labels].
//  2. The update revision is one of those that means the same as the template: one in use if there is any, and
//     then the newest. It is renumbered if it is not the newest of all. If there is none, it is created.
//  3. The current revision stays until every member is ready at the update revision. If [History.Current] is
//     empty, or names a revision that is gone and unused, it is the oldest in use.
//  4. Revisions that are neither of these nor in use are deleted, oldest first, down to [History.Limit].
//
// If a write fails, stop and try again later: the next pass asks for what is still missing. That holds for
// AlreadyExists too, as long as Revisions will come to show the revision that has the name. If you list by label,
// get that revision, append it and call Sync again.
func Sync(h History) (Result, error) { return SyncWith(h, nil) }

// SyncWith is [Sync] for revisions that come from a cache. For one that is current or in use and that the cache
// lacks, it calls get, which reads it from the API server and may return NotFound. Only so can a missing revision be
// [Result.Lost]. Any other error of get is returned, wrapped.
func SyncWith(h History, get func(name string) (*appsv1.ControllerRevision, error)) (Result, error) {
	if err := h.complete(); err != nil {
		return Result{}, badInput(err)
	}
	template, err := newTemplate(h.Template)
	if err != nil {
		return Result{}, badInput(invalid(templatePath, err))
	}
	p := pass{History: &h, get: get, template: template, usage: usageOf(&h)}
	p.classify()
	if err := p.fetchMissing(); err != nil {
		return Result{}, err
	}
	result, fieldErr := p.decide()
	if fieldErr != nil {
		return Result{}, badInput(fieldErr)
	}
	return result, nil
}

var templatePath = field.NewPath("Template")

// pass is the state of one call of [Sync].
type pass struct {
	*History
	get      func(name string) (*appsv1.ControllerRevision, error)
	template *template
	usage    usage
	entries  []*entry // the namespace's revisions, newest first
	update   *entry
	gone     map[string]bool // IDs that the server has no revision for
}

type standing uint8

const (
	foreign standing = iota
	orphaned
	owned
)

// entry is an existing revision, or the one to create.
type entry struct {
	*appsv1.ControllerRevision
	id       string
	standing standing
	used     bool

	compared, holds, readable bool
}

func (p *pass) classify() {
	p.entries = nil
	entries := make([]entry, 0, len(p.Revisions))
	for i := range p.Revisions {
		revision := &p.Revisions[i]
		if revision.Namespace != p.Namespace && revision.Namespace != "" {
			continue
		}
		id := ID(revision)
		used := p.usage.ids[id] || p.usage.ids[revision.Name]
		entries = append(entries, entry{ControllerRevision: revision, id: id, standing: p.standingOf(revision), used: used})
	}
	// A revision that is listed twice counts as its last copy, which is the one that a caller appended.
	seen := make(map[string]bool, len(entries))
	for i := range slices.Backward(entries) {
		if e := &entries[i]; !seen[e.Name] {
			seen[e.Name] = true
			p.entries = append(p.entries, e)
		}
	}
	slices.SortFunc(p.entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(b.Revision, a.Revision), b.CreationTimestamp.Compare(a.CreationTimestamp.Time),
			strings.Compare(b.Name, a.Name))
	})
}

func (p *pass) standingOf(revision *appsv1.ControllerRevision) standing {
	if controller := metav1.GetControllerOfNoCopy(revision); controller != nil {
		if controller.UID == p.Owner.GetUID() {
			return owned
		}
		return foreign
	}
	for key, value := range p.Labels {
		if got, ok := revision.Labels[key]; !ok || got != value {
			return foreign
		}
	}
	if len(p.Labels) == 0 {
		return foreign
	}
	return orphaned
}

func (p *pass) decide() (Result, *field.Error) {
	if err := p.findUpdate(); err != nil {
		return Result{}, invalid(templatePath, err)
	}
	created := false
	if p.update == nil {
		var err *field.Error
		if created, err = p.makeUpdate(); err != nil {
			return Result{}, err
		}
	}
	r := Result{Update: p.update.id, stamp: stampOf(p.History)}
	p.resolveMembers(&r)
	p.chooseCurrent(&r)

	if p.Owner.GetDeletionTimestamp() != nil {
		r.Reason, r.Message = ReasonOwnerDeleting, "The owner is being deleted, so its revisions are left alone."
		return r, nil
	}
	r.Steps = p.adoptions()
	switch next, err := p.nextNumber(); {
	case !created && p.isNewest(p.update):
		r.Reason, r.Message = ReasonUpToDate, fmt.Sprintf("Revision %s holds the template.", p.update.Name)
	case err != nil:
		return Result{}, err
	case created:
		r.Reason, r.Message = ReasonNewTemplate, fmt.Sprintf("The template is new, and becomes revision %s.", p.update.Name)
		r.Revisions[r.Update].Revision = next
		r.Steps = append(r.Steps, Step{Action: Create, Revision: r.Revisions[r.Update].DeepCopy(), Reason: r.Reason, Message: r.Message})
	default:
		r.Reason, r.Message = ReasonRolledBack, fmt.Sprintf("The template is back at revision %s.", p.update.Name)
		r.Steps = append(r.Steps, renumbering(p.update, next))
	}
	r.Steps = append(r.Steps, p.deletions()...)
	return r, nil
}

// compare decodes a revision, at most once.
func (p *pass) compare(e *entry) (err error) {
	if !e.compared {
		e.compared = true
		e.holds, e.readable, err = p.template.heldBy(e.ControllerRevision)
	}
	return err
}

// findUpdate looks first where members are: that restarts none of them, and a settled history is done after one
// revision.
func (p *pass) findUpdate() error {
	for _, used := range []bool{true, false} {
		for _, e := range p.entries {
			if e.used != used || e.standing == foreign {
				continue
			}
			if err := p.compare(e); err != nil {
				return err
			}
			if e.holds {
				p.update = e
				return nil
			}
		}
	}
	return nil
}

// resolveMembers finds the revision behind each ID in use.
func (p *pass) resolveMembers(r *Result) {
	r.Revisions = map[string]*appsv1.ControllerRevision{r.Update: p.update.DeepCopy()}
	index := p.index(p.usage.ids)
	for _, id := range slices.Sorted(maps.Keys(p.usage.ids)) {
		e := index[id]
		if id == r.Update {
			continue
		}
		if e != nil {
			r.Revisions[id] = e.DeepCopy()
		}
		switch {
		case e == nil || p.compare(e) != nil || !e.readable:
			r.Unreadable = append(r.Unreadable, id)
			if p.gone[id] {
				r.lost = append(r.lost, id)
			}
		case e.holds:
			if r.aliases == nil {
				r.aliases = map[string]string{}
			}
			r.aliases[id] = r.Update
		}
	}
}

// index returns the revisions that have these IDs or names. Another owner's counts if there is no other: the
// garbage collector may release a StatefulSet's pods a moment before its revisions.
func (p *pass) index(ids map[string]bool) map[string]*entry {
	index := make(map[string]*entry, len(ids))
	for _, e := range p.entries {
		for _, id := range []string{e.id, e.Name} {
			if ids[id] && (index[id] == nil || index[id].standing < e.standing) {
				index[id] = e
			}
		}
	}
	return index
}

func (p *pass) chooseCurrent(r *Result) {
	stored := p.index(map[string]bool{p.Current: p.Current != ""})[p.Current]
	switch {
	case p.usage.ids[p.Current]:
		// Even if the cache lacks it: to forget it would move the members below a partition.
		r.Current = r.Resolve(p.Current)
	case stored != nil && stored.standing != foreign:
		r.Current = stored.id
		r.Revisions[stored.id] = stored.DeepCopy()
	default:
		r.Current = r.Resolve(p.oldestUsed())
	}
	if r.Current != r.Update && p.usage.arrived(r, p.Replicas) {
		r.Current, r.Promoted = r.Update, true
	}
}

func (p *pass) oldestUsed() string {
	for _, e := range slices.Backward(p.entries) {
		for _, id := range []string{e.id, e.Name} {
			if p.usage.ids[id] {
				return id
			}
		}
	}
	return p.update.id
}

// isNewest is false for a tie, which a stale cache can cause.
func (p *pass) isNewest(update *entry) bool {
	return !slices.ContainsFunc(p.entries, func(e *entry) bool {
		return e != update && e.standing != foreign && e.Revision >= update.Revision
	})
}
