package pass_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

var update = flag.Bool("update", false, "rewrite the traces in testdata/traces, and write the golden files that are missing")

// A recording is a story's operator, and the calls of its passes as text.
type recording struct {
	shop.Operator
	passes []string
}

// reconcile notes a pass unless it adds nothing to the one before. Storing Ready is no call of a pass, and is left out.
func (r *recording) reconcile() (pass.Outcome, error) {
	outcome, err := r.Reconcile()
	var text strings.Builder
	for _, call := range r.Cluster.TakeCalls() {
		if _, isOwner := call.Object.(*shop.App); !isOwner || !call.Writes() {
			fmt.Fprintf(&text, "  %s\n", call)
		}
	}
	if ready := outcome.Ready; ready.Status != "" {
		fmt.Fprintf(&text, "Ready %s: %s", ready.Status, ready.Reason)
		for _, problem := range outcome.Problems {
			fmt.Fprintf(&text, "; problem %s with %s %s", problem.Reason, problem.Object.Kind, problem.Object.Name)
		}
		if err != nil {
			text.WriteString("; error")
		}
		text.WriteString("\n")
	}
	if len(r.passes) == 0 || !strings.HasSuffix(r.passes[len(r.passes)-1], text.String()) {
		r.passes = append(r.passes, text.String())
	}
	return outcome, err
}

// given settles without a record, for the stories that begin with all in place.
func (r *recording) given() {
	r.Cluster.Settle(r.Reconcile)
	r.Cluster.TakeCalls()
}

func (r *recording) heading(title string) { r.passes = append(r.passes, "\n# "+title+"\n") }

// after settles once the world has done something.
func (r *recording) after(title string) {
	r.heading(title)
	r.Cluster.Settle(r.reconcile)
}

// edit settles once the owner's spec has changed.
func (r *recording) edit(title string, edit func()) {
	r.Edit(edit)
	r.after(title)
}

func (r *recording) until(title string, reached func() bool) {
	r.heading(title)
	r.Cluster.Until(r.reconcile, reached)
}

// keeps makes the children those of a list that the story can change.
func (r *recording) keeps(list ...children.Child) []children.Child {
	r.Children = func() []children.Child { return list }
	return list
}

func (r *recording) lacksSet() bool { return !r.Cluster.Get(shop.StatefulSet()) }

func (r *recording) deleteOwner(cascade metav1.DeletionPropagation) {
	app := shop.NewApp()
	r.Cluster.Edit(app, func() { app.Finalizers = []string{"example.com/hold"} })
	r.Cluster.Delete(app, cascade)
	r.after("the owner is deleted, and a finalizer holds it: " + string(cascade))
}

// mirror is a webhook that rewrites the images of workloads.
func mirror(r passtest.Request) error {
	var template *corev1.PodTemplateSpec
	switch o := r.Object.(type) {
	case *appsv1.StatefulSet:
		template = &o.Spec.Template
	case *appsv1.Deployment:
		template = &o.Spec.Template
	}
	if template != nil && len(template.Spec.Containers) > 0 {
		shop.SetImage(template, "mirror/"+strings.TrimPrefix(template.Spec.Containers[0].Image, "mirror/"))
	}
	return nil
}

func partition(set *appsv1.StatefulSet, at int32) {
	set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: &at}
}

