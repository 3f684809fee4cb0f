package office

import (
	"archive/zip"
	"bufio"
	"fmt"
	"html"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
)

// maxCellText is the most UTF-16 units that Excel takes in a cell.
const maxCellText = 32_767

// Cell is a cell to write. One of the kind Text is never a formula.
type Cell struct {
	// Text is what the cell shows.
	Text string
	Value
	// Format is the code that shows a Number or a Date, or "" for General.
	Format string
}

// DateValue returns the value of a cell with this date.
func DateValue(day time.Time) Value { return Value{Kind: Date, Number: serialOf(day)} }

const (
	declaration   = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	schemas       = "http://schemas.openxmlformats.org/"
	spreadsheetML = schemas + "spreadsheetml/2006/main"
	relations     = schemas + "officeDocument/2006/relationships"
	contentType   = "application/vnd.openxmlformats-officedocument.spreadsheetml."

	contentTypesPart = `<Types xmlns="` + schemas + `package/2006/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Default Extension="xml" ContentType="application/xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + contentType + `sheet.main+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + contentType + `worksheet+xml"/>` +
		`<Override PartName="/xl/styles.xml" ContentType="` + contentType + `styles+xml"/></Types>`
	rootRelationshipsPart = `<Relationships xmlns="` + schemas + `package/2006/relationships">` +
		`<Relationship Id="rId1" Type="` + relations + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`
	workbookPart = `<workbook xmlns="` + spreadsheetML + `" xmlns:r="` + relations + `">` +
		`<bookViews><workbookView/></bookViews>` +
		`<sheets><sheet name="Results" sheetId="1" r:id="rId1"/></sheets></workbook>`
	workbookRelationshipsPart = `<Relationships xmlns="` + schemas + `package/2006/relationships">` +
		`<Relationship Id="rId1" Type="` + relations + `/worksheet" Target="worksheets/sheet1.xml"/>` +
		`<Relationship Id="rId2" Type="` + relations + `/styles" Target="styles.xml"/></Relationships>`
	frozenHeader = `<sheetViews><sheetView workbookViewId="0">` +
		`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>`
)

// The cell styles that every workbook of ours has. Those with number formats follow.
const (
	plainStyle = iota
	headerStyle
	// quotedStyle keeps text such as =1+1 from becoming a formula when someone edits the cell.
	quotedStyle
	// wrappedStyle is for text that has several lines, or is wider than any column.
	wrappedStyle
	firstFormatStyle
)

// BookWriter writes a workbook of one sheet, with a bold header that stays in view.
// A sheet begins with its size, so each row is measured before any is written.
type BookWriter struct {
	header []string
	// widths has the length of each column's longest value, so that no number shows as ####.
	widths []int
	rows   int
	// formats has the codes that the sheet uses.
	formats []string
}

// NewBookWriter returns a writer for a sheet with these columns.
func NewBookWriter(header []string) *BookWriter {
	s := &BookWriter{header: header}
	for _, name := range header {
		const filterButton = 2
		s.widths = append(s.widths, utf8.RuneCountInString(name)+filterButton)
	}
	return s
}

// widestColumn is in characters.
const widestColumn = 60

// Measure makes room for a row.
func (s *BookWriter) Measure(row []Cell) {
	s.rows++
	for column, cell := range row {
		if s.widths[column] < widestColumn {
			s.widths[column] = max(s.widths[column], utf8.RuneCountInString(cell.Text))
		}
	}
}

// Write writes the workbook, with the rows that were measured.
func (s *BookWriter) Write(w io.Writer, rows iter.Seq[[]Cell]) error {
	if s.rows >= maxRows || len(s.header) > maxColumns {
		return hint.Wrap(fmt.Errorf("%d rows of %d columns do not fit in a sheet", s.rows, len(s.header)),
			"write a .csv file")
	}
	files := zip.NewWriter(w)
	files.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, flate.DefaultCompression)
	})
	fixed := func(content string) func(*bufio.Writer) {
		return func(out *bufio.Writer) { put(out, content) }
	}
	for _, part := range []struct {
		name  string
		write func(*bufio.Writer)
	}{
		{"[Content_Types].xml", fixed(contentTypesPart)},
		{"_rels/.rels", fixed(rootRelationshipsPart)},
		{"xl/workbook.xml", fixed(workbookPart)},
		{"xl/_rels/workbook.xml.rels", fixed(workbookRelationshipsPart)},
		{"xl/worksheets/sheet1.xml", func(out *bufio.Writer) { s.writeSheet(out, rows) }},
		{"xl/styles.xml", s.writeStyles},
	} {
		file, err := files.CreateHeader(&zip.FileHeader{Name: part.name, Method: zip.Deflate, Modified: time.Now()})
		if err != nil {
			return err
		}
		out := bufio.NewWriterSize(file, 64<<10)
		put(out, declaration)
		part.write(out)
		if err := out.Flush(); err != nil {
			return err
		}
	}
	return files.Close()
}

// put leaves any error for Flush to report.
func put(out *bufio.Writer, parts ...string) {
	for _, part := range parts {
		_, _ = out.WriteString(part)
	}
}

func (s *BookWriter) writeSheet(out *bufio.Writer, rows iter.Seq[[]Cell]) {
	last := ColumnName(len(s.header)-1) + strconv.Itoa(s.rows+1)
	put(out, `<worksheet xmlns="`+spreadsheetML+`"><dimension ref="A1:`, last, `"/>`, frozenHeader, "<cols>")
	for column, width := range s.widths {
		width = min(width, widestColumn) + 3
		put(out, fmt.Sprintf(`<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, column+1, width))
	}
	headerLines := 1
	for _, name := range s.header {
		headerLines = max(headerLines, linesOf(name))
	}
	put(out, `</cols><sheetData><row r="1"`, heightFor(headerLines), ">")
	for column, name := range s.header {
		writeText(out, ColumnName(column)+"1", name, headerStyle)
	}
	put(out, "</row>")
	line := 1
	for row := range rows {
		line++
		number := strconv.Itoa(line)
		lines := 1
		for _, cell := range row {
			lines = max(lines, linesOf(cell.Text))
		}
		put(out, `<row r="`, number, `"`, heightFor(lines), ">")
		for column, cell := range row {
			s.writeCell(out, ColumnName(column)+number, cell)
		}
		put(out, "</row>")
	}
	put(out, `</sheetData><autoFilter ref="A1:`, last, `"/></worksheet>`)
}

