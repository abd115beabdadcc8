package capacity

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

func (d *draft) readFlags(flags []string, hasConfig bool) *field.Error {
	path := field.NewPath("flags")
	settings := d.settings()
	args := arguments(flags)
	if len(args) > 0 && program.MatchString(args[0]) {
		args = args[1:]
	}
	given := map[string]bool{}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if arg == "" {
			continue
		}
		name, text, hasText := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		name = strings.ReplaceAll(name, "_", "-")
		i := slices.IndexFunc(settings, func(s setting) bool { return name != "" && s.flag == name })
		if !strings.HasPrefix(arg, "-") || i >= 0 && !strings.HasPrefix(arg, "--") || strings.ContainsFunc(name, isTypesetDash) {
			// It may be a flag that lost its dashes, so it cannot be skipped.
			return field.Invalid(path, excerpt.Of(arg), "must be a flag, such as --max-pods=30")
		}
		isSwitch := false
		if i >= 0 {
			_, isSwitch = settings[i].value.(boolValue)
		}
		switch {
		case hasText:
		case isSwitch:
			text = "true"
		case len(args) > 0 && !flagLike.MatchString(args[0]):
			text, args = args[0], args[1:]
		case i >= 0:
			return field.Required(path.Key("--"+name), "")
		}
		text = unquote(text)
		if name == "config" && text != "" && !hasConfig {
			return field.Required(field.NewPath("config"), "the flags name a config file, so its content is needed")
		}
		if i < 0 {
			continue
		}
		if err := settings[i].value.set(text); err != nil {
			return field.Invalid(path.Key("--"+name), excerpt.Of(text), err.Error())
		}
		given[name] = true
	}

	if given[flagEviction] {
		d.setThresholds(d.EvictionHard)
	}
	if given[flagMaxPods] && d.MaxPods == 0 {
		return field.Invalid(path.Key("--"+flagMaxPods), 0, "leaves room for no pod; only in a file does 0 mean the default")
	}
	return nil
}

// dashes begin a flag, or what was meant as one. A negative number is a value.
const dashes = `(?:--|[\p{Pd}\x{2212}]+[a-zA-Z])`

func isTypesetDash(r rune) bool { return r != '-' && unicode.Is(unicode.Pd, r) || r == '\u2212' }

var (
	flagLike = regexp.MustCompile(`^` + dashes)
	program  = regexp.MustCompile(`^([^-=][^=]*[/\\])?kubelet(\.exe)?$`)
	// flagStart is where the next flag begins in a line, after spaces and line continuations.
	flagStart = regexp.MustCompile(`(?:\s|\\\r?\n)+(["']?` + dashes + `)`)
	// wrapHint matches the invisible characters that a web page puts within a name, with the hyphen beside them.
	wrapHint = regexp.MustCompile(`\x{AD}|\p{Cf}*(-)\p{Cf}+|\p{Cf}+(-)\b`)
	// quotedOrComment matches a shell's or a unit file's comment, and quoted text so that a # in it starts none.
	quotedOrComment = regexp.MustCompile(`(?m)"[^"\n]*"|'[^'\n]*'|(?:^|[ \t])#.*|^[ \t]*;.*`)
)

func withoutComments(element string) string {
	return quotedOrComment.ReplaceAllStringFunc(element, func(match string) string {
		if match[0] == '"' || match[0] == '\'' {
			return match
		}
		return ""
	})
}

// arguments cuts elements that hold several flags, or a flag, a space and its value, into single arguments.
func arguments(flags []string) []string {
	var args []string
	for _, element := range flags {
		element = strings.Map(plainSpace, wrapHint.ReplaceAllString(element, "$1$2"))
		text := withoutComments(element)
		if text != element && strings.TrimSpace(text) == "" {
			continue // An empty argument could be taken for a flag's value.
		}
		for piece := range strings.SplitSeq(flagStart.ReplaceAllString(text, "\x00$1"), "\x00") {
			piece = unquote(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(piece), `\`)))
			space := strings.IndexFunc(piece, unicode.IsSpace)
			if strings.HasPrefix(piece, "-") && space > 0 && !strings.Contains(piece[:space], "=") {
				args = append(args, piece[:space], strings.TrimSpace(piece[space:]))
			} else {
				args = append(args, piece)
			}
		}
	}
	return args
}

// plainSpace replaces the no-break and invisible spaces that come with text copied from a web page.
func plainSpace(r rune) rune {
	if r != '\n' && r != '\r' && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)) {
		return ' '
	}
	return r
}

// unquote removes the quotes that a shell or systemd would have.
func unquote(text string) string {
	if len(text) >= 2 && (text[0] == '"' || text[0] == '\'') && text[len(text)-1] == text[0] {
		return text[1 : len(text)-1]
	}
	return text
}
