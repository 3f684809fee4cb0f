package table

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
)

// The kinds of row that may be no data. Format.SkipRows and KeepRows name them.
const (
	totalsRows = "totals"
	cutRows    = "cut"
	hiddenRows = "hidden"
)

// doubt is a reason to think that a row is no data.
type doubt struct{ kind, reason string }

func (f Format) skips(kind string, line int) bool { return lists(f.SkipRows, kind, line) }
func (f Format) keeps(kind string, line int) bool { return lists(f.KeepRows, kind, line) }

func lists(list []string, kind string, line int) bool {
	return len(list) > 0 && (slices.Contains(list, kind) || slices.Contains(list, strconv.Itoa(line)))
}

func (f Format) checkRowLists() error {
	for _, item := range slices.Concat(f.SkipRows, f.KeepRows) {
		if _, err := strconv.Atoi(item); err != nil && item != totalsRows && item != cutRows && item != hiddenRows {
			return hint.Wrap(fmt.Errorf("%q names no rows", item),
				"--skip-rows and --keep-rows take line numbers, totals, cut and hidden")
		}
	}
	return nil
}

// screen drops the rows that the options skip, and refuses each doubtful row
// that they do not keep. Doubts has the reader's own, by line.
func screen(name string, rows []Row, doubts map[int]doubt, options Options) ([]Row, error) {
	dropped := map[int]bool{}
	totals := totalsFinder{rows: rows}
	var problems []error
	for i, row := range rows {
		d := doubts[row.Line]
		if reason := totals.examine(i); reason != "" {
			d = doubt{totalsRows, reason}
		}
		switch {
		case options.keeps(d.kind, row.Line):
		case options.skips(d.kind, row.Line):
			dropped[i] = true
		case d.kind != "":
			dropped[i] = true
			err := fmt.Errorf("%s:%d: %s: %s", name, row.Line, d.reason, text.Line(row.String(), 60))
			problems = append(problems, hint.Wrap(err,
				"leave it out with --skip-rows %s, or use it as data with --keep-rows %d", d.kind, row.Line))
		}
	}
	kept := rows[:0]
	for i, row := range rows {
		if !dropped[i] {
			kept = append(kept, row)
		}
	}
	return kept, errors.Join(problems...)
}

// totalsFinder looks at a table's rows in order.
type totalsFinder struct {
	rows []Row
	// sums has each column's sum over the first summed rows, and groupSums that since the last totals row.
	sums, groupSums []float64
	summed          int
	// inFooter is set from a totals row or a footer until the next row of data.
	inFooter bool
}

// examine says why row i looks like a line of totals or a footer, or returns "".
func (t *totalsFinder) examine(i int) string {
	r, ok := t.rows[i].Value.(*record)
	if !ok || i == 0 {
		return ""
	}
	reason := ""
	if t.isTotals(i, r) {
		reason = "this looks like a row of totals"
		t.sumUpTo(i)
		t.summed++
		clear(t.groupSums)
	} else if t.isFooter(i, r) {
		reason = "this looks like a note below the table"
	}
	t.inFooter = reason != ""
	return reason
}

// nearEnd leaves room for a few lines of notes below a table.
func (t *totalsFinder) nearEnd(i int) bool { return i >= len(t.rows)-5 }

func (t *totalsFinder) isTotals(i int, r *record) bool {
	first := r.firstFilled()
	if first < 0 {
		return false
	}
	last := i == len(t.rows)-1
	exact, mentioned := totalsLabel(r.cells[first])
	if !mentioned && !last {
		return false
	}
	numbers, words := 0, 0
	for column, cell := range r.cells {
		if _, ok := r.amount(column); ok {
			numbers++
		} else if strings.TrimSpace(cell) != "" {
			words++
		}
	}
	hasGap := r.filled() < t.rows[0].Value.(*record).filled()
	switch {
	case numbers == 0:
		return exact && words == 1 && hasGap && t.nearEnd(i)
	case exact && words == 1 && (last || hasGap):
		return true
	case exact:
		// A subtotal among the rows of a narrow table has no empty cell to give it away.
		return t.addsUp(i, r) && (last || hasGap || words == 1 && i > 1)
	case mentioned:
		return words == 1 && (hasGap && last || (hasGap || last) && t.addsUp(i, r))
	}
	unlabelled := words == 0 && first > t.rows[0].Value.(*record).firstFilled()
	return unlabelled && i > 1 && t.addsUp(i, r)
}

