package ownership_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/specdiff/ownership"
)

// The Deployment is paused at no replicas, so that its controller writes only its status.
const (
	spec = `
spec:
  paused: true
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "app:1"}]
`
	specWithMore = spec + `      tolerations: [{key: a}]
  minReadySeconds: 5
`
	metadata = `metadata: {labels: {team: a, tier: b}, annotations: {note: x, a.io/cloned-from: one}}`
)

var managers = ownership.Managers{Spec: "op", SpecAnnotations: []string{"a.io/cloned-from"}}

type subject struct {
	t *testing.T
	client.Client
	live *appsv1.Deployment
}

func newSubject(t *testing.T) *subject {
	t.Helper()
	t.Parallel()
	c := cluster.Shared(t)
	s := &subject{t: t, Client: c.Client, live: &appsv1.Deployment{}}
	s.live.Namespace, s.live.Name = c.Namespace(t), "web"
	return s
}

// settle reads the object once its controller has seen it, so that no patch of the test meets a conflict.
func (s *subject) settle() {
	s.t.Helper()
	cluster.Await(s.t, "the controller has seen the Deployment", func() bool {
		fresh := &appsv1.Deployment{}
		require.NoError(s.t, s.Get(s.t.Context(), client.ObjectKeyFromObject(s.live), fresh))
		s.live = fresh
		return fresh.Status.ObservedGeneration == fresh.Generation
	})
}

func (s *subject) apply(manager, body string) {
	s.t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(s.t, yaml.Unmarshal([]byte("apiVersion: apps/v1\nkind: Deployment\n"+body), object))
	object.SetNamespace(s.live.Namespace)
	object.SetName(s.live.Name)
	applied := client.ApplyConfigurationFromUnstructured(object)
	require.NoError(s.t, s.Apply(s.t.Context(), applied, client.FieldOwner(manager), client.ForceOwnership))
	s.settle()
}

func (s *subject) create(manager, body string) {
	s.t.Helper()
	require.NoError(s.t, yaml.UnmarshalStrict([]byte(body), s.live))
	require.NoError(s.t, s.Create(s.t.Context(), s.live, client.FieldOwner(manager)))
	s.settle()
}

func (s *subject) patchAsAnother(body string) {
	s.t.Helper()
	require.NoError(s.t, s.Patch(s.t.Context(), s.live, client.RawPatch(types.MergePatchType, []byte(body)), client.FieldOwner("another")))
	s.settle()
}

func (s *subject) send(edit ownership.Edit) error {
	return s.Patch(s.t.Context(), s.live.DeepCopy(), client.RawPatch(edit.PatchType, edit.Patch))
}

// edit sends one edit, and checks that it changes no value and leaves nothing to do.
func (s *subject) edit(decide func() (ownership.Edit, error)) {
	s.t.Helper()
	before := s.live
	edit, err := decide()
	require.NoError(s.t, err)
	require.NotNil(s.t, edit.Patch)
	require.NoError(s.t, s.send(edit))
	s.settle()
	require.Equal(s.t, before.Generation, s.live.Generation)
	require.Equal(s.t, before.Labels, s.live.Labels)
	edit, err = decide()
	require.NoError(s.t, err)
	require.Nil(s.t, edit.Patch)
}

func (s *subject) split(m ownership.Managers) {
	s.t.Helper()
	s.edit(func() (ownership.Edit, error) { return ownership.Split(s.live, m) })
}

func (s *subject) owners(path string) (names []string) {
	s.t.Helper()
	owners, err := ownership.Owners(s.live, path)
	require.NoError(s.t, err)
	for _, owner := range owners {
		names = append(names, owner.Manager)
	}
	return names
}

func TestSplit(t *testing.T) {
	for name, start := range map[string]func(*subject){
		"made by Apply": func(s *subject) {
			s.apply("op", metadata+specWithMore)
			s.split(managers)
		},
		"made by Create": func(s *subject) {
			s.create("manager", metadata+specWithMore)
			m := managers
			m.From = []string{"manager"}
			s.split(m)
		},
		"made by Create and then applied under the same name": func(s *subject) {
			s.create("op", metadata+specWithMore)
			s.apply("op", metadata+specWithMore)
			m := managers
			m.From = []string{"op"}
			s.split(m)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			start(s)
			s.patchAsAnother(`{"metadata":{"labels":{"foreign":"x"}}}`)
			before := s.live.Spec

			s.apply("op-metadata", `metadata: {labels: {team: a}}`)
			require.Equal(t, before, s.live.Spec, "a metadata-only apply leaves the spec alone")
			require.Equal(t, map[string]string{"team": "a", "foreign": "x"}, s.live.Labels, "a dropped label disappears")
			require.Equal(t, map[string]string{"a.io/cloned-from": "one"}, s.live.Annotations, "the chosen annotation stays")

			s.apply("op", spec)
			require.Zero(t, s.live.Spec.MinReadySeconds, "a spec apply removes a dropped field")
			require.Empty(t, s.live.Spec.Template.Spec.Tolerations)
			require.Empty(t, s.live.Annotations, "and a dropped annotation of its own")
			require.Equal(t, map[string]string{"team": "a", "foreign": "x"}, s.live.Labels, "and needs no labels")

			edit, err := ownership.Split(s.live, managers)
			require.NoError(t, err)
			require.Nil(t, edit.Patch)
		})
	}
}

func TestWithoutASplitADroppedLabelStays(t *testing.T) {
	s := newSubject(t)
	s.apply("op", metadata+spec)
	s.apply("op-metadata", `metadata: {labels: {team: a}}`)
	require.Contains(t, s.live.Labels, "tier")
}

