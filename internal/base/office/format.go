package office

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// isoDateFormat stands for the formats that follow the reader's own settings, and so have no one spelling.
const isoDateFormat = "yyyy-mm-dd"

// builtinFormat returns the code of a format that a file names only by its number.
func builtinFormat(id int) string {
	codes := map[int]string{
		1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00",
		5: "#,##0;(#,##0)", 6: "#,##0;(#,##0)", 7: "#,##0.00;(#,##0.00)", 8: "#,##0.00;(#,##0.00)",
		12: "# ?/?", 13: "# ??/??", 14: isoDateFormat, 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy",
		18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: isoDateFormat + " hh:mm",
		32: "h:mm", 33: "h:mm:ss", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0",
		37: "#,##0;(#,##0)", 38: "#,##0;(#,##0)", 39: "#,##0.00;(#,##0.00)", 40: "#,##0.00;(#,##0.00)",
		41: "#,##0;(#,##0)", 42: "#,##0;(#,##0)", 43: "#,##0.00;(#,##0.00)", 44: "#,##0.00;(#,##0.00)",
	}
	if code, ok := codes[id]; ok {
		return code
	}
	if id >= 27 && id <= 36 || id >= 50 && id <= 58 {
		return isoDateFormat // The dates of Chinese, Japanese and Korean Excel.
	}
	return "General"
}

// numberFormat is a parsed format code such as `#,##0.00;(#,##0.00)`. Nil is General.
type numberFormat struct{ sections []section }

// section is the part of a format code for positive numbers, negative ones or zero.
type section struct {
	tokens []token
	// comparison and threshold are those of a condition such as [>=100].
	comparison string
	threshold  float64
	isDate     bool
}

type tokenKind uint8

const (
	literalToken tokenKind = iota
	generalToken
	// digitToken is 0, # or ?.
	digitToken
	pointToken
	commaToken
	percentToken
	exponentToken
	slashToken
	// dateToken is a run of y, m, d, h or s, and elapsedToken one in brackets.
	dateToken
	elapsedToken
	meridiemToken
)

type token struct {
	kind tokenKind
	text string
}

// maxFormat is Excel's limit on the length of a format code.
const maxFormat = 255

func parseFormat(code string) *numberFormat {
	lower := strings.ToLower(code)
	switch {
	case code == "" || lower == "general" || code == "@" || utf8.RuneCountInString(code) > maxFormat:
		return nil
	case strings.Contains(lower, "[$-f800]") || strings.Contains(lower, "[$-x-sysdate]"):
		code = isoDateFormat
	}
	f := &numberFormat{sections: make([]section, 1)}
	for code != "" {
		if code[0] == ';' {
			f.sections = append(f.sections, section{})
			code = code[1:]
			continue
		}
		code = f.sections[len(f.sections)-1].readToken(code)
	}
	// The last of several sections may be for text.
	last := len(f.sections) - 1
	if last > 0 && strings.HasSuffix(strings.TrimRight(lower, "_-) "), "@") {
		f.sections = f.sections[:last]
	}
	return f
}

func (s *section) add(kind tokenKind, text string) { s.tokens = append(s.tokens, token{kind, text}) }

