package report

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"testing"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/base/office"
	"autoclaw/internal/base/table"
)

func TestAWorkbookIsHandedBackWithTheValuesBehindItsText(t *testing.T) {
	number := func(value float64, format string) table.Cell {
		return table.Cell{Value: office.Value{Kind: office.Number, Number: value}, Format: format}
	}
	cells := []table.Cell{
		number(7709.08, `"$"#,##0`), number(46297, "dd/mm/yyyy"), number(501, "00000"), number(1.5, "[h]:mm"),
		table.TextCell("10001"), table.BoolCell(true), table.TextCell("a note under no name"),
	}
	source := table.Output{Rows: slices.Values([][]table.Cell{cells, cells})}
	for _, name := range []string{"net", "day", "zip", "took", "code", "paid", "", "last"} {
		source.Columns = append(source.Columns, table.Column{Name: name})
	}
	var data bytes.Buffer
	if err := source.Write(&data, "in.xlsx"); err != nil {
		t.Fatal(err)
	}
	m, err := batch.ReadTable("in.xlsx", data.Bytes(), batch.Templates{Task: "{{net}}"}, batch.Source{})
	if err == nil {
		m, err = m.Select(batch.Selection{Limit: 1})
	}
	if err != nil {
		t.Fatal(err)
	}
	complete := func(context.Context, agent.Task) agent.Result { return agent.Result{Status: agent.Completed} }
	summary, err := batch.Run(t.Context(), m, complete, batch.Options{Results: filepath.Join(t.TempDir(), "r.jsonl")})
	if err != nil {
		t.Fatal(err)
	}
	for name, load := range map[string]func() (*Report, error){
		"batch":  func() (*Report, error) { return OfRun(m, summary) },
		"report": func() (*Report, error) { return Load(summary.Results) },
	} {
		r, err := load()
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		var out bytes.Buffer
		if err := r.WriteTable(&out, "out.xlsx"); err != nil {
			t.Fatal(err)
		}
		rows, err := table.Read("out.xlsx", out.Bytes(), table.Options{})
		if err != nil || len(rows) == 0 {
			t.Fatalf("%s: %d rows, %v", name, len(rows), err)
		}
		const want = `{"net":[7709.08,"\"$\"#,##0"],"day":[46297,"dd/mm/yyyy"],"zip":[501,"00000"],` +
			`"took":[1.5,"[h]:mm"],"paid":true}`
		for _, row := range rows {
			if string(row.Types()) != want || !bytes.Contains(row.JSON(), []byte(`"(column G)":"a note`)) {
				t.Errorf("%s: got %s and %s", name, row.JSON(), row.Types())
			}
		}
	}
}
