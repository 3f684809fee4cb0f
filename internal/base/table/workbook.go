package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/office"
	"autoclaw/internal/base/text"
)

func readWorkbook(name string, data []byte, options Options) ([]Row, error) {
	lines, formats, err := readSheet(data, options.Sheet)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var h header
	for i, line := range lines[:min(len(lines), headerSearch)] {
		if candidate := newHeader(line.Number, line.Cells, options); !blank(line.Cells) && candidate.betterThan(h) {
			h = candidate
			h.index = i
		}
	}
	if err := h.check(name, options); err != nil {
		return nil, err
	}
	h.choose(options)
	h.formats = formats
	body := lines[h.index+1:]
	if err := h.checkFormulas(name, body, options); err != nil {
		return nil, err
	}
	rows := make([]Row, 0, len(body))
	records := make([]record, len(body))
	var hidden []int
	for i, line := range body {
		switch {
		case h.isBlank(line.Cells) || h.repeatedBy(line.Cells):
		case line.Hidden && !options.keeps(hiddenRows, line.Number):
			if !options.skips(hiddenRows, line.Number) {
				hidden = append(hidden, line.Number)
			}
		default:
			records[i] = record{&h, line.Cells, &body[i]}
			rows = append(rows, Row{&records[i], line.Number})
		}
	}
	if hidden != nil {
		options.notify("%s:%d: left out %s that the sheet hides or filters out; --keep-rows hidden includes them",
			name, hidden[0], text.Plural(len(hidden), "row"))
	}
	h.nameBlankColumns(rows)
	return screen(name, rows, nil, options)
}

// isBlank reports whether a row has nothing below the header's names. Notes beside a table make no row.
func (h header) isBlank(cells []string) bool {
	for i, cell := range cells[:min(len(cells), len(h.names))] {
		if h.names[i] != "" && strings.TrimSpace(cell) != "" {
			return false
		}
	}
	return true
}

// checkFormulas refuses a formula with no result in a column that is asked for, and mentions any other.
func (h header) checkFormulas(name string, body []office.Row, options Options) error {
	const remedy = "open the workbook in Excel or LibreOffice and save it, so that it holds the results"
	used := map[int]bool{}
	for _, column := range slices.Concat(options.Columns, options.Optional) {
		used[indexOf(h.names, column)] = true
	}
	var unused error
	for _, line := range body {
		for column, value := range line.Values {
			if value.Kind != office.Uncalculated || !used[column] && unused != nil {
				continue
			}
			err := fmt.Errorf("%s:%d: the formula in %s%[2]d has no stored result",
				name, line.Number, office.ColumnName(column))
			if used[column] {
				return hint.Wrap(err, remedy)
			}
			unused = err
		}
	}
	if unused != nil {
		options.notify("%v, and reads as empty; %s", unused, remedy)
	}
	return nil
}

func readSheet(data []byte, wanted string) ([]office.Row, office.Formats, error) {
	book, err := office.OpenBook(data)
	if err != nil {
		return nil, nil, err
	}
	var sheet office.Sheet
	if wanted == "" {
		sheet, err = onlySheet(book)
	} else {
		sheet, err = namedSheet(book, wanted)
	}
	if err != nil {
		return nil, nil, err
	}
	rows, err := book.Rows(sheet)
	return rows, book.Formats(), err
}

func sheetNames(sheets []office.Sheet) []string {
	var names []string
	for _, sheet := range sheets {
		names = append(names, sheet.Name)
	}
	return names
}

func namedSheet(book *office.Book, wanted string) (office.Sheet, error) {
	names := sheetNames(book.Sheets)
	if i := indexOf(names, wanted); i >= 0 {
		return book.Sheets[i], nil
	}
	return office.Sheet{}, hint.Wrap(fmt.Errorf("there is no sheet %q", wanted), "the sheets are %q", names)
}

// onlySheet returns the one sheet that has data. Hidden sheets count only if no other has any.
func onlySheet(book *office.Book) (office.Sheet, error) {
	var filled []office.Sheet
	for _, sheet := range book.Sheets {
		hasData, err := book.HasData(sheet)
		if err != nil {
			return sheet, err
		}
		if hasData {
			filled = append(filled, sheet)
		}
	}
	visible := slices.DeleteFunc(slices.Clone(filled), func(s office.Sheet) bool { return s.Hidden })
	if len(visible) > 0 {
		filled = visible
	}
	switch len(filled) {
	case 0:
		return office.Sheet{}, errors.New("the workbook has no rows")
	case 1:
		return filled[0], nil
	}
	return office.Sheet{}, hint.Wrap(fmt.Errorf("several sheets have data: %q", sheetNames(filled)),
		"choose one: --sheet %q", filled[0].Name)
}
