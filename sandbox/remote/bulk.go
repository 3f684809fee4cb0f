package remote

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// File is a regular file's content on the other side.
type File struct {
	Data       []byte
	Executable bool
}

// Names lists the files below a folder, but for dependencies, most hidden folders and the
// system's own. whole is false if it stopped after limit entries.
func (s *Session) Names(folder string, limit int) (names []string, whole bool, err error) {
	top := files{s}.Abs(folder)
	answer, code, err := s.ask(fmt.Sprintf("all_names %s %d", quote(strings.TrimSuffix(top, "/")), limit))
	for name := range strings.SplitSeq(answer, "\x00") {
		if below, ok := strings.CutPrefix(name, top); ok {
			names = append(names, path.Join(folder, below))
		}
	}
	return names, code == 0, err
}

// ReadFiles reads many files in few round trips. It leaves out those that are missing or above maxSize.
func (s *Session) ReadFiles(names []string, maxSize int, visit func(name string, file File) error) error {
	const filesPerRequest = 100
	for some := range slices.Chunk(names, filesPerRequest) {
		separator := rand.Text()
		request := fmt.Sprintf("read_files %s %d", separator, maxSize+1)
		for _, name := range some {
			request += " " + quote(files{s}.Abs(name))
		}
		answer, _, err := s.ask(request)
		if err != nil {
			return err
		}
		contents := strings.Split(answer, separator)
		if len(contents) != len(some)+1 {
			return errors.New("the other side's files could not be read")
		}
		for i, name := range some {
			// A letter for the mode comes first.
			if content := contents[i]; content != "" && len(content) <= 1+maxSize {
				if err := visit(name, File{[]byte(content[1:]), content[0] == 'x'}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Put gives a path that content, or removes it if file is nil.
func (s *Session) Put(name string, file *File) error {
	name = files{s}.Abs(name)
	request := "rm -f " + quote(name)
	if file != nil {
		if err := (files{s}).Replace(name, func() ([]byte, error) { return file.Data, nil }); err != nil {
			return err
		}
		request = fmt.Sprintf("{ [ ! -x %[1]s ] || chmod a-x %[1]s; }", quote(name))
		if file.Executable {
			request = fmt.Sprintf("{ [ -x %[1]s ] || chmod +x %[1]s; }", quote(name))
		}
	}
	answer, code, err := s.ask(request + " 2>&1; answer $?")
	if err != nil {
		return err
	}
	return fileError("write", name, min(code, 1), answer)
}
