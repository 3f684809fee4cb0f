package template

import (
	"fmt"
	"strings"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/locale"
	"autoclaw/internal/base/table"
)

const functionNames = "sum count min max average round decimals abs default money number percent date upper lower"

// checkCall refuses an unknown function, or the wrong number of arguments.
func checkCall(e *expression) error {
	least, most := 1, 2
	var example string
	switch e.operation {
	case "sum", "average":
		example = e.operation + "(rows, qty * price)"
	case "count":
		example = "count(rows) or count(rows, qty > 1)"
	case "min", "max":
		most = maxExpressionBytes
		example = fmt.Sprintf("%s(rows, price) or %[1]s(price, 10)", e.operation)
	case "round":
		example = "round(price, 2)"
	case "number", "percent":
		example = "rate | " + e.operation + " 2"
	case "date":
		example = `day | date "D MMMM YYYY"`
	case "money":
		least, most = 2, 3
		example = `total | money "EUR"`
	case "default":
		least = 2
		example = "discount | default 0"
	case "abs", "decimals", "upper", "lower":
		most = 1
		example = e.operation + "(column)"
	default:
		names := strings.Fields(functionNames)
		return hint.Wrap(fmt.Errorf("there is no function %q", e.operation), "use %s", strings.Join(names, ", "))
	}
	if len(e.arguments) < least || len(e.arguments) > most {
		return hint.Wrap(fmt.Errorf("%s has the wrong number of arguments", e.operation), "write %s", example)
	}
	return nil
}

// format applies a function of one value.
func (x *evaluator) format(function string, v operand, options []operand) (operand, error) {
	var formatted string
	var err error
	switch function {
	case "upper":
		formatted, err = textOf(v)
		formatted = strings.ToUpper(formatted)
	case "lower":
		formatted, err = textOf(v)
		formatted = strings.ToLower(formatted)
	case "date":
		formatted, err = x.formatDate(v, options)
	case "money":
		formatted, err = x.formatMoney(v, options)
	case "number", "percent":
		formatted, err = x.formatNumber(v, options, function == "percent")
	case "decimals":
		_, places, err := x.currency(v)
		return wholeDecimal(places), err
	case "abs":
		number, err := x.number(v)
		if err != nil || number.value.Sign() >= 0 {
			return number, err
		}
		return calculate(wholeDecimal(0), "-", number)
	default:
		return x.rounded(v, options, 0)
	}
	return cell{Value: table.Text(formatted)}, err
}

// rounded rounds v to the places that the first option gives, or else to the usual number.
func (x *evaluator) rounded(v operand, options []operand, usual int) (decimal, error) {
	number, err := x.number(v)
	if err != nil {
		return number, err
	}
	if len(options) == 0 {
		return number.round(usual), nil
	}
	wanted, err := x.number(options[0])
	if err != nil {
		return number, err
	}
	places, whole := wanted.integer()
	if !whole || places < 0 || places > keptPlaces {
		return number, fmt.Errorf("a number has 0 to %d decimals, not %s", keptPlaces, wanted)
	}
	return number.round(places), nil
}

func (x *evaluator) formatNumber(v operand, options []operand, percent bool) (string, error) {
	number, err := x.number(v)
	if err == nil && percent {
		number, err = calculate(number, "*", wholeDecimal(100))
		number.places = 0
	}
	if err == nil && len(options) > 0 {
		number, err = x.rounded(number, options, 0)
	}
	if err != nil {
		return "", err
	}
	formats, err := x.formats()
	if err != nil {
		return "", err
	}
	if percent {
		return formats.Percent(number.String()), nil
	}
	return formats.Number(number.String()), nil
}

// currency returns a currency's code, and how many decimals it has.
func (x *evaluator) currency(v operand) (code string, places int, err error) {
	code, err = textOf(v)
	if err != nil {
		return "", 0, err
	}
	code = strings.ToUpper(strings.TrimSpace(code))
	formats, err := x.formats()
	if err != nil {
		return "", 0, err
	}
	places, err = formats.MinorUnits(code)
	return code, places, err
}

func (x *evaluator) formatMoney(v operand, options []operand) (string, error) {
	code, places, err := x.currency(options[0])
	if err != nil {
		return "", err
	}
	amount, err := x.rounded(v, options[1:], places)
	if err != nil {
		return "", err
	}
	if c, isCell := v.(cell); isCell && locale.DifferentCurrencies(amount.currency, code) {
		return "", hint.Wrap(fmt.Errorf("%s, which is not in %s", c.describe(), code),
			"correct the amount or the currency, or multiply it by a rate")
	}
	formats, err := x.formats()
	if err != nil {
		return "", err
	}
	return formats.Money(amount.String(), code), nil
}

