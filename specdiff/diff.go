package specdiff

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reconcilekit/reconcilekit/internal/enum"
	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// A Path names a place in an object. Every path in a [Diff] can be pasted into an option.
//
//	spec.replicas                        a field, or a plain map key
//	metadata.annotations["a.io/b"]       any map key
//	spec.containers[name=app].image      a list item, by one of its fields
//	spec.ports[port=53,protocol=UDP]     by several
//	env[name=A#2]                        the second item with that key
//	metadata.finalizers[=a.io/b]         an item that is a plain value
//	spec.tolerations[0]                  a list item, by its position in desired, or in live if desired lacks it
//	spec.containers[*].resources         every item
//	data.*                               every field or key
type Path string

func (p Path) String() string { return string(p) }

// Kind says how a value changes.
type Kind int8

// The kinds of change.
const (
	Changed    Kind = iota // live has another value
	Added                  // live lacks the value
	Removed                // live has a value that has to go
	Reordered              // a list has its items in another order, where that has meaning
	RecordOnly             // nothing changes but the record of Track, or with Applied the managedFields
)

var kindNames = []string{"Changed", "Added", "Removed", "Reordered", "RecordOnly"}

func (k Kind) String() string { return enum.Name("Kind", k, kindNames...) }

// MarshalText gives the name of k, so that it reads well as JSON.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads the name back.
func (k *Kind) UnmarshalText(text []byte) error { return enum.Read("Kind", k, text, kindNames...) }

// A Change is one way in which live has to change.
type Change struct {
	Path Path
	Kind Kind
	// Desired and Live are the values as JSON, and empty where there is none. A Secret's values, and all
	// bytes, read "(hidden)".
	Desired, Live string
	// Immutable is set where the server will refuse or ignore this update. That is known for built-in kinds, and
	// for a custom resource from its [Schema] and the option [Immutable].
	Immutable bool
	// OtherOwner is set where the value is an atomic list of plain values, such as args, that this other owner has
	// recorded with [Track] too. The change is not made, since each would undo the other's. You give the list up, so
	// that they can still change it, and one of the two has to stop setting it. It is also set where two owners want
	// another order for the same items. The one whose name sorts first has its way. And it is set on a port that would
	// have to take the place of the other owner's, since it has the same name or that one has none.
	OtherOwner string `json:",omitempty"`
}

// String returns one line, with long values cut short.
func (c Change) String() string {
	line := string(c.Path) + ": "
	switch c.Kind {
	case Added:
		line += "add " + shorten(cmp.Or(c.Desired, "null"), 0)
	case Removed:
		line += "remove " + shorten(cmp.Or(c.Live, "null"), 0)
	case RecordOnly:
		line += "update the record"
	case Reordered:
		line += "reorder "
		fallthrough
	default:
		common := 0
		for common < min(len(c.Live), len(c.Desired)) && c.Live[common] == c.Desired[common] {
			common++
		}
		line += shorten(c.Live, common) + " -> " + shorten(c.Desired, common)
	}
	if c.Immutable {
		line += " (immutable)"
	}
	if c.OtherOwner != "" {
		line += " (left to its other owner, " + c.OtherOwner + ")"
	}
	return line
}

// shorten cuts a value to what fits in a line, keeping the part around an offset.
func shorten(value string, offset int) string {
	const width, lead = 60, 20
	boundary := func(i int) int {
		for i > 0 && i < len(value) && !utf8.RuneStart(value[i]) {
			i--
		}
		return i
	}
	if len(value) <= width {
		return value
	}
	start := max(0, min(offset-lead, len(value)-width))
	short := value[boundary(start):boundary(start+width)]
	if start > 0 {
		short = "..." + short
	}
	if start+width < len(value) {
		short += "..."
	}
	return short
}

// A Diff lists the changes that make live match desired, in a stable order. It is empty if they match.
type Diff []Change

// String returns a line for each change.
func (d Diff) String() string {
	return strings.Join(d.lines(len(d)), "\n")
}

// maxLogged keeps a log entry of a large change readable.
const maxLogged = 20

// LogValue shows the first twenty changes to log/slog, a line each.
func (d Diff) LogValue() slog.Value { return slog.AnyValue(d.lines(maxLogged)) }

// MarshalLog does the same for logr.
func (d Diff) MarshalLog() any { return d.lines(maxLogged) }

func (d Diff) lines(most int) []string {
	lines := make([]string, 0, min(len(d), most)+1)
	for _, c := range d[:min(len(d), most)] {
		lines = append(lines, c.String())
	}
	if len(d) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(d)-most))
	}
	return lines
}

// Immutable returns the changes that the server will refuse or ignore.
func (d Diff) Immutable() Diff {
	var refused Diff
	for _, c := range d {
		if c.Immutable {
			refused = append(refused, c)
		}
	}
	return refused
}

// Touches reports whether a change lies at, below or above a [Path]. For a workload, Touches("spec.template")
// tells whether its pods will restart. Where the path picks list items by something that a change's path does
// not show, such as a position in a keyed list, any item counts. A malformed path is an error.
func (d Diff) Touches(path string) (bool, error) {
	pattern, err := fieldpath.Parse(path)
	if err != nil {
		return false, invalid("Touches", "path %.200q: %v", path, err)
	}
	return slices.ContainsFunc(d, func(c Change) bool {
		changed, err := fieldpath.Parse(string(c.Path))
		for i := range min(len(pattern), len(changed)) {
			if excludes(pattern[i], changed[i]) {
				return false
			}
		}
		return err == nil
	}), nil
}

// excludes reports whether a step of a pattern surely leads elsewhere than a step of a change's path.
func excludes(pattern, step fieldpath.Step) bool {
	switch {
	case pattern.Selects(step):
		return false
	case pattern.Kind != step.Kind:
		return pattern.Kind == fieldpath.Named || step.Kind == fieldpath.Named
	case pattern.Kind == fieldpath.Keyed:
		pattern.Keys = slices.DeleteFunc(slices.Clone(pattern.Keys), func(k fieldpath.Key) bool {
			return !slices.ContainsFunc(step.Keys, func(shown fieldpath.Key) bool { return shown.Name == k.Name })
		})
	}
	return !pattern.Selects(step)
}
