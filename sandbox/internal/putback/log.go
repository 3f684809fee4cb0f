package putback

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"autoclaw/internal/base/paths"
)

// LinkPattern matches, as a line of .gitignore, the second names that logs may get beside their own.
const LinkPattern = ".autoclaw-link-*"

// logState keeps a file that autoclaw has open. autoclaw goes on writing to the
// same inode whatever happens to the name, so a second name lets the very file
// be put back. A copy serves if a command overwrites it in place.
type logState struct {
	path, scratch string

	file *os.File // nil if the log does not exist
	info fs.FileInfo
	link string
	copy *os.File
	size int64 // of the copy
}

func (s *logState) record() {
	info, err := os.Lstat(s.path)
	if err == nil && s.file != nil && os.SameFile(info, s.info) && s.startsWithCopy() {
		s.catchUp()
		return
	}
	s.close()
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	s.file, err = paths.Patiently(opener(os.O_RDWR), s.path)
	if err != nil {
		return
	}
	s.info = info
	s.link = s.makeLink()
	s.copy = namelessFile(s.scratch)
	s.catchUp()
}

// makeLink gives the log a second name. That must be on the same file system,
// and is best out of the reach of git clean.
func (s *logState) makeLink() string {
	folders := []string{s.scratch}
	for folder := filepath.Dir(s.path); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		folders = append(folders, filepath.Join(folder, ".git"))
	}
	for _, folder := range append(folders, filepath.Dir(s.path)) {
		link := filepath.Join(folder, ".autoclaw-link-"+randomText())
		if folder != "" && os.Link(s.path, link) == nil {
			return link
		}
	}
	return ""
}

// catchUp adds to the copy what has been appended to the log.
func (s *logState) catchUp() {
	if s.copy == nil || !s.startsWithCopy() {
		return
	}
	if info, err := s.file.Stat(); err == nil && info.Size() > s.size {
		more := info.Size() - s.size
		added, _ := io.CopyN(s.copy, io.NewSectionReader(s.file, s.size, more), more) // a shorter copy still serves
		s.size += added
	}
}

// startsWithCopy reports whether the log still has the copy's last bytes where they were.
func (s *logState) startsWithCopy() bool {
	if s.size == 0 {
		return true
	}
	length := min(s.size, 512)
	want, got := make([]byte, length), make([]byte, length)
	_, _ = s.copy.ReadAt(want, s.size-length)
	_, err := s.file.ReadAt(got, s.size-length)
	return err == nil && bytes.Equal(got, want)
}

func (s *logState) restore(aside string) (changes []Change) {
	if s.file == nil {
		return nil
	}
	note := func(moved string, err error) {
		change := Change{Path: s.path, Aside: moved}
		if err != nil {
			change.Failure = err.Error()
		}
		changes = append(changes, change)
	}
	if info, err := os.Lstat(s.path); err != nil || !os.SameFile(info, s.info) {
		note(s.relink(aside))
	}
	if s.file != nil && !s.startsWithCopy() {
		note(s.rewrite(aside))
	}
	return changes
}

// relink gives the log its name back.
func (s *logState) relink(aside string) (moved string, err error) {
	if paths.Exists(s.path) {
		moved, err = moveAside(s.path, aside)
		if err != nil {
			return "", err
		}
	}
	if err := os.MkdirAll(filepath.Dir(s.path), 0o777); err != nil {
		return moved, err
	}
	if os.Link(s.link, s.path) == nil {
		return moved, nil
	}
	// The second name is gone too. What was written so far can still be saved.
	defer s.close()
	return moved, create(s.path, io.NewSectionReader(s.file, 0, 1<<62), s.info)
}

// rewrite gives the log its content back.
func (s *logState) rewrite(aside string) (moved string, err error) {
	if aside != "" && os.MkdirAll(aside, 0o700) == nil {
		moved = filepath.Join(aside, asideName(s.path))
		if copyFile(s.path, moved) != nil {
			moved = ""
		}
	}
	if _, err := io.Copy(io.NewOffsetWriter(s.file, 0), io.NewSectionReader(s.copy, 0, s.size)); err != nil {
		return moved, err
	}
	if err := s.file.Truncate(s.size); err != nil {
		return moved, err
	}
	return moved, s.file.Sync()
}

func (s *logState) close() {
	_ = s.file.Close() // a nil file only returns an error
	_ = s.copy.Close()
	if s.link != "" {
		_ = os.Remove(s.link)
	}
	*s = logState{path: s.path, scratch: s.scratch}
}