// linesOf returns about how many lines a text takes in the widest column.
func linesOf(content string) (lines int) {
	for line := range strings.Lines(content) {
		lines += 1 + max(utf8.RuneCountInString(strings.TrimRight(line, "\r\n"))-1, 0)/widestColumn
	}
	return lines
}

// heightFor returns a row's attributes. Not every program fits a row to its text, and Excel does so without limit.
func heightFor(lines int) string {
	const points, mostLines = 15, 8
	if lines <= 1 {
		return ""
	}
	return ` ht="` + strconv.Itoa(points*min(lines, mostLines)) + `" customHeight="1"`
}

func (s *BookWriter) writeCell(out *bufio.Writer, reference string, cell Cell) {
	number := strconv.FormatFloat(cell.Number, 'g', -1, 64)
	switch {
	case cell.Kind == Boolean:
		put(out, `<c r="`, reference, `" s="0" t="b"><v>`, number, "</v></c>")
	case cell.Kind == Number || cell.Kind == Date:
		put(out, `<c r="`, reference, `" s="`, strconv.Itoa(s.style(cell.Format)), `"><v>`, number, "</v></c>")
	case cell.Text == "":
	case strings.ContainsRune("=+-@", rune(cell.Text[0])):
		writeText(out, reference, cell.Text, quotedStyle)
	case linesOf(cell.Text) > 1:
		writeText(out, reference, cell.Text, wrappedStyle)
	default:
		writeText(out, reference, cell.Text, plainStyle)
	}
}

func (s *BookWriter) style(format string) int {
	if format == "" {
		return plainStyle
	}
	if !slices.Contains(s.formats, format) {
		s.formats = append(s.formats, format)
	}
	return firstFormatStyle + slices.Index(s.formats, format)
}

func writeText(out *bufio.Writer, reference, content string, style int) {
	put(out, `<c r="`, reference, `" s="`, strconv.Itoa(style), `" t="inlineStr"><is><t xml:space="preserve">`)
	content = fitCell(content)
	for i, r := range content {
		switch {
		case r == '<' || r == '>' || r == '&':
			put(out, html.EscapeString(string(r)))
		case r == '\r':
			put(out, "&#13;")
		case r < ' ' && r != '\n' && r != '\t', r == 0xFFFE, r == 0xFFFF, r == '_' && looksEscaped(content[i:]):
			put(out, fmt.Sprintf("_x%04X_", r))
		default:
			_, _ = out.WriteRune(r) // Flush reports any error.
		}
	}
	put(out, "</t></is></c>")
}

func looksEscaped(s string) bool {
	return len(s) >= len("_x000D_") && s[1] == 'x' && s[6] == '_' &&
		strings.Trim(s[2:6], "0123456789abcdefABCDEF") == ""
}

// fitCell cuts text that Excel would refuse the whole workbook for.
func fitCell(content string) string {
	if len(content) <= maxCellText {
		return content
	}
	units := 0
	for i, r := range content {
		units += utf16.RuneLen(r)
		if units >= maxCellText {
			return content[:i] + text.Ellipsis
		}
	}
	return content
}

func (s *BookWriter) writeStyles(out *bufio.Writer) {
	const firstCustomFormat = 164
	put(out, `<styleSheet xmlns="`+spreadsheetML+`">`, fmt.Sprintf(`<numFmts count="%d">`, len(s.formats)))
	for i, code := range s.formats {
		put(out, fmt.Sprintf(`<numFmt numFmtId="%d" formatCode="%s"/>`, firstCustomFormat+i, html.EscapeString(code)))
	}
	const (
		font    = `<sz val="11"/><name val="Calibri"/></font>`
		rest    = ` fillId="0" borderId="0" xfId="0" applyAlignment="1">`
		top     = `<alignment vertical="top"/></xf>`
		wrapped = `<alignment vertical="top" wrapText="1"/></xf>`
	)
	put(out, `</numFmts><fonts count="2"><font>`+font+`<font><b/>`+font+`</fonts>`,
		`<fills count="2"><fill><patternFill patternType="none"/></fill>`,
		`<fill><patternFill patternType="gray125"/></fill></fills>`,
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>`,
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>`,
		fmt.Sprintf(`<cellXfs count="%d">`, firstFormatStyle+len(s.formats)),
		`<xf numFmtId="0" fontId="0"`+rest+top,
		`<xf numFmtId="0" fontId="1" applyFont="1"`+rest+wrapped,
		`<xf numFmtId="0" fontId="0" quotePrefix="1"`+rest+wrapped,
		`<xf numFmtId="0" fontId="0"`+rest+wrapped)
	for i := range s.formats {
		put(out, fmt.Sprintf(`<xf numFmtId="%d" fontId="0" applyNumberFormat="1"`, firstCustomFormat+i), rest+top)
	}
	put(out, `</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>`,
		"</styleSheet>")
}
