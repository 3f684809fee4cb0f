package snapshot

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"autoclaw/internal/base/paths"
)

// Repository is a git checkout.
type Repository struct {
	// Top is the real path of its working tree.
	Top string
	// gitDir has HEAD and the index. commonDir has the rest, and differs for a linked worktree.
	gitDir, commonDir string
}

// FindRepository returns the checkout that is or holds dir, or nil. It stops
// below the home folder, whose own repository holds the user's dot files.
func FindRepository(dir, home string) *Repository {
	for ; dir != home; dir = filepath.Dir(dir) {
		gitDir := filepath.Join(dir, ".git")
		if target, ok := strings.CutPrefix(readSmall(gitDir), "gitdir: "); ok {
			gitDir = resolve(dir, target)
		}
		if readSmall(filepath.Join(gitDir, "HEAD")) != "" {
			common := resolve(gitDir, readSmall(filepath.Join(gitDir, "commondir")))
			return &Repository{Top: dir, gitDir: gitDir, commonDir: common}
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return nil
}

func resolve(base, path string) string {
	if path = strings.TrimSpace(path); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// readSmall returns "" for anything but a regular file of modest size.
func readSmall(path string) string {
	data, _ := paths.ReadSmallFile(path)
	return string(data)
}

// Command returns git for the repository, such that it fetches nothing, and
// runs no hook or monitor that the repository's settings name.
func (r *Repository) Command(ctx context.Context, args ...string) *exec.Cmd {
	command := gitCommand(ctx, r.gitDir, append([]string{"--work-tree=" + r.Top}, args...)...)
	command.Dir = r.Top
	return command
}

func gitCommand(ctx context.Context, gitDir string, args ...string) *exec.Cmd {
	safe := []string{
		"--git-dir=" + gitDir, "--no-replace-objects", "--no-optional-locks",
		"-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull,
	}
	command := exec.CommandContext(ctx, "git", append(safe, args...)...)
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "GIT_INDEX_FILE" || name == "GIT_OBJECT_DIRECTORY" || name == "GIT_COMMON_DIR"
	})
	command.Env = append(command.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	return command
}

// Head returns the commit that is checked out, or "" if there is none or r is nil.
func (r *Repository) Head(ctx context.Context) string {
	if r == nil {
		return ""
	}
	out, _ := r.Command(ctx, "rev-parse", "--quiet", "--verify", "HEAD").Output()
	return strings.TrimSpace(string(out))
}

// Ignored returns those of the paths, relative to Top, that git neither tracks nor would add.
func (r *Repository) Ignored(ctx context.Context, names []string) (map[string]bool, error) {
	ignored := map[string]bool{}
	if r == nil || len(names) == 0 {
		return ignored, nil
	}
	var in strings.Builder
	for _, path := range names {
		in.WriteString("./" + path + "\x00") // A name that starts with a colon would be a pattern.
	}
	command := r.Command(ctx, "check-ignore", "-z", "--stdin")
	command.Stdin = strings.NewReader(in.String())
	out, err := command.Output()
	// It exits 1 if none is.
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		return nil, err
	}
	for path := range strings.SplitSeq(string(out), "\x00") {
		ignored[strings.TrimPrefix(path, "./")] = path != ""
	}
	return ignored, nil
}

// blobReader gets content from a repository, through one git process that starts on first use.
type blobReader struct {
	gitDir string

	mu      sync.Mutex
	process *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
}

// read calls use with the blob, if the repository has one of that id and size.
func (b *blobReader) read(id ID, size int64, use func(io.Reader) error) (found bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.process == nil {
		if err := b.start(); err != nil {
			return false, fmt.Errorf("start git: %w", err)
		}
	}
	_, _ = fmt.Fprintln(b.in, id) // The reading fails too.
	header, err := b.out.ReadString('\n')
	if err == nil && strings.HasSuffix(header, " missing\n") {
		return false, nil
	}
	if header != fmt.Sprintf("%s blob %d\n", id, size) {
		b.stop()
		return false, nil
	}
	content := io.LimitReader(b.out, size)
	err = use(content)
	_, _ = io.Copy(io.Discard, content)
	if _, lineEnd := b.out.Discard(1); lineEnd != nil {
		b.stop()
	}
	return true, err
}

func (b *blobReader) start() error {
	process := gitCommand(context.Background(), b.gitDir, "cat-file", "--batch")
	in, err := process.StdinPipe()
	if err != nil {
		return err
	}
	out, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	b.process = process
	b.in = in
	b.out = bufio.NewReader(out)
	return nil
}

func (b *blobReader) stop() {
	if b.process != nil {
		_ = b.process.Process.Kill()
		_ = b.process.Wait()
		b.process = nil
	}
}

func (b *blobReader) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
}
