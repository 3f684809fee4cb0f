package sandbox

import (
	"path/filepath"
	"testing"
)

func TestFoldersBelowTheTemporaryOneAreNotEveryTasks(t *testing.T) {
	s := confinedSite(t, "bwrap")
	s.config.Environ = environment(s.config.Environ).with("TMPDIR=" + filepath.Dir(s.work))
	k := s.open(s.sandbox(), Scope{Dir: "a"})
	k.succeeds(`touch own "$TMPDIR/scratch"`)
	s.must(k.WriteFile("written", nil))
	for _, path := range []string{"../beside", "~/notes"} {
		k.fails("touch "+path, "--add-dir")
		if err := k.WriteFile(path, nil); !refused(err) {
			t.Errorf("writing %s: %v", path, err)
		}
	}
}
