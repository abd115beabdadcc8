package pass_test

import (
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// preview asks what the operator would do, and requires that the asking writes nothing.
func preview(t *testing.T, o *shop.Operator) pass.Preview {
	c, app := o.Cluster, shop.NewApp()
	require.True(t, c.Get(app))
	send := func(call pass.Call) error {
		require.False(t, passtest.Request{Call: call}.Writes(), "%v %s", call.Verb, call.Object.GetName())
		return c.Send(call)
	}
	var result pass.Preview
	var err error
	if live := c.Live(); o.Children != nil {
		result, err = children.Preview(children.Request{Owner: app, Scheme: shop.Scheme, Manager: shop.Manager, Now: c.Now(), Live: live, Children: o.Children()}, send)
	} else {
		r := o.Set
		r.Owner, r.Scheme, r.Manager, r.Now = app, shop.Scheme, shop.Manager, c.Now()
		r.Pods, r.Claims, r.Classes = shop.Only[corev1.Pod](live), shop.Only[corev1.PersistentVolumeClaim](live), shop.Only[storagev1.StorageClass](live)
		result, err = statefulset.Preview(r, send)
	}
	require.NoError(t, err)
	return result
}

// observed notes what becomes of each object, in the words of a preview. What follows from a creation, the pass's
// bookkeeping and the pods of a Job are left out.
func observed(c *passtest.Cluster) map[string]pass.Action {
	seen, made := map[string]pass.Action{}, map[string]bool{}
	c.Hook(func(r passtest.Request) error {
		kind := r.Object.GetObjectKind().GroupVersionKind().Kind
		name, own := kind+" "+r.Object.GetName(), r.User == passtest.Operator
		note := func(action pass.Action) { seen[name] = max(seen[name], action) }
		if len(seen) == 0 {
			clear(made)
		}
		switch {
		case !own && r.Verb == pass.Create:
			made[name] = seen[name] == 0
		case made[name], !r.Writes(), kind == "App", kind == "ControllerRevision", r.Subresource == "status", r.Reason == "ChangeOwners", r.Reason == "Relabel":
		case kind == "Pod" && own && r.Subresource == "resize":
			note(pass.WouldResize)
		case kind == "Pod" && r.Verb == pass.Delete && (own || r.User == "replicaset-controller"):
			note(pass.WouldRestart)
		case kind == "Pod" && r.Verb == pass.Delete && r.User == "statefulset-controller":
			note(pass.WouldPrune)
		case kind == "Pod", !own:
		case r.Verb == pass.Delete, r.Verb == pass.Orphan:
			note(pass.WouldPrune)
		case r.Verb == pass.Create && seen[name] == pass.WouldPrune:
			seen[name] = pass.WouldRecreate
		case r.Verb == pass.Create:
			note(pass.WouldCreate)
		case seen[name] == 0:
			note(pass.WouldChange)
		}
		return nil
	})
	return seen
}

// To check more edits, run go test ./pass -run Foretells -seeds 200.
func TestThePreviewForetellsWhatIsDone(t *testing.T) {
	t.Parallel()
	const editsEach = 45 // more than 1,000 in all, with the default number of seeds
	stories := *seeds
	if testing.Short() {
		stories /= 12
	}
	for seed := range stories {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &monkey{random: rand.New(rand.NewPCG(seed, 2)), set: shop.StatefulSet(), job: shop.Job(), mode: "a", gibibyte: 1}
			c, web, token, spare := newCluster(t), shop.Deployment(), "", false
			choices := statefulset.Request{Desired: m.set, Recreate: true, Restart: func(pod string) string { return map[string]string{"db-1": token}[pod] }}
			operator := &shop.Operator{Cluster: c, Set: choices}
			if *m.set.Spec.Replicas, *web.Spec.Replicas = 2, 1; seed%3 > 0 {
				shop.UseConfig(&m.set.Spec.Template)
				shop.UseSecret(&web.Spec.Template)
				operator.Children = func() []children.Child {
					return []children.Child{
						{Desired: shop.Secret(cryptorand.Text()), Once: []string{"data.password"}},
						{Desired: shop.Config(m.mode)},
						{Desired: &corev1.ConfigMap{ObjectMeta: shop.Named("spare")}, Disabled: !spare},
						{Desired: m.job, Recreate: true},
						{Desired: m.set, Wave: 1, RollOnConfigChange: true, Keeper: statefulset.Keeper(choices, nil)},
						{Desired: web, Wave: 2, RollOnConfigChange: true},
						{Desired: shop.Service("db"), Wave: 2, Disabled: !m.exposed},
					}
				}
			}
			seen, template := observed(c), &m.set.Spec.Template
			for i := range editsEach + 1 {
				foretold, want := preview(t, operator), map[string]pass.Action{}
				for _, change := range foretold.Changes {
					want[change.Object.Kind+" "+change.Object.Name] = change.Action
				}
				clear(seen)
				require.Equal(t, pass.ReasonReady, c.Settle(operator.Reconcile).Ready.Reason)
				require.Equal(t, fmt.Sprint(want), fmt.Sprint(seen), "after %d edits the preview is\n%s", i, foretold)
				require.Empty(t, foretold.Problems)
				for range pick(m, 1, 1, 2) {
					operator.Edit(pick(m,
						func() { shop.SetImage(template, pick(m, "db:1", "db:2")) },
						func() { shop.SetCPU(template, pick(m, "1", "2")) },
						func() { *m.set.Spec.Replicas = pick[int32](m, 1, 2, 3) },
						func() { partition(m.set, pick[int32](m, 0, 1)) },
						func() { m.set.Labels = map[string]string{"tier": pick(m, "a", "b")} },
						func() { m.set.Spec.ServiceName = pick(m, "db", "db", "peers") },
						func() { m.gibibyte++; shop.SetStorage(m.set, fmt.Sprint(m.gibibyte, "Gi")) },
						func() { token = pick(m, "", "one", "two") },
						func() { m.mode = pick(m, "a", "b") },
						func() { m.exposed, spare = pick(m, true, false), pick(m, true, false) },
						func() { shop.SetImage(&m.job.Spec.Template, pick(m, "migrate:1", "migrate:2")) },
						func() { shop.SetImage(&web.Spec.Template, pick(m, "web:1", "web:2")) },
					))
				}
			}
		})
	}
}

