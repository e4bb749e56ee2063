package scan

import (
	"bytes"
	"iter"
)

// trie is a set of texts, each at least minLength long, kept as a radix tree. Unlike
// an Aho-Corasick automaton it takes a new text without being built again, and it
// tells how much of a text is there when not all of it is.
type trie struct {
	root node
	// starts has a bit set for the hash of each text's first bytes. It spares most
	// positions of a search the walk down the tree.
	starts [1 << startBits / 64]uint64
}

const startBits = 16

// node stands for the labels on the way to it from the root, joined.
type node struct {
	label string
	// isEnd says that one of the texts ends here.
	isEnd bool
	// initials holds the first byte of each child's label.
	initials []byte
	children []*node
}

// startBit returns the place in trie.starts for the first minLength bytes of text.
func startBit(text string) (word uint32, bit uint64) {
	const goldenRatio = 0x9e3779b1 // the multiplier of Fibonacci hashing
	start := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
	hash := start * goldenRatio >> (32 - startBits)
	return hash / 64, 1 << (hash % 64)
}

func (t *trie) insert(text string) {
	word, bit := startBit(text)
	t.starts[word] |= bit

	n := &t.root
	for text != "" {
		child := n.child(text[0])
		if child == nil {
			child = &node{label: text}
			n.addChild(child)
		}
		shared := sharedLength(child.label, text)
		if shared < len(child.label) {
			child.split(shared)
		}
		n = child
		text = text[shared:]
	}
	n.isEnd = true
}

func (n *node) child(initial byte) *node {
	i := bytes.IndexByte(n.initials, initial)
	if i < 0 {
		return nil
	}
	return n.children[i]
}

func (n *node) addChild(child *node) {
	n.initials = append(n.initials, child.label[0])
	n.children = append(n.children, child)
}

// split keeps the first bytes of n's label, and moves the rest of n to a new child.
func (n *node) split(keep int) {
	rest := *n
	rest.label = n.label[keep:]
	*n = node{label: n.label[:keep]}
	n.addChild(&rest)
}

// match is a position in a searched text at which one of the trie's texts starts.
type match struct {
	at int
	// shared is how many bytes agree with the text that agrees the longest.
	shared int
	// whole is the length of the longest text that is there in full, or zero.
	whole int
}

// matches yields each position of text that shares at least minLength bytes.
func (t *trie) matches(text string) iter.Seq[match] {
	return func(yield func(match) bool) {
		for at := 0; at+minLength <= len(text); at++ {
			word, bit := startBit(text[at:])
			if t.starts[word]&bit == 0 {
				continue
			}
			m := t.matchAt(text, at)
			if m.shared >= minLength && !yield(m) {
				return
			}
		}
	}
}

func (t *trie) matchAt(text string, at int) match {
	m := match{at: at}
	n := &t.root
	for rest := text[at:]; rest != ""; rest = text[at+m.shared:] {
		n = n.child(rest[0])
		if n == nil {
			break
		}
		shared := sharedLength(n.label, rest)
		m.shared += shared
		if shared < len(n.label) {
			break
		}
		if n.isEnd {
			m.whole = m.shared
		}
	}
	return m
}

// sharedLength returns the length of the common prefix of a and b.
func sharedLength(a, b string) int {
	limit := min(len(a), len(b))
	for i := range limit {
		if a[i] != b[i] {
			return i
		}
	}
	return limit
}