// readToken adds the token at the start of code, and returns the rest.
func (s *section) readToken(code string) string {
	_, size := utf8.DecodeRuneInString(code)
	first, rest := code[:size], code[size:]
	for _, word := range []token{
		{generalToken, "General"}, {generalToken, "@"}, {meridiemToken, "AM/PM"}, {meridiemToken, "A/P"},
		{exponentToken, "E+"}, {exponentToken, "E-"}, {pointToken, "."}, {commaToken, ","}, {percentToken, "%"},
		{slashToken, "/"}, {digitToken, "0"}, {digitToken, "#"}, {digitToken, "?"},
	} {
		if n := len(word.text); len(code) >= n && strings.EqualFold(code[:n], word.text) {
			s.add(word.kind, code[:n])
			return code[n:]
		}
	}
	switch letter := strings.ToLower(first); letter {
	case `"`:
		quoted, after, _ := strings.Cut(rest, `"`)
		s.add(literalToken, quoted)
		return after
	case "[":
		inside, after, _ := strings.Cut(rest, "]")
		s.readBracket(inside)
		return after
	case `\`, "_", "*":
		// The last two only pad the cell with the next character's width, or with that character.
		_, size := utf8.DecodeRuneInString(rest)
		if letter == `\` {
			s.add(literalToken, rest[:size])
		}
		return rest[size:]
	case "y", "m", "d", "h", "s":
		after := strings.TrimLeft(code, letter+strings.ToUpper(letter))
		s.add(dateToken, strings.Repeat(letter, len(code)-len(after)))
		s.isDate = true
		return after
	}
	s.add(literalToken, first)
	return rest
}

// readBracket reads a currency, an elapsed time or a condition. Colours and languages are ignored.
func (s *section) readBracket(inside string) {
	lower := strings.ToLower(inside)
	number := strings.TrimLeft(inside, "<>=")
	switch {
	case strings.HasPrefix(inside, "$"):
		symbol, _, _ := strings.Cut(inside[1:], "-")
		s.add(literalToken, symbol)
	case lower != "" && strings.Trim(lower, "hms") == "":
		s.add(elapsedToken, lower)
		s.isDate = true
	case number != inside:
		s.comparison = strings.TrimSuffix(inside, number)
		s.threshold, _ = strconv.ParseFloat(number, 64)
	}
}

func (s *section) accepts(number float64) bool {
	return number < s.threshold && strings.Contains(s.comparison, "<") ||
		number > s.threshold && strings.Contains(s.comparison, ">") ||
		number == s.threshold && strings.Contains(s.comparison, "=")
}

// choose returns the section for a number, and whether a minus sign is needed before it.
func (f *numberFormat) choose(number float64) (s *section, minus bool) {
	all := f.sections
	if all[0].comparison != "" {
		for i := range all {
			if all[i].comparison == "" || all[i].accepts(number) {
				onlyNegative := strings.HasPrefix(all[i].comparison, "<") && all[i].threshold <= 0
				return &all[i], number < 0 && !onlyNegative
			}
		}
	}
	switch {
	case number < 0 && len(all) > 1:
		return &all[1], false
	case number == 0 && len(all) > 2:
		return &all[2], false
	}
	return &all[0], number < 0
}

// show returns a number as the sheet shows it. Serial is the same number as a date.
func (f *numberFormat) show(number, serial float64) (string, Value) {
	const lastDay = 2_958_466
	value := Value{Kind: Number, Number: number}
	if f == nil {
		return Decimal(number), value
	}
	s, minus := f.choose(number)
	var shown string
	switch {
	case !s.isDate:
		shown = s.showNumber(math.Abs(number))
	case math.Abs(serial) >= lastDay || number < 0 && !s.has(elapsedToken):
		return Decimal(number), value // Excel shows ####.
	default:
		shown = s.showDate(math.Abs(number), serial)
		if !s.has(elapsedToken) {
			value = Value{Kind: Date, Number: serial}
		}
	}
	shown = strings.TrimSpace(shown)
	if minus && strings.ContainsAny(shown, "123456789") {
		shown = "-" + shown
	}
	return shown, value
}

func (s *section) has(kind tokenKind) bool { return indexOfKind(s.tokens, kind) < len(s.tokens) }

// indexOfKind returns len(tokens) if none is of that kind.
func indexOfKind(tokens []token, kind tokenKind) int {
	for i, t := range tokens {
		if t.kind == kind {
			return i
		}
	}
	return len(tokens)
}

// Decimal writes a number with the 15 digits that a sheet keeps, so 0.1+0.2 is 0.3.
// Unlike a narrow cell, it never shortens a long code to 1.23E+11.
func Decimal(number float64) string {
	shortest := strconv.FormatFloat(number, 'f', -1, 64)
	if len(shortest) <= 15 {
		return shortest
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'e', 14, 64), 64)
	if size := math.Abs(rounded); size >= 1e21 || size < 1e-9 {
		return strconv.FormatFloat(rounded, 'E', -1, 64)
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// ValueOf returns the value of a cell with this number and format code, which says whether it is a date.
func ValueOf(number float64, code string) Value {
	_, value := parseFormat(code).show(number, number)
	return value
}

// Show returns a number as a cell with this format code shows it.
func Show(number float64, code string) string {
	shown, _ := parseFormat(code).show(number, number)
	return shown
}
