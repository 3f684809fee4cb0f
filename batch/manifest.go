package batch

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"autoclaw/agent"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/table"
)

// Manifest is a checked list of tasks.
type Manifest struct {
	name    string
	entries []entry
	// build makes a task again from its place in the file. Keeping the tasks
	// themselves would take several times the memory.
	build  func(position int) (Item, error)
	source Source
	// lines is the number of tasks in the file, and size that number with their repeats, before sharding.
	lines, size int
	shard       *Shard
	// spelling sums up the tasks that would go to another shard if their schemas' keys were reordered.
	spelling  fingerprint
	selection Selection
	folders   folderCounts
	// rows has each task's row, if the tasks are those of a table.
	rows []table.Row
	// schemaFiles are the files that its lines name as schemas.
	schemaFiles []string
	// attachments are the files that its tasks attach, each once.
	attachments []string
}

// entry is what scheduling needs to know of a task, or of a forEach line.
type entry struct {
	id string
	identity
	*extras

	position, line int32
	// repeat counts from 1, and is 0 without Repeat.
	repeat int32
	// size is the bytes of the task's text and attachments.
	size   float32
	choice choice
	// named is true if the id was given, not made from the line number.
	named           bool
	forEach, always bool
	// givesList says that a forEach line reads this task's answer.
	givesList bool
	// respellable says that the fingerprint depends on how a schema or a check is spelt.
	respellable bool
}

// extras are what most entries lack. Entries share them, so only [entry.change] gives ones to write to.
type extras struct {
	// dir is the task's own folder, if it has one.
	dir string
	// needs holds indexes into the entries. The first of a forEach line is the task with the list.
	needs []int32
	// element is set for a task that a forEach line made.
	element *element
	// quota is the most tasks of a forEach line that are selected, or 0 for all.
	quota int32
}

func (e *entry) change() *extras {
	e.extras = new(*e.extras)
	return e.extras
}

// Item is a task with what its manifest says about it.
type Item struct {
	Task  agent.Task
	Needs []string
	// ForEach is the id of the task with the list, if Task is a template for each of its elements.
	ForEach string
	// Always runs the task once its needs have ended, even if they did not complete.
	Always bool
	// Repeat counts from 1 in a manifest from [Manifest.Repeat].
	Repeat int
	// Meta is an object with a manifest's other keys, which is copied into the task's row.
	Meta json.RawMessage
	// Line is the task's line in the manifest.
	Line int

	// ordersInMeta says that a key of Meta has a name such as "after".
	ordersInMeta bool
}

// Source says how to read, complete and check the tasks of a manifest.
type Source struct {
	// Defaults has the values for what a task leaves out.
	Defaults agent.Task
	// Check, if set, says why no agent could run a task. It is asked once for
	// each choice of provider, model, skill, tools and cost limit.
	Check func(agent.Task) error
	// CheckEach, if set, is the same but is asked of every task.
	CheckEach func(agent.Task) error

	// Format has what a file cannot say about itself, such as its encoding.
	Format Format
	// Locale is that of the numbers and dates in templates, by default en-US.
	Locale string
	// Notify, if set, is told what was left out, such as a sheet's hidden rows.
	Notify func(message string)
	// Dir is the folder that a task's own is relative to, by default the current one.
	Dir string
	// OtherShell says that the checks run in PowerShell or cmd, not bash or sh.
	OtherShell bool
}

// Format is a file's sheet, its encoding, and what to do with rows that may be no data.
type Format = table.Format

// Len returns the number of tasks. A forEach line counts as one.
func (m *Manifest) Len() int { return len(m.entries) }

// IsTable reports whether the manifest came from [ReadTable].
func (m *Manifest) IsTable() bool { return m.rows != nil }

// Inputs returns the schemas and the attachments that the tasks name.
func (m *Manifest) Inputs() []string { return slices.Concat(m.schemaFiles, m.attachments) }

// pathFrom returns the manifest's path from the folder of the results, so that the two can move together.
// It is "" for a manifest that is no file.
func (m *Manifest) pathFrom(results string) string {
	if !exists(m.name) {
		return ""
	}
	// With no current folder they stay relative, and so does the answer.
	manifest, _ := filepath.Abs(m.name)
	folder, _ := filepath.Abs(filepath.Dir(results))
	if relative, err := filepath.Rel(folder, manifest); err == nil {
		return filepath.ToSlash(relative)
	}
	return manifest
}

// IDs yields the tasks' ids in order.
func (m *Manifest) IDs() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range m.entries {
			if !yield(m.entries[i].id) {
				return
			}
		}
	}
}

func (m *Manifest) clone() *Manifest {
	copied := *m
	copied.entries = slices.Clone(m.entries)
	copied.folders = maps.Clone(m.folders)
	return &copied
}

// item is for showing a task. An error in making it is reported when it runs.
func (m *Manifest) item(i int) Item {
	item, _ := m.itemOf(&m.entries[i])
	return item
}

// itemOf makes an entry's task. It can fail only for an element of a list, or if a file has gone.
func (m *Manifest) itemOf(e *entry) (Item, error) {
	item, err := m.build(int(e.position) % m.lines)
	if e.element != nil && err == nil {
		err = e.element.fill(&item)
	}
	if !e.forEach {
		err = errors.Join(err, m.findAttachments(&item.Task))
	}
	item.Task.ID = e.id
	item.Task.Turn = e.fingerprint.String()
	item.Repeat = int(e.repeat)
	return item, err
}

