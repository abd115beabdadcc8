package trace

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

// Secrets are the values that Secrets have held, the longest first. An operator may have copied one into another
// object or into an error.
type Secrets []string

const hidden = "(hidden)"

func isSecret(key apiserver.Key) bool { return key.Kind == schema.GroupKind{Kind: "Secret"} }

// Secrets returns the values of every Secret that was sent or stored, plain, quoted and in base64.
func (t *Trace) Secrets() (values Secrets) {
	add := func(value string) {
		if quoted := strconv.Quote(value); value != "" {
			values = append(values, value, quoted[1:len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(value)))
		}
	}
	for i := range t.Entries {
		for _, object := range []pass.Object{t.Entries[i].Object, t.Entries[i].New} {
			if secret, ok := object.(*corev1.Secret); ok {
				for _, value := range secret.Data {
					add(string(value))
				}
				for _, value := range secret.StringData {
					add(value)
				}
			}
		}
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), strings.Compare(a, b)) })
	return slices.Compact(values)
}

// Hide takes the values out of a text. One of under four bytes is hidden only if it is the whole text, since it would
// be found in many a word.
func (s Secrets) Hide(text string) string {
	for _, value := range s {
		if len(value) >= 4 || text == value {
			text = strings.ReplaceAll(text, value, hidden)
		}
	}
	return text
}

// Differences lists the first few paths with both their values, one a line.
func (s Secrets) Differences(key apiserver.Key, paths []string, before, after Fields) string {
	const most = 6
	show := func(fields Fields, path string) string {
		switch value, present := fields[path]; {
		case !present:
			return "nothing"
		case isSecret(key):
			return hidden
		default:
			return strconv.Quote(clip(s.Hide(value), 80))
		}
	}
	var text strings.Builder
	for _, path := range paths[:min(len(paths), most)] {
		fmt.Fprintf(&text, "\n    %s: %s -> %s", path, show(before, path), show(after, path))
	}
	if len(paths) > most {
		fmt.Fprintf(&text, "\n    and %d more", len(paths)-most)
	}
	return text.String()
}
