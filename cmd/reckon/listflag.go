package main

import (
	"regexp"
	"strings"

	"github.com/spf13/pflag"
)

// addListFlag adds a flag that may be repeated, and that takes a list with commas
// between its items. Unlike in pflag's own lists, an item may hold quotes, as the
// field metadata.labels["helm.sh/chart"] and the key aws_instance.web["a"] do.
func addListFlag(flags *pflag.FlagSet, items *[]string, name, usage string) {
	flags.Var(listFlag{items}, name, usage)
}

type listFlag struct{ items *[]string }

func (f listFlag) Set(text string) error {
	*f.items = append(*f.items, splitList(text)...)
	return nil
}

func (f listFlag) String() string { return strings.Join(*f.items, ",") }

// Type has the name by which a shell's completion knows that a flag may be repeated.
func (listFlag) Type() string { return "stringSlice" }

// bracketsQuotesOrComma matches a comma, unless that is within one of the other two.
var bracketsQuotesOrComma = regexp.MustCompile(`\[(?:"[^"]*"|[^]"])*]|"[^"]*"|,`)

// splitList splits text at each comma that is not inside brackets or double quotes.
// An item that is wholly in double quotes loses them, as in CSV.
func splitList(text string) []string {
	if text == "" {
		return nil
	}
	var items []string
	start := 0
	for _, match := range bracketsQuotesOrComma.FindAllStringIndex(text, -1) {
		if text[match[0]] == ',' {
			items = append(items, unquoteItem(text[start:match[0]]))
			start = match[1]
		}
	}
	return append(items, unquoteItem(text[start:]))
}

func unquoteItem(item string) string {
	isQuoted := len(item) >= 2 && strings.HasPrefix(item, `"`) && strings.HasSuffix(item, `"`)
	if !isQuoted {
		return item
	}
	return strings.ReplaceAll(item[1:len(item)-1], `""`, `"`)
}