// isFooter finds a lone cell below a gap or the totals, such as "Exported on 5 March", and psql's "(3 rows)".
func (t *totalsFinder) isFooter(i int, r *record) bool {
	if !t.nearEnd(i) || r.filled() != 1 || len(r.names) < 2 {
		return false
	}
	if note := strings.TrimSpace(r.cells[0]); strings.HasPrefix(note, "(") && strings.Contains(note, " row") {
		return true
	}
	if slices.ContainsFunc(t.rows[i:], func(row Row) bool { return row.Value.(*record).filled() > 1 }) {
		return false
	}
	// In a file with a gap after every row, a gap means nothing.
	return t.inFooter || t.gapAbove(i) && !t.gapAbove(i-1) && t.rows[i-1].Value.(*record).filled() > 1
}

func (t *totalsFinder) gapAbove(i int) bool {
	return i > 0 && t.rows[i].Line > t.rows[i-1].Line+1+strings.Count(t.rows[i-1].String(), "\n")
}

// addsUp reports whether a number in row i is the sum of those above it.
func (t *totalsFinder) addsUp(i int, r *record) bool {
	t.sumUpTo(i)
	for column := range min(len(r.cells), len(t.sums)) {
		amount, ok := r.amount(column)
		const rounding = 0.0101
		if ok && amount != 0 && min(math.Abs(amount-t.sums[column]), math.Abs(amount-t.groupSums[column])) < rounding {
			return true
		}
	}
	return false
}

func (t *totalsFinder) sumUpTo(end int) {
	for ; t.summed < end; t.summed++ {
		r := t.rows[t.summed].Value.(*record)
		if t.sums == nil {
			t.sums = make([]float64, len(r.names))
			t.groupSums = make([]float64, len(r.names))
		}
		for column := range min(len(r.cells), len(t.sums)) {
			amount, _ := r.amount(column)
			t.sums[column] += amount
			t.groupSums[column] += amount
		}
	}
}

// totalsLabel reports whether a cell is a word for "total", and whether it has one, as "East total" does.
func totalsLabel(cell string) (exact, mentioned bool) {
	const (
		longest = 40
		words   = " total totals subtotal subtotals sum summe gesamt gesamtsumme gesamtergebnis zwischensumme " +
			"insgesamt somme totaux totale totaal totalt totales suma soma summa razem celkem toplam итого всего " +
			"合计 总计 小计 合計 総計 總計 小計 합계 총계 "
	)
	if len(cell) > longest || !strings.ContainsFunc(cell, unicode.IsLetter) {
		return false, false
	}
	exact = true
	for word := range strings.FieldsFuncSeq(strings.ToLower(cell), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if strings.Contains(words, " "+word+" ") {
			mentioned = true
		} else if word != "grand" && word != "sub" && word != "general" && word != "général" {
			exact = false
		}
	}
	return exact && mentioned, mentioned
}

func (r *record) firstFilled() int {
	return slices.IndexFunc(r.cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

func (r *record) filled() (count int) {
	for _, cell := range r.cells {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

// amount reads a cell such as "$1,234.50" or "1.234,50 €". It only serves to spot totals, so it may guess.
func (r *record) amount(column int) (float64, bool) {
	if number, ok := r.cell(column).(numberCell); ok {
		return number.value.Number, true
	}
	digits := strings.TrimFunc(r.cells[column], func(c rune) bool {
		return unicode.IsSpace(c) || unicode.Is(unicode.Sc, c) || c == '%'
	})
	if digits == "" || strings.Trim(digits, "0123456789.,'- \u00a0\u202f") != "" {
		return 0, false
	}
	point := strings.LastIndexAny(digits, ".,")
	if point >= 0 && len(digits)-point == len(",000") && digits[point] == ',' {
		point = -1
	}
	var plain []byte
	for i, c := range []byte(digits) {
		if i == point {
			plain = append(plain, '.')
		} else if c == '-' || c >= '0' && c <= '9' {
			plain = append(plain, c)
		}
	}
	amount, err := strconv.ParseFloat(string(plain), 64)
	return amount, err == nil
}
