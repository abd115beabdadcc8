package capacity

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
	"github.com/reconcilekit/reconcilekit/internal/yamlfile"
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
		if served.Decode(&doc) != nil || doc == nil {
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
		entries, _ := stringMap(doc[s.key])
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
		if y, stated := doc[h.key]; stated && (y.Decode(&got) != nil || got != h.want) {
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
type document map[string]yamlfile.Value

const (
	maxAliasedBytes   = 16 * maxInput
	notAConfiguration = "must be a KubeletConfiguration in YAML or JSON"
)

// parseDocument reads the first YAML document of a file, as the kubelet does. If that is of another kind, as in
// kubeadm's files, it reads the first KubeletConfiguration.
func parseDocument(data []byte, path *field.Path) (document, *field.Error) {
	var other document
	for root, err := range yamlfile.Documents(data, maxAliasedBytes) {
		var (
			doc  document
			kind string
		)
		switch {
		case err != nil:
			return nil, field.Invalid(path, field.OmitValueType{}, err.Error())
		case root.Decode(&doc) != nil:
			return nil, field.Invalid(path, field.OmitValueType{}, notAConfiguration)
		case doc == nil:
		case doc["kind"].Decode(&kind) == nil && (kind == kubeletKind || kind == "" && other == nil):
			return doc, nil
		case other == nil:
			other = doc
		}
	}
	if other == nil {
		return nil, field.Invalid(path, field.OmitValueType{}, notAConfiguration)
	}
	return other, nil // to be refused for its kind
}

// stringMap returns nil for null, as the map and as a value in it.
func stringMap(y yamlfile.Value) (map[string]*string, error) {
	var entries map[string]*string
	err := y.Decode(&entries)
	if typeErr := (*yaml.TypeError)(nil); errors.As(err, &typeErr) {
		err = errors.New(typeErr.Errors[0])
	}
	if err != nil {
		return nil, fmt.Errorf("must be a map of strings (%s)", excerpt.Of(err.Error()))
	}
	return entries, nil
}