func TestThePreview(t *testing.T) {
	uncertain := func(p pass.Preview) string {
		i := slices.IndexFunc(p.Changes, func(c pass.Change) bool { return c.Object.Kind == "Pod" })
		return p.Changes[i].Uncertain
	}
	scenarios(t, map[string]func(*testing.T, *passtest.Cluster){
		"it calls no hook and no veto, and says that they may hold a pod": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			f.choices.Veto = func(*corev1.Pod, rollout.Action, []*corev1.Pod) string { panic("it is asked") }
			f.setImage("db:2")
			assert.Contains(t, uncertain(preview(t, &f.Operator)), "veto")
			f.requireLog()
		},
		"a resize depends on room on the node": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			f.setCPU("2")
			assert.Contains(t, uncertain(preview(t, &f.Operator)), "room")
		},
		"a new pod depends on admission": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			c.Hook(func(r passtest.Request) error {
				return map[bool]error{true: apierrors.NewBadRequest("no latest")}[r.DryRun()]
			})
			f.setImage("db:latest")
			assert.Contains(t, uncertain(preview(t, &f.Operator)), "no latest")
		},
		"a set that is emptied loses its pods, and then is pruned": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			f.disabled["a"] = true
			assert.Regexp(t, `^Prune    Pod a-0: .*\nPrune    StatefulSet a: `, preview(t, &f.Operator).String())
		},
		"what a person has to mend is a Problem": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			f.editAll(func(set *appsv1.StatefulSet) { set.Spec.ServiceName = "peers"; shop.SetStorage(set, "1Mi") })
			p := preview(t, &f.Operator)
			assert.ElementsMatch(t, []string{"Immutable", "Shrink"}, reasonsOf(p.Problems))
			assert.Empty(t, p.Changes)
		},
		"it shows no value of a Secret": func(t *testing.T, c *passtest.Cluster) {
			password := "hunter1"
			operator := &shop.Operator{Cluster: c, Children: func() []children.Child { return []children.Child{{Desired: shop.Secret(password)}} }}
			c.Settle(operator.Reconcile)
			assert.Equal(t, "No changes", preview(t, operator).String())
			password = "hunter2"
			assert.Equal(t, "Change   Secret credentials: data.password", preview(t, operator).String())
		},
	})
}

// A new release renders another config and more storage. The preview shows that this would restart the database.
func TestAReleaseThatWouldRestartTheDatabase(t *testing.T) {
	t.Parallel()
	c, app, set, config := newCluster(t), shop.NewApp(), shop.StatefulSet(), shop.Config("fast")
	set.Spec.Replicas = ptr.To[int32](1)
	shop.UseConfig(&set.Spec.Template)
	all := []children.Child{{Desired: config}, {Desired: set, Wave: 1, RollOnConfigChange: true, Keeper: keeper()}}
	c.Settle((&shop.Operator{Cluster: c, Children: func() []children.Child { return all }}).Reconcile)
	require.True(t, c.Get(app))
	config.Data["mode"] = "safe"
	shop.SetStorage(set, "2Gi")
	request := children.Request{Owner: app, Scheme: shop.Scheme, Manager: shop.Manager, Now: c.Now(), Live: c.Live(), Children: all}

	preview, err := children.Preview(request, c.Send)
	require.NoError(t, err)
	restarts := slices.ContainsFunc(preview.Changes, func(c pass.Change) bool { return c.Action == pass.WouldRestart })

	assert.True(t, restarts)
	assert.Equal(t, `Change   ConfigMap config: data.mode
Recreate StatefulSet db: spec.template.metadata.annotations["reconcilekit/checksum"], spec.volumeClaimTemplates[metadata.name=data].spec.resources.requests.storage: its pods keep running
Change   PersistentVolumeClaim data-db-0: spec.resources.requests.storage
Restart  Pod db-0: The template's annotation "reconcilekit/checksum" changes`, preview.String())
}
