package sandbox

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
	"autoclaw/internal/testing/testenv"
)

// These tests cover what a command can reach: variables, processes, sockets and hosts.

func (k task) trusted(line string) {
	k.t.Helper()
	exit, err := k.Run(k.t.Context(), Command{Line: line, Trusted: true})
	if err != nil || exit.Code != 0 {
		k.t.Errorf("as a check, %s: exit %d, %v\n%s", line, exit.Code, err, exit.Text)
	}
}

func TestConfinedSecretVariablesAreWithheld(t *testing.T) {
	confined(t, func(s *site) {
		s.config.AllowEnv = []string{"NPM_*"}
		s.config.Environ = append(s.config.Environ, "NPM_TOKEN=made-up-npm", "PIN_KEY=1234", "AUTH_ENABLED=true",
			"DATABASE_URL=postgres://app:made-up-word@db/app")
		box := s.sandbox()
		k := s.open(box, Scope{Instruction: "Mind MY_DEPLOY_TOKEN."})
		if got := strings.Join(k.Withheld(), " "); got != "DATABASE_URL DEPLOY_TOKEN PIN_KEY" {
			s.Errorf("withheld: %s", got)
		}
		k.prints("env | grep -o -e DEPLOY_ -e PIN_KEY -e NPM_TOKEN -e AUTH_ENABLED -e DATABASE_ | sort",
			"AUTH_ENABLED\nNPM_TOKEN")
		k.trusted(`test -n "$DEPLOY_TOKEN"`)
		k.fails(`echo 'echo "DEPLOY_TOKEN is not set"; exit 1' > s.sh; sh s.sh`, "--allow-env DEPLOY_TOKEN")
		for line, want := range map[string]Decision{
			`curl -H "Authorization: $DEPLOY_TOKEN" x`: Deny, "echo ${DEPLOY_TOKEN:-none}": Deny,
			"printenv DEPLOY_TOKEN":      Deny,
			`sh -c 'echo $DEPLOY_TOKEN'`: Deny, "cat <<E\n$DEPLOY_TOKEN\nE": Deny,
			"DEPLOY_TOKEN=$DEPLOY_TOKEN make":      Deny,
			"cat > ci.yml <<'E'\n$DEPLOY_TOKEN\nE": Allow, "grep -r DEPLOY_TOKEN .": Allow,
			"echo $DEPLOY_TOKEN_2":                  Allow,
			"DEPLOY_TOKEN=test; echo $DEPLOY_TOKEN": Allow, "echo $NPM_TOKEN": Allow,
		} {
			if v := k.Judge(Effects{Command: line}); v.Decision != want {
				s.Errorf("%s: %+v", line, v)
			}
		}
		named := s.open(box, Scope{Instruction: "Deploy with $DEPLOY_TOKEN.", Env: map[string]string{"PIN_KEY": "77"}})
		named.prints("echo ${#DEPLOY_TOKEN} $PIN_KEY", fmt.Sprint(len(userToken), " 77"))
		s.open(box, Scope{Parent: named.Handle}).succeeds(`test -n "$DEPLOY_TOKEN" && ! printenv DATABASE_URL`)
	})
}

// needs skips a test of a rule that this kernel cannot enforce.
func (s *site) needs(rule string) {
	for _, missing := range s.sandbox().NotEnforced() {
		if strings.Contains(missing, rule) {
			s.Skipf("this kernel cannot enforce that %s", missing)
		}
	}
}

func TestConfinedSignalsStopAtTheTasksEdge(t *testing.T) {
	confined(t, func(s *site) {
		s.needs("signals")
		editor := exec.Command("sleep", "600")
		s.must(editor.Start())
		defer func() { _, _ = editor.Process.Kill(), editor.Wait() }()
		pid := strconv.Itoa(editor.Process.Pid)
		box := s.sandbox()
		a, b := s.open(box, Scope{}), s.open(box, Scope{})
		own := a.succeeds("sleep 600 & echo $!")
		a.isStopped("kill "+pid, "--allow-signals")
		b.isStopped("kill "+own, "--allow-signals")
		s.write(s.home+"/.netrc", "") // the rules change between a process's start and its end
		a.succeeds("kill " + own)
		a.trusted("kill -0 " + pid)
		s.config.AllowSignals = true
		s.task().succeeds("kill -0 " + pid)
	})
}

// serveSocket answers HTTP on a Unix socket, and returns a command that asks it.
func (s *site) serveSocket(path string) string {
	listener, err := net.Listen("unix", path)
	s.must(err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {})}
	go func() { _ = server.Serve(listener) }()
	s.Cleanup(func() { _ = server.Close() })
	return "curl -sS --noproxy '*' --unix-socket " + path + " http://localhost/"
}

