package batch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"autoclaw/agent"
	"autoclaw/internal/base/hint"
)

// findAttachments makes the paths of a task's attachments absolute. It looks in
// the task's folder, then beside the manifest, and then in the current folder.
func (m *Manifest) findAttachments(task *agent.Task) error {
	if len(task.Attach) == 0 {
		return nil
	}
	var found []string
	var problems []error
	for _, path := range task.Attach {
		absolute, err := findFile(path, m.folderOf(task.Dir), filepath.Dir(m.name), ".")
		if err != nil {
			problems = append(problems, err)
			continue
		}
		found = append(found, absolute)
	}
	task.Attach = found
	return errors.Join(problems...)
}

func findFile(path string, folders ...string) (string, error) {
	for _, folder := range folders {
		candidate := path
		if !filepath.IsAbs(path) {
			candidate = filepath.Join(folder, path)
		}
		if info, err := os.Stat(candidate); err == nil {
			if err := agent.CheckAttachment(path, info); err != nil {
				return "", err
			}
			return filepath.Abs(candidate)
		}
	}
	return "", hint.Wrap(fmt.Errorf("cannot attach %s: there is no such file", path),
		"it must be in the task's folder, beside the manifest or in the current folder when the batch starts; "+
			"a template can name another: --attach 'scans/{{file}}'")
}

// fileDigest stands for a file's content.
type fileDigest struct {
	sum  string
	size int64
}

// digest is empty for a file that cannot be read. Its task fails when it runs, and says why.
func (h *hasher) digest(path string) fileDigest {
	if known, ok := h.files[path]; ok {
		return known
	}
	file, err := os.Open(path)
	if err != nil {
		return fileDigest{}
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	size, _ := io.Copy(hash, file)
	if h.files == nil {
		h.files = map[string]fileDigest{}
	}
	h.files[path] = fileDigest{string(hash.Sum(nil)), size}
	return h.files[path]
}

// size returns the bytes of a task's text and attachments.
func (h *hasher) size(task agent.Task) float32 {
	size := int64(len(task.Text))
	for _, path := range task.Attach {
		size += h.digest(path).size
	}
	return float32(size)
}
