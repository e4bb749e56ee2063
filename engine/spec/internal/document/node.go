package document

import (
	"bytes"
	"slices"
	"strconv"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
)

// Node is a value and the place where it was written.
type Node struct {
	Value  any
	origin *origin
	path   []string
}

// origin is the text of one document. The parser that reads values as kubectl
// does keeps no lines, so a second one finds them, and only when asked.
type origin struct {
	file string
	line int
	text []byte

	once sync.Once
	tree *yaml.Node
}

// At returns a node for a value that has no text, and so only one position.
func At(pos spec.Pos, value any) Node {
	return Node{Value: value, origin: &origin{file: pos.File, line: pos.Line}}
}

// With returns another value in the place of n.
func (n Node) With(value any) Node {
	n.Value = value
	return n
}

// Get follows map keys. A value that is missing is nil, at its parent's place.
func (n Node) Get(keys ...string) Node {
	for _, key := range keys {
		m, _ := n.Value.(map[string]any)
		n.Value = m[key]
	}
	n.path = slices.Concat(n.path, keys)
	return n
}

// In returns what another form of n's document has in the place of n.
func (n Node) In(document any) any {
	value, _ := resource.Lookup(document, n.path)
	return value
}

// Items returns the elements of a list.
func (n Node) Items() []Node {
	list, _ := n.Value.([]any)
	items := make([]Node, len(list))
	for i, v := range list {
		items[i] = Node{v, n.origin, append(slices.Clip(n.path), strconv.Itoa(i))}
	}
	return items
}

// Pos returns the place of n, or of the nearest thing around it that was written.
func (n Node) Pos() spec.Pos {
	if len(n.path) == 0 {
		return n.origin.start()
	}
	pos := n.origin.start()
	node := n.origin.root()
	for _, segment := range n.path {
		label, value := child(node, segment)
		if label == nil {
			break
		}
		pos.Line = n.origin.line + label.Line - 1
		node = value
	}
	return pos
}

// child returns the key and the value of a map's entry, or a list's element twice.
func child(node *yaml.Node, segment string) (label, value *yaml.Node) {
	if node.Kind == yaml.SequenceNode {
		if i, err := strconv.Atoi(segment); err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i], node.Content[i]
		}
		return nil, nil
	}
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		if node.Content[i].Value == segment {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}

// start is the place of the first line that is not a comment.
func (o *origin) start() spec.Pos {
	pos := spec.Pos{File: o.file, Line: o.line}
	for line := range bytes.Lines(o.text) {
		if hasContent(line) {
			break
		}
		pos.Line++
	}
	return pos
}

func (o *origin) root() *yaml.Node {
	o.once.Do(func() {
		o.tree = &yaml.Node{}
		if err := yaml.Unmarshal(o.text, o.tree); err == nil && len(o.tree.Content) > 0 {
			o.tree = o.tree.Content[0]
		}
	})
	return o.tree
}

// Repeats reports each key that a map of n's document has twice. A manifest may
// do that, and the last one counts; reckon's own formats may not.
func (n Node) Repeats() (problems spec.Problems) {
	var visit func(node *yaml.Node)
	visit = func(node *yaml.Node) {
		if node.Kind == yaml.MappingNode {
			seen := map[string]int{}
			for i := 0; i < len(node.Content); i += 2 {
				key := node.Content[i].Value
				line := n.origin.line + node.Content[i].Line - 1
				if first, twice := seen[key]; twice && key != "<<" {
					problems.Addf(spec.Pos{File: n.origin.file, Line: line}, "", "%q is already set on line %d; remove one of the two", key, first)
				}
				seen[key] = line
			}
		}
		for _, c := range node.Content {
			visit(c)
		}
	}
	visit(n.origin.root())
	return problems
}
