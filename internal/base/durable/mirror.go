package durable

import (
	"errors"
	"io"
	"os"
	"sync"
)

// Where nothing keeps another process from overwriting a log, a mirror lets its writer put back every line.

// openLogs has each open *Log as a key.
var openLogs sync.Map

// logsAt returns the open logs whose file is at path.
func logsAt(path string) (logs []*Log) {
	wanted, err := os.Stat(path)
	if err != nil {
		return nil
	}
	for key := range openLogs.Range {
		l := key.(*Log)
		if info, err := l.file.Stat(); err == nil && os.SameFile(info, wanted) {
			logs = append(logs, l)
		}
	}
	return logs
}

// Mirror has the log that this process has open at path, if any, keep a nameless
// copy of itself in folder. [Mend] and Close then write that over the log.
func Mirror(path, folder string) (err error) {
	for _, l := range logsAt(path) {
		err = errors.Join(err, l.startMirror(folder))
	}
	return err
}

// Mend gives a mirrored log back all that was appended to it, and nothing else.
func Mend(path string) (err error) {
	for _, l := range logsAt(path) {
		err = errors.Join(err, l.mend())
	}
	return err
}

func (l *Log) startMirror(folder string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.mirror != nil {
		return nil
	}
	mirror, err := os.CreateTemp(folder, "mirror-")
	if err != nil {
		return err
	}
	_ = os.Remove(mirror.Name())
	if _, err := io.CopyN(mirror, io.NewSectionReader(l.file, 0, l.size), l.size); err != nil {
		return errors.Join(err, mirror.Close())
	}
	l.mirror = mirror
	return nil
}

// appendToMirror gives the mirror up if it cannot be kept whole.
func (l *Log) appendToMirror(lines []byte) {
	if l.mirror == nil {
		return
	}
	if _, err := l.mirror.Write(lines); err != nil {
		l.dropMirror()
	}
}

func (l *Log) dropMirror() {
	_ = l.mirror.Close() // there may be none
	l.mirror = nil
}

func (l *Log) mend() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.mirror == nil {
		return nil
	}
	if _, err := io.Copy(io.NewOffsetWriter(l.file, 0), io.NewSectionReader(l.mirror, 0, l.size)); err != nil {
		return err
	}
	return errors.Join(l.file.Truncate(l.size), l.disk.Sync(l.file))
}
