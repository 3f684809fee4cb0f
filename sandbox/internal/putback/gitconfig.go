package putback

import (
	"io/fs"
	"os"
	"slices"
	"strings"

	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/internal/gitconfig"
)

// configState keeps the settings of a git config file that run programs.
type configState struct {
	path     string
	original []gitconfig.Entry
	// reported and seen are what newSettings last found, and in which version of the file.
	reported []gitconfig.Entry
	seen     fs.FileInfo
}

func (s *configState) read() (text string, programs []gitconfig.Entry) {
	data, _ := paths.ReadSmallFile(s.path) // a missing file has no settings
	text = string(data)
	return text, slices.DeleteFunc(gitconfig.Parse(text), func(e gitconfig.Entry) bool { return !e.RunsProgram() })
}

func (s *configState) record() {
	s.seen, _ = os.Lstat(s.path)
	_, s.original = s.read()
	s.reported = s.original
}

// missingFrom returns the entries that others lacks.
func missingFrom(others, entries []gitconfig.Entry) []gitconfig.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e gitconfig.Entry) bool {
		return slices.ContainsFunc(others, e.Same)
	})
}

func (s *configState) newSettings() (names []string) {
	info, err := os.Lstat(s.path)
	if err != nil || s.seen != nil && sameStamp(s.seen, info) {
		return nil
	}
	_, now := s.read()
	for _, added := range missingFrom(s.original, missingFrom(s.reported, now)) {
		names = append(names, added.Name())
	}
	s.seen = info
	s.reported = now
	return names
}

func (s *configState) restore(string) []Change {
	text, now := s.read()
	added := missingFrom(s.original, now)
	lost := missingFrom(now, s.original)
	if len(added) == 0 && len(lost) == 0 || !paths.Exists(s.path) {
		return nil
	}
	change := Change{Path: s.path}
	if err := s.replace(gitconfig.Edit(text, added, lost)); err != nil {
		change.Failure = err.Error()
	}
	return []Change{change}
}

func (s *configState) replace(text string) error {
	info, err := os.Stat(s.path)
	if err != nil {
		return err
	}
	// git's own lock file is no use here: a command that was killed may have left it behind.
	temporary := s.path + "." + randomText()
	if err := create(temporary, strings.NewReader(text), info); err != nil {
		_ = os.Remove(temporary)
		return err
	}
	return os.Rename(temporary, s.path)
}

func (*configState) close() {}
