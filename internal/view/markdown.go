package view

import (
	"fmt"
	"regexp"
	"strings"
)

// Markdown returns a plan for a comment on a pull request: a title, a summary,
// a list of notices, a table of rows and their folded details.
func Markdown(title, summary string, notices []string, rows []Row, detail Detail) string {
	var b strings.Builder
	fmt.Fprintf(&b, "### %s\n\n**%s**\n", markdownText(title), markdownText(summary))
	if len(notices) > 0 {
		b.WriteString("\n")
	}
	for _, notice := range notices {
		fmt.Fprintf(&b, "- %s\n", markdownText(notice))
	}
	if len(rows) > 0 {
		b.WriteString("\n| Action | Resource | Type | Notes |\n| --- | --- | --- | --- |\n")
	}
	for _, r := range rows {
		fmt.Fprintf(&b, "| %s | %s%s | %s | %s |\n",
			r.Action, strings.Repeat("&emsp;", r.Depth), markdownText(string(r.Key)), markdownText(r.Type), markdownText(notesOn(r.Step)))
	}
	for _, r := range rows {
		text := Style{}.lines("", detailLines(r.Step, detail))
		if text != "" {
			// Every line starts with a sign, so only a context line could close the block.
			fence := "```"
			for strings.Contains(text, fence) {
				fence += "`"
			}
			fmt.Fprintf(&b, "\n<details><summary>%s %s</summary>\n\n%sdiff\n%s%[3]s\n\n</details>\n",
				r.Action, markdownText(string(r.Key)), fence, text)
		}
	}
	return b.String()
}

var markdownMarkup = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~#!@$\"]")

// markdownText writes markup as character references, which read as text both in
// Markdown and in the HTML within it.
func markdownText(text string) string {
	return markdownMarkup.ReplaceAllStringFunc(Clean(text), func(c string) string { return fmt.Sprintf("&#%d;", c[0]) })
}
