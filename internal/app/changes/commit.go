package changes

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"autoclaw/internal/base/text"
	"autoclaw/sandbox/snapshot"
)

// committer runs git for one repository, on a scratch index.
type committer struct {
	ctx        context.Context
	repository *snapshot.Repository
	index      string
	// identity stands in for a user whom git does not know.
	identity []string
	// convertsAll is set if git converts the line ends of files that have no attribute for it.
	convertsAll bool
	// base is the commit that was read last, and baseIndex the index that it gave.
	base      string
	baseIndex []byte
}

func newCommitter(ctx context.Context, repository *snapshot.Repository, index string) *committer {
	c := &committer{ctx: ctx, repository: repository, index: index}
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		if _, err := c.git("", "var", "GIT_"+role+"_IDENT"); err != nil {
			c.identity = append(c.identity, "GIT_"+role+"_NAME=autoclaw", "GIT_"+role+"_EMAIL=autoclaw@localhost")
		}
	}
	autocrlf, _ := c.git("", "config", "core.autocrlf") // It exits 1 if that is not set.
	c.convertsAll = slices.Contains([]string{"true", "yes", "on", "1", "input"}, strings.ToLower(autocrlf))
	return c
}

func (c *committer) git(input string, args ...string) (string, error) {
	return c.gitWith(nil, input, args...)
}

func (c *committer) gitWith(env []string, input string, args ...string) (string, error) {
	command := c.repository.Command(c.ctx, args...)
	// Some of git's messages are read.
	command.Env = slices.Concat(command.Env, []string{"GIT_INDEX_FILE=" + c.index, "LC_ALL=C"}, env)
	command.Stdin = strings.NewReader(input)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return "", errors.New(cmp.Or(text.Line(stderr.String(), 500), err.Error()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

func (c *committer) sameFiles(a, b string) bool {
	_, err := c.git("", "diff-tree", "--quiet", a, b)
	return err == nil
}

// startFrom gives the index a commit's files. Most patches of a batch have the same base.
func (c *committer) startFrom(base string) error {
	if base == c.base {
		return os.WriteFile(c.index, c.baseIndex, 0o600)
	}
	_, err := c.git("", "-c", "core.splitIndex=false", "read-tree", "--end-of-options", base)
	if err != nil && text.ContainsAny(err.Error(), "unpack tree", "valid object", "not a tree") {
		return fmt.Errorf("the commit %.12s, which it was made from, is not here; fetch it", base)
	}
	if err != nil {
		return err
	}
	index, err := os.ReadFile(c.index)
	if err == nil {
		c.base = base
		c.baseIndex = index
	}
	return err
}

// commit adds a patch to the index, which has parent's files. It returns parent
// if git keeps none of it. The date is the task's, so a repeat gives the same commit.
func (c *committer) commit(
	p *taskPatch, patch *snapshot.Patch, parent string,
) (commit string, ignored []string, err error) {
	isIgnored, err := c.repository.Ignored(c.ctx, patch.Paths())
	if err != nil {
		return "", nil, err
	}
	var kept []string
	for path := range patch.Sections() {
		if isIgnored[path] {
			ignored = append(ignored, path)
		} else {
			kept = append(kept, path)
		}
	}
	if len(kept) == 0 {
		return parent, ignored, nil
	}
	converted, err := c.converted(kept)
	if err != nil {
		return "", nil, err
	}
	if err := c.addToIndex(patch, isIgnored, converted); err != nil {
		if !strings.HasPrefix(err.Error(), "error: ") || strings.Contains(err.Error(), "unable to") {
			return "", nil, err
		}
		return "", nil, fmt.Errorf("it does not fit the commit %.12s, as when it builds on uncommitted changes: %w",
			parent, err)
	}
	tree, err := c.git("", "write-tree")
	if err != nil {
		return "", nil, err
	}
	env := c.identity
	if !p.row.StartedAt.IsZero() {
		date := fmt.Sprintf("%d +0000", p.row.StartedAt.Unix())
		env = slices.Concat(env, []string{"GIT_AUTHOR_DATE=" + date, "GIT_COMMITTER_DATE=" + date})
	}
	commit, err = c.gitWith(env, commitMessage(p), "commit-tree", "-p", parent, tree)
	return commit, ignored, err
}

// converted returns the paths whose CRLF git turns into LF. It refuses one that goes
// through a filter, such as LFS or git-crypt: its content must not reach a commit as it is.
func (c *committer) converted(paths []string) (map[string]bool, error) {
	input := strings.Join(paths, "\x00") + "\x00"
	out, err := c.git(input, "check-attr", "-z", "--stdin", "filter", "text", "eol")
	if err != nil {
		return nil, err
	}
	converted := map[string]bool{}
	// Each path has three answers, of its name, the attribute and the value.
	const fieldsPerPath = 9
	fields := strings.Split(out, "\x00")
	for i, path := range paths[:min(len(paths), len(fields)/fieldsPerPath)] {
		answers := fields[i*fieldsPerPath:]
		if filter := answers[2]; filter != "unspecified" && filter != "unset" {
			return nil, fmt.Errorf("git keeps %s through the filter %s; apply it without --branch, and commit that",
				path, filter)
		}
		isText := answers[5]
		converted[path] = isText != "unset" && (isText != "unspecified" || answers[8] != "unspecified" || c.convertsAll)
	}
	return converted, nil
}

// addToIndex applies a patch of the working tree's files to git's, which can have other line ends.
func (c *committer) addToIndex(patch *snapshot.Patch, ignored, converted map[string]bool) error {
	var sections strings.Builder
	for path, section := range patch.Sections() {
		if ignored[path] {
			continue
		}
		// A file that was committed with CRLF stays so.
		if converted[path] && strings.Contains(section, "\r\n") && !c.hasCRLF(path) {
			section = strings.ReplaceAll(section, "\r\n", "\n")
		}
		sections.WriteString(section)
	}
	_, err := c.git(sections.String(), "apply", "--cached", "--whitespace=nowarn", "-")
	return err
}

func (c *committer) hasCRLF(path string) bool {
	content, _ := c.git("", "cat-file", "blob", ":0:"+path) // A new file has no content yet.
	return strings.Contains(content, "\r")
}
