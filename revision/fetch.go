package revision

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

// fetchMissing asks the server for the revisions in use that the cache lacks. The caches of pods and revisions lag
// apart, so a pod can show a revision before the other cache does.
func (p *pass) fetchMissing() error {
	if p.get == nil {
		return nil
	}
	var fetched []appsv1.ControllerRevision
	index := p.index(p.usage.ids)
	p.gone = map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(p.usage.ids)) {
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
	names := []string{id}
	if !strings.Contains(id, "-") { // a DaemonSet's pods carry only the hash
		names = append(names, p.Owner.GetName()+"-"+id)
	}
	for _, name := range names {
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
