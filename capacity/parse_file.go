package capacity

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

const kubeletKind = "KubeletConfiguration"

// header is what a file must say of itself, if it says anything.
var header = []struct{ key, want string }{
	{"kind", kubeletKind},
	{"apiVersion", "kubelet.config.k8s.io/v1beta1"},
}

func (d *draft) readConfig(data []byte) *field.Error {
	if len(data) == 0 {
		d.setThresholds(nil)
		return nil
	}
	path := field.NewPath("config")
	doc, err := parseDocument(data, path)
	if err != nil {
		return err
	}
	served, isConfigz := doc["kubeletconfig"]
	if isConfigz {
		doc, path = nil, path.Child("kubeletconfig")
		if served.decode(&doc) != nil || doc == nil {
			return field.Invalid(path, field.OmitValueType{}, "must be a KubeletConfiguration")
		}
	}
	if err := d.patch(doc, path); err != nil {
		return err
	}
	if isConfigz {
		// This is the outcome of defaults, drop-ins and flags: a threshold that it lacks is not in force.
		d.setThresholds(d.EvictionHard)
	}
	return d.refuseNulls(doc, path)
}

// refuseNulls finds map entries without a value. They delete in a drop-in, but stop the kubelet in its config.
func (d *draft) refuseNulls(doc document, path *field.Path) *field.Error {
	for _, s := range d.settings() {
		if _, isMap := s.value.(*mapValue); !isMap {
			continue
		}
		entries, _ := doc[s.key].stringMap()
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if entries[key] == nil {
				return field.Required(path.Child(s.key).Key(excerpt.Of(key)), "")
			}
		}
	}
	return nil
}

func (d *draft) readDropIn(data []byte, path *field.Path) *field.Error {
	if len(data) == 0 {
		return nil
	}
	doc, err := parseDocument(data, path)
	if err != nil {
		return err
	}
	// The kubelet has filled in the default thresholds by now, and does not do so again.
	_, patchesThresholds := doc[keyEvictionHard]
	if patchesThresholds && (d.EvictionHard == nil || d.MergeDefaultEvictionSettings) {
		d.setThresholds(d.thresholds())
	}
	merge := d.MergeDefaultEvictionSettings
	if err := d.patch(doc, path); err != nil {
		return err
	}
	d.MergeDefaultEvictionSettings = merge
	if patchesThresholds && d.EvictionHard == nil {
		d.setThresholds(nil)
	}
	return nil
}

func (d *draft) patch(doc document, path *field.Path) *field.Error {
	for _, h := range header {
		var got string
		if y, stated := doc[h.key]; stated && (y.decode(&got) != nil || got != h.want) {
			return field.NotSupported(path.Child(h.key), excerpt.Of(got), []string{h.want})
		}
	}
	_, recognized := doc["kind"]
	settings := d.settings()
	for _, key := range slices.Sorted(maps.Keys(doc)) {
		i := slices.IndexFunc(settings, func(s setting) bool { return key != "" && strings.EqualFold(s.key, key) })
		if i < 0 {
			continue
		}
		if key != settings[i].key {
			// The kubelet skips such a key in its config and heeds it in a drop-in.
			return field.Invalid(path.Child(key), field.OmitValueType{}, "must be spelled "+settings[i].key)
		}
		if err := settings[i].value.patch(doc[key]); err != nil {
			return field.Invalid(path.Child(key), field.OmitValueType{}, err.Error())
		}
		recognized = true
	}
	if !recognized && len(doc) > 0 {
		return field.Required(path.Child("kind"), "nothing shows this to be a KubeletConfiguration")
	}
	return nil
}

// document is the top level of a file.
type document map[string]yamlValue

const maxAliasedBytes = 16 * maxInput

// alias matches every YAML alias, and little else. The optional NUL is for UTF-16.
var alias = regexp.MustCompile(`\*\x00?[\w-]`)

// parseDocument reads the first YAML document of a file, as the kubelet does. If that is of another kind, as in
// kubeadm's files, it reads the first KubeletConfiguration.
func parseDocument(data []byte, path *field.Path) (document, *field.Error) {
	// Each use of an alias can cost as much as reading the whole file again.
	if allowed := maxAliasedBytes / len(data); len(alias.FindAllIndex(data, allowed+1)) > allowed {
		return nil, field.Invalid(path, field.OmitValueType{}, fmt.Sprintf("a file of its size may use %d YAML aliases", allowed))
	}
	var other document
	for decoder := yaml.NewDecoder(bytes.NewReader(plainJSON(data))); ; {
		var (
			root yamlValue
			doc  document
			kind string
		)
		err := decoder.Decode(&root)
		switch {
		case errors.Is(err, io.EOF) && other != nil:
			return other, nil // to be refused for its kind
		case err != nil && !errors.Is(err, io.EOF):
			return nil, field.Invalid(path, field.OmitValueType{}, err.Error())
		case err != nil, root.decode(&doc) != nil:
			return nil, field.Invalid(path, field.OmitValueType{}, "must be a KubeletConfiguration in YAML or JSON")
		case doc == nil:
		case doc["kind"].decode(&kind) == nil && (kind == kubeletKind || kind == "" && other == nil):
			return doc, nil
		case other == nil:
			other = doc
		}
	}
}

// plainJSON rewrites JSON without the tabs and escapes that YAML lacks, and leaves anything else alone.
func plainJSON(data []byte) []byte {
	text := bytes.TrimPrefix(data, []byte("\uFEFF"))
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var decoded any
	if !json.Valid(text) || decoder.Decode(&decoded) != nil {
		return data
	}
	plain, _ := json.Marshal(decoded) // What was decoded encodes.
	return plain
}

// yamlValue is a value that has yet to be decoded; the zero value is null. Decoding on demand keeps the
// text of an unquoted number, and never expands the aliases of an unrelated key.
type yamlValue struct{ unmarshal func(any) error }

func (y *yamlValue) UnmarshalYAML(unmarshal func(any) error) error {
	y.unmarshal = unmarshal
	return nil
}

func (y yamlValue) decode(into any) error {
	if y.unmarshal == nil {
		return nil
	}
	return y.unmarshal(into)
}

// stringMap returns nil for null, as the map and as a value in it.
func (y yamlValue) stringMap() (map[string]*string, error) {
	var entries map[string]*string
	err := y.decode(&entries)
	if typeErr := (*yaml.TypeError)(nil); errors.As(err, &typeErr) {
		err = errors.New(typeErr.Errors[0])
	}
	if err != nil {
		return nil, fmt.Errorf("must be a map of strings (%s)", excerpt.Of(err.Error()))
	}
	return entries, nil
}
