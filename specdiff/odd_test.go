package specdiff_test

import (
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

// Odd is a custom resource made of all that encoding/json can write.
type Odd struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              oddSpec `json:"spec"`
}

func (o *Odd) DeepCopyObject() runtime.Object {
	copied := &Odd{}
	_ = json.Unmarshal(mustJSON(o), copied)
	if o.Spec.Size.Format == "" { // which JSON does not show
		copied.Spec.Size = o.Spec.Size
	}
	return copied
}

type oddSpec struct {
	*Tuning `json:",inline"`
	left
	right
	Hosts    []string             `json:"hosts"`
	Zones    map[string]string    `json:"zones"`
	Tags     []string             `json:"tags,omitzero"`
	Paused   bool                 `json:"paused"`
	Port     int                  `json:"port,string"`
	Debug    bool                 `json:"debug,omitempty,string"`
	Title    *string              `json:"title,omitempty,string"`
	ByNumber map[int]string       `json:"byNumber,omitempty"`
	Bag      bag                  `json:"bag,omitempty"`
	Level    level                `json:"level"`
	Levels   []level              `json:"levels,omitempty"`
	Weight   float64              `json:"weight,omitempty"`
	Every    metav1.Duration      `json:"every"`
	Size     resource.Quantity    `json:"size,omitempty"`
	Target   *intstr.IntOrString  `json:"target,omitempty"`
	Since    metav1.Time          `json:"since,omitempty"`
	Key      []byte               `json:"key,omitempty"`
	Pair     [2]string            `json:"pair"`
	Raw      runtime.RawExtension `json:"raw,omitempty"`
	Any      any                  `json:"any,omitempty"`
	Values   map[string]any       `json:"values,omitempty"`
	Flag     flag                 `json:"flag,omitzero"`
	Nested   *embeddedObject      `json:"nested,omitempty"`
	Users    []user               `json:"users,omitempty"`
	Admins   []user               `json:"admins,omitempty" patchMergeKey:"name"`
	ByZone   map[string]user      `json:"byZone,omitempty"`
	Env      []corev1.EnvVar      `json:"env,omitempty"`
	Matrix   [][]string           `json:"matrix,omitempty"`
}

// Both have a field Twice, which JSON therefore does not show.
type (
	left  struct{ Twice, Left string }
	right struct{ Twice string }
)

type embeddedObject struct {
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Status            string `json:"status,omitempty"`
}

// bag writes its own JSON, in which an empty list and none look the same.
type bag struct{ items []string }

type bagJSON struct {
	Items []string `json:"items,omitempty"`
}

func (b bag) MarshalJSON() ([]byte, error) { return json.Marshal(bagJSON{b.items}) }

func (b *bag) UnmarshalJSON(text []byte) error {
	var decoded bagJSON
	err := json.Unmarshal(text, &decoded)
	b.items = decoded.Items
	return err
}

type level uint8

func (l level) MarshalText() ([]byte, error) { return []byte("L" + strconv.Itoa(int(l))), nil }

func (l *level) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text[min(1, len(text)):]))
	*l = level(n)
	return err
}

// randomJSON draws from so few values that two of them are often equal, or parts of one another.
func randomJSON(random *rand.Rand, depth int) any {
	switch choice := random.IntN(8); {
	case choice < 2 && depth > 0:
		return randomFields(random, depth-1, false)
	case choice < 5 && depth > 0:
		list := []any{}
		for scalars := random.IntN(4) == 0; len(list) < 4 && random.IntN(4) > 0; {
			if scalars {
				list = append(list, randomJSON(random, 0))
			} else {
				list = append(list, randomFields(random, depth-1, false))
			}
		}
		return list
	}
	return []any{"x", "x", "x", "y", true, false, int64(0), ""}[random.IntN(8)]
}

func randomFields(random *rand.Rand, depth int, nulls bool) object {
	fields := object{}
	for _, name := range []string{"a", "b", "labels"} {
		switch choice := random.IntN(10); {
		case choice == 0 && nulls:
			fields[name] = nil
		case choice < 7 && name == "a" || choice < 3:
			fields[name] = randomJSON(random, depth)
		}
	}
	return fields
}

func randomOdd(seed int64) *Odd {
	o := &Odd{TypeMeta: metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "Odd"}, ObjectMeta: metav1.ObjectMeta{Name: "odd"}}
	filler(seed).Fill(&o.Spec)
	o.Spec.Admins = o.Spec.Admins[:min(1, len(o.Spec.Admins))] // the order of more would be free
	if o.Spec.Nested != nil {
		o.Spec.Nested.ObjectMeta = metav1.ObjectMeta{Name: o.Spec.Nested.Name, Labels: o.Spec.Nested.Labels}
	}
	return o
}

func TestOddGoTypesMergeAsJSONWritesThem(t *testing.T) {
	track := specdiff.Track("me")
	seeds := int64(300)
	if testing.Short() {
		seeds = 40
	}
	for seed := range seeds {
		t.Run(strconv.FormatInt(seed, 10), func(t *testing.T) {
			live := &Odd{TypeMeta: randomOdd(0).TypeMeta}
			for step := range int64(4) {
				desired := randomOdd(seed*10 + step)
				_, err := specdiff.MergeInto(desired, live, track)
				require.NoError(t, err)
				live.UID, live.ResourceVersion = "1", "7"
				require.JSONEq(t, string(encode(t, desired.Spec)), string(encode(t, live.Spec)), "step %d sends what encoding/json would", step)

				stored := decode[object](t, encode(t, live))
				for _, read := range []apiObject{live, typed.of(t, stored), untyped.of(t, stored)} {
					for _, opts := range []options{{track}, {track, specdiff.WalkOnly()}} {
						diff, err := specdiff.Compare(desired, read, opts...)
						require.NoError(t, err)
						require.Empty(t, diff, "step %d against a %T", step, read)
					}
				}
			}
		})
	}
}
