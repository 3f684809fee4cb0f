package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"autoclaw/internal/base/hint"
)

// splitter cuts a delimited file into cells. encoding/csv will not do: it either
// refuses 5" as a value, or lets a quote that is never closed swallow the file.
type splitter struct {
	scanner
	separator byte
	// width is the number of cells to expect.
	width int
	// block is where the last rows' cells are.
	block []string
}

// withRoom returns block if it has room for n more, or else a new one. Few large allocations cost less than many small.
func withRoom[T any](block []T, n int) []T {
	if cap(block)-len(block) >= n {
		return block
	}
	return make([]T, 0, max(2*n, min(2*cap(block), 4096)))
}

// next returns the cells of one row. After an error it stands on the next line.
func (s *splitter) next() ([]string, error) {
	// A row takes only the room that it fills, since it may be far narrower than the header.
	s.block = withRoom(s.block, s.width)
	cells := s.block[len(s.block):]
	for {
		cell, err := s.cell(len(cells))
		if err != nil {
			s.advance(len(s.restOfLine()))
			s.take('\n')
			return nil, err
		}
		cells = append(cells, cell)
		if s.take('\n') || !s.take(s.separator) {
			if len(cells) <= cap(s.block)-len(s.block) {
				s.block = s.block[:len(s.block)+len(cells)]
			}
			return slices.Clip(cells), nil
		}
	}
}

func (s *splitter) cell(column int) (string, error) {
	rest := s.rest()
	if body, quoted := strings.CutPrefix(strings.TrimLeft(rest, " "), `"`); quoted {
		end := closingQuote(body)
		after := strings.TrimLeft(body[min(end+1, len(body)):], " ")
		if end < len(body) && (after == "" || after[0] == '\n' || after[0] == s.separator) {
			s.advance(len(rest) - len(after))
			if s.isDittoPair(body[:end], column) {
				return "", errDitto
			}
			return strings.ReplaceAll(body[:end], `""`, `"`), nil
		}
		if end == len(body) || strings.Contains(body[:end], "\n") {
			return "", errors.New("a quote is never closed")
		}
		// The quotes are part of the value, as in: "Emma" by Austen.
	}
	end := 0
	for end < len(rest) && rest[end] != s.separator && rest[end] != '\n' {
		end++
	}
	return s.advance(end), nil
}

// closingQuote returns the place of the first quote that is not doubled, or len(text).
func closingQuote(text string) int {
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			if !strings.HasPrefix(text[i+1:], `"`) {
				return i
			}
			i++
		}
	}
	return len(text)
}

// errDitto is for two ditto marks in a column, which read as the quotes around one long value.
var errDitto = errors.New(`a lone " opens a value that takes in the next row, as two ditto marks would`)

// isDittoPair reports whether a quoted value is really the rest of one row and
// the start of a later one, up to the same column.
func (s *splitter) isDittoPair(value string, column int) bool {
	lines := strings.Count(value, "\n")
	if lines == 0 || s.width < 2 || strings.Count(value, string(s.separator)) != lines*(s.width-1) {
		return false
	}
	if first, _, _ := strings.Cut(value, "\n"); strings.Count(first, string(s.separator)) != s.width-1-column {
		return false
	}
	value = strings.Trim(value, " ")
	edges := string(s.separator) + "\n"
	return strings.IndexByte(edges, value[0]) >= 0 && strings.IndexByte(edges, value[len(value)-1]) >= 0
}

// layout is how a delimited file is to be read.
type layout struct {
	header
	// spaced is true if a space follows each separator of the header.
	spaced bool
	body   splitter
}

// findHeader returns the first row that has all the columns under some
// separator, or else the row that comes nearest.
func findHeader(text string, options Options) layout {
	start := scanner{text: text, line: 1}
	separators := ",;\t|"
	first := strings.Trim(start.restOfLine(), `" `)
	if len(first) == len("sep=;") && strings.EqualFold(first[:4], "sep=") {
		separators = first[4:]
		start.advance(len(start.restOfLine()))
	}
	var best layout
	for _, separator := range []byte(separators) {
		s := splitter{scanner: start, separator: separator}
		for rows := 0; rows < headerSearch && s.at < len(text); rows++ {
			line := s.line
			if s.skipRule() {
				continue
			}
			cells, err := s.next()
			if err != nil || blank(cells) || strings.HasPrefix(cells[0], "#TYPE ") {
				continue
			}
			h := newHeader(line, cells, options)
			if h.betterThan(best.header) {
				best = layout{h, spaced(cells), s}
			}
			if len(h.missing) == 0 && h.absent == 0 {
				break
			}
		}
	}
	if len(best.names) == 1 {
		best.body.separator = '\n' // One column has no separator, so "Doe, Jo" needs no quotes.
	}
	return best
}

