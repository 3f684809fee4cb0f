package table

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
)

// BenchmarkRead reads the same 100,000 rows from a CSV file and from a workbook.
func BenchmarkRead(b *testing.B) {
	for _, name := range []string{"rows.csv", "rows.xlsx"} {
		output := Output{Columns: []Column{
			{Name: "id", Untyped: true}, {Name: "day", Untyped: true},
			{Name: "amount", Untyped: true}, {Name: "text", Untyped: true},
		}}
		var rows [][]Cell
		for i := range 100_000 {
			rows = append(rows, []Cell{
				TextCell(fmt.Sprint(i)), TextCell("2024-03-05"), TextCell(fmt.Sprintf("%d.50", i%999)),
				TextCell(fmt.Sprintf("The printer on floor %d is out of paper again", i)),
			})
		}
		output.Rows = slices.Values(rows)
		var file bytes.Buffer
		if err := output.Write(&file, name); err != nil {
			b.Fatal(err)
		}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Read(name, file.Bytes(), Options{Columns: []string{"text"}}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
