package batch

import (
	"errors"
	"os"
	"sync"
)

// span is where a line lies in a file. The zero span is no line.
type span struct{ offset, length int64 }

// disk is the part of *os.File that a logFile uses.
type disk interface {
	ReadAt(p []byte, offset int64) (int, error)
	WriteAt(p []byte, offset int64) (int, error)
	Truncate(size int64) error
	Sync() error
	Close() error
}

// logFile is a file of lines that many goroutines append to.
type logFile struct {
	file disk

	mu sync.Mutex
	// syncEnded is signalled when syncing turns false.
	syncEnded    sync.Cond
	syncing      bool
	size, synced int64
	// broken is set once it is unknown what the file holds.
	broken error
}

// openLog opens or creates a file, and cuts off what follows its first size bytes.
func openLog(path string, mode os.FileMode, size int64) (*logFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, mode)
	if err != nil {
		return nil, err
	}
	if err := file.Truncate(size); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	l := &logFile{file: file, size: size}
	l.syncEnded.L = &l.mu
	return l, nil
}

// append adds all of lines or none of it, so that a full disk leaves no torn
// line for a later one to follow.
func (l *logFile) append(lines []byte) (span, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken != nil {
		return span{}, l.broken
	}
	if _, err := l.file.WriteAt(lines, l.size); err != nil {
		if l.file.Truncate(l.size) != nil {
			l.broken = err
		}
		return span{}, err
	}
	at := span{l.size, int64(len(lines))}
	l.size += at.length
	return at, nil
}

func (l *logFile) read(at span) ([]byte, error) {
	line := make([]byte, at.length)
	_, err := l.file.ReadAt(line, at.offset)
	return line, err
}

// sync returns once all that was appended is on disk. Those who call it during
// one fsync share the next.
func (l *logFile) sync() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for wanted := l.size; l.synced < wanted && l.broken == nil; {
		if l.syncing {
			l.syncEnded.Wait()
			continue
		}
		l.syncing = true
		covered := l.size
		l.mu.Unlock()
		err := l.file.Sync()
		l.mu.Lock()
		if l.syncing, l.synced = false, covered; err != nil {
			l.broken = err // A second fsync would succeed without writing what the first lost.
		}
		l.syncEnded.Broadcast()
	}
	return l.broken
}
