package pass_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// A goldenCluster is a file with all that one release has left in a cluster, and what every later one has to make of it.
type goldenCluster struct {
	file string
	// shows are parts of the format that the file is there for.
	shows []string
	// leave brought the cluster about. It runs only to write a file that is missing.
	leave   func(o *shop.Operator)
	carryOn func(t *testing.T, o *shop.Operator)
}

func TestGoldenClustersAreCarriedOn(t *testing.T) {
	t.Parallel()
	for name, golden := range map[string]goldenCluster{
		"a restored Secret keeps its checksum, and holds data":   restoredSecret(),
		"a dropped value is sent again only after a while":       droppedValue(),
		"a suspended Job that is wanted again is resumed":        stoppedJob(),
		"an open disruption is closed, and a token used once":    openDisruption(),
		"a set whose members were not drained is not pruned":     undrainedSet(),
		"what a policy has added replaces no pod":                addedByPolicy(),
		"pods with the old subdomain are replaced, and no other": oldSubdomain(),
		"a pod whose label is set ahead is still updated":        labelSetAhead(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join("testdata", "golden", golden.file)
			if _, err := os.Stat(path); *update && errors.Is(err, fs.ErrNotExist) {
				o := &shop.Operator{Cluster: newCluster(t)}
				golden.leave(o)
				text, err := json.MarshalIndent(o.Cluster.Live(), "", " ")
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(path, append(text, '\n'), 0o600))
			}
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			for _, part := range golden.shows {
				require.Contains(t, string(text), part)
			}
			var contents []*unstructured.Unstructured
			require.NoError(t, json.Unmarshal(text, &contents))
			objects := make([]pass.Object, len(contents))
			for i, content := range contents {
				objects[i] = content
			}
			golden.carryOn(t, &shop.Operator{Cluster: passtest.New(t, shop.Scheme, objects...)})
		})
	}
}

// settledWrites settles, requires Ready, and returns the verb and the name of each write to an object of type T.
func settledWrites[T pass.Object](t *testing.T, o *shop.Operator) (writes []string) {
	ready := o.Cluster.Settle(o.Reconcile).Ready
	require.Equal(t, metav1.ConditionTrue, ready.Status, ready.Message)
	for _, call := range o.Cluster.TakeCalls() {
		if _, is := call.Object.(T); is && call.Writes() {
			writes = append(writes, call.Verb.String()+" "+call.Object.GetName())
		}
	}
	return writes
}

func render(o *shop.Operator, all ...children.Child) {
	o.Children = func() []children.Child { return all }
}

func restoredSecret() goldenCluster {
	web := shop.Deployment()
	shop.UseSecret(&web.Spec.Template)
	both := func(password string) []children.Child {
		return []children.Child{{Desired: shop.Secret(password), Once: []string{"data.password"}}, {Desired: web, RollOnConfigChange: true}}
	}
	return goldenCluster{
		file: "key-v1.json", shows: []string{`"reconcilekit/key": "1;`, `"reconcilekit/holds": "1;data"`},
		leave: func(o *shop.Operator) {
			render(o, both("first")...)
			o.Cluster.Settle(o.Reconcile)
			secret := passtest.List[*corev1.Secret](o.Cluster)[0]
			o.Cluster.Delete(secret, metav1.DeletePropagationBackground)
			secret.UID, secret.ResourceVersion = "", ""
			o.Cluster.Create(secret)
		},
		carryOn: func(t *testing.T, o *shop.Operator) {
			render(o, both("second")...)
			assert.Empty(t, settledWrites[pass.Object](t, o))
			o.Edit(func() { render(o) })
			assert.Empty(t, settledWrites[*corev1.Secret](t, o))
		},
	}
}

func droppedValue() goldenCluster {
	return goldenCluster{
		file: "rewritten-v1.json", shows: []string{`"reconcilekit/rewritten": "1;`, ",@"},
		leave: func(o *shop.Operator) {
			o.Cluster.Hook(func(r passtest.Request) error {
				if config, is := r.Object.(*corev1.ConfigMap); is && r.Writes() {
					delete(config.Data, "mode")
				}
				return nil
			})
			config := shop.Config("fast")
			config.Data["size"] = "1"
			render(o, children.Child{Desired: config})
			_, _ = o.Reconcile() // the file shows what has come of it
		},
		carryOn: func(t *testing.T, o *shop.Operator) {
			config := shop.Config("fast")
			config.Data["size"] = "1"
			render(o, children.Child{Desired: config})
			_, err := o.Reconcile()
			require.NoError(t, err)
			assert.NotContains(t, passtest.List[*corev1.ConfigMap](o.Cluster)[0].Data, "mode")
			o.Cluster.Advance(time.Hour)
			assert.Equal(t, []string{"Patch config"}, settledWrites[*corev1.ConfigMap](t, o))
		},
	}
}

func stoppedJob() goldenCluster {
	return goldenCluster{
		file: "stopped-v1.json", shows: []string{`"reconcilekit/stopped": "1"`},
		leave: func(o *shop.Operator) {
			job := shop.Job()
			render(o, children.Child{Desired: job, Recreate: true})
			o.Cluster.Until(o.Reconcile, func() bool {
				return slices.ContainsFunc(passtest.List[*batchv1.Job](o.Cluster), func(job *batchv1.Job) bool { return job.Status.Active > 0 })
			})
			o.Edit(func() { shop.SetImage(&job.Spec.Template, "migrate:2") })
			_, _ = o.Reconcile() // the file shows what has come of it
		},
		carryOn: func(t *testing.T, o *shop.Operator) {
			o.Edit(func() { render(o, children.Child{Desired: shop.Job(), Recreate: true}) })
			assert.Equal(t, []string{"Patch migrate"}, settledWrites[*batchv1.Job](t, o))
		},
	}
}

