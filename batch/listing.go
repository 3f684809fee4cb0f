package batch

import (
	"slices"

	"autoclaw/internal/base/durable"
)

// LazyRow reads a row that stays on disk, so that a large batch's rows need not fit
// in memory. Those of one [Listing] are for one goroutine at a time.
type LazyRow func() (Row, error)

// Listing keeps files of results open for their [LazyRow]s. The zero value is ready.
type Listing struct{ files []*rowFile }

// Close ends the use of the rows.
func (l *Listing) Close() {
	for _, file := range l.files {
		file.close()
	}
	l.files = nil
}

// Rows is [ReadRows], and also gives a way to read each row again.
func (l *Listing) Rows(path string, visit func(row *Row, again LazyRow)) (damaged []int, err error) {
	file, err := openRows(path)
	if err != nil {
		return nil, err
	}
	l.files = append(l.files, file)
	ahead := &readAhead{file: file}
	return file.eachRow(func(line durable.Line, row *Row) { visit(row, ahead.lazyRow(line.Span)) })
}

// ListedTask is a task of a manifest.
type ListedTask struct {
	ID string
	// Row has no status if the task never started.
	Row LazyRow
	// Selected says that the manifest's Selection has the task.
	Selected bool
}

// Tasks calls visit for each task of a manifest in order, with its row in results.
func (l *Listing) Tasks(m *Manifest, results string, visit func(ListedTask)) error {
	p := blankPlan(m)
	p.listing = true
	_, err := p.stored.add(results, inResults, func(*Row) {})
	l.files = append(l.files, p.stored.files...)
	if err != nil {
		return err
	}
	p.decideAll()
	ahead := &readAhead{file: p.stored.files[0]}
	for i := range p.inOrder {
		task := ListedTask{ID: p.entries[i].id, Selected: p.entries[i].choice != leftOut}
		if stored := p.states[i].row; stored != nil {
			task.Row = ahead.lazyRow(stored.at)
		} else {
			task.Row = p.unstartedRow(i)
		}
		visit(task)
	}
	return nil
}

func (m *Manifest) unstartedRow(i int32) LazyRow {
	return func() (Row, error) { return m.newRow(&m.entries[i], m.item(int(i)), fingerprint{}), nil }
}

// readAhead saves a system call for each line, where a file is read nearly in order.
type readAhead struct {
	file *rowFile
	// window is the file's content from start.
	window []byte
	start  int64
}

func (r *readAhead) lazyRow(at durable.Span) LazyRow {
	return func() (Row, error) { return readRow(r, at) }
}

// ReadLine returns a line that is valid until the next call.
func (r *readAhead) ReadLine(at durable.Span) ([]byte, error) {
	const size = 16 << 10
	end := r.start + int64(len(r.window))
	if at.Offset < r.start || at.Offset+at.Length > end {
		length := int(at.Length)
		if r.start <= at.Offset && at.Offset <= end {
			length += size
		}
		window := slices.Grow(r.window[:0], length)[:length]
		n, err := r.file.content.ReadAt(window, at.Offset)
		r.window = window[:n]
		r.start = at.Offset
		if n < int(at.Length) {
			return nil, err
		}
	}
	return trimLine(r.window[at.Offset-r.start:][:at.Length]), nil
}
