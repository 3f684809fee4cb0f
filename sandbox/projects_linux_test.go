//go:build slow

package sandbox

import (
	"cmp"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"autoclaw/internal/testing/testenv"
	"autoclaw/sandbox/internal/environ"
)

// These tests build small real projects under the default settings. Most download a dependency.

// project runs a test under each back end, with the machine's tools and an empty home folder.
func project(t *testing.T, program string, files map[string]string, test func(*site)) {
	if _, err := exec.LookPath(program); err != nil && os.Getenv(otherUserVariable) != "" {
		t.Skipf("this user has no %s", program)
	}
	testenv.Program(t, program)
	confined(t, func(s *site) {
		home, _ := os.UserHomeDir()
		rustup := cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup"))
		s.config.Environ = environ.List(os.Environ()).Without("GOFLAGS").With(s.config.Environ...).
			With("RUSTUP_HOME="+rustup, "GOFLAGS=-modcacherw")
		s.config.ShellTimeout = 10 * time.Minute
		s.config.AtOnce = true
		s.shortenTemp()
		for name, text := range files {
			s.write(s.work+"/"+name, text)
		}
		test(s)
	})
}

// works runs each line, which must pass the gate, succeed and meet no refusal.
func (k task) works(lines ...string) {
	k.t.Helper()
	for _, line := range lines {
		if v := k.Judge(Effects{Command: line}); v.Decision != Allow {
			k.t.Fatalf("%s: %s", line, v.Reason)
		}
		if exit := k.run(line); exit.Code != 0 || exit.Stopped != nil {
			k.t.Fatalf("%s: exit %d\n%s\n%s", line, exit.Code, exit.Text, exit.Note)
		}
	}
}

// allowOnly limits the network, where the back end can, to the host of the address that a command prints.
func (s *site) allowOnly(line string) {
	if s.config.Backend == "bwrap" {
		first, _, _ := strings.Cut(s.unconfined().succeeds(line), ",")
		address, err := url.Parse(first)
		s.must(err)
		s.config.AllowHosts = []string{address.Host}
	}
}

func TestConfinedProjectGo(t *testing.T) {
	project(t, "go", map[string]string{
		"go.mod": "module example.com/hello\n\ngo 1.22\n",
		"main.go": "package main\n\nimport \"github.com/google/uuid\"\n\nfunc main() { " +
			"println(uuid.Nil.String()) }\n",
		"main_test.go": "package main\n\nimport \"testing\"\n\nfunc TestMain1(*testing.T) { main() }\n",
	}, func(s *site) {
		s.allowOnly("go env GOPROXY")
		s.task().works("go get github.com/google/uuid@v1.6.0", "go test -vet=off .", "go install .", "hello")
	})
}

func TestConfinedProjectNpm(t *testing.T) {
	project(t, "npm", map[string]string{
		"package.json": `{"name":"hello","version":"1.0.0","bin":"cli.js","scripts":{"test":"node cli.js"}}`,
		"cli.js":       "#!/usr/bin/env node\nrequire('is-number')(1) || process.exit(1)\n",
	}, func(s *site) {
		s.allowOnly("npm config get registry")
		s.task().works("npm install --no-audit is-number@7.0.0", "npm test", "npx --yes semver@7.6.0 1.2.3",
			"npm install -g --no-audit .", "hello")
	})
}

func TestConfinedProjectPip(t *testing.T) {
	project(t, "python3", map[string]string{
		"test_it.py": "import six, unittest\n\nclass T(unittest.TestCase):\n    def test(self):\n        " +
			"self.assertTrue(six.PY3)\n",
	}, func(s *site) {
		s.task().works("python3 -m venv .venv", ".venv/bin/pip install six==1.16.0", ".venv/bin/python -m unittest")
	})
}

func TestConfinedProjectCargo(t *testing.T) {
	project(t, "cargo", map[string]string{
		"Cargo.toml": "[package]\nname = \"hello\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\nitoa = " +
			"\"1\"\n",
		"src/lib.rs": "#[test]\nfn formats() { assert_eq!(itoa::Buffer::new().format(1), \"1\"); }\n",
	}, func(s *site) { s.task().works("cargo test") })
}

func TestConfinedProjectMaven(t *testing.T) {
	project(t, "mvn", map[string]string{
		"pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>hello</artifactId>
			<version>1</version><properties><maven.compiler.source>8</maven.compiler.source>
			<maven.compiler.target>8</maven.compiler.target></properties>
			<dependencies><dependency><groupId>junit</groupId>
			<artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>`,
		"src/test/java/HelloTest.java": `public class HelloTest {
			@org.junit.Test public void writes() throws Exception { java.io.File.createTempFile("hello", null); } }`,
	}, func(s *site) { s.task().works("mvn -B -q test") })
}

func TestConfinedProjectMake(t *testing.T) {
	project(t, "make", map[string]string{
		"Makefile": "test: hello\n\t./hello\nhello: hello.c dep.h\n\tcc -o $@ $<\ndep.h:\n\tcurl -fsSO $(SITE)/dep.h\n",
		"hello.c":  "#include \"dep.h\"\nint main(void) { return OK; }\n",
	}, func(s *site) {
		s.write(s.outside+"/dep.h", "#define OK 0\n")
		server := httptest.NewServer(http.FileServer(http.Dir(s.outside)))
		defer server.Close()
		s.task().works("make SITE=" + server.URL)
	})
}

func TestConfinedProjectGitPushesToAServer(t *testing.T) {
	project(t, "git", map[string]string{"file": ""}, func(s *site) {
		s.unconfined().succeeds("cd ../outside && git init -q --bare app.git && " +
			"git -C app.git config http.receivepack true")
		server := httptest.NewServer(&cgi.Handler{
			Path: testenv.Program(s.TB, "git"), Args: []string{"http-backend"},
			Env: []string{"GIT_PROJECT_ROOT=" + s.outside, "GIT_HTTP_EXPORT_ALL=1"},
		})
		defer server.Close()
		s.task().works("git init -q -b main && git add file && git commit -qm first",
			"git remote add origin "+server.URL+"/app.git && git push -u origin main", "git rev-parse '@{upstream}'")
	})
}

func TestConfinedProjectChromium(t *testing.T) {
	project(t, "chromium", map[string]string{"page.html": "<h1>Hello</h1>"}, func(s *site) {
		for _, s.config.AtOnce = range []bool{false, true} {
			s.task().works("rm -f page.png; chromium --headless --no-sandbox --disable-background-networking "+
				"--screenshot=page.png page.html", "test -s page.png && mv page.png $RANDOM.png")
		}
	})
}

func TestConfinedProjectLibreOffice(t *testing.T) {
	project(t, "soffice", map[string]string{"table.csv": "a,b\n"}, func(s *site) {
		s.task().works("soffice --headless --convert-to pdf table.csv", "test -s table.pdf")
	})
}

func TestConfinedProjectPostgres(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("PostgreSQL refuses to run as root")
	}
	project(t, "pg_ctl", nil, func(s *site) {
		k := s.task()
		k.works(`initdb -N -A trust -D data`, `pg_ctl -D data -l log -w -o "-k $TMPDIR -h ''" start`,
			`psql -h "$TMPDIR" -d postgres -c 'create table t as select 1'`, "pg_ctl -D data -w stop",
			`pg_ctl -D data -l log -w -o "-k $TMPDIR -h ''" start`)
		pid, _, _ := strings.Cut(s.await("data/postmaster.pid"), "\n")
		s.must(k.Close())
		awaitEnd(s, pid)
	})
}
