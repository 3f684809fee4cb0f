package changes

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/table"
	"autoclaw/internal/base/template"
	"autoclaw/internal/base/text"
	"autoclaw/sandbox/snapshot"
)

// commitAll gives each patch a branch. It uses an index of its own, and leaves
// the working tree, the user's index and every existing branch alone.
func (a *application) commitAll(ctx context.Context, chosen []*taskPatch) error {
	names, err := a.branchNames(chosen)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "autoclaw-index-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	var c *committer
	for _, p := range chosen {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		patch := a.read(p)
		if patch == nil {
			continue
		}
		root := a.rootOf(patch)
		repository := snapshot.FindRepository(root, a.Home)
		if repository == nil || patch.Base == "" {
			err := fmt.Errorf("the patch of %s was not made from a commit, or %s is in no git checkout", p.row.ID, root)
			return hint.Wrap(err, "apply it without --branch")
		}
		if c == nil || c.repository.Top != repository.Top {
			c = newCommitter(ctx, repository, filepath.Join(scratch, "index"))
		}
		outcome, err := a.commitOne(c, p, patch, names[p])
		if err != nil {
			outcome = Outcome{Status: Conflict, Detail: err.Error()}
		}
		a.settle(p, outcome)
	}
	return nil
}

// branchNames fills the template with each row's id, repeat and other columns.
func (a *application) branchNames(chosen []*taskPatch) (map[*taskPatch]string, error) {
	pattern, err := template.Parse("--branch", a.Branch, template.Plain)
	if err != nil {
		return nil, err
	}
	names := map[*taskPatch]string{}
	owners := map[string]string{}
	for _, p := range chosen {
		if !p.row.Completed() {
			continue
		}
		fields := map[string]json.RawMessage{}
		for key, value := range gjson.ParseBytes(p.row.Meta).ForEach {
			fields[key.Str] = json.RawMessage(value.Raw)
		}
		fields["id"], _ = json.Marshal(p.row.ID)
		fields["repeat"], _ = json.Marshal(p.row.Repeat)
		row, err := json.Marshal(fields)
		if err != nil {
			return nil, err
		}
		name, err := pattern.Render(table.FromJSON(string(row)))
		if err != nil {
			return nil, err
		}
		name = branchSafe(name)
		owner, taken := owners[name]
		if taken && owner == p.row.ID {
			err := fmt.Errorf("the repeats of %s would all get the branch %s", owner, name)
			return nil, hint.Wrap(err, "put {{repeat}} in --branch, as in 'fix/{{id}}-{{repeat}}'")
		}
		if taken {
			err := fmt.Errorf("the tasks %s and %s would both get the branch %s", owner, p.row.ID, name)
			return nil, hint.Wrap(err, "put {{id}} in --branch, as in 'fix/{{id}}'")
		}
		owners[name] = p.row.ID
		names[p] = name
	}
	return names, nil
}

// branchSafe replaces the characters that no branch can have, since an id can have any.
func branchSafe(name string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || strings.ContainsRune("~^:?*[\\\x7f", r) {
			return '-'
		}
		return r
	}, strings.ReplaceAll(name, "..", "-"))
}

func (a *application) commitOne(c *committer, p *taskPatch, patch *snapshot.Patch, branch string) (Outcome, error) {
	if err := c.startFrom(patch.Base); err != nil {
		return Outcome{}, err
	}
	head := patch.Base
	for _, name := range patch.Needs {
		need := a.byName[name]
		if need == nil {
			return Outcome{}, fmt.Errorf("it needs %s, which these results do not have", name)
		}
		needed, err := snapshot.ReadPatch(need.file)
		if err != nil {
			return Outcome{}, err
		}
		if needed.Folder != patch.Folder {
			continue
		}
		head, _, err = c.commit(need, needed, head)
		if err != nil {
			return Outcome{}, fmt.Errorf("it needs %s: %w", need.row.ID, err)
		}
	}
	commit, ignored, err := c.commit(p, patch, head)
	if err != nil {
		return Outcome{}, err
	}
	var note string
	if len(ignored) > 0 {
		note = "left out, since git ignores them: " + listSome(ignored)
	}
	if patch.Credentials != "" {
		note = strings.TrimPrefix(note+"; the credential files in "+patch.Credentials+" are not committed", "; ")
	}
	if commit == head {
		return Outcome{Status: Skipped, Detail: text.Paragraphs("it changed nothing that git keeps", note)}, nil
	}
	ref := "refs/heads/" + branch
	if _, err := c.git("", "rev-parse", "--verify", "--quiet", ref); err != nil {
		_, err := c.git("", "update-ref", "-m", "autoclaw apply", ref, commit, "")
		return Outcome{Status: Applied, Branch: branch, Detail: note}, err
	}
	if _, err := c.git("", "merge-base", "--is-ancestor", commit, ref); err != nil && !c.sameFiles(commit, ref) {
		return Outcome{}, fmt.Errorf("the branch %s exists, and has other changes", branch)
	}
	return Outcome{Status: AlreadyApplied, Branch: branch}, nil
}

// firstSentence returns an answer's first line that is no heading, without its emphasis.
func firstSentence(answer string) string {
	for line := range strings.Lines(answer) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return strings.ReplaceAll(line, "**", "")
		}
	}
	return ""
}

// commitMessage has the task's id and the first line of its answer, and then the whole answer if there is more.
func commitMessage(p *taskPatch) string {
	answer := strings.ReplaceAll(strings.TrimSpace(p.row.Message), "\x00", "")
	first := firstSentence(answer)
	subject := text.Line(strings.TrimSuffix(p.row.ID+": "+first, ": "), 72)
	if strings.HasSuffix(subject, answer) {
		return subject + "\n"
	}
	return subject + "\n\n" + text.Clip(answer, 8000) + "\n"
}
