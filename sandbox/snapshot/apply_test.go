package snapshot

import (
	"os"
	"path/filepath"
	"testing"
)

func TestApplyRemovesWhatAKilledOneLeft(t *testing.T) {
	root := t.TempDir()
	store, err := OpenStore(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	if err := os.WriteFile(filepath.Join(root, temporaryName("a")), []byte("ha"), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := store.NewFile("a", 0o644, []byte("half and half"))
	if err != nil {
		t.Fatal(err)
	}
	failures := store.Apply(root, []Change{{Path: "a", New: file}})
	if entries, _ := os.ReadDir(root); len(failures) > 0 || len(entries) != 1 || entries[0].Name() != "a" {
		t.Errorf("%v: the folder has %v", failures, entries)
	}
}
