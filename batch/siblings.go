package batch

import (
	"fmt"
	"os"
	"path/filepath"

	"autoclaw/internal/base/hint"
)

// readSiblings adds the work of the batch's other files, if the number of shards has changed or tasks
// may have moved between them. Otherwise it leaves them alone, since they may be from an older run.
func (p *plan) readSiblings(results string, isNew bool, ofRows Shard) error {
	before := ofRows.Count
	spelling := ""
	if p.journal.last != nil {
		before = countOf(p.journal.last.Shard)
		spelling = p.journal.last.Spelling
	}
	if !isNew && before == countOf(p.shard) && spelling == p.spelling.optional() && !p.journal.merging {
		return nil
	}
	whole := results
	if p.shard != nil {
		whole, _, _ = ShardOfPath(results)
	}
	siblings, indexes := shardFiles(whole)
	for index := range before {
		if !indexes[index] && before != countOf(p.shard) {
			err := fmt.Errorf("the batch last ran as %d shards, and %s is missing, so its tasks would run again",
				before, Shard{Index: index}.Path(whole))
			return hint.Wrap(err,
				"put all the shards' files in one folder; if that shard never ran, create the file empty")
		}
	}
	// A file with no journal is one that `report` merged, perhaps of an older run.
	if exists(journalPath(whole)) {
		siblings = append(siblings, whole)
	}
	for _, sibling := range siblings {
		if filepath.Clean(sibling) == filepath.Clean(results) {
			continue
		}
		p.merging = true
		if err := p.readSibling(sibling); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) readSibling(results string) error {
	finished := map[fingerprint]bool{}
	// In this order, a row is seen even while that shard moves it from the first file to the second.
	for _, path := range []string{results, results + staleSuffix} {
		_, err := p.stored.add(path, inSibling, func(row *Row) {
			f, _ := parseFingerprint(row.Fingerprint)
			finished[f] = finished[f] || row.Completed()
		})
		if ifPresent(err) != nil {
			return err
		}
	}
	theirs, err := indexJournal(journalPath(results), func(f fingerprint) bool { return !finished[f] })
	if err != nil {
		return err
	}
	for schema := range theirs.schemas {
		p.journal.noteSchema(schema)
	}
	for _, history := range theirs.histories {
		history.foreign = journalPath(results)
		if ours := p.journal.histories[history.task]; ours == nil || history.count > ours.count {
			p.journal.put(history)
		}
	}
	return nil
}

func countOf(shard *Shard) int {
	if shard == nil {
		return 0
	}
	return shard.Count
}

// shardFiles returns the shards' results that exist for a name, and their indexes.
func shardFiles(whole string) (paths []string, indexes map[int]bool) {
	indexes = map[int]bool{}
	files, _ := os.ReadDir(filepath.Dir(whole)) // A folder that cannot be listed has none to offer.
	for _, file := range files {
		if name, index, ok := ShardOfPath(file.Name()); ok && name == filepath.Base(whole) {
			paths = append(paths, filepath.Join(filepath.Dir(whole), file.Name()))
			indexes[index] = true
		}
	}
	return paths, indexes
}
