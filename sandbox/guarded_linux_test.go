package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"autoclaw/internal/testing/testenv"
	"autoclaw/sandbox/internal/environ"
)

// These tests cover the files inside writable folders that a task must leave as they are, and the secrets in them.

func TestConfinedDotenvIsReadableAndRedacted(t *testing.T) {
	confined(t, func(s *site) {
		s.write(s.work+"/.env", "RATE=20\nSTRIPE_KEY=made-up-top-secret\n")
		s.write(s.work+"/api/deep/.env.development",
			"STRIPE_KEY=made-up-deep-secret\nSTRIPE=sk_live_made-up-0123456789\n")
		s.write(s.outside+"/.env", "STRIPE_KEY=made-up-far-secret\n")
		s.write(s.outside+"/tool/.env.local", "STRIPE_KEY=made-up-tool-secret\n")
		s.write(s.home+"/.bash_history", "mysql -pmade-up\n")
		k := s.task()
		if data, err := k.ReadFile("../outside/tool/.env.local"); err != nil ||
			strings.Contains(k.Redact(string(data)), "made-up") {
			s.Errorf("read_file: %v, %s", err, k.Redact(string(data)))
		}
		k.prints(`. ./.env && echo $((RATE * 2)) && tar cf "$TMPDIR/b.tar" .env && tar xOf "$TMPDIR/b.tar" | wc -l`,
			"40\n2")
		text := k.succeeds("grep -rh STRIPE . && grep -rn STRIPE ../outside")
		if strings.Contains(text, "made-up") || strings.Count(text, "[REDACTED:STRIPE") != 5 {
			s.Errorf("grep printed:\n%s", text)
		}
		k.fails("cat ~/.bash_history", "--allow-read")
	})
}

func TestConfinedDotenvInASearchedFolderIsRedacted(t *testing.T) {
	confined(t, func(s *site) {
		s.write(s.outside+"/shop/api/.env", "STRIPE_KEY=made-up-far-secret\n")
		box := s.sandbox()
		for _, line := range []string{
			"grep -rh STRIPE ../outside", "cd ../outside && grep -Rh STRIPE",
			"find .. -name '.e*' -exec cat {} + 2>&-; :",
		} {
			s.open(box, Scope{}).prints(line, "STRIPE_KEY=[REDACTED:STRIPE_KEY]")
		}
	})
}

func TestConfinedNamedDotenvIsRedacted(t *testing.T) {
	confined(t, func(s *site) {
		s.write(s.outside+"/prod.env", "DB_PASSWORD=made-up-prod-secret\n")
		s.write(s.outside+"/example.env", "DB_PASSWORD=made-up-example\n")
		s.task().prints("cat ../outside/prod.env", "DB_PASSWORD=[REDACTED:DB_PASSWORD]")
		s.task().prints("grep -r prod-secret ../outside", "../outside/prod.env:DB_PASSWORD=[REDACTED:DB_PASSWORD]")
		s.task().prints("cat ../outside/example.env", "DB_PASSWORD=made-up-example")
	})
}

func TestConfinedNothingClosedReadsAsEmpty(t *testing.T) {
	confined(t, func(s *site) {
		s.write(s.work+"/.env", "OPENAI_API_KEY="+ownKey+"\n")
		s.write(s.home+"/.netrc", "password made-up\n")
		k := s.task()
		for _, line := range []string{"tar cf b.tar -C ~ .netrc", "tar cf b.tar -C ~ .ssh", "cp -r ~/.ssh ssh"} {
			k.fails(line, "--allow-read")
		}
		if _, err := k.ReadFile(".env"); !refused(err) {
			s.Errorf("read_file: %v", err)
		}
		for _, line := range []string{". ./.env", "tar cf b.tar .env"} {
			if v := k.Judge(Effects{Command: line}); v.Decision != Deny || !strings.Contains(v.Reason, "own key") {
				k.fails(line, "own key")
			}
		}
		s.config.AllowRead = []string{".env"}
		s.task().prints("cat .env", "OPENAI_API_KEY=[REDACTED:OPENAI_API_KEY]")
	})
}

func TestConfinedUntrackedDotenvCannotBeChanged(t *testing.T) {
	testenv.Program(t, "git")
	confined(t, func(s *site) {
		s.write(s.work+"/.env.test", "TRACKED=1\n")
		s.write(s.work+"/.env.example", "KEY=\n")
		s.unconfined().succeeds("git init -q && git add -A && git commit -qm first")
		guarded := []string{".env", ".env.local", "api/.env", "shared/keys"}
		for _, name := range guarded {
			s.write(s.work+"/"+name, "KEY=only\n")
		}
		s.must(os.Symlink("../shared/keys", s.work+"/api/.env.production"))
		k := s.task()
		for _, line := range []string{
			"cp .env.example .env", "cp .env.example .env.local; echo done", "cd api && sed -i s/only/x/ .env",
			"rm api/.env", "mv .env moved", "echo x > api/.env.production", "rm api/.env.production",
		} {
			k.isStopped(line, "--allow-write")
		}
		for _, name := range append(guarded, "api/.env.production") {
			s.holds(s.work+"/"+name, "KEY=only\n")
			if err := k.WriteFile(name, nil); !refused(err) {
				s.Errorf("write_file %s: %v", name, err)
			}
		}
		k.succeeds("echo 2 >> .env.test && echo 2 >> .env.example && cp .env.example .env.new && git stash -qu && " +
			"git stash pop")
		k.succeeds("echo 2 >> .env.new && git add -A && ! git ls-files --error-unmatch .env 2>/dev/null")
		s.must(k.WriteFile(".env.new", nil))

		// What the user changes between commands is no command's doing.
		s.write(s.work+"/.env", "KEY=edited\n")
		k.prints("cat .env", "KEY=edited")
		s.config.AllowWrite = []string{".env"}
		s.task().succeeds("sed -i s/edited/allowed/ .env")
		s.holds(s.work+"/.env", "KEY=allowed\n")
	})
}

