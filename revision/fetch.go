package revision

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

// fetchMissing asks the server for the current revision and those in use, if the cache lacks them. Caches lag apart,
// so a pod or the owner's status can name a revision that the cache of revisions does not show yet.
func (p *pass) fetchMissing() error {
	if p.get == nil {
		return nil
	}
	var fetched []appsv1.ControllerRevision
	needed := maps.Clone(p.usage.ids)
	if p.Current != "" {
		needed[p.Current] = true
	}
	index := p.index(needed)
	p.gone = map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(needed)) {
		if index[id] != nil {
			continue
		}
		switch found, err := p.fetch(id); {
		case err != nil:
			return fmt.Errorf("revision: reading %s: %w", excerpt.Of(id), err)
		case found == nil:
			p.gone[id] = true
		default:
			fetched = append(fetched, *found)
		}
	}
	if len(fetched) > 0 {
		p.Revisions = slices.Concat(p.Revisions, fetched)
		p.classify()
	}
	return nil
}

// fetch returns the revision with an ID, or nil if the server has none.
func (p *pass) fetch(id string) (*appsv1.ControllerRevision, error) {
	for _, name := range p.namesFor(id) {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			continue // no revision has it, and a client may refuse to ask
		}
		switch found, err := p.get(name); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return nil, err
		case found != nil:
			return found, nil
		}
	}
	return nil, nil
}

// namesFor returns the names that the revision with an ID may have. A DaemonSet's pods carry only the hash, and
// the rest of the name is their generateName.
func (p *pass) namesFor(id string) []string {
	if strings.Contains(id, "-") {
		return []string{id}
	}
	own, others := p.Owner.GetName()+"-"+id, sets.New[string]()
	for i := range p.Pods {
		if pod := &p.Pods[i]; pod.Labels[p.RevisionLabel] == id {
			others.Insert(pod.GenerateName + id)
		}
	}
	return append([]string{id, own}, sets.List(others.Delete(id, own))...)
}
