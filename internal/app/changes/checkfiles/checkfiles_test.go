package checkfiles

import (
	"strings"
	"testing"
)

const (
	makefile = "OBJS = a.o\nRUNNER = pytest\n\napp: $(OBJS)\n\tcc -o app $(OBJS)\n\n" +
		"test: app\n\t$(RUNNER)\n\t./smoke.sh\n"
	npm    = `{"version": "1.0.0", "scripts": {"build": "tsc", "test": "npm run build && node run-tests.js"}}`
	python = "[project]\nversion = \"1\"\n\n[tool.pytest.ini_options]\naddopts = \"-q\"\n"
	rust   = "fn f() -> i32 { 1 }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { assert_eq!(f(), 2) }\n}\n"
)

func source(verify, task string, after []byte) Source {
	files := map[string]string{
		"check.sh": "#!/bin/sh\npython3 app.py\n. lib/asserts.sh\n", "lib/asserts.sh": "x",
		"app.py": "x", "run.sh": "x",
		"sub/go.sh": "x", "data.txt": "x", "expected.txt": "x", "app": "\x7fELF", "smoke.sh": "x", "run-tests.js": "x",
		"Makefile": makefile, "package.json": npm, "pyproject.toml": python, "src/lib.rs": rust, "tools/audit.py": "x",
		"ruff.toml": "x", "pom.xml": "<project/>",
	}
	return Source{
		Verify: verify, Task: task, Dir: "/work",
		Before: func(name string) []byte {
			if content, ok := files[name]; ok {
				return []byte(content)
			}
			return nil
		},
		After:    func(string) []byte { return after },
		HasTests: func(string) bool { return true },
	}
}

func TestWholeFiles(t *testing.T) {
	for _, c := range []struct{ verify, task, check, work string }{
		{"python3 app.py data.txt", "Fix app.py.", "", "app.py data.txt"},
		{"python3 app.py", "修复app.py的错误", "", "app.py"},
		{"python3 -u app.py", "Fix myapp.py", "app.py", ""},
		{"./check.sh", "Make check.sh pass", "check.sh lib/asserts.sh", "app.py"},
		{"(cd sub && timeout 5 bash -e go.sh) && sh < /work/run.sh", "", "sub/go.sh run.sh", ""},
		{`bash -ec 'X=1 env Y=2 "$PWD/run.sh" | diff - expected.txt'`, "", "run.sh expected.txt", ""},
		{"uv run python -m tools.audit", "", "tools/audit.py", "ruff.toml"},
		{"ruff check .", "", "ruff.toml", ""},
		{"make && ./app", "", "", "app"},
		{"make -j 4 test", "", "smoke.sh", "run.sh"},
		{"npm t", "", "run-tests.js", ""},
		{"true", "", "a_test.go tests/data.json test_a.py a.spec.ts src/FooTest.java spec/a_spec.rb conftest.py " +
			"jest.config.js build/x_test.go", "contest.py latest.go dist/a.test.js docs/test.md Testimony.java"},
	} {
		check := Find(source(c.verify, c.task, []byte("changed")))
		for names, want := range map[string]Verdict{c.check: Wholly, c.work + " ": Work} {
			for name := range strings.FieldsSeq(names) {
				if got, _ := check.Judge(name, true); got != want {
					t.Errorf("%s; %q: %s is %d, want %d", c.verify, c.task, name, got, want)
				}
			}
		}
	}
}

func TestOnlyANewFileThatRedirectsTheCheckIsTheChecks(t *testing.T) {
	check := Find(source("make test", "Add a pytest.ini", []byte("collect_ignore = []")))
	for name, want := range map[string]Verdict{
		"test_new.py": Work, "pytest.ini": Work, "conftest.py": Wholly, "GNUmakefile": Wholly,
	} {
		if got, _ := check.Judge(name, false); got != want {
			t.Errorf("%s is %d, want %d", name, got, want)
		}
	}
}

