package batch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/table"
	"autoclaw/internal/base/text"
)

// maxElements bounds the tasks that one forEach line makes.
const maxElements = 1_000_000

// maxAnswersShown bounds the answers that the tasks of one forEach line are shown, all together.
const maxAnswersShown = 100_000_000

// listRequest is added to the text of a task that a forEach line reads, unless a schema says what to give.
const listRequest = "\n\nYour final answer must be only a JSON list."

// element is what tells apart the tasks that a forEach line makes.
type element struct {
	// line is the index of the forEach line.
	line int32
	// place is the element's index in the list.
	place int32
	// value is the element as JSON.
	value string
	// fields are the line's templates.
	fields []field
}

// elementValue gives a template {{.}} and {{this}} beside the element's own fields.
type elementValue struct{ table.Value }

func (v elementValue) Field(name string) (table.Value, bool) {
	if field, ok := v.Value.Field(name); ok || name != "." && name != "this" {
		return field, ok
	}
	return v.Value, true
}

// fill turns a forEach line into this element's task.
func (e *element) fill(item *Item) error {
	item.ForEach = ""
	item.Task.Attach = nil
	item.Meta = withElement(item.Meta, e.value)
	return fillAll(e.fields, &item.Task, elementValue{table.FromJSON(e.value)})
}

// bindLine returns the templates of a forEach line, for these elements.
func (p *plan) bindLine(i int32, values []string) ([]field, error) {
	fields, err := p.parseLine(p.item(int(i)).Task)
	if err != nil || len(values) == 0 {
		return nil, err
	}
	rows := make([]table.Row, len(values))
	for n, value := range values {
		rows[n] = table.Row{Value: elementValue{table.FromJSON(value)}, Line: n + 1}
	}
	return fields, bind(fields, rows, p.source.Locale)
}

func (m *Manifest) parseLine(line agent.Task) ([]field, error) {
	templates := Templates{Task: line.Text, Verify: line.Verify, Dir: line.Dir, RunIn: line.RunIn, Attach: line.Attach}
	return templates.parse(manifestKeyNames(), m.source.OtherShell)
}

// withElement adds an object's fields to a line's meta, and any other value as "item".
func withElement(meta json.RawMessage, value string) json.RawMessage {
	if value[0] != '{' {
		value = `{"item":` + value + `}`
	}
	both := "[" + cmp.Or(string(meta), "{}") + "," + value + "]"
	return json.RawMessage(gjson.Get(both, "@join|@ugly").Raw)
}

// valueOf returns a task's output, or else its answer if that is JSON, or else its answer as a JSON string.
func valueOf(result agent.Result) string {
	if len(result.Output) > 0 {
		return string(result.Output)
	}
	answer := strings.TrimSpace(result.Message)
	if parts := strings.Split(answer, "```"); len(parts) == 3 && !json.Valid([]byte(answer)) {
		answer = strings.TrimPrefix(parts[1], "json")
	}
	if json.Valid([]byte(answer)) {
		return strings.TrimSpace(answer)
	}
	return string(gjson.AppendJSONString(nil, result.Message))
}

// listIn returns the elements of a list, or of an object's only list.
func listIn(value string) ([]string, error) {
	list := gjson.Parse(value)
	if list.IsObject() {
		var keys []string
		for key, field := range gjson.Parse(value).ForEach {
			if field.IsArray() {
				keys = append(keys, key.Str)
				list = field
			}
		}
		if len(keys) > 1 {
			return nil, fmt.Errorf("has several lists, %q", keys)
		}
	}
	if !list.IsArray() {
		return nil, fmt.Errorf("is not a list: %s", text.Line(value, 80))
	}
	var elements []string
	for _, element := range list.ForEach {
		elements = append(elements, element.Raw)
	}
	if len(elements) > maxElements {
		return nil, fmt.Errorf("has more than the limit of %d elements", maxElements)
	}
	return elements, nil
}

