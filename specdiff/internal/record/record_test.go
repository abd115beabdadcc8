package record_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
)

func node(name string, children ...*record.Node) *record.Node { return record.New(name, children) }

func manyKeys() *record.Node {
	var keys []*record.Node
	for i := range 300 {
		keys = append(keys, node("dashboard-"+strconv.Itoa(i)))
	}
	return node("", node("data", keys...))
}

func TestFormatThenParse(t *testing.T) {
	tests := []struct {
		name string
		root *record.Node
		body string
	}{
		{"nothing", node(""), ""},
		{"a chain and a branch", node("", node("b", node("c", node("e"), node("d"))), node("a")), "a,b:c{d,e}"},
		{"a repeated key", node("", node("a", node("x")), node("a")), "a:x,a"},
		{"names that need quotes", node("", node(""), node(`a:{,"}`), node("é \n")), `"","a:{,\"}","\u00e9 \n"`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			text, err := record.Format(tt.root)
			require.NoError(t, err)
			assert.Equal(t, tt.body, strings.SplitN(text, ";", 3)[2])
			parsed, err := record.Parse(text)
			require.NoError(t, err)
			assert.Equal(t, tt.root, parsed)
			assert.True(t, record.HasDigest(text, tt.root.Digest()))
			assert.False(t, record.HasDigest(text+"x", tt.root.Digest()))
		})
	}
}

func TestAStoredPackedRecordStillOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/golden/packed-v1.txt")
	require.NoError(t, err)
	parsed, err := record.Parse(string(text))
	require.NoError(t, err)
	assert.Equal(t, manyKeys(), parsed)
}

func TestKey(t *testing.T) {
	tests := []struct{ name, owner, want string }{
		{"a plain name", "my-operator", "reconcilekit/track.my-operator"},
		{"a slash", "example.com/db", "reconcilekit/track.example.com-db-10logkzp6prk5"},
		{"a bad ending", "db-", "reconcilekit/track.db--2jx14vodgcwet"},
		{"too long", strings.Repeat("é", 60), "reconcilekit/track.--------------------------------------------3pc4vlcygqmq7"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			assert.Equal(t, tt.want, record.Key(tt.owner))
			assert.Empty(t, validation.IsQualifiedName(record.Key(tt.owner)))
		})
	}
}

func TestKeep(t *testing.T) {
	old := node("", node("a", node("b", node("c")), node("gone")))
	assert.Equal(t, node("", node("a", node("b", node("c")), node("new"))), node("", node("a", node("new"))).Keep(old, [][]string{{"a", "b"}}))
	assert.Equal(t, node("", node("x")), node("", node("x")).Keep(old, [][]string{{"a", "never"}}))
}

// The check is verified last, so a body behind a wrong one still reaches the parser.
func FuzzParse(f *testing.F) {
	packed, err := record.Format(manyKeys())
	require.NoError(f, err)
	for _, seed := range []string{packed, "a,b:c{d,e}", `"a`, "a{", "a{}", strings.Repeat("a:", 300) + "a", "1;0;", "1z;0;AAAA"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		named := node("", node(text[:min(len(text), 1000)], node("x")))
		written, err := record.Format(named)
		require.NoError(t, err)
		for _, candidate := range []string{written, text, "1;0;" + text, "1z;0;" + text} {
			parsed, err := record.Parse(candidate)
			if err != nil {
				require.NotEqual(t, written, candidate)
				continue
			}
			require.True(t, record.HasDigest(candidate, parsed.Digest()))
			if candidate == written {
				require.Equal(t, named, parsed)
			}
		}
	})
}
