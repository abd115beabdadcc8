package record

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// MaxSize is the length of the longest annotation that is written or read: a quarter of what an object may have.
const MaxSize = 64 << 10

const (
	plain, packed = "1", "1z" // the version, and how the body is stored
	sketched      = "2"
	packAbove     = 2 << 10 // below this, being readable is worth more than being small
	maxUnpacked   = 2 << 20
	maxDepth      = 256
	syntax        = `{}:,"`
)

// ErrTooLarge is returned for a set of paths that does not fit in [MaxSize].
var ErrTooLarge = fmt.Errorf("the record would be larger than %d bytes", MaxSize)

var errDamaged = errors.New("the record is damaged, or of an unknown version")

// Format returns the annotation for a set of paths: version;check;body.
func Format(root *Node) (string, error) {
	version, body := plain, appendChildren(nil, root.Children)
	if len(body) > maxUnpacked {
		return "", ErrTooLarge
	}
	if len(body) > packAbove {
		var buffer bytes.Buffer
		writer, _ := flate.NewWriter(&buffer, flate.DefaultCompression) // the level is valid, and a buffer takes every write
		_, _ = writer.Write(body)
		_ = writer.Close()
		version, body = packed, base64.RawStdEncoding.AppendEncode(nil, buffer.Bytes())
	}
	return join(version, root.Digest(), string(body))
}

func join(version string, digest uint64, body string) (string, error) {
	text := version + ";" + strconv.FormatUint(digest^Entry(Hash(version), Hash(body)), 36) + ";" + body
	if len(text) > MaxSize {
		return "", ErrTooLarge
	}
	return text, nil
}

func appendChildren(text []byte, children []*Node) []byte {
	for i, child := range children {
		if i > 0 {
			text = append(text, ',')
		}
		if child.Name == "" || strings.ContainsFunc(child.Name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(syntax, r) }) {
			text = strconv.AppendQuoteToASCII(text, child.Name)
		} else {
			text = append(text, child.Name...)
		}
		switch len(child.Children) {
		case 0:
		case 1:
			text = appendChildren(append(text, ':'), child.Children)
		default:
			text = append(appendChildren(append(text, '{'), child.Children), '}')
		}
	}
	return text
}

// HasDigest reports, without parsing it, whether an annotation is intact and holds the paths of that digest.
func HasDigest(text string, digest uint64) bool {
	_, stored, _, ok := split(text)
	return ok && stored == digest
}

func split(text string) (version string, digest uint64, body string, ok bool) {
	version, rest, _ := strings.Cut(text, ";")
	checkText, body, complete := strings.Cut(rest, ";")
	if version != plain && version != packed && version != sketched || !complete || len(text) > MaxSize {
		return "", 0, "", false
	}
	check, err := strconv.ParseUint(checkText, 36, 64)
	return version, check ^ Entry(Hash(version), Hash(body)), body, err == nil
}

// Parse reads an annotation of version 1.
func Parse(text string) (*Node, error) {
	version, digest, body, ok := split(text)
	if ok && version == packed {
		reader := flate.NewReader(base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(body)))
		unpacked, err := io.ReadAll(io.LimitReader(reader, maxUnpacked))
		body, ok = string(unpacked), err == nil
	}
	if !ok || version == sketched {
		return nil, errDamaged
	}
	p := parser{rest: body}
	root := &Node{}
	if body != "" {
		root = New("", p.nodes(0))
	}
	if p.failed || p.rest != "" || root.Digest() != digest {
		return nil, errDamaged
	}
	return root, nil
}

type parser struct {
	rest   string
	failed bool
}

func (p *parser) nodes(depth int) []*Node {
	nodes := []*Node{p.node(depth)}
	for !p.failed && p.take(",") {
		nodes = append(nodes, p.node(depth))
	}
	return nodes
}

func (p *parser) node(depth int) *Node {
	name := p.name()
	var children []*Node
	switch {
	case p.failed || depth > maxDepth:
		p.failed = true
	case p.take(":"):
		children = []*Node{p.node(depth + 1)}
	case p.take("{"):
		children = p.nodes(depth + 1)
		p.failed = p.failed || !p.take("}")
	}
	return New(name, children)
}

func (p *parser) name() string {
	end := strings.IndexAny(p.rest, syntax)
	if end < 0 {
		end = len(p.rest)
	}
	name := p.rest[:end]
	if end == 0 {
		literal, err := strconv.QuotedPrefix(p.rest)
		p.failed = p.failed || err != nil
		name, _ = strconv.Unquote(literal)
		end = len(literal)
	}
	p.rest = p.rest[end:]
	return name
}

func (p *parser) take(token string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}