// shortenTemp moves the temporary folder to where a socket's name fits.
func (s *site) shortenTemp() {
	temp, err := os.MkdirTemp("/tmp", "t") //nolint:usetesting // its names are too long
	s.must(err)
	s.Cleanup(func() { _ = os.RemoveAll(temp) })
	s.temp = temp
	s.config.Environ = append(s.config.Environ, "TMPDIR="+temp)
}

func TestConfinedSockets(t *testing.T) {
	testenv.Program(t, "curl")
	confined(t, func(s *site) {
		s.needs("sockets")
		s.shortenTemp()
		docker := s.serveSocket(s.temp + "/docker.sock")
		agent := s.serveSocket(s.temp + "/keys")
		database := s.serveSocket(s.temp + "/.s.PGSQL.5999")
		s.config.Environ = append(s.config.Environ, "SSH_AUTH_SOCK="+s.temp+"/keys")
		for _, s.config.AtOnce = range []bool{false, true} {
			box := s.sandbox()
			k := s.open(box, Scope{})
			k.isStopped(docker, "--allow-socket")
			k.isStopped(agent, "--allow-socket")
			k.succeeds(database + " && getent hosts localhost")
			k.trusted(docker)
			k.isStopped(docker, "--allow-socket")
			s.open(box, Scope{ReadOnly: true, NoNetwork: true}).isStopped(database, "--allow-socket")
		}
		s.config.AllowSockets = []string{s.temp + "/docker.sock"}
		s.task().succeeds(docker)
	})
}

func TestConfinedSocketWithARelativeNameIsClosed(t *testing.T) {
	python := python(t)
	confined(t, func(s *site) {
		s.shortenTemp()
		// As with a relative name, the kernel's list does not have the socket's path.
		s.serveSocket(s.temp + "/bound")
		s.must(os.Rename(s.temp+"/bound", s.temp+"/docker.sock"))
		time.Sleep(3 * paths.ClockTick) // or it is young enough to be the task's
		const connect = `import socket, sys; socket.socket(socket.AF_UNIX).connect_ex(sys.argv[1] + "/docker.sock")`
		s.task().isStopped(python+" -c '"+connect+"' $TMPDIR", "--allow-socket")
	})
}

func TestConfinedByBubblewrapGoReachesOnlyAnAllowedLoopbackProxy(t *testing.T) {
	testenv.Program(t, "go")
	s := confinedSite(t, "bwrap")
	versions := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, map[string]string{"list": "v1.2.3", "v1.2.3.info": `{"Version":"v1.2.3"}`,
			"v1.2.3.mod": "module example.com/dep"}[filepath.Base(r.URL.Path)])
	})
	allowed, other := httptest.NewServer(versions), httptest.NewServer(versions)
	defer allowed.Close()
	defer other.Close()
	s.write(s.home+"/.config/go/env", "GOSUMDB=off\nGOPROXY="+allowed.URL+"\n")
	s.config.Environ = append(s.config.Environ, "XDG_CONFIG_HOME="+s.home+"/.config")
	s.config.AllowHosts = []string{allowed.Listener.Addr().String()}
	k := s.task()
	k.prints("go list -m example.com/dep@latest", "example.com/dep v1.2.3")
	k.isStopped("GOPROXY="+other.URL+" go list -m example.com/other@latest", other.Listener.Addr().String())
}

func TestConfinedTmux(t *testing.T) {
	testenv.Program(t, "tmux")
	confined(t, func(s *site) {
		s.needs("sockets")
		s.shortenTemp()
		s.config.Environ = append(s.config.Environ, "TMUX_TMPDIR="+s.temp, "SHELL=/bin/sh")
		s.unconfined().succeeds("tmux new -d sleep 600")
		k := s.task()
		k.isStopped("tmux new -d 'touch "+s.outside+"/escaped'", "--allow-socket")
		k.succeeds("tmux -L own new -d sleep 600")
		k.succeeds("tmux -L own kill-server")
		s.lacks(s.outside + "/escaped")
	})
}

func TestConfinedTmuxOfItsOwn(t *testing.T) {
	testenv.Program(t, "tmux")
	confined(t, func(s *site) {
		s.shortenTemp()
		s.config.Environ = append(s.config.Environ, "TMUX_TMPDIR="+s.temp, "SHELL=/bin/sh")
		const own = "tmux new -d sleep 600 && tmux ls && tmux kill-server"
		s.config.AtOnce = true
		s.task().passes(own)

		// The user's last server has left its socket.
		s.config.AtOnce = false
		folder := fmt.Sprint(s.temp, "/tmux-", os.Getuid())
		s.must(os.Mkdir(folder, 0o700))
		s.must(syscall.Mknod(folder+"/default", syscall.S_IFSOCK|0o600, 0))
		time.Sleep(3 * paths.ClockTick) // or it is young enough to be the task's
		s.task().passes(own)
	})
}

