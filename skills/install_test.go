package skills

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// archive makes a zip of names and texts. A text that starts with "->" is a link.
func archive(t *testing.T, namesAndTexts ...string) []byte {
	t.Helper()
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	for i := 0; i < len(namesAndTexts); i += 2 {
		header := &zip.FileHeader{Name: namesAndTexts[i], Method: zip.Deflate}
		text, isLink := strings.CutPrefix(namesAndTexts[i+1], "->")
		if isLink {
			header.SetMode(fs.ModeSymlink | 0o777)
		}
		w, err := z.CreateHeader(header)
		must(t, err)
		_, err = w.Write([]byte(text))
		must(t, err)
	}
	must(t, z.Close())
	return b.Bytes()
}

func installZip(t *testing.T, in Installer, data []byte) error {
	t.Helper()
	file := filepath.Join(t.TempDir(), "bundle.zip")
	write(t, file, string(data))
	_, err := in.Install(t.Context(), file)
	return err
}

// tree lists the files below a folder.
func tree(t *testing.T, folder string) string {
	t.Helper()
	entries, err := listFolder(os.DirFS(folder), func(string) bool { return false })
	must(t, err)
	var names []string
	for _, e := range entries {
		names = append(names, e.path)
		if !e.mode.IsRegular() {
			t.Errorf("%s is not a plain file", e.path)
		}
	}
	return strings.Join(names, " ")
}

func TestInstallFindsSkillsInAnyLayout(t *testing.T) {
	a := skillText("a", "x")
	b := skillText("b", "x")
	for _, test := range []struct {
		want  string
		files []string
	}{
		{"a/SKILL.md a/s/run.sh", []string{"./SKILL.md", a, "s/", "", "s/run.sh", ""}},
		{"a/SKILL.md", []string{"x/skill.md", a, "x/.DS_Store", "", "x/._y", "", "__MACOSX/x/SKILL.md", b}},
		{"a/SKILL.md a/y", []string{`x\SKILL.md`, a, `x\y`, ""}},
		{"a/SKILL.md b/SKILL.md", []string{
			"r/README.md", "->/etc", "r/skills/x/SKILL.md", a, "r/p/skills/y/SKILL.md", b, "r/p/skills/x/SKILL.md",
			a, "r/p/skills/x/z", "",
		}},
		{"a/SKILL.md a/examples/SKILL.md", []string{"x/SKILL.md", a, "x/examples/SKILL.md", b}},
		{"a/SKILL.md a/d/f a/e/f a/g", []string{"SKILL.md", a, "d/f", "", "e", "->d", "g", "->d/../d/f"}},
		{"bundle/SKILL.md", []string{"SKILL.md", "No frontmatter."}},
		{"owner-a/SKILL.md", []string{"SKILL.md", skillText("owner/a", "x")}},
	} {
		in := Installer{Folder: t.TempDir()}
		must(t, installZip(t, in, archive(t, test.files...)))
		if got := tree(t, in.Folder); got != test.want {
			t.Errorf("%q: got %q, want %q", test.files, got, test.want)
		}
	}
}

