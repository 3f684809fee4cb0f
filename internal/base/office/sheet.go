package office

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"autoclaw/internal/base/hint"
)

const (
	// maxColumns and maxRows are Excel's own limits.
	maxColumns = 16_384
	maxRows    = 1_048_576
	// maxCells bounds the memory for a workbook.
	maxCells = 20_000_000
)

func tooManyCells() error {
	return hint.Wrap(fmt.Errorf("the workbook has more than the limit of %d million cells", maxCells/1_000_000),
		"split it, or save the sheet as CSV")
}

// CellKind says what a cell holds.
type CellKind uint8

// The kinds of cell.
const (
	Text CellKind = iota
	Number
	Date
	Boolean
	// Uncalculated is a formula whose result the file does not have.
	Uncalculated
)

// Value is what lies behind a cell's text.
type Value struct {
	Kind    CellKind
	formula bool
	// style is the cell's, in the workbook that it was read from.
	style int32
	// Number is a Number's value, a Date's days since 30 December 1899, or 1 for true.
	Number float64
}

// Time returns a Date's value.
func (v Value) Time() time.Time {
	days, fraction := math.Modf(v.Number)
	return epoch().AddDate(0, 0, int(days)).Add(time.Duration(math.Round(fraction*86_400_000)) * time.Millisecond)
}

// Row is a row that has a value in some cell.
type Row struct {
	// Number counts from 1, as the sheet does.
	Number int
	Hidden bool
	// Cells has the text that the sheet shows, from column A. Values is as long.
	Cells  []string
	Values []Value
}

// ColumnName returns a column's letters: "A" for 0.
func ColumnName(column int) string {
	if column < 26 {
		return string(rune('A' + column))
	}
	return ColumnName(column/26-1) + ColumnName(column%26)
}

// HasData reports whether any cell of a sheet has a value.
func (b *Book) HasData(sheet Sheet) (bool, error) {
	rows, err := b.read(sheet, 1)
	return len(rows) > 0, err
}

// Rows returns a sheet's rows. A cell that is merged down several rows has its value in each.
func (b *Book) Rows(sheet Sheet) ([]Row, error) { return b.read(sheet, math.MaxInt) }

// sheetReader is one pass over a sheet.
type sheetReader struct {
	*Book
	tags *tags
	rows []Row
	// row is the one being read, in buffers that are reused. column is its next cell.
	row    Row
	column int
	// calculated is set once a formula has a result other than zero.
	calculated bool
}

func (b *Book) read(sheet Sheet, limit int) ([]Row, error) {
	part, err := b.parts.open(sheet.part, maxUnpacked)
	if err != nil {
		return nil, err
	}
	defer func() { _ = part.Close() }()
	r := sheetReader{Book: b, tags: newTags(part)}
	for len(r.rows) < limit && r.tags.next() {
		switch string(r.tags.name) {
		case "row":
			r.startRow()
		case "c":
			err = r.readCell()
		case "/row":
			r.endRow()
		case "mergeCell":
			r.fillDown(r.tags.attribute("ref"))
		}
		if err != nil {
			return nil, err
		}
		if b.cells > maxCells {
			return nil, tooManyCells()
		}
	}
	if b.recalculates && !r.calculated {
		r.dropPlaceholders()
	}
	return r.rows, r.tags.close()
}

func (r *sheetReader) startRow() {
	r.row = Row{Number: r.row.Number + 1, Cells: r.row.Cells[:0], Values: r.row.Values[:0]}
	r.column = 0
	for name, value := range r.tags.eachAttribute {
		switch string(name) {
		case "r":
			r.row.Number, _ = strconv.Atoi(string(value))
		case "hidden":
			r.row.Hidden = string(value) == "1" || string(value) == "true"
		}
	}
}

func (r *sheetReader) endRow() {
	if len(r.row.Cells) > 0 {
		r.cells += len(r.row.Cells)
		r.rows = append(r.rows, Row{r.row.Number, r.row.Hidden, slices.Clone(r.row.Cells), slices.Clone(r.row.Values)})
	}
}

func (row *Row) set(column int, shown string, value Value) {
	for len(row.Cells) <= column {
		row.Cells = append(row.Cells, "")
		row.Values = append(row.Values, Value{})
	}
	row.Cells[column] = shown
	row.Values[column] = value
}

// cellType is a cell's t attribute.
type cellType uint8

const (
	numberCell cellType = iota
	sharedCell
	textCell
	booleanCell
	isoDateCell
)

func typeOf(attribute []byte) cellType {
	switch string(attribute) {
	case "n":
		return numberCell
	case "s":
		return sharedCell
	case "b":
		return booleanCell
	case "d":
		return isoDateCell
	}
	return textCell
}

