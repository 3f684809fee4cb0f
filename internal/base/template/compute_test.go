package template

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"autoclaw/internal/base/table"
)

// fillAll returns what a template makes of each row of a table, joined by ";", or the first error.
func fillAll(source, file, tag, groupBy string) string {
	t, err := Parse("t", source, Plain)
	if err != nil {
		return "error: " + err.Error()
	}
	options := table.Options{Columns: t.Columns(), Optional: t.Optional(), GroupBy: groupBy}
	rows, err := table.Read("data", []byte(file), options)
	if err != nil {
		return "error: " + err.Error()
	}
	data, err := NewData(rows, tag)
	if err == nil {
		t, err = t.Bind(data)
	}
	if err != nil {
		return "error: " + err.Error()
	}
	var filled []string
	for _, row := range rows {
		got, err := t.Render(row)
		if err != nil {
			return fmt.Sprintf("error: line %d: %v", Line(err, row.Line), err)
		}
		filled = append(filled, got)
	}
	return strings.NewReplacer("\u00a0", " ", "\u202f", " ").Replace(strings.Join(filled, ";"))
}

// expect wants an error to contain what follows "error: ", and anything else to be equal.
func expect(t *testing.T, source, got, want string) {
	t.Helper()
	part, wantsError := strings.CutPrefix(want, "error: ")
	if wantsError && strings.HasPrefix(got, "error: ") && strings.Contains(got, part) || got == want {
		return
	}
	t.Errorf("%s: got %q, want %q", source, got, want)
}

func TestExpressions(t *testing.T) {
	const row = `[{"qty": 3, "price": "19.99", "rate": "19%", "id": "007", "cur": "eur", "none": "",
		"day": "4 Jan 2027",
		"due": "2027-02-03", "tiny": 1.005, "unit-price": 2, "Price (EUR)": 4, "Unit Cost": 5, "count": 6, "2026": 7,
		"items": [{"n": 1, "p": 0.1}, {"n": 2, "p": 0.1}], "ns": [3, 1, 2], "empty": [], "who": {"e-mail": "a@b"}}]`
	for source, want := range map[string]string{
		"{{qty * price}} {{0.1 + 0.2}} {{2 * 1.50}} {{10 / 4}} {{10 / 3 * 3}}":    "59.97 0.3 3.00 2.5 10",
		"{{1 + 2 * 3}} {{(1 + 2) * -3}} {{8 - 2 - 1}} {{7 % 2}} {{200 * 19%}}":    "7 -9 5 1 38",
		"{{1 / 3}} {{round(tiny, 2)}} {{round(-2.5)}} {{round(-0.001, 2)}}":       "0.3333333333333333 1.01 -3 0.00",
		"{{unit-price * qty}} {{Price (EUR) * 2}} {{unit cost+1}} {{2026 - qty}}": "6 8 6 4",
		"{{who.e-mail | upper}} {{[Unit Cost] / 2}} {{count + count(items)}}":     "A@B 2.5 8",
		"{{sum(items, n * p)}} {{sum(ns)}} {{sum(empty, n)}} {{average(ns)}}":     "0.3 6 0 2",
		"{{min(ns)}} {{max(items, n * qty)}} {{min(qty, 2)}} {{max(day, due)}}":   "1 6 2 2027-02-03",
		"{{count(items, n > 1)}} {{abs(0 - qty)}} {{(none | default 0) + 1}}":     "1 3 1",
		"{{#each items}}{{sum(items, n) - n}}{{@index + 1}}{{/each}}":             "2112",
		"{{#each ns}}{{count(ns, . < ../.)}}{{/each}}":                            "201",
		"{{let a = qty * 2}}\n{{#if a}}{{let a = a + 1}}{{a}}{{/if}}{{a}}":        "76",
		`{{id == 7}} {{id == "7"}} {{cur != 'EUR'}} {{day == "2027-01-04"}}`:      "true false true true",
		`{{qty >= 3 and price < 100}} {{not none or 1 / 0}} {{due <= day}}`:       "true true false",
		"{{#if qty > 5}}a{{else if qty > 2}}b{{else}}c{{/if}}":                    "b",
		"{{#if is-paid}}a{{/if}}{{#if absent or not qty}}b{{/if}}":                "",
		"{{day + 30}} {{due - day}}":                                              "2027-02-03 30",
		`{{day | date "ddd Do MMM YY [at] HH:mm"}}`:                               "Mon 4th Jan 27 at 00:00",
		`{{1234.5 | money cur}} {{-5 | money "CHF"}} {{99.5 | money "JPY"}}`:      "€1,234.50 -CHF 5.00 ¥100",
		"{{1234.567 | number 2}} {{1000 | number}} {{rate | percent}}":            "1,234.57 1,000 19%",

		"{{qty / 0}}":                     "error: {{qty / 0}}: it divides by zero",
		"a\n{{qty * cur}}":                `error: line 2: {{qty * cur}}: cur is "eur", which is not a number`,
		"{{none + 1}}":                    "error: none is empty",
		"{{#if nope > 1}}{{/if}}":         `error: no column "nope"`,
		`{{#if nope == "a"}}{{/if}}`:      `error: no column "nope"`,
		"{{#if cur < 1}}{{/if}}":          "error: not a number",
		`{{#if cur = "a"}}{{/if}}`:        `error: is not expected`,
		"{{qty *}}":                       "error: ends too soon",
		"{{qty | mony}}":                  `error: no function "mony"`,
		"{{qty | money}}":                 "error: wrong number of arguments",
		`{{qty | money "EURO"}}`:          "error: not a currency",
		`{{day | date "DD/mm/YYYY"}}`:     "error: mm is minutes",
		`{{day | date "%d"}}`:             "error: no part of a date",
		"{{sum(qty)}}":                    "error: not a list",
		"{{max(empty)}}":                  "error: empty list",
		"{{qty | number 1000000000}}":     "error: decimals",
		"{{#each qty + 1}}{{.}}{{/each}}": "error: not a list",
	} {
		expect(t, source, fillAll(source, row, "", ""), want)
	}
}