// setStories are told twice: with statefulset.Run, and with children.Run and a Keeper.
var setStories = map[string]func(r *recording, set *appsv1.StatefulSet){
	"create": func(r *recording, _ *appsv1.StatefulSet) { r.after("a new owner") },
	"scale": func(r *recording, set *appsv1.StatefulSet) {
		r.given()
		r.edit("four replicas", func() { set.Spec.Replicas = ptr.To[int32](4) })
		r.edit("two replicas", func() { set.Spec.Replicas = ptr.To[int32](2) })
	},
	"image": func(r *recording, set *appsv1.StatefulSet) {
		r.given()
		r.edit("a new image", func() { shop.SetImage(&set.Spec.Template, "db:2") })
	},
	"resize": func(r *recording, set *appsv1.StatefulSet) {
		r.given()
		r.edit("more cpu", func() { shop.SetCPU(&set.Spec.Template, "2") })
	},
	"resize-infeasible": func(r *recording, set *appsv1.StatefulSet) {
		r.given()
		mend := r.Cluster.Inject(passtest.InfeasibleResize, "db-2")
		r.edit("more cpu than the node of db-2 has", func() { shop.SetCPU(&set.Spec.Template, "64") })
		mend()
		r.edit("the old cpu again", func() { shop.SetCPU(&set.Spec.Template, "1") })
	},
	"revert": func(r *recording, set *appsv1.StatefulSet) {
		r.given()
		r.Cluster.Inject(passtest.BrokenImage, "db:bad")
		r.edit("an image that cannot be pulled", func() { shop.SetImage(&set.Spec.Template, "db:bad") })
		r.edit("the old image again", func() { shop.SetImage(&set.Spec.Template, "db:1") })
	},
	"partition": func(r *recording, set *appsv1.StatefulSet) {
		partition(set, 2)
		r.given()
		r.edit("a new image above partition 2", func() { shop.SetImage(&set.Spec.Template, "db:2") })
		r.edit("partition 0", func() { partition(set, 0) })
	},
	"claim-growth": func(r *recording, set *appsv1.StatefulSet) {
		r.given()
		r.edit("larger claims", func() { shop.SetStorage(set, "2Gi") })
		r.edit("smaller claims", func() { shop.SetStorage(set, "1Gi") })
	},
	"claim-growth-when-deleted": func(r *recording, set *appsv1.StatefulSet) {
		set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Delete"}
		r.given()
		r.Edit(func() { set.Spec.Replicas = ptr.To[int32](2) })
		r.given()
		r.edit("larger claims that go with the set, one of them scaled away", func() { shop.SetStorage(set, "2Gi") })
	},
	"claim-growth-under-partition": func(r *recording, set *appsv1.StatefulSet) {
		partition(set, 2)
		r.given()
		r.Edit(func() { shop.SetImage(&set.Spec.Template, "db:2") })
		r.given()
		r.edit("larger claims while two pods have the old image", func() { shop.SetStorage(set, "2Gi") })
	},
	"owner-deleted-in-the-gap": func(r *recording, set *appsv1.StatefulSet) {
		r.given()
		r.Edit(func() { shop.SetStorage(set, "2Gi") })
		r.until("larger claims, until the old set is gone", r.lacksSet)
		r.deleteOwner(metav1.DeletePropagationBackground)
	},
	"immutable": func(r *recording, set *appsv1.StatefulSet) {
		r.given()
		r.edit("another serviceName and a label", func() { set.Spec.ServiceName, set.Labels = "other", map[string]string{"team": "a"} })
	},
	"webhook": func(r *recording, set *appsv1.StatefulSet) {
		r.Cluster.Hook(mirror)
		r.after("a new owner behind a webhook that rewrites the image")
		r.edit("a label", func() { set.Labels = map[string]string{"team": "a"} })
	},
	"quota": func(r *recording, set *appsv1.StatefulSet) {
		r.given()
		hard := corev1.ResourceList{corev1.ResourceRequestsCPU: resource.MustParse("3")}
		r.Cluster.Create(&corev1.ResourceQuota{ObjectMeta: shop.Named("cpu"), Spec: corev1.ResourceQuotaSpec{Hard: hard}})
		r.edit("a new image with more cpu than the quota has", func() {
			shop.SetImage(&set.Spec.Template, "db:2")
			shop.SetCPU(&set.Spec.Template, "2")
		})
	},
	"deleted-by-hand": func(r *recording, _ *appsv1.StatefulSet) {
		r.given()
		r.Cluster.Delete(shop.StatefulSet(), metav1.DeletePropagationOrphan)
		r.after("someone orphans the set")
	},
	"lagging-pods": func(r *recording, set *appsv1.StatefulSet) {
		r.given()
		release := r.Cluster.Freeze(&corev1.Pod{})
		r.edit("a new image while the cache of pods stands still", func() { shop.SetImage(&set.Spec.Template, "db:2") })
		release()
		r.after("the cache catches up")
	},
}

