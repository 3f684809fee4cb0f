package template

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/locale"
	"autoclaw/internal/base/table"
)

// maxSteps bounds the work that nested loops and sums can make of one row.
const maxSteps = 5_000_000

// operand is a cell, a decimal, a time.Time, a bool, or absent.
type operand any

// evaluator works out the expressions of one row.
type evaluator struct {
	data  *Data
	steps int
	// formats returns the locale that values are written in here.
	formats func() (*locale.Locale, error)
	// totals keeps each sum that depends on its list alone, since a loop may ask for it on every line.
	totals map[totalKey]operand
}

func (x *evaluator) spend(steps int) error {
	x.steps += steps
	if x.steps > maxSteps {
		return hint.Wrap(fmt.Errorf("the loops and sums take more than %d steps", maxSteps),
			"split the row's lists over several rows")
	}
	return nil
}

func (x *evaluator) evaluate(e *expression, s *scope) (operand, error) {
	switch {
	case e.constant != nil:
		return e.constant, nil
	case e.operation == "":
		return s.value(e.name)
	case isAggregate(e.operation):
		return x.aggregate(e, s)
	}
	first, err := x.evaluate(e.arguments[0], s)
	if err != nil {
		return nil, err
	}
	// What these skip is not worked out, so `qty and total / qty > 5` is safe.
	switch e.operation {
	case "not":
		return !holds(first), nil
	case "and", "&&", "or", "||":
		if stopsAtTrue := e.operation == "or" || e.operation == "||"; holds(first) == stopsAtTrue {
			return first, nil
		}
		return x.evaluate(e.arguments[1], s)
	case "default":
		if isBlank(first) {
			return x.evaluate(e.arguments[1], s)
		}
		return first, nil
	}
	arguments := []operand{first}
	for _, argument := range e.arguments[1:] {
		v, err := x.evaluate(argument, s)
		if err != nil {
			return nil, err
		}
		arguments = append(arguments, v)
	}
	switch e.operation {
	case "+", "-", "*", "/", "%":
		return x.arithmetic(first, e.operation, arguments[1])
	case "==", "!=":
		same, err := x.equal(first, arguments[1])
		return same == (e.operation == "=="), err
	case "<", "<=", ">", ">=":
		order, err := x.compare(first, arguments[1])
		if order == 0 {
			return strings.HasSuffix(e.operation, "="), err
		}
		return (order < 0) == strings.HasPrefix(e.operation, "<"), err
	}
	return x.format(e.operation, first, arguments[1:])
}

// holds reports whether a condition is true.
func holds(v operand) bool {
	switch v := v.(type) {
	case bool:
		return v
	case decimal:
		return v.value.Sign() != 0
	case cell:
		return len(elements(v.Value)) > 0 && !isZeroAmount(v.Value)
	case absent:
		return false
	}
	return true
}

// isZeroAmount reports whether a cell is a zero such as "0.00" or "€ 0". "000" is a code, not an amount.
func isZeroAmount(v table.Value) bool {
	if _, isList := v.Items(); isList || strings.Trim(v.String(), "0 ") == "" {
		return false
	}
	readings := locale.ReadNumber(v.String())
	return len(readings) > 0 && strings.Trim(readings[0].Value, "-0.") == ""
}

func isBlank(v operand) bool {
	c, isCell := v.(cell)
	return isAbsent(v) || isCell && strings.TrimSpace(c.String()) == ""
}

// textOf returns an operand as it is printed.
func textOf(v operand) (string, error) {
	switch v := v.(type) {
	case cell:
		return v.String(), nil
	case absent:
		return "", v.err()
	case bool:
		return strconv.FormatBool(v), nil
	case time.Time:
		if v.Hour()+v.Minute()+v.Second() == 0 {
			return v.Format(time.DateOnly), nil
		}
		return v.Format(time.DateTime), nil
	}
	return fmt.Sprint(v), nil
}

func (x *evaluator) number(v operand) (decimal, error) {
	switch v := v.(type) {
	case decimal:
		return v, nil
	case cell:
		return x.data.number(v)
	}
	return decimal{}, wrongKind(v, "a number")
}

func (x *evaluator) date(v operand) (time.Time, error) {
	switch v := v.(type) {
	case time.Time:
		return v, nil
	case cell:
		return x.data.date(v)
	}
	return time.Time{}, wrongKind(v, "a date")
}

