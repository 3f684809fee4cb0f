package durable

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
)

// Log is a JSON Lines file that many goroutines of one process append to.
// What is appended survives the end of the process at once, and a power cut after Sync.
type Log struct {
	file *os.File
	// writer is the file, except where a test fills the disk.
	writer io.WriterAt
	disk   Disk
	// nameSynced makes the first Sync cover the file's entry in its folder.
	nameSynced sync.Once

	mu sync.Mutex
	// syncEnded is signalled when syncing turns false.
	syncEnded    sync.Cond
	syncing      bool
	size, synced int64
	// broken is set once it is unknown what the file holds.
	broken error
	// mirror, if set, has all that was appended; see [Mirror].
	mirror *os.File
}

// CreateLog opens an empty log, in place of any file at path.
func CreateLog(path string, mode fs.FileMode) (*Log, error) { return open(path, os.O_TRUNC, mode) }

// OpenLog opens or creates a log, and cuts off a torn tail. Unless visit is nil, it
// is shown the lines as by [Scan]. If it returns an error, the file stays as it is.
func OpenLog(path string, mode fs.FileMode, visit func(Line) error) (*Log, error) {
	l, err := open(path, 0, mode)
	if err != nil {
		return nil, err
	}
	if err := l.repair(visit); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// ReplaceLog is [Replace] for a log that the caller has locked, and opens the new
// one. It writes through path + [TempSuffix], so crashes leave at most one such file.
func ReplaceLog(path string, mode fs.FileMode, fill func(io.Writer) error) (*Log, error) {
	temp := path + TempSuffix
	_ = os.Remove(temp) // Creating it anew follows no link.
	if err := replaceThrough(temp, path, mode, fill); err != nil {
		return nil, err
	}
	l, err := open(path, 0, mode)
	if err != nil {
		return nil, err
	}
	l.size, err = l.file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	l.synced = l.size
	return l, nil
}

func open(path string, flag int, mode fs.FileMode) (*Log, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|flag, mode)
	if err != nil {
		return nil, err
	}
	l := &Log{file: file, writer: file, disk: diskOf(path)}
	l.syncEnded.L = &l.mu
	l.disk.Changed()
	openLogs.Store(l, nil)
	return l, nil
}

func (l *Log) repair(visit func(Line) error) error {
	ended := true
	err := scan(l.file, func(line Line) error {
		l.size += line.Length
		ended = endsLine(line.Text)
		if visit == nil {
			return nil
		}
		return visit(line)
	})
	if err != nil {
		return err
	}
	if err := l.file.Truncate(l.size); err != nil {
		return err
	}
	if !ended {
		_, err = l.Append([]byte{'\n'})
	}
	return err
}

// Append adds all of lines, which must end with a line feed, or none of it. A
// full disk thus leaves no torn line for a later one to follow.
func (l *Log) Append(lines []byte) (Span, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken != nil {
		return Span{}, l.broken
	}
	if _, err := l.writer.WriteAt(lines, l.size); err != nil {
		if l.file.Truncate(l.size) != nil {
			l.broken = err
		}
		return Span{}, err
	}
	l.disk.Changed()
	l.appendToMirror(lines)
	at := Span{l.size, int64(len(lines))}
	l.size += at.Length
	return at, nil
}

// AppendJSON appends value as one line.
func (l *Log) AppendJSON(value any) (Span, error) {
	line, err := JSONLine(value)
	if err != nil {
		return Span{}, err
	}
	return l.Append(line)
}

// Write is Append as an io.Writer.
func (l *Log) Write(lines []byte) (int, error) {
	at, err := l.Append(lines)
	return int(at.Length), err
}

// ReadLine returns what was appended at a span.
func (l *Log) ReadLine(at Span) ([]byte, error) {
	line := make([]byte, at.Length)
	_, err := l.file.ReadAt(line, at.Offset)
	return line, err
}

// Sync returns once all that was appended is on disk. Those who call it during
// one fsync share the next.
func (l *Log) Sync() error {
	l.nameSynced.Do(func() { syncName(l.file.Name()) })
	l.mu.Lock()
	defer l.mu.Unlock()
	wanted := l.size
	for l.synced < wanted && l.broken == nil {
		if l.syncing {
			l.syncEnded.Wait()
			continue
		}
		l.syncing = true
		covered := l.size
		l.mu.Unlock()
		err := l.disk.Sync(l.file)
		l.mu.Lock()
		l.syncing = false
		l.synced = covered
		if err != nil {
			l.broken = err // A second fsync would succeed without writing what the first lost.
		}
		l.syncEnded.Broadcast()
	}
	return l.broken
}

// Close closes the file, and does not sync it.
func (l *Log) Close() error {
	openLogs.Delete(l)
	err := l.mend()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dropMirror()
	return errors.Join(err, l.file.Close())
}

// JSONLine returns value as a line of JSON, with <, > and & as they are.
func JSONLine(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}
