package changes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"autoclaw/internal/app/runs"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/snapshot"
)

// maxScanned bounds the files that are searched for secrets.
const maxScanned = 32 << 20

// ServeQueue returns a private folder for a worker's patches, which lasts until
// remove is called. From then on no patch is written that would carry a secret away.
func (m *Manager) ServeQueue() (dir string, remove func(), err error) {
	m.patchesTravel = true
	copies, err := m.copies.dir()
	if err != nil {
		return "", nil, err
	}
	if err := os.MkdirAll(copies, 0o700); err != nil {
		return "", nil, err
	}
	// Among the copies, a later process removes it if this one is killed.
	home, err := os.MkdirTemp(copies, "patches")
	if err != nil {
		return "", nil, err
	}
	unlock, err := runs.Lock(home)
	if err != nil {
		return "", nil, err
	}
	return filepath.Join(home, "tasks"), func() {
		_ = paths.RemoveAll(home)
		unlock()
	}, nil
}

// refuseSecrets keeps a worker's secrets off the queue. A patch cannot be redacted and stay right.
func (t *tracker) refuseSecrets(end *snapshot.Tree, changes []snapshot.Change) error {
	if !t.manager.patchesTravel {
		return nil
	}
	count := func(tree *snapshot.Tree, e *snapshot.Entry) int {
		if e == nil || e.IsDir() || e.Size > maxScanned {
			return 0
		}
		data, _ := t.history.store.Read(tree, e) // Writing the patch reports a failure.
		const mask = "[REDACTED"
		return strings.Count(t.manager.options.Sandbox.Redact(string(data)), mask) - strings.Count(string(data), mask)
	}
	for _, change := range changes {
		if found := count(end, change.New); found > 0 && found > count(t.start, change.Old) {
			err := fmt.Errorf("the task wrote one of the worker's secrets to %s, and none may travel on the queue",
				t.ownName(change.Path))
			return hint.Wrap(err, "have the task read it from its variable, and resume with --fresh")
		}
	}
	return nil
}
