// Package yamlfile reads a file of YAML or JSON with a bound on the work. The YAML library knows byte order
// marks and UTF-16.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"

	"go.yaml.in/yaml/v2"
)

// A Value has yet to be decoded; the zero Value is null. Decoding on demand keeps the text of an unquoted number,
// and never expands the aliases of an unrelated key.
type Value struct{ unmarshal func(any) error }

// UnmarshalYAML only notes how to decode.
func (v *Value) UnmarshalYAML(unmarshal func(any) error) error {
	v.unmarshal = unmarshal
	return nil
}

// Decode leaves into as it is for a null.
func (v Value) Decode(into any) error {
	if v.unmarshal == nil {
		return nil
	}
	return v.unmarshal(into)
}

// Documents yields a file's documents, up to the first error. Each use of an alias can cost as much as reading the
// file again, so it is refused if those uses could come to more than maxAliasedBytes.
func Documents(file []byte, maxAliasedBytes int) iter.Seq2[Value, error] {
	return func(yield func(Value, error) bool) {
		text := respelled(file)
		if allowed := maxAliasedBytes / max(len(file), 1); countAliases(text) > allowed {
			yield(Value{}, fmt.Errorf("a file of its size may use %d YAML aliases", allowed))
			return
		}
		for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
			var root Value
			if err := decoder.Decode(&root); errors.Is(err, io.EOF) || !yield(root, err) || err != nil {
				return
			}
		}
	}
}

var unsafeInYAML = regexp.MustCompile(`[^ -~]`)

// respelled gives JSON without the tabs, escapes and characters that the library refuses, and any other file as it is.
// The encoder escapes each ampersand, so no text in it looks like an anchor.
func respelled(file []byte) []byte {
	text := bytes.TrimPrefix(file, []byte("\uFEFF"))
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var decoded any
	if !json.Valid(text) || decoder.Decode(&decoded) != nil {
		return file
	}
	text, _ = json.Marshal(decoded) // what was decoded encodes
	return unsafeInYAML.ReplaceAllFunc(text, func(char []byte) []byte { return fmt.Appendf(nil, `\U%08x`, bytes.Runes(char)[0]) })
}

var anchorOrAlias = regexp.MustCompile(`[&*][\w-]+`)

// countAliases passes over a star that no anchor stands before, such as emphasis in a description.
func countAliases(file []byte) (count int) {
	anchors := map[string]bool{}
	for _, word := range anchorOrAlias.FindAll(bytes.ReplaceAll(file, []byte{0}, nil), -1) { // NULs are UTF-16's
		if word[0] == '&' {
			anchors[string(word[1:])] = true
		} else if anchors[string(word[1:])] {
			count++
		}
	}
	return count
}
