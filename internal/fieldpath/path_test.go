package fieldpath_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

var spellings = []struct{ name, text, printed string }{
	{"the root", ".", "."},
	{"fields", "spec.replicas", "spec.replicas"},
	{"a leading dot, as kubectl has it", " .spec.replicas ", "spec.replicas"},
	{"a plain key needs no quotes", `metadata.labels["app"]`, "metadata.labels.app"},
	{"single quotes", `metadata.annotations['a.io/b']`, `metadata.annotations["a.io/b"]`},
	{"a dot before a bracket, as jq has it", `data.["a.b"]`, `data["a.b"]`},
	{"a quoted star is text", `data["*"]`, `data["*"]`},
	{"an empty key", `data[""]`, `data[""]`},
	{"a composite key with spaces", "ports[ port = 53, protocol=UDP ]", "ports[port=53,protocol=UDP]"},
	{"a value that holds syntax", `env[name="a],b=\"c#2"]`, `env[name="a],b=\"c#2"]`},
	{"a repeated key", "env[name=A#2].value", "env[name=A#2].value"},
	{"a set member", "finalizers[=a.io/b]", "finalizers[=a.io/b]"},
	{"a position", "args[10]", "args[10]"},
	{"both wildcards are one", "a.*.b[*]", "a[*].b[*]"},
}

func TestParseThenPrint(t *testing.T) {
	for _, tt := range spellings {
		t.Run(tt.name, func(t *testing.T) {
			path, err := fieldpath.Parse(tt.text)
			require.NoError(t, err)
			assert.Equal(t, tt.printed, path.String())
		})
	}
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	tests := []struct{ name, text, want string }{
		{"empty", " ", "empty"},
		{"two dots", "spec..replicas", "a field name"},
		{"a trailing dot", "spec.", "at the end"},
		{"an unquoted label key", "metadata.labels.a.io/b", `["a.io/b"]`},
		{"an open bracket", "containers[name=app", `"]"`},
		{"an open quote", `data["a]`, "not closed"},
		{"an open single quote", `env[name='a]`, "not closed"},
		{"a bare word", "containers[app]", "name=value"},
		{"a negative position", "args[-1]", "a position"},
		{"no value", "containers[name=]", "a value"},
		{"a key twice", "ports[port=1,port=2]", "twice"},
		{"half a second key", "ports[port=1,protocol]", `"="`},
		{"occurrences count from one", "env[name=A#0]", "from 1"},
		{"too long", strings.Repeat("a.", 40000) + "a", "at most"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			_, err := fieldpath.Parse(tt.text)
			assert.ErrorContains(t, err, tt.want)
		})
	}
}

func TestPatterns(t *testing.T) {
	tests := []struct {
		name, pattern, path string
		covers, overlaps    bool
	}{
		{"below", "spec", "spec.replicas", true, true},
		{"above", "spec.template.spec", "spec.template", false, true},
		{"a sibling with the same prefix", "spec.template", "spec.templates", false, false},
		{"a wildcard", "containers[*].image", "containers[name=a].image", true, true},
		{"part of a key", "ports[port=53]", "ports[port=53,protocol=UDP]", true, true},
		{"another key", "ports[port=54]", "ports[port=53,protocol=UDP]", false, false},
		{"a key covers its repeats", "env[name=A]", "env[name=A#2]", true, true},
		{"one repeat is not another", "env[name=A#2]", "env[name=A]", false, false},
		{"the first has a number too", "env[name=A#1]", "env[name=A]", true, true},
		{"a position is not a key", "env[0]", "env[name=A]", false, false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			pattern, path := fieldpath.MustParse(tt.pattern), fieldpath.MustParse(tt.path)
			assert.Equal(t, tt.covers, pattern.Covers(path))
			assert.Equal(t, tt.overlaps, pattern.Overlaps(path))
		})
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range spellings {
		f.Add(s.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 1000 {
			t.Skip("quoting could take it past the length limit")
		}
		paths := []fieldpath.Path{{fieldpath.Field(text), fieldpath.Item(fieldpath.Key{Name: text, Value: text})}}
		if parsed, err := fieldpath.Parse(text); err == nil {
			paths = append(paths, parsed)
		}
		for _, path := range paths {
			again, err := fieldpath.Parse(path.String())
			require.NoError(t, err)
			require.Equal(t, path, again)
		}
	})
}
