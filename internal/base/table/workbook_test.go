package table

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"autoclaw/internal/base/hint"
)

// The workbooks in testdata were written by workbooks.py, and saved again by
// LibreOffice. formats.csv is LibreOffice's export of the cells as shown.

func readFile(t *testing.T, path string, options Options) ([]Row, error) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return Read(filepath.Base(path), data, options)
}

func expectShown(t *testing.T, csv string, workbooks ...string) {
	t.Helper()
	rows, err := readFile(t, csv, Options{})
	want := cells(rows, "shown")
	if err != nil || len(want) < 30 {
		t.Fatalf("%s has %d rows: %v", csv, len(want), err)
	}
	for _, path := range workbooks {
		rows, err := readFile(t, path, Options{})
		got := cells(rows, "shown")
		if err != nil || len(got) != len(want) {
			t.Fatalf("%s has %d rows: %v", path, len(got), err)
		}
		for i := range want {
			// Padding only aligns a cell.
			if strings.ReplaceAll(got[i], " ", "") != strings.ReplaceAll(want[i], " ", "") {
				t.Errorf("%s:%d: got %q, want %q", path, i+2, got[i], want[i])
			}
		}
	}
}

func TestCellsReadAsLibreOfficeShowsThem(t *testing.T) {
	expectShown(t, "testdata/formats.csv", "testdata/formats.openpyxl.xlsx", "testdata/formats.libreoffice.xlsx")
}

