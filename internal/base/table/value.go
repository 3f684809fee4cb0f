package table

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"autoclaw/internal/base/office"
)

// Value is a row, a cell, or something nested in a cell. It is safe for
// concurrent use.
type Value interface {
	// String returns text as typed, null as "", and anything nested as compact JSON.
	String() string
	// Field returns the named column or key, whatever its case and spacing.
	Field(name string) (Value, bool)
	// Names returns the columns or keys.
	Names() []string
	// Items returns the elements, if the value is a list.
	Items() ([]Value, bool)
}

// Lookup finds a field by a dotted path such as "customer.name" or "items.0".
// A name that has dots in it comes before a nested one.
func Lookup(v Value, path string) (Value, bool) {
	if field, ok := child(v, path); ok {
		return field, true
	}
	for dot := strings.LastIndexByte(path, '.'); dot > 0; dot = strings.LastIndexByte(path[:dot], '.') {
		if field, ok := child(v, path[:dot]); ok {
			return Lookup(field, path[dot+1:])
		}
	}
	return nil, false
}

func child(v Value, name string) (Value, bool) {
	if field, ok := v.Field(name); ok {
		return field, true
	}
	if i, err := strconv.Atoi(name); err == nil {
		if items, _ := v.Items(); i >= 0 && i < len(items) {
			return items[i], true
		}
	}
	return nil, false
}

// JSON returns the row as an object. Columns with one name are numbered, and empty ones with none are left out.
func (r Row) JSON() json.RawMessage {
	cells, ok := r.Value.(*record)
	if !ok {
		return json.RawMessage(r.String())
	}
	object := append(make([]byte, 0, 256), '{')
	for i, name := range cells.keys {
		if name == "" {
			continue
		}
		if len(object) > 1 {
			object = append(object, ',')
		}
		object = append(gjson.AppendJSONString(object, name), ':')
		object = gjson.AppendJSONString(object, cells.cell(i).String())
	}
	return append(object, '}')
}

// FromJSON returns the value that valid JSON text has.
func FromJSON(text string) Value { return jsonValue(strings.TrimSpace(text)) }

// FixedColumns reports whether v is a row, or a group of rows, of a file with a
// header. A name that such a row lacks is a mistake, while a JSON object may leave a key out.
func FixedColumns(v Value) bool {
	switch v := v.(type) {
	case Row:
		return FixedColumns(v.Value)
	case *group:
		return FixedColumns(v.Value)
	case *record:
		return true
	}
	return false
}

// Number returns the decimal form of a JSON number or a workbook's numeric
// cell, however the sheet shows it: "0.125" for 13%.
func Number(v Value) (string, bool) {
	switch v := v.(type) {
	case jsonValue:
		return string(v), v[0] == '-' || v[0] >= '0' && v[0] <= '9'
	case numberCell:
		return office.Decimal(v.value.Number), v.value.Kind == office.Number
	}
	return "", false
}

// Date returns the value of a workbook's date cell.
func Date(v Value) (time.Time, bool) {
	if cell, ok := v.(numberCell); ok && cell.value.Kind == office.Date {
		return cell.value.Time(), true
	}
	return time.Time{}, false
}

// numberCell is a workbook's number or date, which prints as the sheet shows it.
type numberCell struct {
	Text
	value office.Value
}

// Text is a cell. One that holds JSON has that value's fields and items, which
// is how a CSV file nests a list.
type Text string

func (t Text) String() string { return string(t) }

// Field implements Value.
func (t Text) Field(name string) (Value, bool) { return t.nested().Field(name) }

// Names implements Value.
func (t Text) Names() []string { return t.nested().Names() }

// Items implements Value.
func (t Text) Items() ([]Value, bool) { return t.nested().Items() }

func (t Text) nested() jsonValue {
	text := strings.TrimSpace(string(t))
	if text == "" || text[0] != '{' && text[0] != '[' || !validJSON(text) {
		return "null"
	}
	return jsonValue(text)
}

// jsonValue is valid JSON text. It is parsed on demand, so that a large table
// takes little more memory than its file.
type jsonValue string

func (j jsonValue) String() string {
	switch j[0] {
	case '"':
		return gjson.Parse(string(j)).Str
	case '{', '[':
		return gjson.Get(string(j), "@ugly").Raw
	case 'n':
		return ""
	}
	return string(j)
}

func (j jsonValue) fields() (names []string, values []jsonValue) {
	if j[0] == '{' {
		for key, value := range gjson.Parse(string(j)).ForEach {
			names = append(names, key.Str)
			values = append(values, jsonValue(value.Raw))
		}
	}
	return names, values
}

func (j jsonValue) Field(name string) (Value, bool) {
	names, values := j.fields()
	i := indexOf(names, name)
	if i < 0 {
		return nil, false
	}
	if names[i] == "meta" {
		if types := slices.Index(names, "metaTypes"); types >= 0 {
			return typedObject{values[i], values[types]}, true
		}
	}
	return values[i], true
}

func (j jsonValue) Names() []string {
	names, _ := j.fields()
	return names
}

func (j jsonValue) Items() ([]Value, bool) {
	if j[0] != '[' {
		return nil, false
	}
	var items []Value
	for _, item := range gjson.Parse(string(j)).ForEach {
		items = append(items, jsonValue(item.Raw))
	}
	return items, true
}

// record is a row of a sheet or a delimited file. It can have fewer cells than columns.
type record struct {
	*header
	cells []string
	// sheetRow is nil but for a sheet.
	sheetRow *office.Row
}

func (r *record) String() string         { return strings.Join(r.cells, ", ") }
func (r *record) Names() []string        { return r.names }
func (r *record) Items() ([]Value, bool) { return nil, false }

func (r *record) Field(name string) (Value, bool) {
	i := r.indexOf(name)
	return r.cell(i), i >= 0
}

func (r *record) cell(i int) Value {
	switch {
	case i < 0 || i >= len(r.cells):
		return Text("")
	case r.sheetRow != nil && r.sheetRow.Values != nil:
		if value := r.sheetRow.Values[i]; value.Kind == office.Number || value.Kind == office.Date {
			return numberCell{Text(r.cells[i]), value}
		}
	}
	return Text(r.cells[i])
}

// group is its first row, with the list of all its rows as one more field.
type group struct {
	Value
	rows []Value
}

func (g *group) Field(name string) (Value, bool) {
	if sameName(name, GroupRows) {
		return list{Text(strconv.Itoa(len(g.rows))), g.rows}, true
	}
	return g.Value.Field(name)
}

// RowsOf returns the rows of a group, or nil for any other value.
func RowsOf(v Value) []Value {
	switch v := v.(type) {
	case Row:
		return RowsOf(v.Value)
	case *group:
		return v.rows
	}
	return nil
}

// list prints as its length.
type list struct {
	Text
	items []Value
}

func (l list) Items() ([]Value, bool) { return l.items, true }

// indexOf prefers the exact name, for tables with both "id" and "ID".
func indexOf(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) }); i >= 0 {
		return i
	}
	name = tidy(name)
	return slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(tidy(n), name) })
}

func sameName(a, b string) bool { return strings.EqualFold(tidy(a), tidy(b)) }

func tidy(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return name
	}
	return norm.NFC.String(strings.Join(strings.Fields(name), " "))
}