func TestAnAmbiguousCellFollowsTheLocaleOrItsColumn(t *testing.T) {
	const number, date = "{{v + 0}}", `{{v | date "YYYY-MM-DD"}}`
	for _, c := range []struct{ source, file, tag, want string }{
		{number, "v\n1,234\n", "", "error: line 2: " + number + `: v is "1,234", which could be 1234 or 1.234`},
		{number, "v\n1,234\n", "en-US", "1234"},
		{number, "v\n1,234\n", "de", "1.234"},
		{number, "v\n1,234\n12,5\n", "", "1.234;12.5"},
		{number, "v\n1,234\n7\n12.5\n", "", "1234;7;12.5"},
		{number, "v\n1,234\n12,5\n12.5\n", "", "error: could be"},
		{number, "v;w\n1,234;12,5\n", "", "error: could be"},
		{number, "v\n1.234,50\n", "en-US", "1234.50"},
		{number, `[{"v": 1.234}]`, "de", "1.234"},
		{"{{sum(l, v)}}", `[{"l": [{"v": "1.000"}]}, {"l": [{"v": "2,5"}]}]`, "", "1000;2.5"},
		{date, "v\n03/04/2027\n", "", "error: could be 2027-04-03 or 2027-03-04"},
		{date, "v\n03/04/2027\n", "en-GB", "2027-04-03"},
		{date, "v\n03/04/2027\n04/25/2027\n", "", "2027-03-04;2027-04-25"},
		{`{{let @locale = l}}{{v | money "EUR"}}`, "v;l\n1.234;en-US\n1.234;fr\n", "de", "€1,234.00;1 234,00 €"},
		{`{{#if v}}{{let @locale = "de"}}{{v | number}}{{/if}} {{v | number}}`, "v\n1.5\n", "", "1,5 1.5"},
		{`{{let @locale = v}}`, "v\nGerman\n", "", `error: "German" is not known`},
		{`{{v | money "USD"}}`, "v\n$5\n€ 5\n", "", `error: v is "€ 5", which is not in USD`},
		{date, "v\n31/02/2027\n", "", "error: not a date"},
		{date, "v\n2027-01-04\n", "xx", "error: not known"},
	} {
		expect(t, c.file, fillAll(c.source, c.file, c.tag, ""), c.want)
	}
}