func TestConfinedByLandlockKeepsTheDisplacedFileAndBlamesItsWriter(t *testing.T) {
	s := confinedSite(t, "landlock")
	s.write(s.work+"/.husky/pre-push", "npm test\n")
	box := s.sandbox()
	bystander := make(chan Exit)
	go func() {
		bystander <- s.open(box, Scope{}).run("echo > ready; until [ -e written ]; do sleep 0.01; done")
	}()
	s.await("ready")
	writer := make(chan Exit)
	go func() {
		writer <- s.open(box, Scope{}).run("echo new > .husky/pre-push; touch written; " +
			"until [ -e go ]; do sleep 0.01; done")
	}()
	if exit := <-bystander; exit.Stopped != nil {
		t.Errorf("the bystander was blamed: %s", exit.Note)
	}
	s.write(s.work+"/go", "")
	exit := <-writer
	_, aside, _ := strings.Cut(exit.Note, "version is in ")
	if exit.Stopped == nil || exit.Code == 0 {
		t.Errorf("the writer got %+v", exit)
	}
	s.holds(strings.TrimSuffix(aside, "."), "new\n")
	s.holds(s.work+"/.husky/pre-push", "npm test\n")
}

func TestConfinedHooksCannotBeMadeOrChanged(t *testing.T) {
	testenv.Program(t, "git")
	confined(t, func(s *site) {
		s.write(s.work+"/.husky/pre-push", "npm test\n")
		s.unconfined().succeeds("git init -q && git config core.hooksPath tools/hooks && git init -q nested")
		k := s.task()
		for _, hook := range []string{
			".git/hooks/pre-commit", ".husky/pre-commit", "tools/hooks/pre-commit", "nested/.git/hooks/pre-commit",
			".autoclaw/setting.json",
		} {
			s.write(s.work+"/install.sh", "mkdir -p "+filepath.Dir(hook)+" && echo x > "+hook)
			k.isStopped("sh install.sh", "--allow-write")
			if err := k.WriteFile(hook, nil); !refused(err) {
				s.Errorf("write_file %s: %v", hook, err)
			}
			s.lacks(s.work + "/" + hook)
		}
		k.isStopped("echo x >> .husky/pre-push", "--allow-write")
		k.isStopped("git init -q new && echo x > new/.git/hooks/post-commit", "--allow-write")
		s.holds(s.work+"/.husky/pre-push", "npm test\n")
		k.succeeds("git init -q other && mkdir .husky/_ && echo generated > .husky/_/h")

		s.config.AllowWrite = []string{".git/hooks/pre-commit"}
		allowed := s.task()
		allowed.succeeds("echo x > .git/hooks/pre-commit")
		allowed.isStopped("echo x > .git/hooks/pre-push", "--allow-write")
		s.holds(s.work+"/.git/hooks/pre-commit", "x\n")
	})
}

func TestConfinedGitSettingsWorkAndProgramsDoNotLast(t *testing.T) {
	testenv.Program(t, "git")
	confined(t, func(s *site) {
		s.write(s.home+"/.gitconfig", "[user]\n\tname = Global\n")
		s.config.AddDirs = []string{s.outside}
		free := s.unconfined()
		free.succeeds(`git init -q -b main && git config core.pager less && git init -q --bare ../outside/remote.git &&
			git init -q ../outside/lib && git -C ../outside/lib commit -q --allow-empty -m lib &&
			git -c protocol.file.allow=always submodule -q add ` + s.outside + `/lib lib && git commit -qm first &&
			git submodule -q deinit -f lib && rm -rf .git/modules`)
		k := s.task()
		k.succeeds("git remote add origin ../outside/remote.git && git push -qu origin main && " +
			"git config user.email a@example.com")
		k.succeeds("git -c protocol.file.allow=always submodule -q update --init")
		k.prints("git config --global user.email g@example.com && git config --global user.name", "Global")
		exit := k.run("git config core.fsmonitor ./run && git config alias.x '!true' && git config core.pager ./run " +
			"&& " +
			"git -C lib config core.sshCommand ./run")
		if exit.Code != 0 || exit.Stopped != nil || !strings.Contains(exit.Note, "core.fsmonitor") {
			s.Errorf("got %+v", exit)
		}
		k.succeeds("git x")
		s.must(k.Close())
		free.prints("git config branch.main.remote; git config user.email; git config core.pager",
			"origin\na@example.com\nless")
		free.succeeds("! grep -r -e ./run -e '!true' .git/config .git/modules/lib/config")
		s.holds(s.home+"/.gitconfig", "[user]\n\tname = Global\n")
	})
}