// elementsFor returns what a forEach line makes tasks of. After another such line, that is its tasks' outputs.
func (p *plan) elementsFor(line int32) ([]string, error) {
	source := p.entries[line].needs[0]
	var values []string
	for _, i := range p.tasksOf(source) {
		result, err := p.resultOf(i)
		if err != nil {
			return nil, err
		}
		values = append(values, valueOf(result))
	}
	if p.entries[source].forEach {
		return values, nil
	}
	elements, err := listIn(values[0])
	if err != nil {
		return nil, hint.Wrap(fmt.Errorf("forEach: the output of %q %w", p.entries[source].id, err),
			`give that task a "schema" for a list, or for an object with one list`)
	}
	return elements, nil
}

// expand adds a forEach line's tasks to the plan, and matches them to what is stored.
//
// A task is known by its content and not by its place in the list, so it stays
// finished when the list is made again and differs elsewhere.
func (p *plan) expand(i int32) error {
	values, err := p.elementsFor(i)
	if err != nil {
		return err
	}
	if err := p.checkAnswersShown(i, len(values)); err != nil {
		return err
	}
	fields, err := p.bindLine(i, values)
	if err != nil {
		return err
	}
	line := p.entries[i]
	owner := line.id
	if !line.named {
		owner = line.sorted.String()
	}
	before := len(p.entries)
	elements := make([]int32, len(values))
	twins := map[fingerprint]int32{}
	for n, value := range values {
		e := entry{
			id: line.id + "/" + strconv.Itoa(n+1), position: line.position, line: line.line, repeat: line.repeat,
			extras: &extras{element: &element{i, int32(n), value, fields}, needs: line.needs[1:]}, always: line.always,
		}
		item, _ := p.itemOf(&e) // The task fails with this error when its turn comes.
		content := p.hasher.content(item)
		if source, chained := p.sourceOf(e.element); chained && item.Task.Isolated() {
			// It starts with that task's files, so two tasks that gave the same answer are not alike.
			e.identity = p.hasher.derive("after", content, p.entries[source].sorted.String())
		} else {
			e.identity = p.hasher.twin(content, twins[content.sorted])
		}
		e.identity = p.hasher.repeated(p.hasher.derive("element", e.identity, owner), e.repeat)
		e.size = p.hasher.size(item.Task)
		e.dir = item.Task.Dir
		twins[content.sorted]++
		elements[n] = int32(len(p.entries))
		p.entries = append(p.entries, e)
	}
	if err := p.chooseElements(&line, elements); err != nil {
		p.entries = p.entries[:before]
		return err
	}
	p.states = append(p.states, make([]state, len(elements))...)
	p.expanded[i] = elements
	p.countFolders(p.entries[before:])
	for _, e := range elements {
		p.decide(e, p.stored.take(nil, p.entries[e].identity))
	}
	return nil
}

// sourceOf returns the task whose output is the element, if its line follows another forEach line.
func (p *plan) sourceOf(e *element) (task int32, chained bool) {
	tasks := p.expanded[p.entries[e.line].needs[0]]
	if int(e.place) >= len(tasks) {
		return 0, false
	}
	return tasks[e.place], true
}

// checkAnswersShown refuses a line whose many tasks would each be shown the answers of as many others.
func (p *plan) checkAnswersShown(line int32, tasks int) error {
	var answers int64
	for _, need := range p.entries[line].needs[1:] {
		answers += int64(len(p.tasksOf(need)))
	}
	if answers*int64(tasks) <= maxAnswersShown {
		return nil
	}
	err := fmt.Errorf("forEach: each of %d tasks would be shown %d answers, and the limit is %d million in all",
		tasks, answers, maxAnswersShown/1_000_000)
	return hint.Wrap(err, `name the earlier line in "forEach", so that each task gets one answer; `+
		"or put one task between the two lines. Then resume")
}

// tasksOf returns the tasks that an entry stands for: itself, or those that it made.
func (p *plan) tasksOf(i int32) []int32 {
	if elements, ok := p.expanded[i]; ok {
		return elements
	}
	return []int32{i}
}

// checkForEach finds the faults in a forEach line's templates before any task runs.
func (m *Manifest) checkForEach(line agent.Task) error {
	fields, err := m.parseLine(line)
	if err != nil {
		return err
	}
	if !anyVaries(fields) {
		return hint.Wrap(errors.New(`"forEach" would make the same task for every element`),
			"write {{.}} or {{field}} where the element belongs")
	}
	return nil
}