func TestMigrate(t *testing.T) {
	s := newSubject(t)
	s.create("manager", `metadata: {finalizers: [a.io/cleanup]}`+specWithMore)
	s.apply("op", spec)
	require.EqualValues(t, 5, s.live.Spec.MinReadySeconds, "the Update entry holds on to the field")

	s.edit(func() (ownership.Edit, error) { return ownership.Migrate(s.live, "op", "manager") })
	s.apply("op", spec)
	require.Zero(t, s.live.Spec.MinReadySeconds)
	require.Equal(t, []string{"a.io/cleanup"}, s.live.Finalizers)
	require.Equal(t, []string{"kube-controller-manager"}, s.owners("status"))

	s.edit(func() (ownership.Edit, error) {
		return ownership.Move(s.live, "manager", "op", "metadata.finalizers[=a.io/cleanup]")
	})
	s.apply("op", spec)
	require.Empty(t, s.live.Finalizers)
}

func TestMigrateLeavesNoOrphan(t *testing.T) {
	for name, write := range map[string]func(*subject, string, string){"Create": (*subject).create, "Apply": (*subject).apply} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			// The garbage collector leaves an object alone whose owner is of a kind that it does not know.
			write(s, "manager", `metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Absent, name: a, uid: "1"}]}`+spec)
			s.edit(func() (ownership.Edit, error) { return ownership.Migrate(s.live, "op", "manager") })
			s.apply("op", spec)
			require.Len(t, s.live.OwnerReferences, 1)

			s.edit(func() (ownership.Edit, error) {
				return ownership.Move(s.live, "manager", "op", "metadata.ownerReferences")
			})
			s.apply("op", spec)
			require.Empty(t, s.live.OwnerReferences)
		})
	}
}

func TestDropKeepsTheValue(t *testing.T) {
	s := newSubject(t)
	s.apply("op", specWithMore)
	require.Equal(t, []string{"op"}, s.owners("spec.template.spec.tolerations[0].key"))
	require.Equal(t, []string{"op"}, s.owners("spec.selector.matchLabels.app"))
	require.Empty(t, s.owners("spec.template.spec.containers[name=app].imagePullPolicy"))

	s.edit(func() (ownership.Edit, error) { return ownership.Drop(s.live, "op", "spec.minReadySeconds") })
	require.Empty(t, s.owners("spec.minReadySeconds"))
	s.apply("op", spec)
	require.EqualValues(t, 5, s.live.Spec.MinReadySeconds)
	require.Empty(t, s.live.Spec.Template.Spec.Tolerations)
}

func TestMoveInsideAListItem(t *testing.T) {
	s := newSubject(t)
	s.apply("op", spec+`      initContainers: [{name: init, image: "init:1", workingDir: /a}]`)
	const path = "spec.template.spec.initContainers[name=init].workingDir"
	s.edit(func() (ownership.Edit, error) { return ownership.Move(s.live, "op", "other", path) })
	require.Equal(t, []string{"other"}, s.owners(path))

	s.apply("op", spec+`      initContainers: [{name: init, image: "init:1"}]`)
	require.Equal(t, "/a", s.live.Spec.Template.Spec.InitContainers[0].WorkingDir)
	s.apply("other", "")
	require.Empty(t, s.live.Spec.Template.Spec.InitContainers[0].WorkingDir)
	require.Equal(t, "init:1", s.live.Spec.Template.Spec.InitContainers[0].Image)
}

func TestAStalePatchConflicts(t *testing.T) {
	s := newSubject(t)
	s.apply("op", metadata+spec)
	edit, err := ownership.Split(s.live, managers)
	require.NoError(t, err)
	s.patchAsAnother(`{"metadata":{"labels":{"foreign":"x"}}}`)
	require.True(t, apierrors.IsConflict(s.send(edit)))
}

func TestRepair(t *testing.T) {
	const wipe = `{"metadata":{"managedFields":[{}]}}`
	repair := func(s *subject) (ownership.Edit, error) { return ownership.Repair(s.live, "op", "apps/v1") }

	for name, applyFirst := range map[string]bool{"an empty list": false, "before-first-apply": true} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			s.apply("op", specWithMore)
			s.patchAsAnother(wipe)
			if applyFirst {
				s.apply("op", specWithMore)
				require.Equal(t, []string{"before-first-apply", "op"}, s.owners("spec.minReadySeconds"))
			}
			s.edit(func() (ownership.Edit, error) { return repair(s) })
			s.apply("op", specWithMore)
			s.apply("op", spec)
			require.Zero(t, s.live.Spec.MinReadySeconds)
		})
	}

	t.Run("a stale seed conflicts", func(t *testing.T) {
		s := newSubject(t)
		s.apply("op", spec)
		s.patchAsAnother(wipe)
		edit, err := repair(s)
		require.NoError(t, err)
		s.patchAsAnother(`{"metadata":{"labels":{"foreign":"x"}}}`)
		require.True(t, apierrors.IsConflict(s.send(edit)))
	})

	t.Run("a list that a cache stripped is not wiped", func(t *testing.T) {
		s := newSubject(t)
		s.apply("op", spec)
		s.live.ManagedFields = nil
		edit, err := repair(s)
		require.NoError(t, err)
		require.True(t, apierrors.IsInvalid(s.send(edit)))
		s.settle()
		require.Equal(t, []string{"op"}, s.owners("spec.paused"))
	})
}