func (r *sheetReader) readCell() (err error) {
	kind, style := numberCell, 0
	for name, value := range r.tags.eachAttribute {
		switch string(name) {
		case "r":
			r.column, _ = parseReference(value)
		case "s":
			style, _ = strconv.Atoi(string(value))
		case "t":
			kind = typeOf(value)
		}
	}
	column := r.column
	r.column++
	if column < 0 || column >= maxColumns {
		return damaged(fmt.Errorf("row %d has a cell outside the sheet", r.row.Number))
	}
	if r.tags.empty {
		return nil
	}
	var shown string
	var value Value
	formula, hasResult := false, false
	for r.tags.next() && string(r.tags.name) != "/c" {
		switch string(r.tags.name) {
		case "f":
			formula = true
		case "is":
			shown, hasResult = richText(r.tags, "/is"), true
		case "v":
			hasResult = kind == textCell || !r.tags.empty && len(r.tags.after) > 0
			if hasResult {
				shown, value, err = r.decode(kind, style)
			}
		}
	}
	if formula && !hasResult {
		value.Kind = Uncalculated
	} else if formula && (value.Kind == Text || value.Number != 0) {
		r.calculated = true
	}
	value.formula = formula
	value.style = int32(style)
	if shown != "" || value.Kind != Text {
		r.row.set(column, shown, value)
	}
	return err
}

// decode reads the <v> element of a cell.
func (r *sheetReader) decode(kind cellType, style int) (shown string, value Value, err error) {
	switch kind {
	case textCell:
		return cellText(r.tags.text()), value, nil
	case sharedCell:
		index, err := strconv.Atoi(strings.TrimSpace(string(r.tags.after)))
		if err != nil || index < 0 || index >= len(r.strings) {
			return "", value, damaged(fmt.Errorf("row %d points to text that is missing", r.row.Number))
		}
		return r.strings[index], value, nil
	case booleanCell:
		if truth, _ := strconv.ParseBool(r.tags.text()); truth {
			return "TRUE", Value{Kind: Boolean, Number: 1}, nil
		}
		return "FALSE", Value{Kind: Boolean}, nil
	case isoDateCell:
		shown, value = r.isoDate(r.tags.text(), style)
		return shown, value, nil
	}
	number, err := strconv.ParseFloat(string(r.tags.after), 64)
	if err != nil || math.IsInf(number, 0) || math.IsNaN(number) {
		return r.tags.text(), value, nil
	}
	shown, value = r.format(style).show(number, r.serial(number))
	return shown, value, nil
}

func (r *sheetReader) format(style int) *numberFormat {
	if style < 0 || style >= len(r.formats) {
		return nil
	}
	return r.formats[style]
}

func (r *sheetReader) isoDate(written string, style int) (string, Value) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
		if day, err := time.Parse(layout, written); err == nil {
			serial := serialOf(day)
			if shown, value := r.format(style).show(serial, serial); value.Kind == Date {
				return shown, value
			}
		}
	}
	return written, Value{}
}

func serialOf(day time.Time) float64 {
	return float64(day.UnixMilli()-epoch().UnixMilli()) / 86_400_000
}

// parseReference reads "B7" as column 1 and row 7.
func parseReference(reference []byte) (column, row int) {
	for _, c := range reference[:min(len(reference), len("$XFD$1048576"))] {
		switch {
		case c >= 'A' && c <= 'Z':
			column = column*26 + int(c-'A') + 1
		case c >= '0' && c <= '9':
			row = row*10 + int(c-'0')
		}
	}
	return column - 1, row
}

// fillDown copies a merged range's value into its first column.
func (r *sheetReader) fillDown(merged string) {
	from, to, _ := strings.Cut(merged, ":")
	column, top := parseReference([]byte(from))
	_, bottom := parseReference([]byte(to))
	at, found := slices.BinarySearchFunc(r.rows, top, func(row Row, number int) int { return row.Number - number })
	if !found || column < 0 || column >= len(r.rows[at].Cells) {
		return
	}
	first := r.rows[at]
	for i := at + 1; i < len(r.rows) && r.rows[i].Number <= bottom && r.cells <= maxCells; i++ {
		r.cells += 1 + max(column-len(r.rows[i].Cells), 0)
		r.rows[i].set(column, first.Cells[column], first.Values[column])
	}
}

// dropPlaceholders is for libraries that store 0 as the result of every formula.
func (r *sheetReader) dropPlaceholders() {
	for _, row := range r.rows {
		for column, value := range row.Values {
			if value.formula {
				row.set(column, "", Value{Kind: Uncalculated})
			}
		}
	}
}
