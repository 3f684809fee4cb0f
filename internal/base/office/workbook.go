package office

import (
	"cmp"
	"path"
	"slices"
	"time"
)

// Book is an open workbook.
type Book struct {
	// Sheets lists the worksheets in order.
	Sheets []Sheet

	parts   archive
	strings []string
	// formats has the number format of each cell style, and codes its code.
	formats  []*numberFormat
	codes    []string
	date1904 bool
	// recalculates says that the writer left the formulas for Excel to work out.
	recalculates bool
	// cells counts those that have been read, the gaps between them included.
	cells int
}

// Sheet is one tab of a workbook.
type Sheet struct {
	Name   string
	Hidden bool
	part   string
}

// OpenBook reads a workbook's list of sheets, and what they share.
func OpenBook(data []byte) (*Book, error) {
	parts, err := openArchive(data)
	if err != nil {
		return nil, err
	}
	if err := parts.checkSize(); err != nil {
		return nil, err
	}
	b := &Book{parts: parts}
	main := parts.mainPart()
	if err := b.readSheetList(main); err != nil {
		return nil, err
	}
	if found := parts.related(main, "styles"); found != nil {
		if err := b.readStyles(found[0]); err != nil {
			return nil, err
		}
	}
	if found := parts.related(main, "sharedStrings"); found != nil {
		if err := b.readStrings(found[0]); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *Book) readSheetList(part string) error {
	var workbook struct {
		Properties struct {
			Date1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			ID    string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := b.parts.decode(part, &workbook); err != nil {
		return err
	}
	b.date1904 = workbook.Properties.Date1904
	b.recalculates = workbook.Calculation.OnLoad
	worksheets := map[string]string{}
	for _, r := range b.parts.relationships(part) {
		if path.Base(r.Type) == "worksheet" {
			worksheets[r.ID] = r.Target
		}
	}
	for _, sheet := range workbook.Sheets {
		target := worksheets[sheet.ID]
		// Reading one part for many sheets would get round the limit on what a file unpacks to.
		delete(worksheets, sheet.ID)
		if target != "" && !slices.ContainsFunc(b.Sheets, func(s Sheet) bool { return s.part == target }) {
			b.Sheets = append(b.Sheets, Sheet{sheet.Name, cmp.Or(sheet.State, "visible") != "visible", target})
		}
	}
	return nil
}

func (b *Book) readStyles(part string) error {
	var styles struct {
		Formats []struct {
			ID   int    `xml:"numFmtId,attr"`
			Code string `xml:"formatCode,attr"`
		} `xml:"numFmts>numFmt"`
		Cells []struct {
			Format int `xml:"numFmtId,attr"`
		} `xml:"cellXfs>xf"`
	}
	if err := b.parts.decode(part, &styles); err != nil {
		return err
	}
	formats := map[int]*numberFormat{}
	codes := map[int]string{}
	for _, format := range styles.Formats {
		codes[format.ID] = format.Code
	}
	for _, style := range styles.Cells {
		id := style.Format
		if _, parsed := formats[id]; !parsed {
			codes[id] = cmp.Or(codes[id], builtinFormat(id))
			formats[id] = parseFormat(codes[id])
			if formats[id] == nil {
				codes[id] = ""
			}
		}
		b.formats = append(b.formats, formats[id])
		b.codes = append(b.codes, codes[id])
	}
	return nil
}

// Formats has a workbook's format codes, and nothing else of it.
type Formats []string

// Formats returns the codes that the workbook's values are shown with.
func (b *Book) Formats() Formats { return b.codes }

// Cell returns a cell that was read, as one to write.
func (f Formats) Cell(shown string, value Value) Cell {
	cell := Cell{Text: shown, Value: value}
	if value.style >= 0 && int(value.style) < len(f) {
		cell.Format = f[value.style]
	}
	// Excel and LibreOffice number the days before March 1900 differently.
	const march1900 = 61
	if value.Kind == Date && value.Number >= 1 && value.Number < march1900 {
		return Cell{Text: shown}
	}
	return cell
}

func (b *Book) readStrings(name string) error {
	part, err := b.parts.open(name, maxUnpacked)
	if err != nil {
		return err
	}
	defer func() { _ = part.Close() }()
	t := newTags(part)
	for t.next() {
		if string(t.name) != "si" {
			continue
		}
		if len(b.strings) == maxCells {
			return tooManyCells()
		}
		b.strings = append(b.strings, richText(t, "/si"))
	}
	return t.close()
}

// richText joins the runs of a string, up to its end tag. It leaves out the phonetic guide of Japanese text.
func richText(t *tags, end string) string {
	if t.empty {
		return ""
	}
	var first string
	var joined []byte
	phonetic := false
	for t.next() && string(t.name) != end {
		switch string(t.name) {
		case "rPh":
			phonetic = !t.empty
		case "/rPh":
			phonetic = false
		case "t":
			if phonetic {
				continue
			}
			if first == "" {
				first = t.text()
			} else {
				joined = append(joined, t.text()...)
			}
		}
	}
	return cellText(first + string(joined))
}

// epoch is day zero of a workbook's dates, from March 1900 on.
func epoch() time.Time { return time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC) }

// serial returns the days since the epoch for a date cell's number.
func (b *Book) serial(number float64) float64 {
	const daysTo1904, leapDay1900 = 1462, 60
	switch {
	case b.date1904:
		return number + daysTo1904
	case number >= 1 && number < leapDay1900:
		return number + 1 // Excel counts a 29 February 1900.
	}
	return number
}
