package batch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/textenc"
)

// lineFile is a file whose lines can be read again by their places.
type lineFile interface {
	ReadLine(durable.Span) ([]byte, error)
}

// rowFile is an open file of rows. It keeps its content when another run replaces the file.
type rowFile struct {
	path    string
	file    *os.File
	content io.ReaderAt
}

// openRows opens a file of rows, in whichever Unicode form an editor left it.
func openRows(path string) (*rowFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &rowFile{path, file, file}
	var start [2]byte
	_, err = file.ReadAt(start[:], 0)
	// A pipe cannot be read at an offset, and UTF-16 has to be decoded first.
	if err != nil && !errors.Is(err, io.EOF) || string(start[:]) == "\xff\xfe" || string(start[:]) == "\xfe\xff" {
		if err := f.readWhole(); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return f, nil
}

func (f *rowFile) readWhole() error {
	data, err := io.ReadAll(f.file)
	if err != nil {
		return err
	}
	data, err = textenc.Decode(f.path, data)
	f.content = bytes.NewReader(data)
	return err
}

func (f *rowFile) close() { _ = f.file.Close() }

func (f *rowFile) ReadLine(at durable.Span) ([]byte, error) {
	line := make([]byte, at.Length)
	_, err := f.content.ReadAt(line, at.Offset)
	return trimLine(line), err
}

func trimLine(line []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))) }

// eachLine calls visit for each line that is not blank, without its line feed.
func (f *rowFile) eachLine(visit func(durable.Line) error) error {
	var line durable.Line
	return durable.EachLine(io.NewSectionReader(f.content, 0, 1<<62), func(raw []byte) error {
		line.Text = trimLine(raw)
		line.Number++
		line.Offset += line.Length
		line.Length = int64(len(raw))
		if len(line.Text) == 0 {
			return nil
		}
		return visit(line)
	})
}

// eachRow calls visit for each row, and returns the numbers of the lines that are no rows.
func (f *rowFile) eachRow(visit func(durable.Line, *Row)) (damaged []int, err error) {
	rows := 0
	foreign := false
	err = f.eachLine(func(line durable.Line) error {
		row, ok := parseRow(line.Text)
		switch {
		case !ok:
			damaged = append(damaged, line.Number)
			foreign = foreign || !couldBeTornRow(line.Text)
		case row.Version > rowVersion:
			return durable.CheckVersion(fmt.Sprintf("%s:%d", f.path, line.Number), row.Version, rowVersion)
		default:
			rows++
			visit(line, &row)
		}
		return nil
	})
	if err == nil && rows == 0 && foreign {
		err = hint.Wrap(fmt.Errorf("%s:%d: this is not a results file", f.path, damaged[0]),
			`each line of one has an "id" and a "status"`)
	}
	return damaged, err
}

// place is the kind of file that a row is in.
type place uint8

const (
	inResults place = iota
	inStale
	// inSibling is a file of the same batch when it was divided into other shards.
	inSibling
)

// fate is what becomes of a row when the results are rewritten.
type fate uint8

const (
	// unmatched rows belong to no task of this manifest, and wait in the stale file for one.
	unmatched fate = iota
	kept
	// superseded rows are completed, but their tasks have run again or will. They go to the archive.
	superseded
	// outdated rows are unfinished, and their tasks have a later row or start afresh.
	outdated
)

// storedRow is what planning needs to know of a row. The row itself stays on disk.
type storedRow struct {
	file lineFile
	at   durable.Span
	// earlier is the row that was read before this one under the same name.
	earlier *storedRow

	fingerprint fingerprint
	// basis is zero if the row does not say what its task's needs were.
	basis     fingerprint
	startedAt int64
	completed bool
	// renamed says that the row is from before its task had an id.
	renamed bool
	place   place
	fate    fate
}

func (s *storedRow) read() (Row, error) { return readRow(s.file, s.at) }

func readRow(file lineFile, at durable.Span) (Row, error) {
	line, err := file.ReadLine(at)
	if err != nil {
		return Row{}, err
	}
	row, ok := parseRow(line)
	if !ok {
		return row, errors.New("a file of results was changed while it was read")
	}
	return row, nil
}

func gistOf(row *Row, file lineFile, at durable.Span) *storedRow {
	stored := &storedRow{file: file, at: at, completed: row.Completed()}
	stored.fingerprint, _ = parseFingerprint(row.Fingerprint)
	stored.basis, _ = parseFingerprint(row.Basis)
	if !row.StartedAt.IsZero() {
		stored.startedAt = row.StartedAt.UnixMilli()
	}
	return stored
}

// rowIndex finds stored rows. Each map leads to the last row that was added under a name.
type rowIndex struct {
	// own has the rows of the results and of the stale file, which this run may rewrite.
	own           []*storedRow
	byFingerprint map[fingerprint]*storedRow
	// byID has AutoClaw's rows, which have no fingerprint.
	byID  map[string]*storedRow
	files []*rowFile
}

func newRowIndex() rowIndex {
	return rowIndex{byFingerprint: map[fingerprint]*storedRow{}, byID: map[string]*storedRow{}}
}

// add reads a file into the index. It shows visit each row, and reports whether any line was damaged.
func (x *rowIndex) add(path string, where place, visit func(*Row)) (damaged bool, err error) {
	file, err := openRows(path)
	if err != nil {
		return false, err
	}
	x.files = append(x.files, file)
	lines, err := file.eachRow(func(line durable.Line, row *Row) {
		visit(row)
		stored := gistOf(row, file, line.Span)
		stored.place = where
		if where != inSibling {
			x.own = append(x.own, stored)
		}
		if key, ok := parseFingerprint(cmp.Or(row.SortedFingerprint, row.Fingerprint)); ok {
			stored.earlier = x.byFingerprint[key]
			x.byFingerprint[key] = stored
		} else if row.Fingerprint == "" && where != inSibling {
			stored.earlier = x.byID[row.ID]
			x.byID[row.ID] = stored
		}
	})
	return len(lines) > 0, err
}

// take removes a task's rows from the index, and appends them to rows.
func (x *rowIndex) take(rows []*storedRow, id identity) []*storedRow {
	for _, key := range []fingerprint{id.sorted, id.fingerprint} {
		rows = appendChain(rows, x.byFingerprint[key])
		delete(x.byFingerprint, key)
	}
	return rows
}

func appendChain(rows []*storedRow, last *storedRow) []*storedRow {
	for row := last; row != nil; row = row.earlier {
		rows = append(rows, row)
	}
	return rows
}

func (x *rowIndex) closeFiles() {
	for _, file := range x.files {
		file.close()
	}
	x.files = nil
}

func (x *rowIndex) closeFile(path string) {
	for _, file := range x.files {
		if file.path == path {
			file.close()
		}
	}
}
