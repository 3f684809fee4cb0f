package table

import (
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/office"
)

// Output is a table to write.
type Output struct {
	Columns []Column
	// Rows yields a cell for each column, in a slice that Write may change. A workbook goes through them twice.
	Rows iter.Seq[[]Cell]
}

// Column describes one column of an Output.
type Column struct {
	Name string
	// Untyped says that the cells came from a file that has only text. In a workbook they
	// become numbers or dates if all of them can, and still show the same text.
	Untyped bool
	// Added says that the column is new beside a row's own. It gets a number if a reader that
	// ignores letter case, as a template does, could take it for another.
	Added bool
}

// Cell is a value to write.
type Cell = office.Cell

// TextCell returns a cell that stays text, whatever it looks like.
func TextCell(s string) Cell { return Cell{Text: s} }

// BoolCell returns a cell that is TRUE or FALSE.
func BoolCell(truth bool) Cell {
	cell := Cell{Text: strconv.FormatBool(truth), Value: office.Value{Kind: office.Boolean}}
	if truth {
		cell.Number = 1
	}
	return cell
}

// NumberCell returns a cell for a JSON number. One with more digits than a sheet keeps is text.
func NumberCell(written string) Cell {
	number, err := strconv.ParseFloat(written, 64)
	if err != nil || !strings.ContainsAny(written, ".eE") && len(strings.TrimPrefix(written, "-")) > maxDigits {
		return TextCell(written)
	}
	cell := Cell{Text: written, Value: office.Value{Kind: office.Number, Number: number}}
	if len(written) > widestGeneral && !strings.ContainsAny(written, ".eE") {
		cell.Format = "0"
	}
	return cell
}

const (
	// maxDigits is how many a sheet keeps, and widestGeneral how many it shows before it writes 1.23E+11.
	maxDigits     = 15
	widestGeneral = 11
)

// CheckOutputName returns an error unless Write knows the kind of file that name is.
func CheckOutputName(name string) error {
	if ext := strings.ToLower(filepath.Ext(name)); ext != ".csv" && ext != ".xlsx" {
		return hint.Wrap(fmt.Errorf("cannot write a table to %s", name), "end its name with .csv or .xlsx")
	}
	return nil
}

// Write writes the table as the kind of file that name is. No text becomes a formula.
func (o *Output) Write(w io.Writer, name string) error {
	if err := CheckOutputName(name); err != nil {
		return err
	}
	if o.Rows == nil {
		o.Rows = func(func([]Cell) bool) {}
	}
	names := o.names()
	if strings.EqualFold(filepath.Ext(name), ".csv") {
		return o.writeCSV(w, names)
	}
	return o.writeBook(w, names)
}

func (o *Output) names() []string {
	var names, folded []string
	for _, column := range o.Columns {
		names = append(names, column.Name)
		folded = append(folded, strings.ToLower(tidy(column.Name)))
	}
	for i, numbered := range DistinctNames(folded) {
		if o.Columns[i].Added {
			names[i] += strings.TrimPrefix(numbered, folded[i])
		}
	}
	return DistinctNames(names)
}

func (o *Output) writeCSV(w io.Writer, names []string) error {
	// Without the byte-order mark, Excel reads the file in the system's code page.
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	out.UseCRLF = true
	line := make([]string, len(names))
	for i, name := range names {
		line[i] = defuse(name)
	}
	_ = out.Write(line) // Error reports any.
	for row := range o.Rows {
		clear(line)
		for i, cell := range row {
			line[i] = defuse(cell.Text)
		}
		_ = out.Write(line)
	}
	out.Flush()
	return out.Error()
}

// defuse puts an apostrophe before text that a spreadsheet would run as a formula. Negative numbers stay numbers.
func defuse(s string) string {
	start := strings.TrimLeft(s, " \t\r\n")
	if start == "" || !strings.ContainsRune("=+-@", rune(start[0])) && s[0] != '\t' && s[0] != '\r' {
		return s
	}
	if _, err := strconv.ParseFloat(strings.NewReplacer(",", "", "%", "").Replace(s), 64); err == nil && s[0] == '-' {
		return s
	}
	return "'" + s
}

func (o *Output) writeBook(w io.Writer, names []string) error {
	// An untyped column's cells get their types, if none of them is other text.
	typed := make([]bool, len(o.Columns))
	for i, column := range o.Columns {
		typed[i] = column.Untyped
	}
	book := office.NewBookWriter(names)
	for row := range o.Rows {
		book.Measure(row)
		for i, cell := range row {
			typed[i] = typed[i] && (!isFilledText(cell) || parseCell(cell.Text).Kind != office.Text)
		}
	}
	return book.Write(w, func(yield func([]Cell) bool) {
		for row := range o.Rows {
			for i, cell := range row {
				if typed[i] && isFilledText(cell) {
					row[i] = parseCell(cell.Text)
				}
			}
			if !yield(row) {
				return
			}
		}
	})
}

func isFilledText(cell Cell) bool { return cell.Kind == office.Text && cell.Text != "" }

// parseCell returns a number, date or truth value that shows as s, or else text.
func parseCell(s string) Cell {
	if s == "TRUE" || s == "FALSE" {
		return BoolCell(s == "TRUE")
	}
	for _, form := range [][2]string{
		{time.DateOnly, "yyyy-mm-dd"},
		{"2006-01-02 15:04", "yyyy-mm-dd hh:mm"},
		{time.DateTime, "yyyy-mm-dd hh:mm:ss"},
	} {
		if len(s) != len(form[0]) {
			continue
		}
		if day, err := time.Parse(form[0], s); err == nil && day.Year() > 1900 {
			return Cell{Text: s, Value: office.DateValue(day), Format: form[1]}
		}
	}
	return parseNumber(s)
}

// parseNumber reads forms such as -12, 1.50, 1,234.50, $3.00 and 12.5%, but not 007.
func parseNumber(s string) Cell {
	body, percent := strings.CutSuffix(strings.TrimPrefix(s, "-"), "%")
	digits := strings.TrimLeft(body, "$€£¥")
	whole, decimals, hasPoint := strings.Cut(digits, ".")
	plain := strings.ReplaceAll(whole, ",", "")
	if plain == "" || strings.Trim(plain+decimals, "0123456789") != "" || len(plain+decimals) > maxDigits {
		return TextCell(s)
	}
	format := "0"
	if plain != whole {
		if !hasPoint && len(whole) <= len("100,000") {
			return TextCell(s) // In much of the world, 1,234 is less than 2.
		}
		format = "#,##0"
	}
	if hasPoint {
		format += "." + strings.Repeat("0", len(decimals))
	}
	if symbol := strings.TrimSuffix(body, digits); symbol != "" {
		format = `"` + symbol + `"` + format
	}
	written := plain + "." + decimals
	if percent {
		format += "%"
		written += "e-2"
	}
	number, _ := strconv.ParseFloat(written, 64) // It has only digits.
	if s[0] == '-' {
		number = -number
	}
	if office.Show(number, format) != s {
		return TextCell(s)
	}
	return Cell{Text: s, Value: office.Value{Kind: office.Number, Number: number}, Format: format}
}