var childrenStories = map[string]func(r *recording){
	"create-update-prune": func(r *recording) {
		list := r.keeps(children.Child{Desired: shop.Service("web")}, children.Child{Desired: shop.Config("a")})
		r.after("a new owner")
		r.edit("another value", func() { list[1].Desired = shop.Config("b") })
		r.edit("the Service is switched off", func() { list[0].Disabled = true })
	},
	"drift": func(r *recording) {
		r.keeps(children.Child{Desired: shop.Service("web")}, children.Child{Desired: shop.Config("a")})
		r.given()
		config := shop.Config("")
		r.Cluster.Edit(config, func() { config.Data["mode"] = "by hand" })
		r.Cluster.Delete(shop.Service("web"), metav1.DeletePropagationBackground)
		r.after("someone edits the ConfigMap and deletes the Service")
	},
	"recreate": func(r *recording) {
		job, service := shop.Job(), shop.Service("web")
		r.keeps(children.Child{Desired: job, Recreate: true}, children.Child{Desired: service, Recreate: true})
		r.given()
		r.edit("the Job gets a new image", func() { shop.SetImage(&job.Spec.Template, "migrate:2") })
		r.edit("the Service turns headless", func() { service.Spec.ClusterIP = corev1.ClusterIPNone })
	},
	"immutable": func(r *recording) {
		service := shop.Service("web")
		r.keeps(children.Child{Desired: service})
		r.given()
		r.edit("the Service turns headless, and gets a label", func() { service.Spec.ClusterIP, service.Labels = corev1.ClusterIPNone, map[string]string{"team": "a"} })
	},
	"once": func(r *recording) {
		list := r.keeps(children.Child{Desired: shop.Secret("first"), Once: []string{"data.password"}})
		r.after("a new owner")
		r.edit("another password is rendered", func() { list[0].Desired = shop.Secret("second") })
		secret := shop.Secret("")
		r.Cluster.Edit(secret, func() { secret.Data = nil })
		r.after("someone removes the password")
	},
	"waves": func(r *recording) {
		job, web := shop.Job(), shop.Deployment()
		r.keeps(children.Child{Desired: shop.Config("a")}, children.Child{Desired: job, Wave: 1, Recreate: true}, children.Child{Desired: web, Wave: 2})
		r.after("a new owner")
		r.edit("a new release of the Job and the Deployment", func() {
			shop.SetImage(&job.Spec.Template, "migrate:2")
			shop.SetImage(&web.Spec.Template, "web:2")
		})
	},
	"checksum": func(r *recording) {
		web := shop.Deployment()
		shop.UseConfig(&web.Spec.Template)
		list := r.keeps(children.Child{Desired: shop.Config("a")}, children.Child{Desired: web, RollOnConfigChange: true})
		r.given()
		r.edit("another value", func() { list[0].Desired = shop.Config("b") })
	},
	"prune-in-use": func(r *recording) {
		web := shop.Deployment()
		shop.UseConfig(&web.Spec.Template)
		list := r.keeps(children.Child{Desired: shop.Config("a")}, children.Child{Desired: web})
		r.given()
		r.edit("the ConfigMap goes, and the pods no longer read it", func() { list[0].Disabled, list[1].Desired = true, shop.Deployment() })
	},
	"prune-data": func(r *recording) {
		claim := &shop.StatefulSet().Spec.VolumeClaimTemplates[0]
		list := r.keeps(children.Child{Desired: claim})
		r.after("a new owner")
		r.edit("the claim is switched off", func() { list[0].Disabled = true })
	},
	"adopt": func(r *recording) {
		r.Cluster.Create(shop.Config("theirs"))
		list := r.keeps(children.Child{Desired: shop.Config("a")})
		r.after("a ConfigMap of that name exists")
		r.edit("Adopt", func() { list[0].Adopt = true })
	},
	"webhook": func(r *recording) {
		web := shop.Deployment()
		r.keeps(children.Child{Desired: web})
		r.Cluster.Hook(mirror)
		r.after("a new owner behind a webhook that rewrites the image")
		r.edit("a label", func() { web.Labels = map[string]string{"team": "a"} })
	},
	"refused": func(r *recording) {
		r.keeps(children.Child{Desired: shop.Config("a")}, children.Child{Desired: shop.Service("web")}, children.Child{Desired: shop.Job(), Wave: 1})
		remove := r.Cluster.Hook(func(request passtest.Request) error {
			if request.Object.GetName() == "config" && request.Writes() {
				return apierrors.NewForbidden(schema.GroupResource{Resource: "configmaps"}, "config", os.ErrPermission)
			}
			return nil
		})
		r.after("the ConfigMap is refused")
		remove()
		r.after("it is allowed")
	},
	"lagging-cache": func(r *recording) {
		list := r.keeps(children.Child{Desired: shop.Config("a")})
		r.given()
		release := r.Cluster.Freeze(&corev1.ConfigMap{})
		r.edit("another value while the cache stands still", func() { list[0].Desired = shop.Config("b") })
		r.edit("the old value again", func() { list[0].Desired = shop.Config("a") })
		release()
		r.after("the cache catches up")
	},
	"owner-deleted": func(r *recording) {
		elsewhere := shop.Service("web")
		elsewhere.Namespace = "other"
		r.keeps(children.Child{Desired: shop.Config("a")}, children.Child{Desired: shop.Secret("first"), Outlive: true}, children.Child{Desired: elsewhere})
		r.given()
		r.deleteOwner(metav1.DeletePropagationBackground)
	},
}