func TestAWorkbookAsPeopleLayItOut(t *testing.T) {
	var notices []string
	options := Options{
		Format:  Format{Sheet: "orders", SkipRows: []string{"totals"}},
		Columns: []string{"customer", "double"},
		Notify:  func(message string) { notices = append(notices, message) },
	}
	rows, err := readFile(t, "testdata/orders.libreoffice.xlsx", options)
	want := []string{"Ada", "2024-03-05", "4", "Ada", "2024-03-05", "6"}
	if got := cells(rows, "customer", "day", "double"); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if len(notices) != 1 || !strings.Contains(notices[0], ":6: left out 1 row") {
		t.Errorf("the notices are %q", notices)
	}

	for want, c := range map[string]struct {
		writer string
		format Format
	}{
		`several sheets have data: ["Orders" "Notes"]`: {"libreoffice", Format{}},
		`the sheets are ["Orders" "Empty" "Notes"]`:    {"libreoffice", Format{Sheet: "Sheet1"}},
		":7: this looks like a row of totals":          {"libreoffice", Format{Sheet: "Orders"}},
		"the formula in E4 has no stored result":       {"openpyxl", Format{Sheet: "Orders"}},
	} {
		options.Format = c.format
		_, err := readFile(t, "testdata/orders."+c.writer+".xlsx", options)
		if err == nil || !strings.Contains(hint.Text(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// withSheet returns a workbook whose sheet has this XML.
func withSheet(t testing.TB, sheet string, declaredSize uint64) []byte {
	var ours, changed bytes.Buffer
	if err := (&Output{Columns: []Column{{Name: "a"}}}).Write(&ours, "a.xlsx"); err != nil {
		t.Fatal(err)
	}
	in, _ := zip.NewReader(bytes.NewReader(ours.Bytes()), int64(ours.Len()))
	out := zip.NewWriter(&changed)
	for _, file := range in.File {
		switch {
		case !strings.Contains(file.Name, "sheet1"):
			_ = out.Copy(file)
		case declaredSize > 0:
			_, _ = out.CreateRaw(&zip.FileHeader{Name: file.Name, UncompressedSize64: declaredSize})
		default:
			part, _ := out.Create(file.Name)
			_, _ = io.WriteString(part, sheet)
		}
	}
	if err := out.Close(); err != nil {
		t.Fatal(err)
	}
	return changed.Bytes()
}

const otherWritersSheet = `<?xml version="1.0"?><x:worksheet xmlns:x="m"><!-- made by a library --><x:sheetData>
<x:row><x:c t='inlineStr'><x:is><x:t>a</x:t></x:is></x:c></x:row>
<x:row><x:c t="inlineStr"><x:is><x:r><x:t>東</x:t></x:r><x:r><x:t>京_x000D_
&lt;</x:t></x:r><x:rPh><x:t>トウキョウ</x:t></x:rPh></x:is></x:c></x:row>
<x:row><x:c t="str"><x:f>A1</x:f><x:v><![CDATA[1 < 2]]></x:v></x:c></x:row>
<x:row r="9"><x:c r="A9" t="e"><x:v>#N/A</x:v></x:c></x:row>
</x:sheetData></x:worksheet>`

func TestSheetsAsOtherLibrariesWriteThem(t *testing.T) {
	rows, err := Read("-", withSheet(t, otherWritersSheet, 0), Options{})
	if got := cells(rows, "a"); err != nil || !slices.Equal(got, []string{"東京\n<", "1 < 2", "#N/A"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestABrokenOrHugeWorkbookIsRefused(t *testing.T) {
	wide := strings.Repeat(`<row><c r="XFD1"><v>1</v></c></row>`, 2000)
	for want, data := range map[string][]byte{
		"damaged":         withSheet(t, strings.TrimSuffix(otherWritersSheet, "</x:worksheet>"), 0),
		"limit of 512 MB": withSheet(t, "", 10<<30),
		"million cells":   withSheet(t, "<sheetData>"+wide+"</sheetData>", 0),
	} {
		if _, err := Read("a.xlsx", data, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAWorkbookOfOursShowsTheTextThatItWasGiven(t *testing.T) {
	pieces := []string{"0", "1", "25", ",", ".", "-", "%", "$", "=", "_x000A_", "\x01", "<", "é", "😀", "2024-03-05"}
	rapid.Check(t, func(t *rapid.T) {
		want := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6).Draw(t, "pieces"), "")
		var file bytes.Buffer
		output := Output{[]Column{{Name: "a", Untyped: true}}, slices.Values([][]Cell{{TextCell(want)}})}
		if err := output.Write(&file, "a.xlsx"); err != nil {
			t.Fatal(err)
		}
		rows, err := Read("a.xlsx", file.Bytes(), Options{})
		if got := cells(rows, "a"); err != nil || !slices.Equal(got, []string{want}) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func sampleOutput() *Output {
	return &Output{
		Columns: []Column{
			{Name: "zip", Untyped: true}, {Name: "price", Untyped: true}, {Name: "day", Untyped: true},
			{Name: "said"}, {Name: "said"},
		},
		Rows: slices.Values([][]Cell{
			{TextCell("00501"), TextCell("-1.50"), TextCell("2024-03-05"), TextCell("=1+1"), BoolCell(true)},
			{TextCell("10001"), TextCell("12%"), TextCell(""), TextCell("Zoë, 7"), NumberCell("0.25")},
		}),
	}
}

func TestNoTextInACSVFileIsAFormula(t *testing.T) {
	var file strings.Builder
	err := sampleOutput().Write(&file, "a.CSV")
	want := "\ufeffzip,price,day,said,said (2)\r\n00501,-1.50,2024-03-05,'=1+1,true\r\n10001,12%,,\"Zoë, 7\",0.25\r\n"
	if err != nil || file.String() != want {
		t.Errorf("got %q, %v", file.String(), err)
	}
}

func FuzzSheet(f *testing.F) {
	f.Add(otherWritersSheet)
	f.Add(`<row r="1"><c r="A1" s="1"><v>1.5</v></c></row><mergeCell ref="A1:B9"/>`)
	f.Fuzz(func(t *testing.T, sheet string) {
		rows, _ := Read("a.xlsx", withSheet(t, sheet, 0), Options{})
		for _, row := range rows {
			if !validJSON(string(row.JSON())) {
				t.Errorf("the row is %s", row.JSON())
			}
		}
	})
}
