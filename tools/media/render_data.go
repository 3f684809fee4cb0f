package media

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/render"
)

const dataOptionsExample = `{"sheet": "Orders", "encoding": "windows-1252", "skip_rows": "totals", "keep_rows": "7,9"}`

// dataOptions say how to read data_path. Few calls need them, so errors explain them and the schema does not.
type dataOptions render.TableFormat

func (dataOptions) JSONSchema() *jsonschema.Schema { return &jsonschema.Schema{Type: "object"} }

func (o *dataOptions) UnmarshalJSON(data []byte) error {
	errForm := errors.New(`the argument "data_options" must have some of the keys of ` + dataOptionsExample)
	var options map[string]any
	if json.Unmarshal(data, &options) != nil {
		return errForm
	}
	for key, value := range options {
		if value == nil {
			continue
		}
		given := fmt.Sprint(value)
		// Rows may come as a number, a list, or text with commas.
		rows := strings.FieldsFunc(given, func(r rune) bool { return strings.ContainsRune("[], ", r) })
		switch strings.ReplaceAll(strings.TrimLeft(key, "-"), "-", "_") {
		case "sheet":
			o.Sheet = given
		case "encoding":
			o.Encoding = given
		case "skip_rows":
			o.SkipRows = rows
		case "keep_rows":
			o.KeepRows = rows
		default:
			return errForm
		}
	}
	return nil
}

// withDataOptions adds, to a hint that names a table's flags, how a call gives them.
func withDataOptions(err error) error {
	if err == nil || !text.ContainsAny(hint.Text(err), "--sheet", "--encoding", "--skip-rows", "--keep-rows") {
		return err
	}
	return hint.Wrap(err, "%s. In this tool those go in data_options, as any of %s", hint.Of(err), dataOptionsExample)
}
