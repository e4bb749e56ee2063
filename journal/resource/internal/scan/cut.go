package scan

import (
	"strings"
	"unicode"
)

// isTelling reports whether piece, with which a secret starts or ends, is too much
// of it to be there by chance. Words and names share their starts and ends all the
// time, so less is needed of a piece that looks generated, or that stands where the
// text was cut.
func isTelling(piece string, atCut bool) bool {
	generated := strings.ContainsFunc(piece, unicode.IsLetter) && strings.ContainsFunc(piece, unicode.IsDigit)
	switch {
	case atCut && generated:
		return len(piece) >= 6
	case atCut || generated:
		return len(piece) >= 8
	}
	return len(piece) >= 16
}

// cutMarks are what stands beside text that was cut short.
var cutMarks = []string{"\n", "\r", "...", "…"}

// The punctuation that can stand between a cut and its mark.
const (
	closers = `"'[(<`
	openers = `"'])>`
)

// startsWithCut reports whether the text before rest may have been cut short.
func startsWithCut(rest string) bool {
	rest = strings.TrimLeft(rest, closers)
	for _, mark := range cutMarks {
		if strings.HasPrefix(rest, mark) {
			return true
		}
	}
	return rest == ""
}

// endsWithCut reports whether the text after before may have lost its start.
func endsWithCut(before string) bool {
	before = strings.TrimRight(before, openers)
	for _, mark := range cutMarks {
		if strings.HasSuffix(before, mark) {
			return true
		}
	}
	return before == ""
}
