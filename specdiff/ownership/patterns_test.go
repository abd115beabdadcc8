package ownership

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

func TestTheTrieSelectsWhatEachPathCovers(t *testing.T) {
	one := value.NewValueInterface("1")
	elements := []smd.PathElement{
		smd.FieldNameElement("a"), smd.FieldNameElement("b"), {Value: &one}, smd.IndexElement(0),
		smd.KeyElementByFields("a", "1"), smd.KeyElementByFields("b", 1, "a", "1"), smd.KeyElementByFields("a", "2", "b", 1),
	}
	steps := []string{".a", ".b", "[*]", "[=1]", "[0]", "[a=1]", "[b=1]", "[b=1,a=1]", "[a=2,b=1]", "[a=1#1]", "[a=1#2]"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		set := &smd.Set{}
		for range random.IntN(12) {
			member := smd.Path{elements[0]}
			for range random.IntN(4) {
				member = append(member, elements[random.IntN(len(elements))])
			}
			set.Insert(member)
		}
		paths := make([]fieldpath.Path, 1+random.IntN(3))
		for i := range paths {
			text := []string{"a"}
			for range 1 + random.IntN(3) {
				text = append(text, steps[random.IntN(len(steps))])
			}
			paths[i] = fieldpath.MustParse(strings.Join(text, ""))
		}

		want := &smd.Set{}
		for member := range set.All() {
			if slices.ContainsFunc(paths, func(p fieldpath.Path) bool { return p.Covers(pathOf(member)) }) {
				want.Insert(member.Copy())
			}
		}
		require.True(t, want.Equals(under(set, paths...)), "%v in\n%v", paths, set)

		root, trails := newPatterns(paths)
		s := root.survey(set)
		for depth, node := range trails[0] {
			prefix := paths[0][:depth]
			require.Equal(t, !under(set, prefix).Empty(), s.owned[node])
			require.Equal(t, !under(set, prefix.Child(fieldpath.Step{Kind: fieldpath.Wildcard})).Empty(), s.hasParts[node])
		}
	}
}