func wrongKind(v operand, wanted string) error {
	shown, err := textOf(v)
	if err != nil {
		return err
	}
	return fmt.Errorf("%s is not %s", shown, wanted)
}

func (x *evaluator) isNumber(v operand) bool {
	c, isCell := v.(cell)
	_, isDecimal := v.(decimal)
	return isDecimal || isCell && len(x.data.readings(c.Value, false)) > 0
}

// isDate is false for 20270104, which is first of all a number.
func (x *evaluator) isDate(v operand) bool {
	c, isCell := v.(cell)
	_, isTime := v.(time.Time)
	return isTime || isCell && !x.isNumber(v) && len(x.data.readings(c.Value, true)) > 0
}

func (x *evaluator) arithmetic(a operand, operator string, b operand) (operand, error) {
	left, err := x.number(a)
	if err != nil && (operator == "+" || operator == "-") && x.isDate(a) {
		return x.dateArithmetic(a, operator, b)
	}
	if err != nil {
		return nil, err
	}
	right, err := x.number(b)
	if err != nil {
		return nil, err
	}
	return calculate(left, operator, right)
}

// dateArithmetic moves a date by some days, or counts the days between two.
func (x *evaluator) dateArithmetic(a operand, operator string, b operand) (operand, error) {
	date, err := x.date(a)
	if err != nil {
		return nil, err
	}
	if operator == "-" && x.isDate(b) {
		earlier, err := x.date(b)
		return wholeDecimal(dayNumber(date) - dayNumber(earlier)), err
	}
	number, err := x.number(b)
	if err != nil {
		return nil, err
	}
	days, whole := number.integer()
	if !whole {
		return nil, fmt.Errorf("a date moves by whole days, not by %s", number)
	}
	if operator == "-" {
		days = -days
	}
	return date.AddDate(0, 0, days), nil
}

func dayNumber(t time.Time) int {
	const secondsInDay = 24 * 60 * 60
	return int(time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC).Unix() / secondsInDay)
}

// compare orders two numbers or two dates.
func (x *evaluator) compare(a, b operand) (int, error) {
	if x.isDate(a) || x.isDate(b) {
		left, err := x.date(a)
		if err != nil {
			return 0, err
		}
		right, err := x.date(b)
		return left.Compare(right), err
	}
	left, err := x.number(a)
	if err != nil {
		return 0, err
	}
	right, err := x.number(b)
	if err != nil {
		return 0, err
	}
	return left.value.Cmp(right.value), nil
}

// equal compares cells as numbers or dates if both are, and else as text. With "007" in quotes, it is always text.
func (x *evaluator) equal(a, b operand) (bool, error) {
	for _, v := range []operand{a, b} {
		if missing, lacks := v.(absent); lacks {
			return false, missing.err()
		}
	}
	_, leftIsBool := a.(bool)
	_, rightIsBool := b.(bool)
	if leftIsBool || rightIsBool {
		return holds(a) == holds(b), nil
	}
	left, leftIsCell := a.(cell)
	right, rightIsCell := b.(cell)
	if leftIsCell && rightIsCell {
		if strings.TrimSpace(left.String()) == strings.TrimSpace(right.String()) {
			return true, nil
		}
		quoted := left.scope == nil || right.scope == nil
		numbers := !quoted && x.isNumber(a) && x.isNumber(b)
		if !numbers && (!x.isDate(a) || !x.isDate(b)) {
			return false, nil
		}
	}
	order, err := x.compare(a, b)
	return order == 0, err
}

// lineError is an error in a row of a group, which is on another line than the group's first.
type lineError struct {
	error
	line int
}

func (e lineError) Unwrap() error { return e.error }

// atLineOf notes the line of the table that an element is on, if it is known.
func atLineOf(element table.Value, err error) error {
	if row, isRow := element.(table.Row); isRow && err != nil && Line(err, 0) == 0 {
		return lineError{err, row.Line}
	}
	return err
}

// Line returns the line of the table that an error of Render is about, given that of the row.
// They differ in a group.
func Line(err error, rowLine int) int {
	if inGroup, ok := errors.AsType[lineError](err); ok {
		return inGroup.line
	}
	return rowLine
}