func openDisruption() goldenCluster {
	restart := func(pod string) string { return map[string]string{"db-1": "once"}[pod] }
	return goldenCluster{
		file: "disruptions-v2.json", shows: []string{`"reconcilekit/owner": "1;`, `\"disruptions\"`, `\"restarts\"`},
		leave: func(o *shop.Operator) {
			o.Set = statefulset.Request{Desired: shop.StatefulSet(), Before: notYet}
			o.Cluster.Settle(o.Reconcile)
			o.Edit(func() { o.Set.Restart, o.Set.Desired.Spec.Replicas = restart, ptr.To[int32](2) })
			o.Cluster.Settle(o.Reconcile)
		},
		carryOn: func(t *testing.T, o *shop.Operator) {
			var calledOff []string
			o.Edit(func() {
				o.Set = statefulset.Request{Desired: shop.StatefulSet(), Restart: restart, Before: func(statefulset.Disruption) error { return nil }}
			})
			o.Set.After = func(d statefulset.Disruption) error {
				if d.CalledOff {
					calledOff = append(calledOff, d.Pod.Name)
				}
				return nil
			}
			assert.Equal(t, []string{"Delete db-1"}, settledWrites[*corev1.Pod](t, o))
			assert.Equal(t, []string{"db-2"}, calledOff)
		},
	}
}

func undrainedSet() goldenCluster {
	return goldenCluster{
		file: "holds-v1.json", shows: []string{`"reconcilekit/holds": "1;members"`},
		leave: func(o *shop.Operator) {
			render(o, children.Child{Desired: zone("db", 1), Keeper: statefulset.Keeper(statefulset.Request{Before: notYet}, nil)})
			o.Cluster.Settle(o.Reconcile)
		},
		carryOn: func(t *testing.T, o *shop.Operator) {
			o.Edit(func() { render(o) })
			assert.Empty(t, settledWrites[*appsv1.StatefulSet](t, o))
		},
	}
}

func addedByPolicy() goldenCluster {
	labelled := func() *appsv1.StatefulSet {
		set := shop.StatefulSet()
		metav1.SetMetaDataLabel(&set.ObjectMeta, "team", "a")
		return set
	}
	return goldenCluster{
		file: "same-templates-v2.json", shows: []string{`\"sameTemplates\"`},
		leave: func(o *shop.Operator) {
			o.Set.Desired = shop.StatefulSet()
			o.Cluster.Settle(o.Reconcile)
			o.Cluster.Hook(func(r passtest.Request) error {
				if set, is := r.Object.(*appsv1.StatefulSet); is && r.Writes() && r.Subresource == "" {
					set.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PROXY", Value: "proxy:3128"}}
				}
				return nil
			})
			o.Edit(func() { o.Set.Desired = labelled() })
			o.Cluster.Until(o.Reconcile, func() bool { return recordHas(o, "sameTemplates") })
		},
		carryOn: func(t *testing.T, o *shop.Operator) {
			o.Set.Desired = labelled()
			assert.NotContains(t, strings.Join(settledWrites[*corev1.Pod](t, o), ","), "Delete")
		},
	}
}

func recordHas(o *shop.Operator, key string) bool {
	record := &appsv1.ControllerRevision{ObjectMeta: shop.Named("db-reconcilekit")}
	return o.Cluster.Get(record) && strings.Contains(record.Annotations["reconcilekit/statefulset"], key)
}

func oldSubdomain() goldenCluster {
	renamed := func() statefulset.Request {
		set := shop.StatefulSet()
		set.Spec.ServiceName = "members"
		return statefulset.Request{Desired: set, Recreate: true}
	}
	return goldenCluster{
		file: "old-subdomains-v2.json", shows: []string{`\"oldSubdomains\"`},
		leave: func(o *shop.Operator) {
			o.Set.Desired = shop.StatefulSet()
			o.Cluster.Settle(o.Reconcile)
			o.Edit(func() { o.Set = renamed() })
			pod := podOf("db", 2)
			o.Cluster.Until(o.Reconcile, func() bool { return o.Cluster.Get(pod) && pod.Spec.Subdomain == "members" })
		},
		carryOn: func(t *testing.T, o *shop.Operator) {
			o.Set = renamed()
			assert.Equal(t, []string{"Delete db-1", "Delete db-0"}, settledWrites[*corev1.Pod](t, o))
		},
	}
}

func labelSetAhead() goldenCluster {
	partitioned := func(image string) *appsv1.StatefulSet {
		set := shop.StatefulSet()
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: ptr.To[int32](2)}
		shop.SetImage(&set.Spec.Template, image)
		return set
	}
	return goldenCluster{
		file: "revision-label-v1.json", shows: []string{`"reconcilekit/revision": "`},
		leave: func(o *shop.Operator) {
			o.Set.Desired = partitioned("db:1")
			o.Cluster.Settle(o.Reconcile)
			o.Edit(func() { o.Set.Desired = partitioned("db:2") })
			pod := podOf("db", 2)
			o.Cluster.Until(o.Reconcile, func() bool { return o.Cluster.Get(pod) && pod.Labels["reconcilekit/revision"] != "" })
		},
		carryOn: func(t *testing.T, o *shop.Operator) {
			o.Set.Desired = partitioned("db:2")
			assert.Equal(t, []string{"Delete db-2"}, settledWrites[*corev1.Pod](t, o))
		},
	}
}
