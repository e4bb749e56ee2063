// Package jsontext reads the JSON documents that fields hold as text, such as policies, so
// that a change to one can be shown as a change to its content.
package jsontext

import (
	"bytes"
	"encoding/json"

	"github.com/reckon/reckon/journal/resource"
)

// Documents returns the two sides of a change, if each is text that holds a JSON object
// or array.
func Documents(change resource.FieldChange) (before, after any, ok bool) {
	before, wasDocument := parse(change.Before)
	after, isDocument := parse(change.After)
	return before, after, wasDocument && isDocument
}

func parse(value json.RawMessage) (document any, ok bool) {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return nil, false
	}
	data := bytes.TrimSpace([]byte(text))
	if !json.Valid(data) || data[0] != '{' && data[0] != '[' {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(&document)
	return document, err == nil
}

// Indent returns a document with a value to a line, and its keys in order.
func Indent(document any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(document) // What was read from JSON can be written as JSON.
	return text.String()
}
