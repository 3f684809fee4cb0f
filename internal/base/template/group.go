package template

import (
	"fmt"
	"slices"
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

// group is the rows that make one row of a table.
type group struct {
	rows []table.Value
	data *Data
}

// groupOf returns nil for a row that is no group.
func (d *Data) groupOf(row table.Value) *group {
	if rows := table.RowsOf(row); rows != nil {
		return &group{rows, d}
	}
	return nil
}

// field returns the value that the rows have in a column, or nil if none has that column.
// Empty cells do not count, since exports often fill in an order's own columns on one of its lines.
func (g *group) field(name string) (common table.Value) {
	var commonRow, emptyRow table.Value
	for _, row := range g.rows {
		v, found := table.Lookup(row, name)
		switch {
		case !found || isEmpty(v):
			emptyRow = row
			if found && common == nil {
				common = v
			}
		case commonRow == nil:
			common = v
			commonRow = row
		case !sameCell(v, common):
			return dispute(name, commonRow, shown(common, v), row, shown(v, common))
		}
	}
	// Among numbers an empty cell may mean none, as in one line's discount.
	if commonRow != nil && emptyRow != nil && len(g.data.readings(common, false)) > 0 && !g.data.headsGroups(name) {
		return dispute(name, commonRow, common.String(), emptyRow, "")
	}
	return common
}

func isEmpty(v table.Value) bool { return strings.TrimSpace(v.String()) == "" }

func dispute(name string, row table.Value, value string, otherRow table.Value, other string) disputed {
	err := fmt.Errorf("the group's rows differ in %s: line %d has %q, and line %d has %q",
		name, row.(table.Row).Line, value, otherRow.(table.Row).Line, other)
	return disputed{err: hint.Wrap(err, "correct the data, use it inside {{#each rows}} or sum(rows, …), "+
		"or write rows.0.%s for the first row's", name)}
}

// headsGroups reports whether a column is filled in on no row but the first of a group.
func (d *Data) headsGroups(name string) bool {
	if heads, known := d.heading.Load(name); known {
		return heads.(bool)
	}
	isFilled := func(row table.Value) bool {
		v, found := table.Lookup(row, name)
		return found && !isEmpty(v)
	}
	heads := !slices.ContainsFunc(d.rows, func(group table.Row) bool {
		rows := table.RowsOf(group)
		return len(rows) > 1 && slices.ContainsFunc(rows[1:], isFilled)
	})
	d.heading.Store(name, heads)
	return heads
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
