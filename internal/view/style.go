// Package view turns events, plans and differences into text for people.
//
// Every name, value and message comes from a user or a target, and is treated as
// text: it passes through [Clean] before it reaches a terminal, and is quoted in
// Markdown, DOT and Mermaid. Nothing here is given a secret in clear.
package view

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Style says what a writer can show. The zero Style is plain text of any width.
type Style struct {
	Color bool
	// Width and Height are the terminal's size, and zero for anything else.
	Width, Height int
}

// StyleOf returns the style for w. A terminal gets colour unless NO_COLOR is set.
func StyleOf(w io.Writer) Style {
	f, ok := w.(*os.File)
	isTerminal := ok && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(f.Fd()))
	if !isTerminal || !enableEscapes(f) {
		return Style{}
	}
	s := Style{Color: os.Getenv("NO_COLOR") == ""}
	s.Width, s.Height, _ = term.GetSize(int(f.Fd()))
	if s.Width <= 0 || s.Height <= 0 {
		s.Width = 80
		s.Height = 24
	}
	return s
}

// color is a parameter of the terminal's "select graphic rendition".
type color string

const (
	plain   color = ""
	bold    color = "1"
	faint   color = "2"
	red     color = "31"
	green   color = "32"
	yellow  color = "33"
	magenta color = "35"
	cyan    color = "36"
)

// paint returns text cleaned, on one line, and in colour.
func (s Style) paint(c color, text string) string {
	text = Clean(text)
	if !s.Color || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// Clean returns text as one line that a terminal only prints. Control characters,
// marks that reorder text and invalid bytes are spelt out as in Go.
func Clean(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r == utf8.RuneError || isControl(r) }) {
		return text
	}
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		isInvalid := r == utf8.RuneError && size == 1
		if isControl(r) || isInvalid {
			quoted := strconv.QuoteToASCII(text[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteRune(r)
		}
		text = text[size:]
	}
	return b.String()
}

// isControl reports whether a terminal would act on r instead of printing it.
func isControl(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// CleanLines is [Clean] for text that keeps its line breaks and tabs.
func CleanLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		cells := strings.Split(line, "\t")
		for j := range cells {
			cells[j] = Clean(cells[j])
		}
		lines[i] = strings.Join(cells, "\t")
	}
	return strings.Join(lines, "\n")
}

// hanging cleans a message and indents all its lines but the first.
func hanging(indent, message string) string {
	return strings.ReplaceAll(CleanLines(strings.TrimSpace(message)), "\n", "\n"+indent)
}

// Table returns rows of text in aligned columns, under a header if one is given.
func (s Style) Table(header []string, rows [][]string) string {
	var painted [][]string
	for i, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(row))
		for j, cell := range row {
			cells[j] = Clean(cell)
			if i == 0 {
				cells[j] = s.paint(faint, cell)
			}
		}
		if len(cells) > 0 {
			painted = append(painted, cells)
		}
	}
	return s.columns("", painted)
}

// columns aligns cells that are already painted. A row that is too wide for the
// terminal that way is packed tight instead, and never cut.
func (s Style) columns(indent string, rows [][]string) string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		aligned := indent
		tight := indent
		for i, cell := range row {
			if widths[i] > 0 {
				aligned += cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2)
			}
			if cell != "" {
				tight += cell + "  "
			}
		}
		last := len(row) - 1
		if s.Width > 0 && ansi.StringWidth(aligned)-widths[last] > s.Width {
			aligned = tight
		}
		b.WriteString(strings.TrimRight(aligned, " ") + "\n")
	}
	return b.String()
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