// skipRule passes a line that only draws a rule, such as Markdown's |---|:--|, or a fence around the table.
func (s *splitter) skipRule() bool {
	if s.at == len(s.text) || !strings.Contains("-=+|: `", s.text[s.at:s.at+1]) || !isRule(s.restOfLine()) {
		return false
	}
	s.advance(len(s.restOfLine()))
	s.take('\n')
	return true
}

func isRule(line string) bool {
	if language, isFence := strings.CutPrefix(line, "```"); isFence {
		return slices.Contains([]string{"", "csv", "tsv", "text", "md", "markdown"}, strings.TrimSpace(language))
	}
	has := func(mark string) bool { return strings.Contains(line, mark) }
	onlyMarks := strings.Trim(line, "-=+|:,;\t ") == ""
	return onlyMarks && slices.ContainsFunc([]string{"---", "===", "|-", "-|", ":-", "-:"}, has)
}

func readDelimited(name, text string, options Options) ([]Row, error) {
	l := findHeader(text, options)
	if err := l.check(name, options); err != nil {
		return nil, err
	}
	l.choose(options)
	s := &l.body
	s.width = len(l.names)
	// A table that is drawn in text pads its cells.
	drawn := s.skipRule() && s.separator == '|'
	allSpaced := l.spaced && !drawn
	rows := make([]Row, 0, strings.Count(text, "\n"))
	var records []record
	var problems []error
	for s.at < len(text) {
		if s.skipRule() {
			continue
		}
		line := s.line
		cells, err := s.next()
		if drawn {
			cells = undraw(cells)
		}
		if len(cells) > s.width && !blank(cells[s.width:]) {
			err = fmt.Errorf("the row has %d values, but the header on line %d has %d", len(cells), l.line, s.width)
		}
		switch {
		case err != nil && options.skips("", line):
		case err != nil:
			problems = append(problems, explainRow(fmt.Errorf("%s:%d: %w", name, line, err)))
		case !blank(cells) && !l.repeatedBy(cells):
			allSpaced = allSpaced && spaced(cells)
			records = append(withRoom(records, 1), record{header: &l.header, cells: cells})
			rows = append(rows, Row{&records[len(records)-1], line})
		}
	}
	if allSpaced {
		dropSeparatorSpaces(rows)
	}
	l.nameBlankColumns(rows)
	rows, err := screen(name, rows, cutOff(text, rows), options)
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		problems = append(problems, joined.Unwrap()...)
	}
	return rows, errors.Join(problems...)
}

func explainRow(err error) error {
	if errors.Is(err, errDitto) {
		return hint.Wrap(err, "write the value out in place of each ditto mark")
	}
	return hint.Wrap(err, `put a value that holds a separator or a quote in "quotes", and double the quotes inside it`)
}

// cutOff finds a last row that ends early, with no line feed, below rows that are all whole.
func cutOff(text string, rows []Row) map[int]doubt {
	if len(rows) == 0 || strings.HasSuffix(text, "\n") {
		return nil
	}
	isShort := func(row Row) bool {
		r := row.Value.(*record)
		return len(r.cells) < len(r.names) && !blank(r.names[len(r.cells):])
	}
	last := len(rows) - 1
	if slices.IndexFunc(rows, isShort) != last {
		return nil
	}
	return map[int]doubt{rows[last].Line: {cutRows, "the file ends in the middle of this row, so it may be cut off"}}
}

// undraw trims the cells of a Markdown table, and joins those that an escaped bar divided.
func undraw(cells []string) []string {
	var joined []string
	for i := 0; i < len(cells); i++ {
		cell := cells[i]
		for strings.HasSuffix(cell, `\`) && i+1 < len(cells) {
			i++
			cell = cell[:len(cell)-1] + "|" + cells[i]
		}
		joined = append(joined, strings.TrimSpace(cell))
	}
	return joined
}

// spaced reports whether a row was typed as "a, b, c". A cell with a separator or
// a quote in it was quoted, and has lost its space already.
func spaced(cells []string) bool {
	return !slices.ContainsFunc(cells[1:], func(cell string) bool {
		return cell != "" && cell[0] != ' ' && !strings.ContainsAny(cell, ",;\"\n")
	})
}

func dropSeparatorSpaces(rows []Row) {
	for _, row := range rows {
		cells := row.Value.(*record).cells
		for i := 1; i < len(cells); i++ {
			cells[i] = strings.TrimPrefix(cells[i], " ")
		}
	}
}
