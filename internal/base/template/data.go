package template

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/locale"
	"autoclaw/internal/base/table"
	"autoclaw/internal/base/text"
)

// Data is what templates know of a whole table: its names, and how it writes numbers and dates.
// It is safe for concurrent use.
type Data struct {
	rows  []table.Row
	given *locale.Locale // nil if none was
	// formats returns the given locale, or else the default.
	formats func() (*locale.Locale, error)
	names   func() map[string]bool

	mu     sync.Mutex
	habits map[column][]locale.Convention
	// locales are those that templates have set, by tag.
	locales sync.Map
	// heading keeps the answers of headsGroups.
	heading sync.Map
	doubts  map[column]string
}

// localeVariable is the name whose {{let}} sets how values are written. Cells are read as before.
const localeVariable = "@locale"

// formatsOf returns the locale that a value names, or the usual one if it is empty.
func (d *Data) formatsOf(v operand) (func() (*locale.Locale, error), error) {
	tag, err := textOf(v)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(tag) == "" {
		return d.formats, nil
	}
	stored, _ := d.locales.LoadOrStore(tag, sync.OnceValues(func() (*locale.Locale, error) { return locale.Find(tag) }))
	formats := stored.(func() (*locale.Locale, error))
	_, err = formats()
	return formats, err
}

// Doubts describes the columns in which the locale has read a cell against the habit of all the others.
func (d *Data) Doubts() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Sorted(maps.Values(d.doubts))
}

// NewData describes rows. The tag is that of a locale, such as "de-CH", or empty.
func NewData(rows []table.Row, tag string) (*Data, error) {
	d := &Data{rows: rows, habits: map[column][]locale.Convention{}}
	d.formats = sync.OnceValues(func() (*locale.Locale, error) { return locale.Find(cmp.Or(tag, locale.Default)) })
	d.names = sync.OnceValue(d.collectNames)
	if tag == "" {
		return d, nil
	}
	var err error
	d.given, err = d.formats()
	return d, err
}

// collectNames returns the table's columns and keys at any depth, as nameKey spells them.
func (d *Data) collectNames() map[string]bool {
	const sampledRows, deepest = 50, 16
	names := map[string]bool{}
	var collect func(v table.Value, depth int)
	collect = func(v table.Value, depth int) {
		if depth > deepest {
			return
		}
		items, _ := v.Items()
		for _, item := range items {
			collect(item, depth+1)
		}
		for _, name := range v.Names() {
			// A nested key "1" must not take over the 1 in "qty + 1".
			if depth == 0 || strings.Trim(name, digits+".") != "" {
				names[nameKey(name)] = true
			}
			if field, ok := v.Field(name); ok {
				collect(field, depth+1)
			}
		}
	}
	for i, row := range d.rows {
		if i == sampledRows && table.FixedColumns(row) {
			break
		}
		collect(row, 0)
		if group, ok := row.Field(table.GroupRows); ok && !table.FixedColumns(row) {
			collect(group, 0)
		}
	}
	return names
}

// column is the place of a cell in every row.
type column struct {
	// lists names the lists that lead to the cell, each followed by listEnd.
	lists string
	// name is empty if the cell is an element of the last list.
	name  string
	dates bool
}

const listEnd = "\x00"

// number reads a cell as a number.
func (d *Data) number(c cell) (decimal, error) {
	plain, err := d.read(c, false)
	if err != nil {
		return decimal{}, err
	}
	number, _ := parseDecimal(plain)
	number.currency = locale.CurrencyOf(c.String())
	return number, nil
}

// date reads a cell as a date.
func (d *Data) date(c cell) (time.Time, error) {
	stamp, err := d.read(c, true)
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339, stamp)
}

// readings returns what a cell can mean. JSON and workbooks store some values in a form that leaves no doubt.
func (d *Data) readings(v table.Value, dates bool) []locale.Reading {
	date, isDate := table.Date(v)
	exact, isNumber := table.Number(v)
	switch {
	case isDate && dates:
		return []locale.Reading{{Value: date.Format(time.RFC3339)}}
	case isDate:
		return nil
	case dates:
		return locale.ReadDate(v.String(), d.given)
	case !isNumber:
		return locale.ReadNumber(v.String())
	}
	for _, reading := range locale.ReadNumber(exact) {
		if reading.Convention != locale.DecimalComma {
			return []locale.Reading{{Value: reading.Value}}
		}
	}
	return nil
}