// keeperStories are those that need other children beside the set.
var keeperStories = map[string]func(r *recording, set *appsv1.StatefulSet){
	"checksum": func(r *recording, set *appsv1.StatefulSet) {
		shop.UseConfig(&set.Spec.Template)
		list := r.keeps(children.Child{Desired: shop.Config("a")}, children.Child{Desired: set, RollOnConfigChange: true, Keeper: keeper()})
		r.given()
		r.edit("another value", func() { list[0].Desired = shop.Config("b") })
	},
	"held": func(r *recording, set *appsv1.StatefulSet) {
		job := shop.Job()
		r.keeps(children.Child{Desired: job, Recreate: true}, children.Child{Desired: set, Wave: 1, Keeper: keeper()}, children.Child{Desired: shop.Service("db"), Wave: 2})
		r.after("a new owner")
		mend := r.Cluster.Inject(passtest.KeepsRunning, "migrate-*")
		r.edit("a new release, whose Job takes long", func() {
			shop.SetImage(&job.Spec.Template, "migrate:2")
			shop.SetCPU(&set.Spec.Template, "2")
		})
		mend()
		r.after("the Job completes")
	},
	"prune": func(r *recording, set *appsv1.StatefulSet) {
		list := r.keeps(children.Child{Desired: set, Keeper: keeper()})
		r.given()
		r.Edit(func() { shop.SetStorage(set, "2Gi") })
		r.given()
		r.edit("the set is switched off", func() { list[0].Disabled = true })
	},
}

func keeper() pass.Keeper { return statefulset.Keeper(statefulset.Request{}, nil) }

func allStories() map[string]func(*recording) {
	all := map[string]func(*recording){}
	for name, story := range setStories {
		all["statefulset-"+name] = func(r *recording) {
			r.Set.Desired = shop.StatefulSet()
			story(r, r.Set.Desired)
		}
		all["keeper-"+name] = func(r *recording) {
			set := shop.StatefulSet()
			r.keeps(children.Child{Desired: set, Keeper: keeper()})
			story(r, set)
		}
	}
	for name, story := range keeperStories {
		all["keeper-"+name] = func(r *recording) { story(r, shop.StatefulSet()) }
	}
	for name, story := range childrenStories {
		all["children-"+name] = story
	}
	return all
}

// A trace makes a change in what the passes send reviewable. To accept one, run go test ./pass -run Traces -update.
func TestTraces(t *testing.T) {
	stories := allStories()
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			r := &recording{Operator: shop.Operator{Cluster: passtest.New(t, shop.Scheme, shop.NewApp(), shop.Class())}}
			story(r)
			got, file := strings.TrimPrefix(strings.Join(r.passes, ""), "\n"), filepath.Join("testdata", "traces", name+".txt")
			if *update {
				require.NoError(t, os.WriteFile(file, []byte(got), 0o600))
			}
			want, err := os.ReadFile(file)
			require.NoError(t, err)
			require.Equal(t, string(want), got)
		})
	}
	files, err := filepath.Glob(filepath.Join("testdata", "traces", "*.txt"))
	require.NoError(t, err)
	require.Empty(t, slices.DeleteFunc(files, func(file string) bool { return stories[strings.TrimSuffix(filepath.Base(file), ".txt")] != nil }), "traces without a story")
}
