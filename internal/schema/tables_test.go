package schema

import (
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// A misspelled row would be passed over in silence, like one for a newer API.
func TestEveryRowNamesARealField(t *testing.T) {
	check := func(name string, path fieldpath.Path) {
		goType := namedTypes()[name]
		require.NotNil(t, goType, name)
		_, err := Of(goType).Resolve(path)
		assert.NoError(t, err, name)
	}
	for name, rules := range tableRules() {
		for _, r := range rules {
			if _, newer := newerDefaults[name+" "+r.path.String()]; !newer {
				check(name, r.path)
			}
		}
	}
	for _, r := range restrictions {
		words := strings.Fields(r.fields)
		for _, path := range words[1:] {
			check(words[0], fieldpath.MustParse(path))
		}
	}
	for name := range exactTypes {
		check(name, nil)
	}
	for name := range usualLists {
		check(name, nil)
	}
	for name, keys := range additiveItems {
		check(name, nil)
		for _, key := range keys {
			path, _, _ := strings.Cut(key, "=")
			check(name, fieldpath.MustParse(path))
		}
	}
}

func TestEveryKeyOfAListIsAFieldOfItsItems(t *testing.T) {
	for name, goType := range namedTypes() {
		for _, f := range Of(goType).Fields {
			for _, key := range f.Type.Keys {
				assert.NotNil(t, f.Type.Elem.Field(key), "%s.%s by %s", name, f.Name, key)
			}
		}
	}
}

func TestWhatRefersToAListIsMergedBeforeIt(t *testing.T) {
	for list := range references {
		owner, name, _ := strings.Cut(list, " ")
		parent := Of(namedTypes()[owner])
		require.NotEmpty(t, parent.Field(name).NeededBy)
		for _, path := range parent.Field(name).NeededBy {
			assert.Less(t, path[0].Name, name)
			_, err := parent.Resolve(path)
			assert.NoError(t, err)
		}
	}
}

func TestARuleWithALongPathHoldsOnlyThere(t *testing.T) {
	tolerations := func(goType reflect.Type) *Type { return Of(goType).Field("spec").Type.Field("tolerations").Type }
	assert.True(t, tolerations(reflect.TypeFor[corev1.Pod]()).Shared)
	assert.False(t, tolerations(reflect.TypeFor[corev1.PodTemplateSpec]()).Shared)
}

func TestPullPolicy(t *testing.T) {
	tests := []struct{ name, image, want string }{
		{"no tag", "db", "Always"},
		{"latest", "db:latest", "Always"},
		{"a tag", "db:1", "IfNotPresent"},
		{"a registry's port is no tag", "registry:5000/db", "Always"},
		{"a digest", "db@sha256:00", "IfNotPresent"},
		{"latest with a digest", "db:latest@sha256:00", "Always"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) { assert.Equal(t, tt.want, pullPolicy(tt.image)) })
	}
}

type (
	trees    []treeNode
	treeNode struct {
		*treeNode `json:",inline"`
		Children  trees `json:"children" patchMergeKey:"name"`
		Name      string
	}
	selfPointer *selfPointer
)

func TestRecursiveTypesEnd(t *testing.T) {
	assert.Equal(t, String, Of(reflect.TypeFor[trees]()).Elem.Field("Name").Type.Kind)
	assert.NotNil(t, Of(reflect.TypeOf(treeNode{treeNode: nil})).Field("children"))
	assert.Equal(t, Any, Of(reflect.TypeFor[selfPointer]()).Kind)
}
