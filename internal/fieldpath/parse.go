package fieldpath

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxLength is the longest path that [Parse] reads, in bytes.
const maxLength = 64 << 10

// Parse reads a path. Beside what [Path.String] prints it takes a leading dot, single quotes, and spaces
// around the path and inside brackets.
func Parse(text string) (Path, error) {
	if len(text) > maxLength {
		return nil, fmt.Errorf("a path is at most %d bytes long", maxLength)
	}
	p := parser{rest: strings.TrimSpace(text)}
	switch p.rest {
	case "":
		return nil, errors.New("the path is empty")
	case ".":
		return Path{}, nil
	}
	var path Path
	for p.rest != "" {
		step, err := p.step(len(path) == 0)
		if err != nil {
			return nil, err
		}
		path = append(path, step)
	}
	return path, nil
}

// MustParse is [Parse] for the paths in the library's own tables.
func MustParse(text string) Path {
	path, err := Parse(text)
	if err != nil {
		panic(fmt.Sprintf("path %q: %v", text, err))
	}
	return path
}

type parser struct{ rest string }

func (p *parser) step(first bool) (Step, error) {
	dotted := p.take(".")
	switch {
	case p.take("["):
		step, err := p.bracketed()
		if err == nil && !p.takeSpaced("]") {
			err = p.expected(`"]"`)
		}
		return step, err
	case !dotted && !first:
		return Step{}, fmt.Errorf(`%w; write a key with dots or slashes as ["a.io/b"]`, p.expected(`"." or "["`))
	case p.take("*"):
		return Step{Kind: Wildcard}, nil
	}
	name := p.run(isNameByte)
	if name == "" {
		return Step{}, p.expected("a field name")
	}
	return Field(name), nil
}

func (p *parser) bracketed() (Step, error) {
	if p.takeSpaced("*") {
		return Step{Kind: Wildcard}, nil
	}
	word, quoted, err := p.word(isNameByte)
	switch {
	case err != nil:
		return Step{}, err
	case p.takeSpaced("="):
		return p.keys(word)
	case quoted:
		return Field(word), nil
	}
	i, err := strconv.ParseUint(word, 10, 31)
	if err != nil {
		return Step{}, errors.New(`brackets hold a "quoted key", name=value, a position or *`)
	}
	return Index(int(i)), nil
}

// keys reads the rest of an item's key, from after the first "=".
func (p *parser) keys(name string) (Step, error) {
	step := Item()
	for {
		value, quoted, err := p.word(isValueByte)
		switch {
		case err != nil:
			return Step{}, err
		case value == "" && !quoted:
			return Step{}, p.expected("a value (or [*] for every item)")
		case slices.ContainsFunc(step.Keys, func(k Key) bool { return k.Name == name }):
			return Step{}, fmt.Errorf("the key %q is given twice", name)
		}
		step.Keys = append(step.Keys, Key{Name: name, Value: value})
		if !p.takeSpaced(",") {
			break
		}
		if name, _, err = p.word(isNameByte); err != nil {
			return Step{}, err
		}
		if !p.takeSpaced("=") {
			return Step{}, p.expected(`"="`)
		}
	}
	if p.takeSpaced("#") {
		nth, err := strconv.ParseUint(p.run(isNameByte), 10, 31)
		if err != nil || nth == 0 {
			return Step{}, errors.New(`"#" is followed by a number from 1`)
		}
		step.Index = int(nth)
	}
	return step, nil
}

// word reads a quoted string, or else a run of bare bytes, which may be empty.
func (p *parser) word(bare func(byte) bool) (word string, quoted bool, err error) {
	if p.takeSpaced("'") {
		word, rest, closed := strings.Cut(p.rest, "'")
		if !closed {
			return "", false, errors.New("a quote is not closed")
		}
		p.rest = rest
		return word, true, nil
	}
	if !strings.HasPrefix(p.rest, `"`) {
		return p.run(bare), false, nil
	}
	literal, err := strconv.QuotedPrefix(p.rest)
	if err != nil {
		return "", false, errors.New("a quote is not closed, or holds a bad escape")
	}
	p.rest = p.rest[len(literal):]
	word, err = strconv.Unquote(literal)
	return word, true, err
}

func (p *parser) run(test func(byte) bool) string {
	n := span(p.rest, test)
	run := p.rest[:n]
	p.rest = p.rest[n:]
	return run
}

func (p *parser) take(token string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *parser) takeSpaced(token string) bool {
	p.rest = strings.TrimLeft(p.rest, " ")
	return p.take(token)
}

func (p *parser) expected(what string) error {
	if p.rest == "" {
		return fmt.Errorf("expected %s at the end", what)
	}
	return fmt.Errorf("expected %s at %.20q", what, p.rest)
}