// read returns the one thing that a cell means. If it could mean two, the locale decides, or else its column.
func (d *Data) read(c cell, dates bool) (string, error) {
	readings := d.readings(c.Value, dates)
	switch len(readings) {
	case 0:
		return "", unreadable(c, dates)
	case 1:
		return readings[0].Value, nil
	}
	var habits []locale.Convention
	if c.scope != nil {
		habits = d.habitsOf(column{c.scope.lists, c.field, dates})
	}
	usual := slices.IndexFunc(readings, func(r locale.Reading) bool {
		return len(habits) == 1 && habits[0] == r.Convention
	})
	for i, reading := range readings {
		if d.given == nil || !d.given.Follows(reading.Convention) {
			continue
		}
		if usual >= 0 && usual != i {
			d.doubt(column{name: c.field, dates: dates})
		}
		return reading.Value, nil
	}
	if usual >= 0 {
		return readings[usual].Value, nil
	}
	first, _, _ := strings.Cut(readings[0].Value, "T")
	second, _, _ := strings.Cut(readings[1].Value, "T")
	return "", hint.Wrap(fmt.Errorf("%s, which could be %s or %s", c.describe(), first, second),
		"say where the table was written with --locale, such as en-US, en-GB or de-DE")
}

func (d *Data) doubt(c column) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.doubts == nil {
		d.doubts = map[column]string{}
	}
	example := "1,234"
	if c.dates {
		example = "03/04/2027"
	}
	d.doubts[c] = fmt.Sprintf("in %s, cells like %s were read as --locale says, "+
		"but the others are written the other way: give the locale of the table, "+
		`and set that of the output with {{let @locale = "en-US"}}`, c.name, example)
}

func unreadable(c cell, dates bool) error {
	kind := "a number"
	if dates {
		kind = "a date"
	}
	if strings.TrimSpace(c.String()) == "" && c.name != "" {
		return hint.Wrap(fmt.Errorf("%s is empty, not %s", c.name, kind),
			"fill it in, test it with {{#if %s}}, or write (%[1]s | default 0)", c.name)
	}
	return fmt.Errorf("%s, which is not %s", c.describe(), kind)
}

func (c cell) describe() string {
	return fmt.Sprintf("%s is %q", cmp.Or(c.name, "the text"), text.Shorten(c.String(), 60))
}

// habitsOf returns the conventions that a column's unambiguous cells follow.
func (d *Data) habitsOf(c column) []locale.Convention {
	// A group's own cells and those of its rows are of the same columns.
	c.lists = strings.TrimPrefix(strings.ToLower(c.lists), table.GroupRows+listEnd)
	d.mu.Lock()
	defer d.mu.Unlock()
	habits, known := d.habits[c]
	if known {
		return habits
	}
	note := func(v table.Value) {
		readings := d.readings(v, c.dates)
		if len(readings) != 1 {
			return
		}
		if habit := readings[0].Convention; habit != locale.Any && !slices.Contains(habits, habit) {
			habits = append(habits, habit)
		}
	}
	for _, row := range d.rows {
		visitColumn(row, c.lists, c.name, note)
		visitColumn(row, table.GroupRows+listEnd+c.lists, c.name, note)
	}
	d.habits[c] = habits
	return habits
}

// visitColumn calls visit for each cell of v that is in the column.
func visitColumn(v table.Value, lists, name string, visit func(table.Value)) {
	listName, innerLists, nested := strings.Cut(lists, listEnd)
	if !nested {
		if field, found := fieldOf(v, name); found {
			visit(field)
		}
		return
	}
	if list, found := fieldOf(v, listName); found {
		for _, item := range elements(list) {
			visitColumn(item, innerLists, name, visit)
		}
	}
}

// fieldOf returns v itself for an empty name.
func fieldOf(v table.Value, name string) (table.Value, bool) {
	if name == "" {
		return v, true
	}
	return table.Lookup(v, name)
}
