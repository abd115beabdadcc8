package revision

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	strictjson "sigs.k8s.io/json"
)

// unmarshal decodes as the API server does, and refuses to drop a field that says something: the template would
// then pass for one without it.
func unmarshal(text []byte, into any) error {
	if err := refuseHugeExponents(text, reflect.TypeOf(into).Elem()); err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(text, into, strictjson.DisallowUnknownFields)
	if err != nil || len(unknown) == 0 {
		return err
	}
	var given, kept any
	again, err := json.Marshal(into)
	if err = errors.Join(err, kjson.Unmarshal(text, &given), kjson.Unmarshal(again, &kept)); err != nil {
		return err
	}
	// In a pod, a false or 0 that is written out was chosen. A caller's type may write every field that it has.
	if isPod(into) || lost(given, kept) {
		return fmt.Errorf("%w for %T", unknown[0], into)
	}
	return nil
}

func isPod(template any) bool {
	switch template.(type) {
	case *corev1.PodTemplateSpec, *corev1.PodSpec:
		return true
	}
	return false
}

// lost reports whether given has a value other than a zero in a place where kept has nothing.
func lost(given, kept any) bool {
	switch given := given.(type) {
	case map[string]any:
		members, _ := kept.(map[string]any)
		for name, member := range given {
			if lost(member, members[name]) {
				return true
			}
		}
		return false
	case []any:
		items, _ := kept.([]any)
		for i, item := range given {
			if i >= len(items) || lost(item, items[i]) {
				return true
			}
		}
		return false
	}
	return kept == nil && given != nil && !reflect.ValueOf(given).IsZero()
}

// refuseHugeExponents keeps out a quantity such as 1e-999999999, which takes minutes to parse. The same characters
// are fine as text, so it spoils them in a copy and sees whether the type minds.
func refuseHugeExponents(text []byte, t reflect.Type) error {
	const spoiler = "1e11"
	var spoiled []byte
	for i := 1; i < len(text); i++ {
		if text[i]|0x20 != 'e' || text[i-1] > '9' {
			continue
		}
		exponent := bytes.TrimLeft(text[i+1:], "+-")
		rest := bytes.TrimLeft(exponent, "0123456789")
		if len(exponent)-len(rest) < len(spoiler) || len(rest) > 0 && 'a' <= rest[0] && rest[0] <= 'z' {
			continue
		}
		if spoiled == nil {
			spoiled = bytes.Clone(text)
		}
		copy(spoiled[len(text)-len(exponent):], spoiler)
	}
	if spoiled != nil && kjson.Unmarshal(spoiled, reflect.New(t).Interface()) != nil {
		return errors.New("a number has an exponent above 999, or a value has the wrong type")
	}
	return nil
}
