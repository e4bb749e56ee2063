package view

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
)

// A list without names is compared place by place, so taking one argument out of a
// command changes every place after it. Read as lines of text, that is one change.

var listElement = regexp.MustCompile(`^(.+)\[(\d+)\]$`)

// shiftLines counts the changes, from the first on, that are to neighbouring places of
// one list. It returns a comparison of them by line, or nil if that is no shorter.
func shiftLines(step plan.Step, changes []resource.FieldChange) (lines []line, count int) {
	first := listElement.FindStringSubmatch(changes[0].Path)
	if first == nil {
		return nil, 0
	}
	list := first[1]
	start, _ := strconv.Atoi(first[2])

	var before, after strings.Builder
	for _, c := range changes {
		isNext := c.Path == list+"["+strconv.Itoa(start+count)+"]"
		isPlain := isInline(c.Before) && isInline(c.After) && !c.Secret && len(remarksOn(step, c)) == 0
		if !isNext || !isPlain {
			break
		}
		for _, text := range valueLines(c.Before) {
			before.WriteString(text + "\n")
		}
		for _, text := range valueLines(c.After) {
			after.WriteString(text + "\n")
		}
		count++
	}

	lines = textDiff(before.String(), after.String())
	edits := 0
	for _, l := range lines {
		if l.sign != ' ' {
			edits++
		}
	}
	if edits == 0 || edits >= count {
		return nil, count
	}
	return append([]line{{'~', list + ", from element " + first[2] + ":"}}, lines...), count
}
