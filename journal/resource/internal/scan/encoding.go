package scan

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"iter"
	"strings"
)

// encoding is a way to write bytes with a few printable digits.
type encoding struct {
	isDigit [256]bool
	// bits is how many bits a digit holds, and group is how many digits it takes
	// before a digit and a byte start together again.
	bits, group int
	// decode may fail at an incomplete last group, and returns what comes before it.
	decode func(digits string) ([]byte, error)
}

const (
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	smalls   = "abcdefghijklmnopqrstuvwxyz"
	numerals = "0123456789"
)

var encodings = []*encoding{
	{isDigit: setOf(capitals + smalls + numerals + "+/-_"), bits: 6, group: 4, decode: decodeBase64},
	{isDigit: setOf(capitals + "234567"), bits: 5, group: 8, decode: base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString},
	{isDigit: setOf(numerals + "ABCDEFabcdef"), bits: 4, group: 2, decode: hex.DecodeString},
}

func setOf(digits string) (set [256]bool) {
	for _, digit := range []byte(digits) {
		set[digit] = true
	}
	return set
}

var toStandardAlphabet = strings.NewReplacer("-", "+", "_", "/")

// decodeBase64 reads both the standard alphabet and that of URLs.
func decodeBase64(digits string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(toStandardAlphabet.Replace(digits))
}

// run is a stretch of a text that could be in some encoding, decoded.
type run struct {
	decoded string
	// start is where its first digit stands in the text.
	start int
	bits  int
}

// source returns the digits of text that hold any bit of a span of the decoded
// bytes, with the padding after them.
func (r run) source(span Span, text string) Span {
	start := r.start + span.Start*8/r.bits
	end := r.start + (span.End*8+r.bits-1)/r.bits
	end = len(text) - len(strings.TrimLeft(text[end:], "="))
	return Span{start, end}
}

// encodedRuns decodes each stretch of text that is made of one encoding's digits.
// A stretch may have lost its start or be joined to a word, so it is decoded from
// each digit of its first group.
func encodedRuns(text string) iter.Seq[run] {
	return func(yield func(run) bool) {
		for _, e := range encodings {
			for stretch := range e.stretches(text) {
				lastStart := min(stretch.Start+e.group-1, stretch.End-e.minDigits())
				for start := stretch.Start; start <= lastStart; start++ {
					decoded, _ := e.decode(text[start:stretch.End])
					if !yield(run{decoded: string(decoded), start: start, bits: e.bits}) {
						return
					}
				}
			}
		}
	}
}

// minDigits is how many digits the shortest secret takes.
func (e *encoding) minDigits() int { return (minLength*8 + e.bits - 1) / e.bits }

// stretches yields the spans of text that hold only digits, and enough for a secret.
func (e *encoding) stretches(text string) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		enough := e.minDigits()
		start := 0
		for end := 0; end <= len(text); end++ {
			if end < len(text) && e.isDigit[text[end]] {
				continue
			}
			if end-start >= enough && !yield(Span{start, end}) {
				return
			}
			start = end + 1
		}
	}
}

// isMostlyText reports whether at least three quarters of data is printable ASCII.
// Of random bytes, three eighths are.
func isMostlyText(data string) bool {
	printable := 0
	for i := range len(data) {
		if data[i] >= ' ' && data[i] <= '~' {
			printable++
		}
	}
	return 4*printable >= 3*len(data)
}
