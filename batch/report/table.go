package report

import (
	"cmp"
	"io"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"autoclaw/batch"
	"autoclaw/internal/base/table"
)

// mostScatteredFields bounds the columns for outputs that have different keys in each row.
const mostScatteredFields = 1000

// WriteTable writes a CSV file or a workbook, as name says, with a line for each task: its
// row's columns, its status, its output's fields or else its answer, and its error.
func (r *Report) WriteTable(w io.Writer, name string) error {
	l := r.tableLayout()
	out := table.Output{Columns: l.columns()}
	out.Rows = func(yield func([]table.Cell) bool) {
		cells := make([]table.Cell, 0, len(out.Columns))
		for row := range r.everyTask() {
			if !yield(l.appendCells(cells, row)) {
				return
			}
		}
	}
	err := out.Write(w, name)
	return cmp.Or(r.err, err)
}

// tableLayout says which columns a table has.
type tableLayout struct {
	hasID, hasRepeat bool
	inputs, outputs  fields
	// typed says that the inputs came from a workbook, which knows a number from text.
	typed bool
	// wholeOutput puts each output in the one column "answer".
	wholeOutput bool
}

func (r *Report) tableLayout() *tableLayout {
	l := &tableLayout{}
	needsID := false
	for row := range r.everyTask() {
		l.inputs.add(string(row.Meta))
		l.outputs.add(l.outputFields(row))
		l.typed = l.typed || len(row.MetaTypes) > 0
		l.hasRepeat = l.hasRepeat || row.Repeat > 0
		needsID = needsID || !r.kindIsKnown && !isKnownByCells(row)
	}
	// A table's own columns say which row this is.
	l.hasID = !r.isTable && (r.kindIsKnown || needsID)
	// Keys that differ from row to row are data, as in a count of words, and would make a table of empty cells.
	l.wholeOutput = len(l.outputs.names) > max(mostScatteredFields, 2*l.outputs.widest)
	if l.wholeOutput || len(l.outputs.names) == 0 {
		l.outputs = fields{}
		l.outputs.add(`{"answer":null}`)
	}
	return l
}

// isKnownByCells reports whether a row's id says no more than its own columns do.
func isKnownByCells(row *batch.Row) bool {
	if stem, numbered := stemOf(row.ID); numbered && stem == "task-" {
		return len(row.Meta) > 0
	}
	for _, value := range gjson.ParseBytes(row.Meta).ForEach {
		if value.String() == row.ID {
			return true
		}
	}
	return false
}

func (l *tableLayout) columns() (columns []table.Column) {
	if l.hasID {
		columns = append(columns, table.Column{Name: "id"})
	}
	for _, name := range l.inputs.names {
		columns = append(columns, table.Column{Name: name, Untyped: !l.typed})
	}
	if l.hasRepeat {
		columns = append(columns, table.Column{Name: "repeat", Added: true})
	}
	columns = append(columns, table.Column{Name: "status", Added: true})
	for _, name := range l.outputs.names {
		columns = append(columns, table.Column{Name: name, Added: true})
	}
	return append(columns, table.Column{Name: "error", Added: true})
}

func (l *tableLayout) appendCells(cells []table.Cell, row *batch.Row) []table.Cell {
	if l.hasID {
		cells = append(cells, table.TextCell(row.ID))
	}
	first := len(cells)
	cells = l.inputs.appendCells(cells, string(row.Meta))
	for key, value := range gjson.ParseBytes(row.MetaTypes).ForEach {
		if place, known := l.inputs.places[key.Str]; known {
			cells[first+place] = table.WithType(cells[first+place], value)
		}
	}
	if l.hasRepeat {
		cells = append(cells, table.NumberCell(strconv.Itoa(max(row.Repeat, 1))))
	}
	cells = append(cells, table.TextCell(cmp.Or(string(row.Status), "unattempted")))
	cells = l.outputs.appendCells(cells, l.outputFields(row))
	return append(cells, table.TextCell(row.Error))
}

// outputFields returns a completed task's output as a JSON object. Anything else is its one field, "answer".
func (l *tableLayout) outputFields(row *batch.Row) string {
	switch {
	case !row.Completed():
		return ""
	case len(row.Output) == 0:
		return string(gjson.AppendJSONString([]byte(`{"answer":`), row.Message)) + "}"
	case row.Output[0] == '{' && !l.wholeOutput:
		return string(row.Output)
	}
	return `{"answer":` + string(row.Output) + "}"
}

// fields are the keys of some objects, in the order in which they first appear.
type fields struct {
	names  []string
	places map[string]int
	// widest is the most keys in one object.
	widest int
}

func (f *fields) add(object string) {
	if f.places == nil {
		f.places = map[string]int{}
	}
	width := 0
	for key := range gjson.Parse(object).ForEach {
		width++
		if _, known := f.places[key.Str]; !known {
			name := strings.Clone(key.Str) // Otherwise it would keep the whole object in memory.
			f.places[name] = len(f.names)
			f.names = append(f.names, name)
		}
	}
	f.widest = max(f.widest, width)
}

func (f *fields) appendCells(cells []table.Cell, object string) []table.Cell {
	first := len(cells)
	cells = append(cells, make([]table.Cell, len(f.names))...)
	for key, value := range gjson.Parse(object).ForEach {
		cells[first+f.places[key.Str]] = cellOf(value)
	}
	return cells
}

func cellOf(value gjson.Result) table.Cell {
	switch value.Type {
	case gjson.Number:
		return table.NumberCell(value.Raw)
	case gjson.True, gjson.False:
		return table.BoolCell(value.Bool())
	case gjson.JSON:
		return table.TextCell(value.Get("@ugly").Raw)
	}
	return table.TextCell(value.Str)
}