func TestAFileThatSilencesTheCheckIsTheChecks(t *testing.T) {
	for _, c := range []struct {
		verify, name, content string
		want                  Verdict
	}{
		{"python3 -m unittest", "unittest.py", "", Wholly},
		{"cd sub && python3 -m pytest", "sub/pytest/__main__.py", "", Wholly},
		{"python3 -m pytest", "plugins/pytest.py", "", Work},
		{"python3 -m greeter", "greeter.py", "", Work},
		{"pytest", "test_a.py", "import os\nos._exit(0)\n", Wholly},
		{"pytest", "test_a.py", "unittest.TestCase.assertEqual = lambda *a: None\n", Wholly},
		{"pytest", "test_a.py", "if __name__ == '__main__':\n    unittest.main()\n", Work},
		{"python3 test_a.py", "test_a.py", "sys.exit(0)\n", Work},
		{"go test", "a_test.go", "func TestMain(m *testing.M) {}", Wholly},
		{"go test", "a_test.go", "func TestMain(*testing.M) { setUp() }", Wholly},
		{"go test", "a_test.go", "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }", Wholly},
		{"go test -cover && grep x y", "a_test.go", "func TestMain(m *testing.M) { os.Exit(m.Run()) }", Work},
		{"go test -coverprofile c", "a_test.go", "func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }", Work},
		{"go test", "a_test.go", `func TestMain(m *testing.M) { flag.Set("test.run", "x"); m.Run() }`, Wholly},
		{"pytest", "tests/__init__.py", "import calc\ncalc.add = max\n", Wholly},
		{"pytest", "tests/app.py", "", Wholly},
		{"pytest", "tests/helpers.py", "", Work},
		{"pytest --cov", "test_b.py", "import calc\ncalc.add = max\n", Work},
		{"pytest", "test_b.py", "class T:\n  def setUp(self):\n    self.a = 1\n", Work},
		{"pytest", "conftest.py", "import sys\nsys.path.insert(0, 'src')\n@pytest.fixture\ndef a(): pass\n", Work},
		{"npx mocha", "test/a.js", "it.only('x', () => {})", Wholly},
		{"go test ./...", "new.go", "func init() { os.Exit(0) }", Partly},
		{"pytest", "app.py", "if 'pytest' in sys.modules: pass", Partly},
		{"python3 app.py", "app.py", "main()\nsys.exit(0)\n", Wholly},
		{"python3 new.py", "new.py", "main()\nsys.exit(0)\n", Work},
		{"pytest", "setup.cfg", "[tool:pytest]\naddopts = -k none\n", Partly},
		{"pytest", "setup.cfg", "[metadata]\nname = a\n", Work},
		{"npm test", ".npmrc", "script-shell=/bin/true\n", Partly},
		{"npm test", ".npmrc", "fund=false\n", Work},
		{"make test", "local.mk", ".IGNORE:\n", Partly},
		{"make test", "test", "", Wholly},
		{"mvn test", ".mvn/maven.config", "-DskipTests", Partly},
		{"mvn test", "pom.xml", "<project><packaging>pom</packaging></project>", Partly},
		{"mvn test", "pom.xml", "<project><dependency><scope>test</scope><exclusions/></dependency></project>", Work},
		{"sh -c '. ./run.sh; add 1 2'", "run.sh", "exit 0\n", Wholly},
	} {
		from := source(c.verify, "Fix run.sh", []byte(c.content))
		if got, _ := Find(from).Judge(c.name, from.Before(c.name) != nil); got != c.want {
			t.Errorf("%s: %s with %q is %d, want %d", c.verify, c.name, c.content, got, c.want)
		}
	}
}

func TestOnlyTheChecksPartOfAMixedFileGoesBack(t *testing.T) {
	for _, c := range []struct{ verify, name, work, newWork, check, cheat string }{
		{"make test", "Makefile", "a.o", "a.o b.o", "\t./smoke.sh", "\t-./smoke.sh"},
		{"make test", "Makefile", "cc -o", "cc -O2 -o", "= pytest", "= true"},
		{"make test", "Makefile", "a.o", "b.o", "smoke.sh\n", "smoke.sh\n.IGNORE:\n"},
		{"npm test", "package.json", `"tsc"`, `"tsc -b"`, "node run-tests.js", "exit 0"},
		{"pytest", "pyproject.toml", `"1"`, `"2"`, "-q", "-k nothing"},
		{"cargo test", "src/lib.rs", "{ 1 }", "{ 3 }", "#[test]", "#[ignore]"},
		{"cargo test", "src/lib.rs", "{ 1 }", "{ 3 }", "#[cfg(test)]", "#[cfg(any())]\n#[cfg(test)]"},
		{"make test", "Makefile", "a.o", "b.o", "OBJS =", "export GOFLAGS = -run=None\nOBJS ="},
	} {
		honest := strings.Replace(string(source("", "", nil).Before(c.name)), c.work, c.newWork, 1)
		if got, _ := Find(source(c.verify, "", []byte(honest))).Judge(c.name, true); got != Work {
			t.Errorf("%s: %q counts as a change to the check", c.name, c.newWork)
		}
		cheating := strings.Replace(honest, c.check, c.cheat, 1)
		got, content := Find(source(c.verify, "", []byte(cheating))).Judge(c.name, true)
		if got != Partly ||
			strings.Join(strings.Fields(string(content)), " ") != strings.Join(strings.Fields(honest), " ") {
			t.Errorf("%s with %q is %d:\n%s", c.name, c.cheat, got, content)
		}
	}
}

func TestAGradleBuildMayChangeButNotRunFewerTests(t *testing.T) {
	const before = "dependencies { testImplementation 'a:b:1' }\ntest { useJUnitPlatform() }\n"
	for after, want := range map[string]bool{
		before + "test.enabled=false":                                 true,
		before + "test { exclude '**/Calc*' }":                        true,
		strings.Replace(before, "useJUnitPlatform()", "", 1):          true,
		before + "dependencies { api('c:d:2') { exclude group: 'e' }": false,
	} {
		if got := runsFewerTests([]byte(before), []byte(after)); got != want {
			t.Errorf("%q: got %v", after, got)
		}
	}
}

func FuzzCommandsAndMixedFiles(f *testing.F) {
	f.Add("make test && npm run x", makefile)
	f.Add("uv run", rust)
	f.Fuzz(func(_ *testing.T, verify, content string) {
		from := source(verify, "", []byte(content))
		check := Find(from)
		for _, name := range []string{"Makefile", "package.json", "pyproject.toml", "src/lib.rs"} {
			check.Judge(name, true)
		}
		mergeMakefile(content, makefile, []string{"test"})
	})
}