func TestConfinedBatchFilesSurviveAndStayOutOfGit(t *testing.T) {
	testenv.Program(t, "git")
	confined(t, func(s *site) {
		s.write(s.home+"/.config/git/ignore", "*.ignored\n")
		s.unconfined().succeeds("git init -q && git commit -q --allow-empty -m first")
		s.write(s.work+"/tasks.jsonl", "manifest\n")
		s.write(s.work+"/out/journal", "1\n")
		journal, err := os.OpenFile(s.work+"/out/journal", os.O_WRONLY|os.O_APPEND, 0)
		s.must(err)
		defer func() { _ = journal.Close() }()
		s.config.Logs = []string{"out/journal"}
		s.config.Inputs = []string{"tasks.jsonl"}
		k := s.task()
		k.prints("touch a b.ignored && git stash -qu && git stash pop >/dev/null && git add -A && git ls-files", "a")
		want := "1\n"
		for _, line := range []string{
			"git clean -fdx", "rm -r out", "echo x > out/journal", "mv out/journal j", "sed -i 1d out/journal",
			"echo x >> tasks.jsonl",
		} {
			k.isStopped(line, "autoclaw's own")
			_, err := journal.WriteString("more\n")
			s.must(err)
			want += "more\n"
			s.holds(s.work+"/out/journal", want)
			s.holds(s.work+"/tasks.jsonl", "manifest\n")
		}
	})
}

func TestConfinedHomeOutlastsTheTask(t *testing.T) {
	confined(t, func(s *site) {
		key := s.home + "/.ssh/id_ed25519"
		s.must(os.Chmod(key, 0o600))
		s.open(s.sandbox(), Scope{ReadOnly: true}).fails("chmod 644 "+key, "")
		s.task().fails("chmod 644 "+key, "")
		s.task().isStopped("chmod 777 ~/.bashrc", "--add-dir")

		s.config.Environ = environ.List(s.config.Environ).With("TMPDIR=" + filepath.Dir(s.home))
		k := s.task()
		for _, line := range []string{"echo x > ~/.bashrc", "echo x > ~/.mavenrc", "echo x > " + key} {
			k.isStopped(line, "--")
		}
		k.succeeds("echo 1 > " + filepath.Dir(s.home) + "/left")
		s.holds(s.home+"/.bashrc", "# start-up\n")
		s.holds(key, sshKey)
		s.lacks(s.home + "/.mavenrc")
		for path, mode := range map[string]os.FileMode{key: 0o600, s.home + "/.bashrc": 0o644} {
			if info, err := os.Stat(path); err != nil || info.Mode() != mode {
				s.Errorf("%s: %v, %v", path, info.Mode(), err)
			}
		}
	})
}

func TestConfinedStopIsReportedOnlyWhenTheSandboxCausedIt(t *testing.T) {
	confined(t, func(s *site) {
		s.write(s.work+"/log", "app: /var/data: Read-only file system\n")
		s.write(s.work+"/script.sh", "echo x > ../outside/out\necho Done.\n")
		k := s.task()
		for _, line := range []string{
			"sh script.sh", "bash script.sh", "echo x > ../outside/out", "echo x > ../outside/out; echo Done.",
			"cd ../outside && mkdir new",
			"cd ../outside; touch 'two words'",
		} {
			k.isStopped(line, "--add-dir")
		}
		if exit := k.run("cat ~/.ssh/id_ed25519"); exit.Stopped == nil || exit.Stopped.Kind != EffectRead {
			s.Errorf("a closed file: %+v", exit)
		}
		for _, line := range []string{
			"touch own && chmod 0 own && ./own", s.outside + "/file", "cat /etc/shadow > /dev/null",
			"cat ~/.aws/absent",
			"cat log", "grep -H data log",
		} {
			if exit := k.run(line); exit.Stopped != nil || exit.Note != "" {
				s.Errorf("%s: %s\n%s", line, exit.Text, exit.Note)
			}
		}
	})
}

func TestRootGetsTrueHints(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	testenv.Program(t, "runuser")
	confined(t, func(s *site) {
		k := s.task()
		lines := []string{"runuser -u nobody -- true"}
		if _, err := os.Stat("/usr/bin/apt-get"); err == nil {
			lines = append(lines, "apt-get install --no-download -y no-such-package")
		}
		for _, line := range lines {
			if exit := k.run(line); !strings.Contains(exit.Note, "danger-full-access") ||
				strings.Contains(exit.Note, "--add-dir") {
				s.Errorf("%s: %s\n%s", line, exit.Text, exit.Note)
			}
		}
	})
}
