package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/view"
)

// The values of -o that export a list.
const (
	linesFormat = "jsonl"
	csvFormat   = "csv"
)

func (a *app) exporting() bool { return a.output == linesFormat || a.output == csvFormat }

// limitOf returns the value of --limit, whose default does not cut an export short.
func (a *app) limitOf(cmd *cobra.Command, limit int) (int, error) {
	if limit < 0 {
		return 0, errors.New("--limit cannot be negative; 0 means no limit")
	}
	if a.exporting() && !cmd.Flags().Changed("limit") {
		return 0, nil
	}
	return limit, nil
}

// writeSheet writes items as JSON lines or as CSV, as they come.
func writeSheet[T any](w io.Writer, format string, header []string, cells func(T) []any, items iter.Seq2[T, error]) error {
	out := bufio.NewWriter(w) // It keeps its first error for Flush.
	sheet := csv.NewWriter(out)
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	if format == csvFormat {
		_ = sheet.Write(header)
	}
	for item, err := range items {
		switch {
		case err != nil:
		case format == csvFormat:
			err = sheet.Write(inertCells(cells(item)))
		default:
			err = lines.Encode(item)
		}
		if err != nil {
			return errors.Join(err, out.Flush())
		}
	}
	return out.Flush()
}

// inertCells spells values so that a terminal and a spreadsheet take them as text.
func inertCells(values []any) []string {
	cells := make([]string, len(values))
	for i, v := range values {
		cells[i] = view.Clean(fmt.Sprint(v))
		if strings.IndexAny(strings.TrimSpace(cells[i]), "=+-@＝＋－＠") == 0 {
			cells[i] = "'" + cells[i]
		}
	}
	return cells
}

// filledTable is a table without the columns that are empty in every row.
func filledTable(style view.Style, header []string, rows [][]string) string {
	for column := len(header) - 1; column >= 0; column-- {
		if !slices.ContainsFunc(rows, func(row []string) bool { return row[column] != "" }) {
			header = slices.Delete(header, column, column+1)
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return style.Table(header, rows)
}

// blankIfZero is a number for a cell.
func blankIfZero(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}
