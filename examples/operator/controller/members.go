package controller

// This file stands in for the admin API of a real database. Who leads, and how each member stands, is in a ConfigMap.

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

const membersSuffix, primaryKey = "-members", "primary"

type state string

const (
	serving     state = ""
	maintenance state = "maintenance"
	draining    state = "draining"
	drained     state = "drained"
)

// members serves one reconcile.
type members struct {
	ctx    context.Context
	client client.Client
	db     *v1alpha1.Database
	stored *corev1.ConfigMap
	// primary is the one at the start of the reconcile, to which the Service leads.
	primary string
}

func membersOf(ctx context.Context, c client.Client, db *v1alpha1.Database) (*members, error) {
	m := &members{ctx: ctx, client: c, db: db, stored: &corev1.ConfigMap{}}
	err := c.Get(ctx, client.ObjectKey{Namespace: db.Namespace, Name: db.Name + membersSuffix}, m.stored)
	m.primary = cmp.Or(m.stored.Data[primaryKey], m.successorOf(""))
	return m, client.IgnoreNotFound(err)
}

// child names the first primary. From then on the values are the hooks'.
func (m *members) child() children.Child {
	config := &corev1.ConfigMap{ObjectMeta: metaOf(m.db, membersSuffix), Data: map[string]string{primaryKey: m.primary}}
	return children.Child{Desired: config, Once: []string{"data." + primaryKey}}
}

func (m *members) stateOf(name string) state { return state(m.stored.Data[name]) }

// successorOf returns the first other member that serves and is to stay, or "".
func (m *members) successorOf(name string) string {
	for _, zone := range m.db.Spec.Zones {
		for ordinal := range ptr.Deref(m.db.Spec.Replicas, 1) {
			if other := fmt.Sprintf("%s-%s-%d", m.db.Name, zone, ordinal); other != name && m.stateOf(other) == serving {
				return other
			}
		}
	}
	return ""
}

func (m *members) promote(name string) error { return m.set(primaryKey, name) }

func (m *members) setState(name string, to state) error { return m.set(name, string(to)) }

func (m *members) forget(name string) error { return m.set(name, "") }

// set also writes what seems to be there already: only the write's guard shows that the cache was not behind.
func (m *members) set(key, value string) error {
	behind := pass.Wait("the list of members is not known yet", time.Second)
	if m.stored.Data == nil {
		return behind
	}
	changed := m.stored.DeepCopy()
	if changed.Data[key] = value; value == "" {
		delete(changed.Data, key)
	}
	err := m.client.Patch(m.ctx, changed, client.MergeFromWithOptions(m.stored, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsConflict(err) {
		return behind
	} else if err == nil {
		m.stored = changed
	}
	return err
}