func (x *evaluator) formatDate(v operand, options []operand) (string, error) {
	date, err := x.date(v)
	if err != nil {
		return "", err
	}
	pattern := ""
	if len(options) > 0 {
		pattern, err = textOf(options[0])
		if err != nil {
			return "", err
		}
	}
	formats, err := x.formats()
	if err != nil {
		return "", err
	}
	return formats.Date(date, pattern)
}

func isAggregate(function string) bool {
	return function == "sum" || function == "count" || function == "min" || function == "max" || function == "average"
}

// totalKey is a call of sum or its kin on one list.
type totalKey struct {
	call  *expression
	scope *scope
	field string
}

// aggregate works out sum, count, min, max or average: over a list, or for min and max over their arguments.
func (x *evaluator) aggregate(e *expression, s *scope) (operand, error) {
	first, err := x.evaluate(e.arguments[0], s)
	if err != nil {
		return nil, err
	}
	list, _ := first.(cell)
	key := totalKey{e, list.scope, list.field}
	if total, known := x.totals[key]; known {
		return total, nil
	}
	if !isList(list) {
		return x.extremeOfArguments(e, first, s)
	}
	if len(e.arguments) > 2 {
		return nil, fmt.Errorf("%s takes a list and one expression", e.operation)
	}
	total := accumulator{evaluator: x, function: e.operation}
	cacheable := list.scope != nil
	for i, item := range elements(list.Value) {
		inner := s.element(list, i, item)
		var term operand = cell{item, list.name, inner, ""}
		if len(e.arguments) == 2 {
			term, err = x.evaluate(e.arguments[1], inner)
		} else if e.operation == "count" {
			term = true
		}
		if err == nil {
			err = total.add(term)
		}
		if err != nil {
			return nil, atLineOf(item, err)
		}
		cacheable = cacheable && !inner.leaked
	}
	result, err := total.result()
	if err == nil && cacheable {
		x.totals[key] = result
	}
	return result, err
}

// isList is also true of an object, which PowerShell saves in place of a list of one.
func isList(c cell) bool {
	if c.Value == nil {
		return false
	}
	_, hasItems := c.Items()
	return hasItems || len(c.Names()) > 0
}

func (x *evaluator) extremeOfArguments(e *expression, first operand, s *scope) (operand, error) {
	if e.operation != "min" && e.operation != "max" || len(e.arguments) == 1 {
		return nil, hint.Wrap(wrongKind(first, "a list"),
			"write %s(rows, column), with the rows grouped by a column (--group-by, group_by)", e.operation)
	}
	extreme := accumulator{evaluator: x, function: e.operation}
	for _, argument := range e.arguments {
		term, err := x.evaluate(argument, s)
		if err != nil {
			return nil, err
		}
		if err := extreme.add(term); err != nil {
			return nil, err
		}
	}
	return extreme.result()
}

// accumulator is an aggregate of the terms so far.
type accumulator struct {
	*evaluator
	function string
	count    int
	total    operand
}

func (a *accumulator) add(term operand) (err error) {
	if err := a.spend(1); err != nil {
		return err
	}
	if a.function == "count" {
		if holds(term) {
			a.count++
		}
		return nil
	}
	a.count++
	isExtreme := a.function == "min" || a.function == "max"
	if isExtreme && a.isDate(term) {
		term, err = a.date(term)
	} else {
		term, err = a.number(term)
	}
	switch {
	case err != nil:
	case a.total == nil:
		a.total = term
	case isExtreme:
		var order int
		order, err = a.compare(term, a.total)
		if a.function == "min" && order < 0 || a.function == "max" && order > 0 {
			a.total = term
		}
	default:
		a.total, err = a.arithmetic(a.total, "+", term)
	}
	return err
}

func (a *accumulator) result() (operand, error) {
	switch {
	case a.function == "count" || a.function == "sum" && a.count == 0:
		return wholeDecimal(a.count), nil
	case a.count == 0:
		return nil, fmt.Errorf("an empty list has no %s", a.function)
	case a.function == "average":
		return a.arithmetic(a.total, "/", wholeDecimal(a.count))
	}
	return a.total, nil
}
