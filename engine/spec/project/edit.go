package project

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reckon/reckon/engine/spec/internal/document"
)

// Set writes a setting for a stack, or for those that a glob matches, or for all if
// stack is empty. The file keeps its comments, blank lines and order.
func (f *File) Set(stack, key string, value any) error {
	return f.edit(stack, func(entry *yaml.Node) error {
		remove(entry, "secrets", key)
		return put(entry, value, "config", key)
	})
}

// SetSecret is like [File.Set], and encrypts the value for the stack's recipients.
// If it has none, the holder of identity becomes the first.
func (f *File) SetSecret(stack, key, value string, identity Identity) error {
	return f.edit(stack, func(entry *yaml.Node) error {
		recipients := f.Recipients
		if stack != "" {
			recipients = f.For(stack).Recipients
		}
		if len(recipients) == 0 {
			own, err := identity()
			if err != nil {
				return err
			}
			recipients = []string{own.Recipient().String()}
			if err := put(entry, recipients, "recipients"); err != nil {
				return err
			}
		}
		encrypted, err := encrypt(value, recipients)
		if err != nil {
			return err
		}
		remove(entry, "config", key)
		return put(entry, encrypted, "secrets", key)
	})
}

// Unset removes a setting from where [File.Set] would write it.
func (f *File) Unset(stack, key string) error {
	return f.edit(stack, func(entry *yaml.Node) error {
		plain := remove(entry, "config", key)
		secret := remove(entry, "secrets", key)
		if !plain && !secret {
			return fmt.Errorf("%s has no setting %q for %s itself", f.path, key, cmp.Or(stack, "the top level"))
		}
		return nil
	})
}

func (f *File) edit(stack string, change func(entry *yaml.Node) error) error {
	data, err := os.ReadFile(f.path)
	if err != nil {
		return err
	}
	text := document.Text(data)
	crlf := bytes.Contains(text, []byte("\r\n"))
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	var doc yaml.Node
	var out bytes.Buffer
	if err := yaml.Unmarshal(text, &doc); err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	if len(doc.Content) == 0 { // only comments, which the parser drops
		doc = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{}}, HeadComment: strings.TrimSpace(string(text))}
	}
	entry := descend(doc.Content[0])
	if stack != "" {
		if _, whole := f.Stacks[stack]; !whole {
			stack = strings.TrimPrefix(stack, f.Project+"/")
		}
		entry = descend(entry, "stacks", stack)
	}
	if err := change(entry); err != nil {
		return err
	}
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	if err := errors.Join(enc.Encode(&doc), enc.Close()); err != nil {
		return err
	}
	text, err = withBlankLines(out.Bytes(), text, &doc)
	if err != nil {
		return err
	}
	if crlf {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	edited, err := parse(f.path, text)
	if err != nil {
		return err
	}
	if err := replaceFile(f.path, text); err != nil {
		return err
	}
	*f = *edited
	return nil
}

// slot returns the value of a key in a map, and adds the key if it is missing.
func slot(m *yaml.Node, key string) *yaml.Node {
	i := index(m, key)
	if i >= 0 {
		return m.Content[i+1]
	}
	label := &yaml.Node{}
	_ = label.Encode(key) // a string always encodes
	m.Content = append(m.Content, label, &yaml.Node{})
	m.Style = 0
	return m.Content[len(m.Content)-1]
}

func index(m *yaml.Node, key string) int {
	for i := 0; i < len(m.Content); i += 2 {
		if m.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// descend returns the map under keys, making what is missing. An alias is written
// out, so that a change to one stack reaches no other.
func descend(n *yaml.Node, keys ...string) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		*n = *clone(n.Alias)
	}
	if n.Kind != yaml.MappingNode {
		n.Kind = yaml.MappingNode
		n.Tag = ""
		n.Value = ""
	}
	if len(keys) == 0 {
		return n
	}
	if index(n, keys[0]) < 0 && index(n, "<<") >= 0 { // a key of its own would hide the merged one
		var merged map[string]yaml.Node
		if n.Decode(&merged) == nil {
			inherited := merged[keys[0]]
			*slot(n, keys[0]) = *clone(&inherited)
		}
	}
	return descend(slot(n, keys[0]), keys[1:]...)
}

func clone(n *yaml.Node) *yaml.Node {
	c := *n
	c.Anchor = ""
	c.Content = nil
	for _, child := range n.Content {
		c.Content = append(c.Content, clone(child))
	}
	return &c
}

func put(entry *yaml.Node, value any, keys ...string) error {
	last := len(keys) - 1
	n := slot(descend(entry, keys[:last]...), keys[last])
	comment := n.LineComment
	anchor := n.Anchor
	err := n.Encode(value)
	n.LineComment = comment
	n.Anchor = anchor
	return err
}

func remove(entry *yaml.Node, section, key string) (found bool) {
	at := index(entry, section)
	if at < 0 {
		return false
	}
	m := descend(entry, section)
	i := index(m, key)
	if i < 0 {
		return false
	}
	m.Content = slices.Delete(m.Content, i, i+2)
	if len(m.Content) == 0 && m.Anchor == "" {
		entry.Content = slices.Delete(entry.Content, at, at+2)
	}
	return true
}

// replaceFile swaps a file's content in one step, so a crash leaves the old or the new.
func replaceFile(name string, data []byte) error {
	name, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(name), "."+FileName+"*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name()) // it is gone after the rename
	_, err = temp.Write(data)
	err = errors.Join(err, temp.Chmod(info.Mode()), temp.Sync(), temp.Close())
	if err != nil {
		return err
	}
	return os.Rename(temp.Name(), name)
}
