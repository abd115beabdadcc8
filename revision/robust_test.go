package revision_test

import (
	"reflect"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/randfill"

	"github.com/reconcilekit/reconcilekit/revision"
)

func filler(seed int64) *randfill.Filler {
	return randfill.NewWithSeed(seed).NilChance(0.4).NumElements(0, 2).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			*q = resource.MustParse([]string{"1.5Gi", "0.1Gi", "1000m", "0.1m"}[c.Intn(4)])
		},
		func(n *int64, c randfill.Continue) { *n = int64(c.Int31()) },
		func(f *metav1.FieldsV1, _ randfill.Continue) { _ = f.UnmarshalJSON([]byte("{}")) },
		func(r *runtime.RawExtension, c randfill.Continue) { c.Fill(&r.Raw) },
		func(v *any, c randfill.Continue) {
			template := &corev1.PodTemplateSpec{}
			c.Fill(template)
			*v = template
		},
		func(o *metav1.Object, c randfill.Continue) {
			owner := &metav1.ObjectMeta{}
			c.Fill(owner)
			*o = owner
		},
	)
}

// scribble overwrites all that v leads to.
func scribble(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		scribble(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				scribble(v.Field(i))
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			scribble(v.Index(i))
		}
	case reflect.Map:
		for entries := v.MapRange(); entries.Next(); {
			scribble(entries.Value())
		}
		v.Clear()
	}
	if v.CanSet() {
		v.SetZero()
	}
}

// randomHistory is random throughout for every fourth seed, and otherwise valid enough to give each kind of write.
func randomHistory(t *testing.T, seed int64) (h revision.History) {
	filler(seed).Fill(&h)
	if seed%4 == 0 {
		return h
	}
	valid := historyOf(nil)
	h.Owner, h.OwnerKind, h.Labels, h.Namespace, h.RevisionLabel, h.Limit = valid.Owner, valid.OwnerKind, valid.Labels, "", "", ptr.To[int32](0)
	template := &corev1.PodTemplateSpec{}
	filler(seed).Fill(template)
	h.Template, h.Replicas, h.Members = template, nil, ready("used")
	for i := range h.Pods {
		metav1.SetMetaDataLabel(&h.Pods[i].ObjectMeta, appsv1.ControllerRevisionHashLabelKey, "used")
	}
	h.Revisions = append(h.Revisions, stored("used", 5, orphan, holding(`{}`)), stored("unused", 6))
	if seed%2 == 0 {
		h.Revisions = append(h.Revisions, *mustSync(t, historyOf(template.DeepCopy())).Steps[0].Revision)
	}
	return h
}

func TestArgumentsAreOnlyRead(t *testing.T) {
	for seed := range int64(32) {
		h := randomHistory(t, seed)
		var change, sameChange revision.Change
		filler(seed).Fill(&change)
		filler(seed).Fill(&sameChange)

		var group sync.WaitGroup
		for range 2 {
			group.Go(func() {
				result, err := revision.Sync(h)
				if seed%4 != 0 && (err != nil || len(result.Steps) != 3) {
					t.Errorf("seed %d: writes %v, error %v", seed, describe(result), err)
				}
				result.Resolve(h.Current)
				scribble(reflect.ValueOf(&result))
				for i := range h.Revisions {
					revision.ID(&h.Revisions[i])
					template, _ := revision.PodTemplate(&h.Revisions[i])
					scribble(reflect.ValueOf(template))
				}
				_, _ = revision.Cover(change)
				_, _ = revision.Cover(revision.Change{Current: h.Template, Desired: change.Desired})
			})
		}
		group.Wait()
		require.True(t, reflect.DeepEqual(randomHistory(t, seed), h), "seed %d", seed)
		require.True(t, reflect.DeepEqual(sameChange, change), "seed %d", seed)
	}
}

func TestNilAndZeroArguments(t *testing.T) {
	_, err := revision.Sync(revision.History{})
	require.Error(t, err)
	_, err = revision.Cover(revision.Change{})
	require.Error(t, err)
	for _, r := range []*appsv1.ControllerRevision{nil, {}} {
		_, err = revision.PodTemplate(r)
		require.ErrorIs(t, err, revision.ErrUnreadable)
		require.Empty(t, revision.ID(r))
	}
	require.ErrorContains(t, revision.Decode[string](ptr.To(stored("a", 1)), nil), "into")
	require.Equal(t, "a", revision.Result{}.Resolve("a"))
}
