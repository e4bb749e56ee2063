// Package resource holds the words that journal entries are written in: keys,
// objects, rules and values. A change to a stored type here is a change to the
// journal's format.
//
// A [Body] is a tree of nil, bool, int64, float64, json.Number, string, []any
// and map[string]any, with four more kinds of node: [Secret], [Sealed],
// [Unknown] and [Reference]. Bodies are shared freely, so nothing changes one in
// place: every function here returns a copy of what it alters.
//
// A Secret has no stored or printed form but a mask. [Encode] seals it, and
// fails if it has no key to do so.
package resource
