package stories_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

var ownerKind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "App"}

const definition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: apps.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: App, plural: apps}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

func ownerList() *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(ownerKind.GroupVersion().WithKind("AppList"))
	return list
}

// A site is what the stories on one cluster share: the owner's kind, the StorageClass, and a node without a kubelet.
type site struct {
	*cluster.Cluster
	admin client.Client
	node  string
}

func newSite(t testing.TB, c *cluster.Cluster) *site {
	known := runtime.NewScheme()
	require.NoError(t, scheme.AddToScheme(known))
	known.AddKnownTypes(ownerKind.GroupVersion(), &shop.App{})
	metav1.AddToGroupVersion(known, ownerKind.GroupVersion())
	admin, err := client.New(c.Config, client.Options{Scheme: known})
	require.NoError(t, err)
	s := &site{Cluster: c, admin: admin, node: "stories-" + rand.String(5)}

	crd := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(definition), crd))
	require.NoError(t, client.IgnoreAlreadyExists(admin.Create(t.Context(), crd)))
	require.NoError(t, client.IgnoreAlreadyExists(admin.Create(t.Context(), shop.Class())))
	s.startNode(t)
	s.awaitGarbageCollector(t)
	return s
}

// create makes an object that lasts as long as the test.
func (s *site) create(t testing.TB, object client.Object) {
	t.Helper()
	require.NoError(t, s.admin.Create(t.Context(), object))
	t.Cleanup(func() { require.NoError(t, client.IgnoreNotFound(s.admin.Delete(context.Background(), object))) })
}

// awaitGarbageCollector waits until that watches the owner's kind, which it looks for only every 30 seconds.
func (s *site) awaitGarbageCollector(t testing.TB) {
	app := &shop.App{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: s.node}}
	cluster.Await(t, "the owner's kind is served", func() bool { return s.admin.Create(t.Context(), app) == nil })
	require.NoError(t, s.admin.Delete(t.Context(), app, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	cluster.Await(t, "the garbage collector knows it", func() bool { return s.admin.Get(t.Context(), client.ObjectKeyFromObject(app), app) != nil })
}

// startNode gives the pods a node, since only a pod that has one protects its claims and takes time to end.
func (s *site) startNode(t testing.TB) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.node}, Spec: corev1.NodeSpec{Unschedulable: true}}
	s.create(t, node)
	var heart sync.WaitGroup
	heart.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			patch := `{"status":{"conditions":[{"type":"Ready","status":"True","lastHeartbeatTime":"` + time.Now().UTC().Format(time.RFC3339) + `"}]}}`
			if err := s.admin.Status().Patch(ctx, node.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(patch))); ctx.Err() == nil {
				assert.NoError(t, err)
			}
		}, 5*time.Second)
	})
	t.Cleanup(heart.Wait)
}
