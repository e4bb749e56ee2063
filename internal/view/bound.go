package view

import (
	"fmt"
	"strings"
)

// These bound what is shown of one resource's difference, unless all of it is asked for.
const (
	maxDiffLines  = 1000
	maxDiffBytes  = 48 << 10
	maxLineLength = 2000
	// lineContext is how much is shown of a long line before the place where it changes.
	lineContext = 200
)

// bounded returns as much of a difference as a person would read. option is the flag
// that shows the rest.
func bounded(lines []line, option string) []line {
	count := 0
	for size := 0; count < min(len(lines), maxDiffLines) && size < maxDiffBytes; count++ {
		size += min(len(lines[count].text), maxLineLength)
	}
	return firstLines(lines, count, option)
}

// firstLines returns count lines, none of them too long, and one that counts the rest.
func firstLines(lines []line, count int, option string) []line {
	// A single line takes no more room than saying that it was left out.
	if len(lines) <= count+1 {
		count = len(lines)
	}
	shown := make([]line, 0, count+1)
	for i := range count {
		shown = append(shown, line{lines[i].sign, shortLine(lines[i].text, unchangedStart(lines, i), option)})
	}
	if count < len(lines) {
		shown = append(shown, line{' ', fmt.Sprintf("… %d more lines, which %s shows", len(lines)-count, option)})
	}
	return shown
}

// unchangedStart returns how many bytes a removed line shares with the added line after
// it, or an added line with the removed one before it.
func unchangedStart(lines []line, i int) int {
	if lines[i].sign == '+' {
		i--
	}
	isPair := i >= 0 && i+1 < len(lines) && lines[i].sign == '-' && lines[i+1].sign == '+'
	if !isPair {
		return 0
	}
	removed := lines[i].text
	added := lines[i+1].text
	shared := 0
	for shared < min(len(removed), len(added)) && removed[shared] == added[shared] {
		shared++
	}
	return shared
}

// shortLine cuts a long line down to the part from just before the byte changeAt.
func shortLine(text string, changeAt int, option string) string {
	if len(text) <= maxLineLength {
		return text
	}
	start := max(changeAt-lineContext, 0)
	end := min(start+maxLineLength, len(text))
	part := strings.ToValidUTF8(text[start:end], "")
	if start > 0 {
		part = "  …" + part
	}
	return fmt.Sprintf("%s… (%d bytes in all, which %s shows)", part, len(text), option)
}