func TestConfinedAllowList(t *testing.T) {
	testenv.Program(t, "curl")
	confined(t, func(s *site) {
		hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") })
		plain, secure, other := httptest.NewServer(hello), httptest.NewTLSServer(hello), httptest.NewServer(hello)
		for _, server := range []*httptest.Server{plain, secure, other} {
			defer server.Close()
		}
		s.config.AllowHosts = []string{plain.Listener.Addr().String(), secure.URL}
		if s.config.Backend == "landlock" {
			if _, err := New(s.config); !strings.Contains(hint.Of(err), "bubblewrap") {
				s.Errorf("got %v", err)
			}
			return
		}
		for _, s.config.Mode = range []Mode{WorkspaceWrite, FullAccess} {
			k := s.task()
			k.prints("curl -sS "+plain.URL+" && curl -sSk "+secure.URL, "hellohello")
			k.isStopped("curl -sS "+other.URL, other.Listener.Addr().String())
			k.isStopped("curl -sS -p "+other.URL, "--allow-host")
			k.fails("curl -sS --noproxy '*' "+plain.URL, "$HTTP_PROXY")
			k.prints("GOPROXY="+plain.URL+" curl -sS --noproxy '*' "+plain.URL, "hello")
			for server, allowed := range map[*httptest.Server]bool{plain: true, other: false} {
				response, err := k.HTTPClient().Get(server.URL)
				if err == nil {
					_ = response.Body.Close()
				}
				if allowed != (err == nil) || allowed != (k.Judge(Effects{Fetch: server.URL}).Decision == Allow) {
					s.Errorf("a web tool, allowed %v: %v", allowed, err)
				}
			}
		}
	})
}

func TestConfinedByBubblewrapTaskReachesItsOwnServerUnderAnAllowList(t *testing.T) {
	testenv.Program(t, "curl")
	testenv.Program(t, "busybox")
	s := confinedSite(t, "bwrap")
	s.config.AllowHosts = []string{"allowed.example"}
	s.write(s.work+"/index.html", "own")
	k := s.task()
	k.succeeds("busybox httpd -p 127.0.0.1:8123")
	k.prints("curl -sS http://localhost:8123/", "own")
	k.trusted("curl -fsS http://localhost:8123/")
}

func TestConfinedByBubblewrapAllowListGoesThroughTheMachinesProxy(t *testing.T) {
	testenv.Program(t, "curl")
	s := confinedSite(t, "bwrap")
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			_, _ = io.WriteString(w, "relayed "+r.Host+"\n")
			return
		}
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer func() { _ = conn.Close() }()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		_, _ = http.ReadRequest(buffered.Reader)
		_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\ntunnelled "+r.Host)
	}))
	defer upstream.Close()
	s.config.Environ = append(s.config.Environ, "HTTP_PROXY="+upstream.URL, "HTTPS_PROXY="+upstream.URL)
	s.config.AllowHosts = []string{"*.allowed.example"}
	k := s.task()
	k.prints("curl -sS http://a.allowed.example/ && curl -sS -p http://b.allowed.example/",
		"relayed a.allowed.example\ntunnelled b.allowed.example:80")
	k.isStopped("curl -sS https://notallowed.example/", "notallowed.example")
}

// Ubuntu can take the capabilities from bubblewrap's children. The script has the same effect.
func TestConfinedByBubblewrapForEachCommand(t *testing.T) {
	s := confinedSite(t, "bwrap")
	real := testenv.Program(t, "bwrap")
	s.write(s.outside+"/bin/bwrap.txt", "#!/bin/bash\nargs=(\"${@/#--cap-add/--cap-drop}\")\nexec "+real+" "+
		"\"${args[@]}\"\n")
	s.unconfined().succeeds("cd ../outside/bin && install bwrap.txt bwrap")
	s.config.Environ = append(s.config.Environ, "PATH="+s.outside+"/bin:"+os.Getenv("PATH"))
	s.config.AtOnce = true
	s.write(s.work+"/.env", "A=1\n")
	box := s.sandbox()
	if missing := strings.Join(box.NotEnforced(), "; "); box.Backend() != "bwrap" ||
		!strings.Contains(missing, "/tmp") {
		t.Fatalf("%s does not enforce: %s", box.Backend(), missing)
	}
	k := s.open(box, Scope{})
	k.succeeds(`touch new "$TMPDIR/new"`)
	k.isStopped("touch "+s.outside+"/new", "--add-dir")
	k.isStopped("touch "+s.temp+"/new", "$TMPDIR")
	k.isStopped("echo x > .env", "--allow-write")
	k.fails("cat ~/.ssh/id_ed25519", "--allow-read")
}
