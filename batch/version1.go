package batch

import (
	"cmp"
	"os"
	"strings"

	"autoclaw/agent"
	"autoclaw/internal/base/text"
)

// This file makes up for what the files of the first release do not say.

// unlabelledNames names the tasks that have steps in such a journal and no row, since only rows had ids.
type unlabelledNames struct {
	results string
	// ids is by fingerprint, and nil until it is needed.
	ids map[string]string
}

// of returns a task's id in the manifest that the results are named after, or else the start of its text.
func (n *unlabelledNames) of(fingerprint, opening string) string {
	if n.ids == nil {
		n.ids = idsBeside(n.results)
	}
	return cmp.Or(n.ids[fingerprint], opening, fingerprint)
}

func idsBeside(results string) map[string]string {
	ids := map[string]string{}
	whole, _, _ := ShardOfPath(results)
	stem, isDefault := strings.CutSuffix(whole, DefaultResults(""))
	if !isDefault {
		return ids
	}
	data, _ := os.ReadFile(stem + ".jsonl") // With no data there is no manifest.
	if m, err := ReadManifest(stem+".jsonl", data, Source{}); err == nil {
		for i := range m.entries {
			ids[m.entries[i].fingerprint.String()] = m.entries[i].id
		}
	}
	return ids
}

// openingOf returns the start of the task that a record begins, or "".
func openingOf(record agent.Record) string {
	if !record.Begins() || record.Message == nil {
		return ""
	}
	paragraph, _, _ := strings.Cut(record.Message.Text, "\n\n")
	return text.Line(paragraph, 60)
}

// findSchema notes the schema in a task's first message. The rows have no sorted fingerprint,
// so after the schema's keys are reordered, only its old spelling leads to them.
func (x *journalIndex) findSchema(entry JournalEntry) {
	const lead = "\n\nYour final answer must be only a JSON value that matches this schema: "
	if x.last == nil || x.last.RecordVersion > 1 {
		return
	}
	if task, begins := entry.TaskText(); begins && strings.Contains(task, lead) {
		x.noteSchema(task[strings.LastIndex(task, lead)+len(lead):])
	}
}

func (x *journalIndex) noteSchema(schema string) {
	if x.schemas == nil {
		x.schemas = map[string]bool{}
	}
	if !x.schemas[schema] {
		x.schemas[strings.Clone(schema)] = true
	}
}

// recallSpellings gives a task the fingerprint that it had with its schema's keys in their old order,
// if work is stored under that.
func (p *plan) recallSpellings() {
	if len(p.journal.schemas) == 0 {
		return
	}
	spellings := map[string][]string{}
	for schema := range p.journal.schemas {
		sorted := p.hasher.sortKeys([]byte(schema))
		spellings[sorted] = append(spellings[sorted], schema)
	}
	isStored := func(f fingerprint) bool { return p.stored.byFingerprint[f] != nil || p.journal.histories[f] != nil }
	// Twins are counted over the whole manifest, and not only a shard's part.
	twins := map[fingerprint]int32{}
	earlier := make([]fingerprint, p.lines)
	for position := range p.lines {
		item, _ := p.build(position) // It was built before.
		for _, schema := range spellings[p.hasher.sortKeys(item.Task.Schema)] {
			item.Task.Schema = []byte(schema)
			content := p.hasher.content(item)
			id := p.hasher.named(content, item.Task.ID)
			if item.Task.ID == "" {
				id = p.hasher.twin(content, twins[content.fingerprint])
				twins[content.fingerprint]++
			}
			if isStored(id.fingerprint) {
				earlier[position] = id.fingerprint
			}
		}
	}
	taken := map[fingerprint]bool{}
	for i := range p.entries {
		taken[p.entries[i].fingerprint] = true
	}
	for i := range p.entries {
		e := &p.entries[i]
		old := earlier[int(e.position)%p.lines]
		if old != (fingerprint{}) && e.repeat <= 1 && !taken[old] && !isStored(e.fingerprint) {
			e.fingerprint = old
			taken[old] = true
		}
	}
}
