// Package marker is the record that a pod carries while it is resized in place. Package resize writes it,
// and package rollout reads it to count the pod as in flight. docs/formats.md describes the format.
package marker

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Annotation is the key under which a pod holds its marker.
const Annotation = "reconcilekit/resize"

const (
	version = 1
	maxSize = 256 << 10 // what the server allows for all of an object's annotations
)

// The errors of [Read]. Either way something is in flight, but nobody can say what: delete nothing for it.
var (
	ErrDamaged        = errors.New("the resize marker is damaged")
	ErrUnknownVersion = errors.New("the resize marker was written by a newer release")
)

// Marker describes one resize, from the first write until the pod is relabelled.
type Marker struct {
	// From is the revision that the pod is labelled with. To is the target, and equals From in a revert.
	From string `json:"from"`
	To   string `json:"to"`

	// Before is what the pod had at From, and Sent is what it is to have at To.
	Before Resources `json:"before,omitzero"`
	Sent   Resources `json:"sent,omitzero"`

	// Began is when the pod was marked for To. Done is when the kubelet was seen to have applied Sent, and
	// zero until then.
	Began time.Time `json:"began"`
	Done  time.Time `json:"done,omitzero"`

	// Waiting is the start of the clock for timeouts, if one runs: since then the pod's spec has held Sent,
	// and the resize has been deferred or not, as Deferred says.
	Waiting  time.Time `json:"waiting,omitzero"`
	Deferred bool      `json:"deferred,omitempty"`

	// Refused is set when the API server has answered that the pod cannot be resized to Sent.
	Refused *Refusal `json:"refused,omitempty"`
}

// Refusal is an answer of the API server that calls for a new pod.
type Refusal struct {
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

type header struct {
	Version int `json:"version"`
}

// Read returns the marker among a pod's annotations, or nil and no error if there is none. An error is
// [ErrDamaged] or [ErrUnknownVersion].
func Read(annotations map[string]string) (*Marker, error) {
	text, ok := annotations[Annotation]
	if !ok {
		return nil, nil
	}
	if len(text) > maxSize {
		return nil, fmt.Errorf("%w: it is longer than %d bytes", ErrDamaged, maxSize)
	}
	// The version is read first, since another one may give the other fields another shape.
	var h header
	if err := kjson.Unmarshal([]byte(text), &h); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	switch {
	case h.Version > version:
		return nil, fmt.Errorf("%w: version %d", ErrUnknownVersion, h.Version)
	case h.Version < 1:
		return nil, fmt.Errorf("%w: it has no version", ErrDamaged)
	}
	m := &Marker{}
	if err := kjson.Unmarshal([]byte(text), m); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if m.From == "" || m.To == "" || m.Began.IsZero() {
		return nil, fmt.Errorf("%w: it needs from, to and began", ErrDamaged)
	}
	return m, nil
}

// Encode returns the annotation's value. It refuses a marker that [Read] would not take back.
func (m Marker) Encode() (string, error) {
	m.Began, m.Waiting, m.Done = m.Began.UTC(), m.Waiting.UTC(), m.Done.UTC()
	text, err := json.Marshal(struct {
		header
		Marker
	}{header{version}, m})
	if err == nil {
		_, err = Read(map[string]string{Annotation: string(text)})
	}
	if err != nil {
		return "", err
	}
	return string(text), nil
}
