package record

// A sketch stands for any number of keys in a fixed space: it is an invertible Bloom lookup table. Held against
// nearly the same keys it tells exactly which differ, and it tells when there are too many of those.

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
)

const (
	sketchRows, sketchColumns = 4, 320 // which resolve a difference of about 900 keys
	checkBits                 = 16
)

// Each cell of a sketch is the exclusive or of the tokens that fall into it. A token falls into one cell of each row.
type sketch [sketchRows * sketchColumns]uint64

// A token is a key's hash, whose last bits are a check of the others, so that one token can be told from a mix.
type token uint64

func tokenOf(key string) token { return checked(Hash(key)) }

func checked(word uint64) token {
	id := word >> checkBits
	return token(id<<checkBits | mix(id+1)>>(64-checkBits))
}

func (t token) cell(row int) int {
	return row*sketchColumns + int(Entry(uint64(t), mix(uint64(row)+1))%sketchColumns)
}

// toggle adds a token that is not in s, and removes one that is.
func (s *sketch) toggle(t token) {
	for row := range sketchRows {
		s[t.cell(row)] ^= uint64(t)
	}
}

// difference returns the tokens that are either in the sketch or among the keys, and false if they are too many.
func (s *sketch) difference(keys []string) (differing map[token]bool, ok bool) {
	rest := *s
	for _, key := range keys {
		rest.toggle(tokenOf(key))
	}
	differing = map[token]bool{}
	for progress := true; progress; {
		progress = false
		for i := range rest {
			if t := token(rest[i]); t != 0 && checked(rest[i]) == t && t.cell(i/sketchColumns) == i && !differing[t] {
				rest.toggle(t)
				differing[t], progress = true, len(differing) < len(rest)
			}
		}
	}
	return differing, rest == sketch{}
}

// keysAmong returns those keys of two maps that are in the sketch, and false if it cannot tell.
func (s *sketch) keysAmong(live, desired map[string]any) ([]string, bool) {
	var both, onlyLive, onlyDesired []string
	for key := range live {
		if _, wanted := desired[key]; wanted {
			both = append(both, key)
		} else {
			onlyLive = append(onlyLive, key)
		}
	}
	for key := range desired {
		if _, there := live[key]; !there {
			onlyDesired = append(onlyDesired, key)
		}
	}
	// The sketch is near one of these: few keys are others', we have changed few, we have only added, or it is another's.
	for _, guess := range [][2][]string{
		{slices.Concat(both, onlyLive), onlyDesired}, {slices.Concat(both, onlyDesired), onlyLive},
		{both, slices.Concat(onlyLive, onlyDesired)}, {onlyLive, slices.Concat(both, onlyDesired)},
	} {
		if differing, ok := s.difference(guess[0]); ok {
			return slices.Concat(
				slices.DeleteFunc(guess[0], func(key string) bool { return differing[tokenOf(key)] }),
				slices.DeleteFunc(guess[1], func(key string) bool { return !differing[tokenOf(key)] })), true
		}
	}
	return nil, false
}

func (s *sketch) String() string {
	raw, _ := binary.Append(nil, binary.BigEndian, s[:]) // its size is fixed
	return base64.RawStdEncoding.EncodeToString(raw)
}

func parseSketch(text string) (s *sketch, ok bool) {
	s = &sketch{}
	raw, err := base64.RawStdEncoding.DecodeString(text)
	if err == nil {
		_, err = binary.Decode(raw, binary.BigEndian, s[:])
	}
	return s, err == nil
}
