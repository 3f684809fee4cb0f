package skills

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"autoclaw/internal/base/dotenv"
)

// ArchiveName returns the usual name of the skill's zip file.
func (s *Skill) ArchiveName() string {
	return s.Name + "-skill-" + cmp.Or(normalizeName(s.Version), "0.0.0") + ".zip"
}

// Files returns the paths of the files that [Skill.Pack] takes.
func (s *Skill) Files() ([]string, error) {
	entries, err := s.entries()
	paths := make([]string, len(entries))
	for i, e := range entries {
		paths[i] = e.path
	}
	return paths, err
}

func (s *Skill) entries() ([]entry, error) {
	if s.Scope != Builtin {
		return listFolder(os.DirFS(s.Dir()), isUnshared)
	}
	folder, err := fs.Sub(BuiltinFS(), s.Name)
	if err != nil {
		return nil, err
	}
	return listFolder(folder, isUnshared)
}

// isUnshared reports whether a name stays out of an archive: ignored files, the
// author's secrets and dependencies, and earlier archives.
func isUnshared(name string) bool {
	archive, _ := path.Match("*-skill-*.zip", name)
	secret := dotenv.IsFile(name) || name == ".autoclaw"
	return isIgnored(name) || archive || secret || name == "node_modules" || name == ".venv"
}

// Pack writes the skill as a zip archive with SKILL.md at its root. The same
// files give the same bytes.
func (s *Skill) Pack(w io.Writer) error {
	if err := s.pack(zip.NewWriter(w)); err != nil {
		return fmt.Errorf("packing %s: %w", s.Dir(), err)
	}
	return nil
}

func (s *Skill) pack(archive *zip.Writer) error {
	entries, err := s.entries()
	if err != nil {
		return err
	}
	files, err := newSizeLimit().load(entries)
	if err != nil {
		return err
	}
	for _, f := range files {
		header := &zip.FileHeader{
			Name:     f.path,
			Method:   zip.Deflate,
			Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC),
		}
		header.SetMode(f.mode)
		w, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := w.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
