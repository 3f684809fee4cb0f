//go:build slow && linux

package deploycheck

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"autoclaw/internal/testing/testenv"
)

// images is a store of buildah's, which has Debian as the image "base".
type images struct {
	t   *testing.T
	dir string
}

// newImages makes the base from the tree in $AUTOCLAW_TEST_DEBIAN, so that no registry is needed.
func newImages(t *testing.T) images {
	debian := os.Getenv("AUTOCLAW_TEST_DEBIAN")
	if debian == "" {
		testenv.Missing(t, "AUTOCLAW_TEST_DEBIAN")
	}
	store := images{t, t.TempDir()}
	base := store.buildah("from", "scratch")
	store.buildah("add", base, debian, "/")
	store.buildah("config", "--env=PATH=/usr/local/go/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", base)
	store.buildah("commit", "--rm", base, "base")
	return store
}

func (s images) buildah(args ...string) string {
	flags := []string{"--storage-driver=vfs", "--root=" + s.dir + "/root", "--runroot=" + s.dir + "/run"}
	return strings.TrimSpace(output(s.t, testenv.Program(s.t, "buildah"), append(flags, args...)...))
}

// build builds an image with the further arguments of "buildah build", and returns a container of it.
func (s images) build(name string, args ...string) container {
	s.buildah(append([]string{"build", "--isolation=chroot", "--pull-never", "--tag=" + name}, args...)...)
	id := s.buildah("from", "--pull-never", name)
	tree := s.buildah("mount", id)
	s.t.Logf("%s: %s MB", name, strings.Fields(output(s.t, "du", "-sm", tree))[0])
	env := s.buildah("inspect", "--format={{range .OCIv1.Config.Env}}{{.}} {{end}}", id)
	return container{tree: tree, env: strings.Fields(env)}
}

// container is an image's files and variables, and the way to run in them.
type container struct {
	tree string
	env  []string
	user int
	// home is $HOME, which is unset if this is empty.
	home     string
	readOnly bool
	// isMachine leaves it the user namespaces and root's capabilities, which an engine would take away.
	isMachine bool
}

// arguments make unshare do what a container engine would, with work mounted at /workspace.
// That folder is user 4321's, as a checkout on the host is somebody's.
func (c container) arguments(t *testing.T, work string, env []string, command ...string) []string {
	t.Helper()
	output(t, "chown", "-R", "4321:4321", work)
	args := []string{
		"--pid", "--fork", "--mount", "sh", "testdata/enter.sh",
		c.tree, work, strconv.Itoa(c.user), strconv.FormatBool(c.readOnly), strconv.FormatBool(c.isMachine),
	}
	if c.home != "" {
		args = append(args, "HOME="+c.home)
	}
	return slices.Concat(args, c.env, env, command)
}

func (c container) run(t *testing.T, work string, env []string, command ...string) string {
	t.Helper()
	return output(t, "unshare", c.arguments(t, work, env, command...)...)
}

func (c container) runMainJob(t *testing.T, job mainJob) {
	t.Helper()
	work, env := job.prepare(t)
	c.run(t, work, env, "sh", "job.sh")
}
