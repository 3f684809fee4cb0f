//go:build slow && linux

package deploycheck

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"autoclaw/internal/testing/fakemodel"
	"autoclaw/internal/testing/testenv"
)

// buildTarget builds the Dockerfile. The toolchain is mounted, where the usual build image has it installed.
func buildTarget(t *testing.T, target string) container {
	goEnv := strings.Fields(output(t, "go", "env", "GOROOT", "GOMODCACHE", "GOCACHE"))
	return newImages(t).build(target, "--target="+target,
		"--build-arg=BASE_IMAGE=localhost/base", "--build-arg=BUILD_IMAGE=localhost/base",
		"-v", goEnv[0]+":/usr/local/go:ro",
		"-v", goEnv[1]+":/root/go/pkg/mod",
		"-v", goEnv[2]+":/root/.cache/go-build",
		"-v", "/etc/ssl/certs/ca-certificates.crt:/etc/ssl/cert.pem:ro",
		testenv.Root(t))
}

// forEachUser runs check as Docker would with and without --user and --read-only, and with no home folder.
func forEachUser(t *testing.T, image container, check func(*testing.T, container)) {
	for _, way := range []struct {
		name     string
		user     int
		home     string
		readOnly bool
	}{
		{"root and read-only", 0, "/root", true},
		{"any user and read-only", 4321, "/", true},
		{"any user and no home", 4321, "", false},
		{"root", 0, "/root", false},
	} {
		image.user = way.user
		image.home = way.home
		image.readOnly = way.readOnly
		t.Run(way.name, func(t *testing.T) { check(t, image) })
	}
}

// runAsFirstProcess runs a one-shot with these replies, all of whose calls must work.
func runAsFirstProcess(t *testing.T, c container, verify string, replies ...fakemodel.Reply) {
	env := modelVariables(t, fakemodel.Steps(append(replies, fakemodel.Say("Done."))...))
	events := c.run(t, t.TempDir(), env, "autoclaw", "Work", "-y", "-n", "--json", "--verify", verify)
	if strings.Contains(events, `"ok":false`) || strings.Contains(events, "no font") {
		t.Error(events)
	}
}

func TestTheImageRunsTheMainJob(t *testing.T) {
	forEachUser(t, buildTarget(t, "default"), func(t *testing.T, c container) {
		runAsFirstProcess(t, c, "grep -q autoclaw seen && grep -q +0800 seen", fakemodel.Shell(
			`cat /proc/1/comm > seen && git init -q && git add . && git commit -qm x &&
			TZ=Asia/Shanghai date +%z | jq -R . >> seen && curl -V && test -s /etc/ssl/certs/ca-certificates.crt`))
		c.runMainJob(t, mainJob{backend: "landlock", outside: "/mnt/x", keepsRuns: c.user == 0 && !c.readOnly})
		checkNothingGoesWithTheContainer(t, c)
	})
}

// Under docker run --rm, only a volume keeps a patch, or a snapshot for undo. /mnt is one.
func checkNothingGoesWithTheContainer(t *testing.T, c container) {
	env := modelVariables(t, fakemodel.Steps(fakemodel.Shell("rm -f *.orig"), fakemodel.Say("Done.")))
	for _, test := range []struct{ home, flag, want string }{
		{c.home, "-n", "undo could not restore"},
		{c.home, "--isolate", "--patch changes.patch"},
		{"/mnt/home", "-n", `"changed":["a.orig"]`},
		{"/mnt/home", "--isolate", `"patch":"/mnt/home/`},
	} {
		work := t.TempDir()
		write(t, work+"/a.orig", "the only copy")
		c.home = test.home
		args := c.arguments(t, work, env, "autoclaw", "Tidy up", "-y", "--json", test.flag)
		events, err := exec.Command("unshare", args...).CombinedOutput()
		if !strings.Contains(string(events), test.want) {
			t.Errorf("%+v: %v\n%s", test, err, events)
		}
	}
}

func TestTheImageWithChromiumDrawsAndBrowses(t *testing.T) {
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<p>A page")
	}))
	defer page.Close()
	forEachUser(t, buildTarget(t, "full"), func(t *testing.T, c container) {
		runAsFirstProcess(t, c, "test -s card.png -a -s page.png",
			fakemodel.Use("render_image", `{"template":"<p>你好 🎉</p>","output_path":"card.png"}`),
			fakemodel.Use("take_screenshot", `{"url":"`+page.URL+`","outputPath":"page.png"}`))
	})
}
