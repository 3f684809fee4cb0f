package confine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/guard"
)

// Publish makes the temporary files that text names outlast the task. Those in its
// private view of the shared folder are copied to the real one, and those in its own stay there.
func (s *Session) Publish(text string) error {
	r := s.rules
	s.mu.Lock()
	used := s.made && !s.closed
	s.mu.Unlock()
	if !used || !strings.Contains(text, r.Guard.Temp) && !strings.Contains(text, "TMPDIR") {
		return nil
	}
	var failures []error
	for _, path := range s.namedTempPaths(text) {
		if r.IsOverlaid(path) {
			failures = append(failures, s.copyOut(path))
		} else if paths.Inside(path, r.Temp) && path != r.Temp {
			s.mu.Lock()
			s.keep = append(s.keep, path)
			s.mu.Unlock()
		}
	}
	return errors.Join(failures...)
}

// namedTempPaths returns the existing paths in the temporary folders that text names.
func (s *Session) namedTempPaths(text string) (named []string) {
	r := s.rules
	temp := r.Guard.Temp
	text = strings.NewReplacer("${TMPDIR}", s.TempDir(), "$TMPDIR", s.TempDir()).Replace(text)
	for rest := text; strings.Contains(rest, temp); {
		rest = rest[strings.Index(rest, temp):]
		line, _, _ := strings.Cut(rest, "\n")
		rest = rest[len(temp):]
		word := strings.TrimRight(guard.Words(line)[0], ".!?")
		if word = filepath.Clean(word); word == temp {
			// "Write report.txt in /tmp" names the file too.
			named = append(named, s.entriesNamedIn(temp, text)...)
			continue
		}
		if strings.Contains(word, "*") && paths.Inside(word, temp) {
			matches, _ := filepath.Glob(r.Actual(word)) // a bad pattern names nothing
			for _, match := range matches {
				named = append(named, filepath.Join(filepath.Dir(word), filepath.Base(match)))
			}
		}
		// A name may have spaces, and punctuation may follow it.
		const longest = 512
		for end := min(len(line), longest); end > len(temp)+1; end-- {
			endsWord := end == len(line) || strings.ContainsRune(" \t\r'\"`;|&<>)]:,.!?*", rune(line[end])) ||
				line[end] >= 0x80
			path := filepath.Clean(line[:end])
			if endsWord && paths.Inside(path, temp) && paths.Exists(r.Actual(path)) {
				named = append(named, path)
				break
			}
		}
	}
	return named
}

func (s *Session) entriesNamedIn(folder, text string) (named []string) {
	for _, word := range guard.Words(text) {
		word = strings.TrimRight(word, ".!?")
		path := filepath.Join(folder, word)
		if filepath.IsLocal(word) && path != folder && paths.Exists(s.rules.Actual(path)) {
			named = append(named, path)
		}
	}
	return named
}

// copyOut copies what the task changed at a path of its private view to the real folder.
func (s *Session) copyOut(path string) error {
	r := s.rules
	private := r.Actual(path)
	if private == path || path == r.Guard.Temp || !r.IsOverlaid(path) ||
		r.Resolve(filepath.Dir(path)) != filepath.Dir(path) {
		return nil
	}
	info, err := os.Lstat(private)
	if err != nil {
		return nil
	}
	if info.IsDir() {
		if err := os.MkdirAll(path, info.Mode().Perm()|0o700); err != nil {
			return err
		}
		entries, _ := os.ReadDir(private)
		var failures []error
		for _, entry := range entries {
			failures = append(failures, s.copyOut(filepath.Join(path, entry.Name())))
		}
		return errors.Join(failures...)
	}
	shared, err := os.Lstat(path)
	if err == nil && shared.Size() == info.Size() && shared.ModTime().Equal(info.ModTime()) {
		return nil // the task only saw it
	}
	if err := replaceWith(path, private, info); err != nil {
		return fmt.Errorf("copying %s out of the task's private folder: %w", path, err)
	}
	return nil
}

func replaceWith(path, source string, info fs.FileInfo) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if target, err := os.Readlink(source); err == nil && !paths.Exists(path) {
		return os.Symlink(target, path)
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	to, err := os.CreateTemp(filepath.Dir(path), ".autoclaw-*")
	if err != nil {
		return err
	}
	defer func() {
		_ = to.Close()
		_ = os.Remove(to.Name()) // unless it has been renamed
	}()
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	if err := to.Chmod(info.Mode().Perm()); err != nil {
		return err
	}
	if err := to.Sync(); err != nil {
		return err
	}
	_ = os.Chtimes(to.Name(), info.ModTime(), info.ModTime())
	return os.Rename(to.Name(), path)
}