// newRow returns a task's row, without its result.
func (m *Manifest) newRow(e *entry, item Item, basis fingerprint) Row {
	row := Row{
		ID: e.id, Repeat: int(e.repeat), Meta: item.Meta, Shard: m.placement(e), Version: rowVersion,
		Match: Match{e.fingerprint.String(), e.sortedIfOther(), basis.optional()},
	}
	if m.IsTable() {
		cells := m.rows[int(e.position)%m.lines]
		row.Meta = cells.JSON()
		row.MetaTypes = cells.Types()
	}
	return row
}

// assembler checks tasks one by one, and then as a whole.
type assembler struct {
	*Manifest
	problems Problems

	// byContent has the first of the tasks without ids that have the same content.
	byID, byContent entryIndex
	// plain are the extras of a task that has none.
	plain extras
	// twins counts the others, by the first one's slot.
	twins    map[int32]int32
	unlinked []unlinked
	// ordering has the tasks with a key in their meta that may name tasks to wait for.
	ordering   []int32
	checked    map[agentChoice]error
	lastNumber int
	hasher     hasher
}

// unlinked is a task's needs as ids, which can name tasks that are not read yet.
type unlinked struct {
	index int32
	needs []string
}

type agentChoice struct {
	provider, model, skill, tools string
	costLimited                   bool
}

// assemble builds the tasks at positions 0 to count-1, and returns every problem at once.
func assemble(name string, count int, build func(int) (Item, error), source Source, found Problems) (*Manifest, error) {
	source.Dir, _ = filepath.Abs(source.Dir) // With no current folder, it stays relative.
	m := &Manifest{name: name, build: build, source: source, lines: count, size: count, folders: folderCounts{}}
	m.entries = make([]entry, 0, count)
	a := assembler{
		Manifest: m, problems: found,
		byID: newEntryIndex(count), byContent: newEntryIndex(count), twins: map[int32]int32{},
		checked: map[agentChoice]error{},
	}
	for position := range count {
		item, err := build(position)
		a.report(item.Line, err)
		if item.ForEach != "" {
			a.report(item.Line, m.checkForEach(item.Task))
		} else {
			a.report(item.Line, m.findAttachments(&item.Task))
		}
		a.add(item, position)
	}
	m.attachments = slices.Sorted(maps.Keys(a.hasher.files))
	a.link()
	a.findCycles()
	a.findOrderInMeta()
	a.findTakenIDs()
	m.countFolders(m.entries)
	if count == 0 && a.problems.Count == 0 {
		return nil, hint.Wrap(fmt.Errorf("%s has no tasks", name), `a manifest has one {"task": "…"} on each line`)
	}
	if a.problems.Count > 0 {
		return nil, a.problems.sorted(name)
	}
	return m, nil
}

func (a *assembler) report(line int, err error) {
	for _, err := range split(err) {
		a.problems.add(line, fmt.Errorf("%s:%d: %w", a.name, line, err))
	}
}

func (a *assembler) add(item Item, position int) {
	e := entry{
		id: item.Task.ID, named: item.Task.ID != "", position: int32(position), line: int32(item.Line),
		forEach: item.ForEach != "", always: item.Always, extras: &a.plain,
	}
	if !e.forEach {
		e.size = a.hasher.size(item.Task)
	}
	if !e.forEach && item.Task.Dir != "" {
		e.change().dir = item.Task.Dir
	}
	// The objects of a JSON array can share a line.
	a.lastNumber = max(item.Line, a.lastNumber+1)
	content := a.hasher.content(item)
	e.respellable = len(item.Task.Schema) > 0 || content.sorted != content.fingerprint
	if e.named {
		e.identity = a.hasher.named(content, e.id)
	} else {
		e.id = "task-" + strconv.Itoa(a.lastNumber)
		e.identity = a.hasher.twin(content, a.countTwins(content.fingerprint))
	}
	index := int32(len(a.entries))
	if slot := a.slotOfID(e.id); *slot > 0 {
		err := fmt.Errorf("duplicate id %q, first used on line %d", e.id, a.entries[*slot-1].line)
		a.report(item.Line, hint.Wrap(err, "give each task its own id"))
	} else {
		*slot = index + 1
	}
	if e.forEach {
		a.unlinked = append(a.unlinked, unlinked{index, append([]string{item.ForEach}, item.Needs...)})
	} else if len(item.Needs) > 0 {
		a.unlinked = append(a.unlinked, unlinked{index, item.Needs})
	}
	if item.ordersInMeta {
		a.ordering = append(a.ordering, index)
	}
	a.entries = append(a.entries, e)
	a.check(item)
}

// findTakenIDs refuses an id such as each/1, which a forEach line may give to a task of its own.
func (a *assembler) findTakenIDs() {
	for _, e := range a.entries {
		slash := strings.LastIndexByte(e.id, '/')
		if slash < 0 {
			continue
		}
		line, ok := a.find(e.id[:slash])
		if ok && a.entries[line].forEach && len(elementIDs(e.id[:slash], []string{e.id})) > 0 {
			err := fmt.Errorf("the id %q belongs to a task of the forEach on line %d", e.id, a.entries[line].line)
			a.report(int(e.line), hint.Wrap(err, "give this task another id"))
		}
	}
}

func (a *assembler) check(item Item) {
	if a.source.CheckEach != nil {
		a.report(item.Line, a.source.CheckEach(item.Task))
	}
	if a.source.Check == nil {
		return
	}
	choice := choiceOf(item.Task)
	err, asked := a.checked[choice]
	if !asked {
		err = a.source.Check(item.Task)
		a.checked[choice] = err
	}
	// A fault in the batch's own settings is not repeated for every line.
	if !asked || choice != choiceOf(a.source.Defaults) {
		a.report(item.Line, err)
	}
}

func choiceOf(task agent.Task) agentChoice {
	return agentChoice{task.Provider, task.Model, task.Skill, strings.Join(task.Tools, ","), task.MaxCost > 0}
}
