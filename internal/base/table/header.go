package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/office"
)

// headerSearch is how many rows of titles and notes may stand above the header.
const headerSearch = 200

// header is a row that might name the columns.
type header struct {
	line int
	// index is the header's place among a sheet's rows.
	index int
	names []string
	// missing has the required columns that the row lacks, and absent counts the optional ones.
	missing []string
	absent  int

	// keys has each column's key in a row's JSON, and asked the place of each column that
	// will be asked for. Only the header that was chosen has them.
	keys  []string
	asked map[string]int
	// formats are those of a workbook.
	formats office.Formats
}

// choose does once what would otherwise be done for each row.
func (h *header) choose(options Options) {
	h.asked = map[string]int{}
	for _, column := range slices.Concat(options.Columns, options.Optional) {
		h.asked[column] = indexOf(h.names, column)
	}
}

// nameBlankColumns sets the keys. A column with values but no name is called by its letter, so that it is not lost.
func (h *header) nameBlankColumns(rows []Row) {
	names := slices.Clone(h.names)
	if slices.Contains(names, "") {
		for _, row := range rows {
			cells := row.Value.(*record).cells
			for i, cell := range cells[:min(len(cells), len(names))] {
				if names[i] == "" && strings.TrimSpace(cell) != "" {
					names[i] = "(column " + office.ColumnName(i) + ")"
				}
			}
		}
	}
	h.keys = DistinctNames(names)
}

func (h *header) indexOf(name string) int {
	if i, asked := h.asked[name]; asked {
		return i
	}
	return indexOf(h.names, name)
}

func newHeader(line int, cells []string, options Options) header {
	h := header{line: line}
	for _, cell := range cells {
		h.names = append(h.names, strings.TrimSpace(cell))
	}
	h.missing = slices.DeleteFunc(slices.Clone(options.Columns), h.has)
	h.absent = len(slices.DeleteFunc(slices.Clone(options.Optional), h.has))
	return h
}

func (h header) has(column string) bool {
	_, found := Lookup(&record{header: &h}, column)
	outer, _, _ := strings.Cut(column, ".")
	return found || indexOf(h.names, outer) >= 0
}

func (h header) betterThan(other header) bool {
	if other.names == nil {
		return true
	}
	place := other.line - h.line
	width := len(h.names) - len(other.names)
	if len(h.missing) == 0 && len(other.missing) == 0 {
		return cmp.Or(other.absent-h.absent, place, width) > 0
	}
	return cmp.Or(len(other.missing)-len(h.missing), h.likeness()-other.likeness(), place) > 0
}

// likeness ranks the rows that lack a column, for the error's sake: by the
// columns that they misspell, and then by their cells that could be names.
func (h header) likeness() int {
	names := slices.DeleteFunc(slices.Clone(h.names), func(name string) bool { return name == "" || len(name) > 100 })
	score := len(names)
	for _, column := range h.missing {
		if hint.Nearest(column, names) != "" {
			score += 1 << 20
		}
	}
	return score
}

func (h header) check(name string, options Options) error {
	if h.names == nil {
		return fmt.Errorf("%s has no rows", name)
	}
	var problems []error
	for _, column := range h.missing {
		problems = append(problems, fmt.Errorf("%s:%d: %w", name, h.line, Missing(column, h.names)))
	}
	for _, column := range slices.Concat(options.Columns, options.Optional) {
		if i := indexOf(h.names, column); i >= 0 && slices.Contains(h.names[i+1:], h.names[i]) {
			err := fmt.Errorf("%s:%d: two columns are called %q", name, h.line, h.names[i])
			problems = append(problems, hint.Wrap(err, "rename one"))
		}
	}
	return errors.Join(problems...)
}

// Missing returns the error for a column that is not among names.
func Missing(column string, names []string) error {
	err := fmt.Errorf("no column %q", column)
	if near := hint.Nearest(column, names); near != "" {
		return hint.Wrap(err, "did you mean %q?", near)
	}
	if len(names) == 0 {
		return err
	}
	return hint.Wrap(err, "the columns are %q", names[:min(len(names), 30)])
}

// repeatedBy reports whether cells are the header again, as in joined exports.
func (h header) repeatedBy(cells []string) bool {
	same := func(cell, name string) bool { return strings.TrimSpace(cell) == name }
	return len(cells) > 1 && slices.EqualFunc(cells, h.names, same)
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

// DistinctNames returns names with each repeat numbered: name, name (2). Empty names stay empty.
func DistinctNames(names []string) []string {
	taken := make(map[string]bool, len(names))
	for _, name := range names {
		taken[name] = true
	}
	distinct := slices.Clone(names)
	// last has the number that each name was last given, which is 1 for the name itself.
	last := make(map[string]int, len(names))
	for i, name := range names {
		if name == "" || last[name] == 0 {
			last[name] = 1
			continue
		}
		for taken[distinct[i]] {
			last[name]++
			distinct[i] = name + " (" + strconv.Itoa(last[name]) + ")"
		}
		taken[distinct[i]] = true
	}
	return distinct
}
