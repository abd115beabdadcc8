package yamlfile_test

import (
	"encoding/binary"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/internal/yamlfile"
)

func wide(text string) string {
	encoded, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+text)))
	return string(encoded)
}

func TestDocuments(t *testing.T) {
	for _, tt := range []struct {
		name, file string
		want       []string // of the key a, in each document
		err        string
	}{
		{name: "nothing"},
		{name: "several documents, one of them empty", file: "a: x\n---\n---\na: 1.10", want: []string{"x", "", "1.10"}},
		{name: "as Notepad saves YAML", file: "\uFEFFa: x\r\n", want: []string{"x"}},
		{name: "as PowerShell does", file: wide("a: x\r\n"), want: []string{"x"}},
		{name: "JSON that is no YAML", file: "\uFEFF\t{\"a\": \"\\/\\ud83d\\ude00\u0080\"}", want: []string{"/😀\u0080"}},
		{name: "JSON has no aliases", file: `{"a": "&b *b *b"}`, want: []string{"&b *b *b"}},
		{name: "nor is emphasis one", file: "a: x *b* *b*", want: []string{"x *b* *b*"}},
		{name: "an alias", file: "b: &b x\na: *b", want: []string{"x"}},
		{name: "too many", file: "b: &b x\na: [*b, *b]", err: "may use 1 YAML aliases"},
		{name: "too many in UTF-16", file: wide("b: &b x\na: *b"), err: "YAML aliases"},
		{name: "bad syntax", file: "a: [", err: "line 1"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var got []string
			for root, err := range yamlfile.Documents([]byte(tt.file), 20) {
				if tt.err != "" {
					require.ErrorContains(t, err, tt.err)
					return
				}
				require.NoError(t, err)
				var document struct{ A string }
				require.NoError(t, root.Decode(&document))
				got = append(got, document.A)
			}
			assert.Empty(t, tt.err)
			assert.Equal(t, tt.want, got)
		})
	}
}
