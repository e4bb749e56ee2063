package resource

import (
	"strings"
	"unicode/utf8"
)

const (
	// maxDiffValue is the size of the largest value that a diff holds whole. No field
	// of a ConfigMap or a Secret is larger.
	maxDiffValue = 1 << 20
	// maxExcerpt is how much a diff holds of a larger value.
	maxExcerpt = 16 << 10
	// excerptContext is how much unchanged text an excerpt keeps on each side.
	excerptContext = 200
)

// excerpt is the part of two long texts in which they begin to differ.
type excerpt struct {
	before, after string
	// offset is the byte of both texts at which it starts.
	offset int
}

func excerptOf(before, after string) excerpt {
	shorter := min(len(before), len(after))
	prefix := 0
	for prefix < shorter && before[prefix] == after[prefix] {
		prefix++
	}
	suffix := 0
	for prefix+suffix < shorter && before[len(before)-1-suffix] == after[len(after)-1-suffix] {
		suffix++
	}
	start := contextStart(before[:prefix])
	dropped := suffix - contextLength(before[len(before)-suffix:])
	return excerpt{
		before: startOf(before[start : len(before)-dropped]),
		after:  startOf(after[start : len(after)-dropped]),
		offset: start,
	}
}

// contextStart returns where the context at the end of an unchanged prefix starts:
// at the start of a line if one is near, and else at that of a character.
func contextStart(prefix string) int {
	start := len(prefix) - excerptContext
	if start <= 0 {
		return 0
	}
	i := strings.IndexByte(prefix[start:], '\n')
	if i >= 0 {
		return start + i + 1
	}
	return characterStart(prefix, start)
}

// contextLength returns how much of an unchanged suffix is kept as context.
func contextLength(suffix string) int { return len(upTo(suffix, excerptContext)) }

func startOf(text string) string { return upTo(text, maxExcerpt) }

// upTo returns at most limit bytes of text. It ends with a line, unless that would
// lose more than half of them.
func upTo(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	i := strings.LastIndexByte(text[:limit], '\n')
	if i >= limit/2 {
		return text[:i+1]
	}
	return text[:characterStart(text, limit)]
}

// characterStart returns the start of the character that the byte at i is part of.
func characterStart(text string, i int) int {
	earliest := max(i-utf8.UTFMax+1, 0)
	for i > earliest && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}