func TestALocaleThatGoesAgainstItsColumnIsADoubt(t *testing.T) {
	rows, err := table.Read("data", []byte("v\n03/04/2027\n25/04/2027\n"), table.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for tag, want := range map[string]int{"en-US": 1, "en-GB": 0, "": 0} {
		data, _ := NewData(rows, tag)
		parsed, _ := Parse("t", "{{v | date}}", Plain)
		bound, _ := parsed.Bind(data)
		if _, err := bound.Render(rows[0]); err != nil || len(data.Doubts()) != want {
			t.Errorf("%q: %v, with doubts %q", tag, err, data.Doubts())
		}
	}
}

func TestTablesAndGroups(t *testing.T) {
	const orders = "Orders of May\n\norder;unit price;qty;note\nA;1.000;2;\nB;2,50;1;x\nA;3,10;1;\nB;4;many;\n"
	for _, c := range []struct{ source, groupBy, want string }{
		{"{{unit price * 2}}", "", "2000;5.00;6.20;8"},
		{"{{sum(rows, unit price)}} {{rows.0.unit price | number}}", "order", "1003.10 1,000;6.50 2.50"},
		{"{{sum(rows, unit price * qty)}}", "order", "error: line 7: "},
		{"{{#each rows}}{{qty + 1}}{{/each}}", "order", "error: line 7: "},
		{"{{order}}{{#if note}}!{{/if}}", "", "A;B!;A;B"},
		{"{{order}}{{#if Nte}}!{{/if}}", "", `error: {{#if Nte}}: no column "Nte"`},
		{"{{order}}{{#if false}}{{#unless Nte}}!{{/unless}}{{/if}}", "", `error: no column "Nte"`},
		{"{{#each rows}}{{#if Nte}}!{{/if}}{{/each}}", "order", `error: no column "Nte"`},
		{"{{count(rows, Nte)}}", "order", `error: no column "Nte"`},
		{"{{order}}{{#if note.urgent}}!{{/if}}", "", "A;B;A;B"},
		{"{{sum(rows, qty)}}", "", `error: no column "rows"`},
	} {
		expect(t, c.source, fillAll(c.source, orders, "", c.groupBy), c.want)
	}
}

func TestAGroupsOwnColumnsAreThoseInWhichItsRowsAgree(t *testing.T) {
	const lines = "order,customer,currency,note,qty\nA,Acme  Ltd,EUR,,1\nA,ACME Ltd ,eur,rush,2\nA,,,,3\n"
	const objects = `[{"order": "A", "off": 5, "rate": 1.5}, {"order": "A", "rate": 1.50}]`
	for _, c := range []struct{ source, file, want string }{
		{"{{customer}} {{sum(rows, qty) | money currency}} {{note}}", lines, "Acme  Ltd €6.00 rush"},
		{"{{customer}}", lines + "A,Bolt,EUR,,4\n",
			`error: differ in customer: line 2 has "Acme  Ltd", and line 5 has "Bolt"`},
		{"{{sum(rows, qty) | money currency}}", lines + "A,,USD,,4\n", "error: differ in currency"},
		{"{{#if qty > 1}}x{{/if}}", lines, "error: differ in qty"},
		{"{{qty | default 0}}", lines, "error: differ in qty"},
		{"{{#each rows}}{{../qty}}{{/each}}", lines, "error: differ in qty"},
		{"{{rows.0.qty}} {{#each rows}}{{qty}}{{../note}}{{/each}}", lines, "1 1rush2rush3rush"},
		{"{{let qty = 7}}{{let rate = 0.19}}{{qty * rate}}", lines, "1.33"},
		{"{{rate}} {{#each rows}}{{off | default 0}}/{{rows}} {{/each}}{{count(rows, off)}}", objects, "1.5 5/2 0/2 1"},
		{"{{fee}}", "order,fee\nA,5\nA,\nB,\nB,\nC,7\n", "5;;7"},
		{"{{off}}", "order,off\nA,5%\nA,\nB,9%\nB,9%\n", `error: differ in off: line 2 has "5%", and line 3 has ""`},
		{"{{#each rows}}{{../off}}{{/each}}", objects, "55"},
	} {
		expect(t, c.source, fillAll(c.source, c.file, "", "order"), c.want)
	}
}

func TestASumInALoopIsWorkedOutOnce(t *testing.T) {
	file := "g,v\n" + strings.Repeat("a,1\n", 5000)
	const source = "{{#each rows}}{{v * 5000 / sum(rows, v)}}{{/each}}"
	if got := fillAll(source, file, "", "g"); got != strings.Repeat("1", 5000) {
		t.Errorf("got %.100s", got)
	}
}

func TestSumsAgreeWithWholeCents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file := "g;qty;price\n"
		total := new(big.Int)
		for _, cents := range rapid.SliceOfN(rapid.Int64Range(0, 1e17), 1, 20).Draw(t, "cents") {
			qty := rapid.Int64Range(-999, 999).Draw(t, "qty")
			file += fmt.Sprintf("a;%d;%d,%02d €\n", qty, cents/100, cents%100)
			total.Add(total, new(big.Int).Mul(big.NewInt(qty), big.NewInt(cents)))
		}
		want := new(big.Rat).SetFrac(total, big.NewInt(100)).FloatString(2)
		if got := fillAll("{{sum(rows, qty * price)}}", file, "", "g"); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func FuzzExpression(f *testing.F) {
	f.Add(`sum(l, v * 2) / 3 | money "EUR"`, "1.234,5")
	f.Add(`not v + 30 > '2027-01-01' and [v] % 2`, "4 Jan 2027")
	f.Add(`max(../l, @index) | round(v) | date v`, "(3)")
	f.Fuzz(func(_ *testing.T, source, cell string) {
		file := fmt.Sprintf(`[{"v": %q, "l": [{"v": %[1]q}]}]`, cell)
		fillAll("{{"+source+"}}{{#each l}}{{#if "+source+"}}{{/if}}{{/each}}", file, "", "")
		fillAll("{{"+source+"}}", "v,l\n"+cell+",1\n", "de", "")
	})
}

func TestAZeroIsFalseHoweverItIsTyped(t *testing.T) {
	const source = "{{#if off}}yes{{else}}no{{/if}}"
	for cell, want := range map[string]string{
		"0": "no", "0.00": "no", "0,00": "no", "€ 0": "no", "0%": "no", "-0.0": "no",
		"0.01": "yes", "10": "yes", "000": "yes", "0 left": "yes",
	} {
		expect(t, cell, fillAll(source, "id,off\n1,\""+cell+"\"\n", "", ""), want)
	}
}
