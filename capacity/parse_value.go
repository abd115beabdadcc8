package capacity

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/yamlfile"
)

// value is where a setting is kept, and how its type is written in a file and in a flag.
type value interface {
	// patch applies a file's value as a merge patch does.
	patch(yamlfile.Value) error
	// set applies a flag's text.
	set(string) error
}

var (
	errNotBool = errors.New("must be true or false")
	errNotInt  = errors.New("must be a whole number that fits in 32 bits")
)

type stringValue struct{ to *string }

func (v stringValue) patch(y yamlfile.Value) error {
	*v.to = ""
	if y.Decode(v.to) != nil {
		return errors.New("must be a string")
	}
	return nil
}

func (v stringValue) set(text string) error {
	*v.to = text
	return nil
}

type intValue struct{ to *int32 }

func (v intValue) patch(y yamlfile.Value) error {
	// Decoding into an integer would cut off a fraction.
	var n float64
	if y.Decode(&n) != nil || n != math.Trunc(n) || math.Abs(n) > math.MaxInt32 {
		return fmt.Errorf("%w, without quotes", errNotInt)
	}
	*v.to = int32(n)
	return nil
}

func (v intValue) set(text string) error {
	n, err := strconv.ParseInt(text, 0, 32)
	if err != nil {
		return errNotInt
	}
	*v.to = int32(n)
	return nil
}

// boolValue is given nil when a file unsets it.
type boolValue func(*bool)

func (v boolValue) patch(y yamlfile.Value) error {
	var on *bool
	if y.Decode(&on) != nil {
		return errNotBool
	}
	v(on)
	return nil
}

func (v boolValue) set(text string) error {
	on, err := strconv.ParseBool(text)
	if err != nil {
		return errNotBool
	}
	v(&on)
	return nil
}

type mapValue struct {
	to        *map[string]string
	separator string // between key and value in a flag
	flagged   bool
}

func (v *mapValue) patch(y yamlfile.Value) error {
	entries, err := stringMap(y)
	if err != nil {
		return err
	}
	if entries == nil {
		*v.to = nil
		return nil
	}
	if *v.to == nil {
		*v.to = map[string]string{}
	}
	for key, text := range entries {
		if text == nil {
			delete(*v.to, key)
		} else {
			(*v.to)[key] = *text
		}
	}
	return nil
}

func (v *mapValue) set(text string) error {
	if !v.flagged {
		*v.to, v.flagged = map[string]string{}, true
	}
	for item := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		key, amount, ok := strings.Cut(item, v.separator)
		if !ok {
			return fmt.Errorf("must be a list such as name%[1]svalue,name%[1]svalue", v.separator)
		}
		(*v.to)[strings.TrimSpace(key)] = strings.TrimSpace(amount)
	}
	return nil
}
