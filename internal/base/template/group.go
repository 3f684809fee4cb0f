package template

import (
	"fmt"
	"strings"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/table"
	"autoclaw/internal/base/text"
)

// disputed stands for a column in which a group's rows differ. Outside their loop, any use of it is an error.
type disputed struct {
	table.Text
	err error
}

func isRow(v table.Value) bool {
	_, is := v.(table.Row)
	return is
}

// namesRows reports whether a path leads into the list of a group's rows, as "rows.0.item" does.
func namesRows(path string) bool {
	first, _, _ := strings.Cut(path, ".")
	return nameKey(first) == table.GroupRows
}

// commonField returns the value that rows have in a column, or nil if none has that column.
// Empty cells do not count, since exports often fill in an order's own columns on one of its lines.
func commonField(rows []table.Value, name string) (common table.Value) {
	var commonRow table.Value
	for _, row := range rows {
		v, found := table.Lookup(row, name)
		switch {
		case !found:
		case common == nil || strings.TrimSpace(common.String()) == "":
			common = v
			commonRow = row
		case strings.TrimSpace(v.String()) != "" && !sameCell(v, common):
			err := fmt.Errorf("the group's rows differ in %s: line %d has %q, and line %d has %q", name,
				commonRow.(table.Row).Line, shown(common, v), row.(table.Row).Line, shown(v, common))
			return disputed{err: hint.Wrap(err,
				"correct the data, use it inside {{#each rows}} or sum(rows, …), "+
					"or write rows.0.%s for the first row's", name)}
		}
	}
	return common
}

// sameCell ignores letter case and spacing, but not the digits that a sheet's format hides.
func sameCell(a, b table.Value) bool {
	left, leftIsNumber := table.Number(a)
	right, rightIsNumber := table.Number(b)
	if leftIsNumber && rightIsNumber {
		x, _ := parseDecimal(left)
		y, _ := parseDecimal(right)
		return left == right || x.value != nil && y.value != nil && x.value.Cmp(y.value) == 0
	}
	return a.String() == b.String() || strings.EqualFold(text.OneLine(a.String()), text.OneLine(b.String()))
}

// shown returns a cell's text, or its exact number if the other cell looks the same.
func shown(v, other table.Value) string {
	if exact, isNumber := table.Number(v); isNumber && v.String() == other.String() {
		return exact
	}
	return text.Shorten(v.String(), 60)
}
