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
