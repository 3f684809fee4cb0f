package report

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"strconv"

	"autoclaw/agent"
)

// junitCase is a test case. Fault is "failure", "error", "skipped", or "" for one that passed.
type junitCase struct {
	name       string
	durationMs int64
	output     string

	fault, kind, message, detail string
}

// WriteJUnit writes a test case for each task. The status error is an <error>,
// any other but completed a <failure>, and a task with no row is <skipped>.
func (r *Report) WriteJUnit(w io.Writer) error {
	absent := r.absentCases()
	tests := len(absent)
	faults := map[string]int{}
	for _, c := range absent {
		faults[c.fault]++
	}
	for status, count := range r.counts {
		tests += count
		faults[faultOf(status)] += count
	}
	out := xmlWriter{bufio.NewWriter(w)}
	out.raw(xml.Header)
	for _, start := range []string{"<testsuites", "  <testsuite"} {
		out.raw(start)
		out.attribute("name", r.Title)
		out.raw(fmt.Sprintf(` tests="%d" failures="%d" errors="%d" skipped="%d" time="%s">`+"\n",
			tests, faults["failure"], faults["error"], faults["skipped"], seconds(r.Summary.DurationMs)))
	}
	for row := range r.Rows() {
		c := junitCase{name: row.ID, durationMs: row.DurationMs, output: row.Message, fault: faultOf(row.Status)}
		if c.fault != "" {
			c.kind = string(row.Status)
			c.message = row.Reason()
			c.detail = row.Error
		}
		out.testCase(r.Title, c)
	}
	for _, c := range absent {
		out.testCase(r.Title, c)
	}
	out.raw("  </testsuite>\n</testsuites>\n")
	return r.flush(out.Writer)
}

func faultOf(status agent.Status) string {
	switch status {
	case agent.Completed:
		return ""
	case agent.Errored:
		return "error"
	}
	return "failure"
}

// absentCases stand for the tasks and the files that have no rows.
func (r *Report) absentCases() (cases []junitCase) {
	for _, id := range r.unattempted {
		cases = append(cases, junitCase{name: id, fault: "skipped", message: "not attempted"})
	}
	if unnamed := r.Summary.Unattempted - len(r.unattempted); unnamed > 0 && len(r.Gaps) == 0 {
		message := fmt.Sprintf("%d not attempted", unnamed)
		cases = append(cases, junitCase{name: "tasks with no result", fault: "skipped", message: message})
	}
	for _, gap := range r.Gaps {
		cases = append(cases, junitCase{name: gap, fault: "error", kind: "missing", message: gap})
	}
	return cases
}

// xmlWriter leaves any error for Flush to report.
type xmlWriter struct{ *bufio.Writer }

func (w xmlWriter) raw(parts ...string) {
	for _, part := range parts {
		_, _ = w.WriteString(part)
	}
}

func (w xmlWriter) text(text string) { _ = xml.EscapeText(w, []byte(text)) }

func (w xmlWriter) attribute(name, value string) {
	w.raw(" ", name, `="`)
	w.text(value)
	w.raw(`"`)
}

func (w xmlWriter) testCase(class string, c junitCase) {
	w.raw("    <testcase")
	w.attribute("name", c.name)
	w.attribute("classname", class)
	w.raw(` time="`, seconds(c.durationMs), `">`)
	if c.fault != "" {
		w.raw("\n      <", c.fault)
		if c.kind != "" {
			w.attribute("type", c.kind)
		}
		w.attribute("message", c.message)
		w.raw(">")
		w.text(c.detail)
		w.raw("</", c.fault, ">")
	}
	if c.output != "" {
		w.raw("\n      <system-out>")
		w.text(c.output)
		w.raw("</system-out>")
	}
	if c.fault != "" || c.output != "" {
		w.raw("\n    ")
	}
	w.raw("</testcase>\n")
}

func seconds(ms int64) string { return strconv.FormatFloat(float64(ms)/1000, 'f', 3, 64) }
