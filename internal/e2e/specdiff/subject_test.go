package specdiff_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// subject is an object of one kind on a real server, whose desired form wanders.
type subject struct {
	kind
	t         *testing.T
	client    client.Client
	namespace string
	typed     bool
	random    *rand.Rand
	choice    []int
	serial    int // of its name, which changes when it is recreated
	opts      []specdiff.Option
}

// seed lets E2E_SEED choose another run.
func seed() uint64 {
	n, _ := strconv.ParseUint(os.Getenv("E2E_SEED"), 10, 32)
	return n << 8
}

// eachSubject runs a test for every kind, typed and unstructured, and waits for them all.
func eachSubject(t *testing.T, c *cluster.Cluster, kinds []kind, test func(*subject)) {
	t.Run("kind", func(t *testing.T) {
		for i, k := range kinds {
			for _, typed := range []bool{true, false} {
				if typed && k.name == "Widget" {
					continue
				}
				t.Run(fmt.Sprintf("%s/typed=%v", k.name, typed), func(t *testing.T) {
					t.Parallel()
					s := &subject{kind: k, t: t, client: c.Client, namespace: c.Namespace(t), typed: typed, choice: make([]int, len(k.slots()))}
					s.random = rand.New(rand.NewPCG(uint64(i), seed()+uint64(len(fmt.Sprint(typed)))))
					if k.name == "Widget" {
						s.opts = append(s.opts, specdiff.Schema([]byte(widgetCRD)))
					}
					t.Cleanup(s.remove)
					test(s)
				})
			}
		}
	})
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	converted, err := yaml.YAMLToJSONStrict([]byte(text))
	require.NoError(t, err, text)
	require.NoError(t, u.UnmarshalJSON(converted))
	return u
}

func installWidgets(t *testing.T, c *cluster.Cluster) { install(t, c, widgetCRD, "WidgetList") }

func install(t *testing.T, c *cluster.Cluster, crd, listKind string) {
	require.NoError(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), parse(t, crd))))
	cluster.Await(t, listKind+" is served", func() bool {
		list := &unstructured.UnstructuredList{}
		list.SetAPIVersion("specdiff.example.com/v1")
		list.SetKind(listKind)
		return c.Client.List(t.Context(), list) == nil
	})
}

func (s *subject) object(manifest string) client.Object {
	u := parse(s.t, manifest)
	u.SetName(fmt.Sprintf("%s-%d", s.namespace, s.serial))
	if !s.clusterScoped {
		u.SetNamespace(s.namespace)
	}
	if !s.typed {
		return u
	}
	typed, err := scheme.Scheme.New(u.GroupVersionKind())
	require.NoError(s.t, err)
	text, err := u.MarshalJSON()
	require.NoError(s.t, err)
	require.NoError(s.t, json.Unmarshal(text, typed))
	return typed.(client.Object)
}

func (s *subject) desired() client.Object { return s.object(s.render(s.choice)) }

// blank returns an object with nothing but its name.
func (s *subject) blank() client.Object {
	return s.object("{apiVersion: " + s.apiVersion + ", kind: " + s.name + "}")
}

func (s *subject) live() client.Object {
	live := s.blank()
	require.NoError(s.t, s.client.Get(s.t.Context(), client.ObjectKeyFromObject(live), live))
	return live
}

func (s *subject) remove() {
	require.NoError(s.t, client.IgnoreNotFound(s.client.Delete(context.Background(), s.blank())))
	s.serial++
}

// wander changes a slot or two, to a desired object that the server would create, and returns what it would store.
func (s *subject) wander() client.Object {
	for slots, from := s.slots(), s.choice; ; {
		s.choice = slices.Clone(from)
		for range 1 + s.random.IntN(2) {
			i := s.random.IntN(len(slots))
			s.choice[i] = s.random.IntN(len(slots[i]))
		}
		if strings.Join(strings.Fields(s.render(s.choice)), "") == strings.Join(strings.Fields(s.render(from)), "") {
			continue
		}
		fresh := s.desired()
		fresh.SetName("fresh")
		err := s.client.Create(s.t.Context(), fresh, client.DryRunAll)
		if !apierrors.IsInvalid(err) {
			require.NoError(s.t, err)
			return fresh
		}
	}
}

// allocated are the names of fields and keys whose values the server or a controller picks for each object.
var allocated = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "finalizers", "status",
	"nodePort", "healthCheckNodePort", "controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name",
	"deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation", "reconcilekit/track.e2e",
}

// content returns an object without what is allocated.
func content(t *testing.T, object client.Object) any {
	converted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	require.NoError(t, err)
	unstructured.RemoveNestedField(converted, "metadata", "name")
	// Admission has put its tolerations after a pod's first ones and before later ones, which means nothing.
	if tolerations, ok, _ := unstructured.NestedFieldNoCopy(converted, "spec", "tolerations"); ok {
		slices.SortFunc(tolerations.([]any), func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	delete(converted, "apiVersion")
	delete(converted, "kind")
	return strip(converted, "")
}

func strip(value any, parent string) any {
	switch v := value.(type) {
	case map[string]any:
		for name, child := range v {
			v[name] = strip(child, name)
			inner, isObject := v[name].(map[string]any)
			if slices.Contains(allocated, name) || name == "annotations" && isObject && len(inner) == 0 {
				delete(v, name)
			}
		}
	case []any:
		for i := range v {
			v[i] = strip(v[i], parent)
		}
	case string:
		if strings.HasPrefix(parent, "clusterIP") && v != "None" {
			return "allocated"
		}
	}
	return value
}