func TestRefusedInstallChangesNothing(t *testing.T) {
	a := skillText("a", "new")
	whole := archive(t, "SKILL.md", a)
	for _, test := range []struct {
		message string
		data    []byte
	}{
		{"leaves", archive(t, "SKILL.md", a, "../out", "")},
		{"leaves", archive(t, "SKILL.md", a, `s\..\..\out`, "")},
		{"leaves", archive(t, "SKILL.md", a, "/out", "")},
		{"leaves", archive(t, "SKILL.md", a, `C:\out`, "")},
		{"leaves", archive(t, "SKILL.md", a, "l", "->..", "l/out", "")},
		{"leaves", archive(t, "SKILL.md", a, "s/l", "->/etc/hostname")},
		{"leaves", archive(t, "x/SKILL.md", "->../y", "y", a)},
		{"leaves", archive(t, "a/SKILL.md", a, "b/SKILL.md", skillText("../out", "x"))},
		{"leaves", archive(t, "SKILL.md", skillText("/out", "x"))},
		{"loops", archive(t, "SKILL.md", a, "l", "->m", "m", "->l")},
		{"too large", archive(t, "SKILL.md", a, "big", strings.Repeat("0", maxBytes))},
		{"not a directory", archive(t, "SKILL.md", a, "f", "", "f/g", "")},
		{"no SKILL.md", archive(t, "README.md", a)},
		{"empty", archive(t, "SKILL.md", "")},
		{"not a valid zip", whole[:len(whole)/2]},
	} {
		root := t.TempDir()
		write(t, filepath.Join(root, "skills", "a", skillFile), "old")
		err := installZip(t, Installer{Folder: filepath.Join(root, "skills")}, test.data)
		text, _ := os.ReadFile(filepath.Join(root, "skills", "a", skillFile))
		if err == nil || !strings.Contains(err.Error(), test.message) || tree(t, root) != "skills/a/SKILL.md" ||
			string(text) != "old" {
			t.Errorf("want %q, got %v and %s", test.message, err, tree(t, root))
		}
	}
}

func TestInstallDownloadsOnlyOverHTTPS(t *testing.T) {
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a request went out unencrypted")
	}))
	defer plain.Close()
	mux := http.NewServeMux()
	for route, data := range map[string][]byte{
		"/a.zip": archive(t, "SKILL.md", skillText("a", "x")), "/b/SKILL.md": []byte("Do it."),
		"/page": []byte("<html>"), "/big": make([]byte, maxBytes+1),
	} {
		mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) })
	}
	mux.Handle("/moved", http.RedirectHandler("/a.zip", http.StatusFound))
	mux.Handle("/down", http.RedirectHandler(plain.URL, http.StatusFound))
	server := httptest.NewTLSServer(mux)
	defer server.Close()
	in := Installer{Folder: t.TempDir(), Transport: server.Client().Transport}
	withPassword := strings.Replace(server.URL, "//", "//me:made-up@", 1)
	for address, message := range map[string]string{
		server.URL + "/moved": "", server.URL + "/b/SKILL.md": "", withPassword + "/missing": "404",
		server.URL + "/page": "web page",
		server.URL + "/big":  "too large", server.URL + "/down": "only over https", plain.URL: "only over https",
	} {
		_, err := in.Install(t.Context(), address)
		if (err == nil) != (message == "") ||
			err != nil && (!strings.Contains(err.Error(), message) || strings.Contains(err.Error(), "made-up")) {
			t.Errorf("%s: want %q, got %v", address, message, err)
		}
	}
	if got := tree(t, in.Folder); got != "a/.untrusted a/SKILL.md b/.untrusted b/SKILL.md" {
		t.Error(got)
	}
}

func TestPackedSkillInstallsWithItsModesAndWithoutSecrets(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, skillFile), skillText("a", "x\nversion: 1.2"))
	for _, name := range []string{"run.sh", ".env", ".envrc", ".git/config", "node_modules/x", "a-skill-1.1.zip"} {
		write(t, filepath.Join(dir, name), "")
	}
	must(t, os.Chmod(filepath.Join(dir, "run.sh"), 0o755))
	s, err := Open(dir)
	must(t, err)
	var packed bytes.Buffer
	must(t, s.Pack(&packed))
	in := Installer{Folder: t.TempDir()}
	write(t, filepath.Join(in.Folder, "a", "stale"), "")
	must(t, installZip(t, in, packed.Bytes()))
	info, err := os.Stat(filepath.Join(in.Folder, "a", "run.sh"))
	must(t, err)
	if got := tree(t, in.Folder); got != "a/SKILL.md a/run.sh" || info.Mode()&0o100 == 0 ||
		s.ArchiveName() != "a-skill-1.2.zip" {
		t.Error(got, info.Mode(), s.ArchiveName())
	}
}
