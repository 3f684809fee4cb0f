package table

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"autoclaw/internal/base/office"
)

// Types returns what a workbook's row has behind the text in [Row.JSON], or nil for any other row. It
// is an object with the same keys, for the cells that are not text: true, or [7.5, "FORMAT CODE"].
func (r Row) Types() json.RawMessage {
	cells, ok := r.Value.(*record)
	if !ok || cells.sheetRow == nil {
		return nil
	}
	object := []byte{'{'}
	for i, name := range cells.keys[:min(len(cells.keys), len(cells.cells))] {
		cell := cells.formats.Cell(cells.cells[i], cells.sheetRow.Values[i])
		if name == "" || cell.Kind == office.Text || cell.Kind == office.Uncalculated {
			continue
		}
		if len(object) > 1 {
			object = append(object, ',')
		}
		object = append(gjson.AppendJSONString(object, name), ':')
		if cell.Kind == office.Boolean {
			object = strconv.AppendBool(object, cell.Number != 0)
			continue
		}
		object = strconv.AppendFloat(append(object, '['), cell.Number, 'g', -1, 64)
		object = append(gjson.AppendJSONString(append(object, ','), cell.Format), ']')
	}
	return append(object, '}')
}

// WithType gives a cell of text the value that [Row.Types] has for it.
func WithType(cell Cell, value gjson.Result) Cell {
	if value.IsBool() {
		cell.Value = BoolCell(value.Bool()).Value
	} else if parts := value.Array(); len(parts) == 2 {
		cell.Value = office.Value{Kind: office.Number, Number: parts[0].Num}
		cell.Format = parts[1].Str
		if cell.Format == "" {
			cell.Format = NumberCell(cell.Text).Format // The digits of a long whole number all show.
		}
	}
	return cell
}

// typedObject is the meta of a batch's result: a workbook's row as the sheet showed it, with its [Row.Types].
// Its cells compute as the workbook's do, and not by their rounded text.
type typedObject struct {
	jsonValue
	types jsonValue
}

func (o typedObject) Field(name string) (Value, bool) {
	names, values := o.fields()
	i := indexOf(names, name)
	if i < 0 {
		return nil, false
	}
	typed, types := o.types.fields()
	if j := slices.Index(typed, names[i]); j >= 0 {
		if parts := gjson.Parse(string(types[j])).Array(); len(parts) == 2 {
			return numberCell{Text(values[i].String()), office.ValueOf(parts[0].Num, parts[1].Str)}, true
		}
	}
	return values[i], true
}
