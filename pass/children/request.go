package children

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/specdiff"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

// A Request is all that one pass goes by. Owner and Manager are required. Nothing in it is changed.
type Request struct {
	// Owner is the object that the children are for, as it is stored.
	Owner pass.Object
	// Scheme names the kinds of typed objects.
	Scheme *runtime.Scheme
	// Manager is the field manager, and the name for specdiff.Track. It must stay the same across releases.
	Manager string
	// Set tells apart several groups of children that one manager keeps for one owner, each by a Run of its own. Most leave it empty.
	Set string

	// Children are what the owner should have.
	Children []Child
	// Live has objects and whole lists from the cache, typed or unstructured. Those of others may be among
	// them. A PartialObjectMetadata is enough to prune by; a wanted child that is given so is read from the
	// server on every pass.
	Live []runtime.Object
	// Now is the time of this pass. Without it, a new child that shows no status does not hold its wave at all.
	Now time.Time
	// Features are the server's. They serve each Keeper whose own Resize.Features is the zero value.
	Features resize.Features
	// LastReady is the Ready of the last pass, for an owner that does not store it in status.conditions. The pass asks
	// the server before it turns Ready to True, so that a lagging cache cannot make that early.
	LastReady *metav1.Condition

	// MayPruneData is asked about each claim, volume, namespace, CRD and child with Once that is no longer wanted.
	// Unless it says true, the object stays and is listed in Problems. One that has an owner reference goes with the
	// owner either way. One that cannot have a reference is asked about then. It must not change the object.
	MayPruneData func(live pass.Object) bool
}

// A Child is one object that the owner should have.
type Child struct {
	// Desired needs a name. The pass adds the owner reference. A built-in kind without a namespace gets the
	// owner's. A custom resource without one is taken as cluster-scoped, unless Live shows that its kind is not.
	Desired pass.Object
	// Options say how it is compared and merged, beside specdiff.Track, which is always there.
	Options []specdiff.Option
	// Wave holds back its creation and updates until every child of a lower wave is healthy.
	Wave int
	// Disabled makes it as if it were not listed, so that it is pruned, and Desired may then be nil. If Desired
	// is given, the object is also pruned where it is from before this library or from an earlier owner of this name,
	// and where the cache has yet to show it when the owner is deleted.
	Disabled bool

	// Recreate lets a change that the server refuses delete the object and make it anew, after a dry run has
	// shown that the new one is valid. It never applies to a claim, a volume, a namespace, a CRD, a StatefulSet
	// or a child with Once.
	Recreate bool
	// Adopt takes over an object of this name that has no controller, unless it is marked as another owner's. What was
	// kept for an earlier owner of the same name, as after a restore, is taken back without it.
	Adopt bool
	// Outlive leaves out the owner reference, so that the child stays when the owner is deleted. It is still
	// pruned when a living owner no longer wants it. A later owner of the same name takes it back with Adopt.
	Outlive bool
	// Once has the paths, such as "data.password", of values that are written when they are missing and never
	// again. Desired may have a fresh random value there on every pass. See specdiff.Path for the syntax. Such a child
	// holds data: see Request.MayPruneData.
	Once []string
	// Derived are keys of a Secret or a ConfigMap whose values follow from stored ones, as a connection string does
	// from a password that was written Once.
	Derived []Derived
	// RollOnConfigChange gives a workload's pod template a checksum of the ConfigMaps and Secrets among the children that it uses,
	// so that its pods roll when they change. Switching it on or off rolls them once.
	RollOnConfigChange bool
	// Reloaded is left out of that checksum, since the pods reload it by themselves. External is taken in although it
	// is no child, as a user's certificate is. List it into Live, or it is read from the server on every pass.
	Reloaded, External []Config

	// Health has rules of your own for judging the child.
	Health []health.Option
	// AwaitStatus says that a controller is sure to report on the child. Without it, a custom resource that
	// shows no status and an Ingress without an address count as ready, and hold a wave only for their first
	// 30 seconds. An unbound claim then delays later waves only if its StorageClass is in Live and binds at once.
	AwaitStatus bool

	// Keeper is another pass that writes this child. It cannot go with Recreate, Outlive, Once or Health, and
	// the child must be able to have an owner reference.
	Keeper pass.Keeper
}

// A Config names a ConfigMap or a Secret in the namespace of a child, or some of its keys.
type Config struct {
	kind *observe.Kind
	name string
	keys []string
}

// ConfigMap names one with these keys. Without any it stands for all that the pods read, or else all that it has.
func ConfigMap(name string, keys ...string) Config { return Config{observe.ConfigMaps, name, keys} }

// Secret does the same for a Secret.
func Secret(name string, keys ...string) Config { return Config{observe.Secrets, name, keys} }

// Kind is "ConfigMap" or "Secret", and empty for the zero Config.
func (c Config) Kind() string {
	if c.kind == nil {
		return ""
	}
	return c.kind.Kind
}

// Name is that of the object.
func (c Config) Name() string { return c.name }

// Derived is one key of a child, and how its value is made.
type Derived struct {
	Key string
	// From is a child of the same or a lower wave, and may be the one that has the key. The key is not written before
	// From has all the keys that it names.
	From Config
	// Value gets From's values as the server has them, or is about to. It must not change them.
	Value func(stored map[string]string) string
}

// A Result is how the children stand after a pass.
type Result struct {
	pass.Outcome
	// Children has an entry for each of the request's, in the same order.
	Children []ChildStatus
	// Finalized says that the owner is being deleted, and that its finalizer may go: the children that the
	// garbage collector would not find are gone, apart from those that are to stay, and no Keeper has a call to repeat.
	Finalized bool
}

// A ChildStatus is how one child stands.
type ChildStatus struct {
	// Ready says that the child does not keep the Ready condition from being True. So it is set for a disabled
	// child, and for one that is not healthy but is not waited for; see AwaitStatus.
	Ready bool
	// Status is the child's health if it is as desired, and otherwise says why it is not.
	health.Status
}

// The reasons of Ready, Problems and Events, beside those of package pass. For a child that is as desired and
// not healthy, Ready has the name of its health.State.
const (
	ReasonCreated     = "Created"     // Event
	ReasonUpdated     = "Updated"     // Event
	ReasonAdopted     = "Adopted"     // Event
	ReasonPruned      = "Pruned"      // Event
	ReasonRecreating  = "Recreating"  // Event and Ready: it was deleted, to be made anew
	ReasonRewritten   = "Rewritten"   // Event, and a Problem while values are dropped: the server stored something else
	ReasonRetained    = "Retained"    // Problem: it is not wanted, and stays since it holds data or may have been set free
	ReasonRegenerated = "Regenerated" // Event, a Warning: a value of Once was lost, and has been generated anew under pods that use it
	ReasonStopping    = "Stopping"    // Event and Ready: a Job is suspended, so that its pods are gone before it is deleted
)
