package batch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/table"
)

// ReadTable makes a task of each row of data, a workbook or a CSV, TSV, JSON or JSON
// Lines file called name, and checks them as ReadManifest does. The cells are its row's Meta.
func ReadTable(name string, data []byte, templates Templates, source Source) (*Manifest, error) {
	fields, err := templates.parse(flagNames(), source.OtherShell)
	if err != nil {
		return nil, err
	}
	options := table.Options{Format: source.Format, Notify: source.Notify}
	for _, f := range fields {
		options.Columns = append(options.Columns, f.template.Columns()...)
		options.Optional = append(options.Optional, f.template.Optional()...)
	}
	rows, err := table.Read(name, data, options)
	var problems Problems
	for _, err := range split(err) {
		problems.add(0, err)
	}
	if len(rows) == 0 && err == nil {
		return nil, hint.Wrap(fmt.Errorf("%s has no rows of data", name),
			"a table has a header, and a row below it for each task")
	}
	if len(rows) == 0 {
		return nil, problems.sorted(name)
	}
	if err := checkUseOfColumns(fields, rows); err != nil {
		return nil, err
	}
	if err := bind(fields, rows, source.Locale); err != nil {
		return nil, err
	}
	build := func(i int) (Item, error) {
		item := Item{Line: rows[i].Line}
		err := fillAll(fields, &item.Task, rows[i])
		item.Task = item.Task.WithDefaults(source.Defaults)
		return item, err
	}
	m, err := assemble(name, len(rows), build, source, problems)
	if err != nil {
		return nil, err
	}
	m.rows = rows
	return m, nil
}

// checkUseOfColumns refuses templates that were meant to hold a row's values and do not.
func checkUseOfColumns(fields []field, rows []table.Row) error {
	for _, f := range fields {
		for _, name := range singleBraced(f.text) {
			if _, isColumn := table.Lookup(rows[0], name); isColumn {
				return hint.Wrap(fmt.Errorf("%s: {%s} has single braces, so it would not be filled in", f.name, name),
					`write {{%s}}; for the text itself, write {{"{"}}%[1]s}`, name)
			}
		}
	}
	withoutID := slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.part == idPart })
	if len(rows) > 1 && !anyVaries(withoutID) {
		names := slices.DeleteFunc(slices.Clone(rows[0].Names()), func(name string) bool { return name == "" })
		return hint.Wrap(errors.New("--task names no column, so every row would get the same task"),
			"write {{column}} where its value belongs; the columns are %q", names[:min(len(names), 30)])
	}
	return nil
}

// singleBraced returns the names in {name}. A shell's ${name} is none of them.
func singleBraced(template string) (names []string) {
	for at := range len(template) {
		if template[at] != '{' || at > 0 && strings.IndexByte("{$", template[at-1]) >= 0 {
			continue
		}
		rest := template[at+1:]
		if end := strings.IndexAny(rest, "{}"); end > 0 && rest[end] == '}' {
			names = append(names, strings.TrimSpace(rest[:end]))
		}
	}
	return names
}
