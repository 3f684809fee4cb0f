package gate

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/internal/base/text"
)

// maxEntries is how many files the gate looks at for one command.
const maxEntries = 200_000

// The losses that name no path.
const (
	lossUnknown    = "What it would delete cannot be known before it runs."
	lossElsewhere  = "It deletes files on another machine or in a container, where nothing can bring them back."
	lossEverything = "It deletes everything in a folder that this task did not make."
	lossTooMany    = "It deletes more files than can be checked."
)

// move is a command that gives files a new name, or a second one.
type move struct {
	sources []string
	target  string
}

// firstLoss returns the first loss that deleting the targets would bring, or "".
func (j *judge) firstLoss(targets []string, recursive bool) string {
	for _, target := range targets {
		if loss := j.loss(target, recursive); loss != "" {
			return loss
		}
	}
	return ""
}

// loss says in a sentence what deleting target would lose. It returns "" for
// scratch and build output, for what the task made, and for files that a
// pattern picks and undo can restore.
func (j *judge) loss(target string, recursive bool) string {
	if j.disposable(target) {
		return ""
	}
	if j.remote {
		p, known := j.knownPath(target)
		if j.reached && known && !isWild(p) && len(j.moves) == 0 && j.OtherSide.Made(p) {
			return ""
		}
		return lossElsewhere
	}
	if search, ok := j.searches[target]; ok {
		return j.searchLoss(search, recursive)
	}
	p, ok := j.knownPath(target)
	if !ok {
		return lossUnknown
	}
	if loss := j.movedLoss(fixedFolder(p)); loss != "" {
		return loss
	}
	if isWild(p) {
		return j.patternLoss(p, recursive)
	}
	return j.treeLoss(j.followLinks(p))
}

// knownPath resolves a path or a pattern, if it is known before the command runs.
func (j *judge) knownPath(target string) (string, bool) {
	if target == "" || strings.Contains(target, searchMark) || j.lost && !isAbsolute(target) {
		return "", false
	}
	p := j.resolve(target)
	return p, !isUnseen(p) && !strings.Contains(p, fresh) && filepath.IsAbs(p)
}

// fixedFolder returns the folder that a pattern stays in, or a literal path itself.
func fixedFolder(p string) string {
	if i := strings.IndexAny(p, unseen+wild); i >= 0 {
		return path.Dir(p[:i] + "x")
	}
	return p
}

// noteMove remembers a move or a link, since the disk does not show it yet.
func (j *judge) noteMove(c *call) {
	operands := c.operands
	if c.name == "git" {
		operands = operands[1:]
	}
	if len(operands) < 2 {
		return
	}
	last := len(operands) - 1
	sources := operands[:last]
	target := operands[last]
	if folder, ok := c.value("-t --target-directory"); ok {
		sources = slices.DeleteFunc(slices.Clone(operands), func(operand string) bool { return operand == folder })
		target = folder
	}
	moved := move{target: fixedFolder(j.resolve(target))}
	for _, source := range sources {
		p, ok := j.knownPath(source)
		if !ok || c.name != "mv" && c.name != "git" {
			p = unknown // What a link or a mount leads to is not followed.
		}
		moved.sources = append(moved.sources, p)
	}
	j.moves = append(j.moves, moved)
}

// movedLoss judges what the command has moved into p, or to a folder above it.
func (j *judge) movedLoss(p string) string {
	moves := j.moves
	defer func() { j.moves = moves }()
	for i, moved := range moves {
		overlaps := moved.target == p || below(moved.target, p) || below(p, moved.target)
		if !j.spend(commandCost) || !overlaps {
			continue
		}
		j.moves = moves[:i]
		for _, source := range moved.sources {
			if !j.isExpendableFile(source) && j.loss(source, true) != "" {
				return "It deletes files that the same command has moved or linked there."
			}
		}
	}
	return ""
}

func (j *judge) isExpendableFile(p string) bool {
	info, err := os.Lstat(j.onDisk(p))
	return err == nil && !info.IsDir() && j.entryLoss(p, info, false) == ""
}

// treeLoss judges the deletion of a real path with all that is below it.
func (j *judge) treeLoss(root string) string {
	info, err := os.Lstat(j.onDisk(root))
	if os.IsNotExist(err) && j.isNew(root) {
		return j.absentLoss(root)
	}
	if err != nil || !j.History.Made(root) {
		if info != nil && !info.IsDir() {
			return j.name(root) + " was not made by this task."
		}
		return "It deletes " + j.name(root) + " with everything in it, and this task did not make that folder."
	}
	return j.walkLoss(root, func(p string, _ fs.DirEntry) string {
		if j.History.Made(p) || j.isBuildOutput(p) {
			return ""
		}
		return "It deletes " + j.name(p) + ", which this task did not make."
	})
}

// absentLoss refuses a command that does nothing but delete one folder that is not
// there. It would succeed in silence, and its author may well mean another place.
func (j *judge) absentLoss(p string) string {
	const longestLone = 512 // a longer line is not split again for each of its deletions
	if len(j.line) > longestLone || strings.TrimSpace(j.line) != j.source {
		return ""
	}
	words := strings.Fields(j.line)
	if len(words) != 3 || words[0] != "rm" || text.Among(path.Base(p), buildFolders) {
		return ""
	}
	return "There is no " + excerpt(p) + ", so it would delete nothing."
}

// isNew reports whether a path that is absent now can hold only what the command makes.
func (j *judge) isNew(p string) bool {
	for folder := p; folder != path.Dir(folder); folder = path.Dir(folder) {
		if _, err := os.Lstat(j.onDisk(folder)); err == nil {
			break
		}
		if j.folders[folder] {
			return true
		}
	}
	return j.inWorkspace(p) && j.History.Made(p)
}

// walkLoss returns the first loss that judgeEntry finds at or below root.
func (j *judge) walkLoss(root string, judgeEntry func(p string, entry fs.DirEntry) string) (loss string) {
	top := j.onDisk(root)
	_ = filepath.WalkDir(top, func(p string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // What cannot be listed cannot be deleted either.
		}
		p = j.asSeen(p, root)
		j.entries++
		if j.entries > maxEntries {
			loss = lossTooMany
		} else {
			loss = judgeEntry(filepath.ToSlash(p), entry)
		}
		switch {
		case loss != "":
			return filepath.SkipAll
		case entry.IsDir() && j.isCache(filepath.ToSlash(p)):
			return filepath.SkipDir
		}
		return nil
	})
	return loss
}

// patternLoss judges each file that a shell pattern matches now.
func (j *judge) patternLoss(pattern string, recursive bool) string {
	folder := j.followLinks(fixedFolder(pattern))
	if !isSelective(path.Base(pattern)) {
		if j.treeLoss(folder) != "" {
			return lossEverything
		}
		return ""
	}
	glob, ok := asGlob(pattern)
	if !ok || j.inWindows {
		return lossUnknown
	}
	if !j.inWorkspace(folder) && j.treeLoss(folder) != "" {
		return "It deletes files by a pattern outside the task's folder, where undo cannot restore them."
	}
	matches, err := filepath.Glob(j.onDisk(glob))
	if err != nil {
		return lossUnknown
	}
	j.entries += len(matches)
	if j.entries > maxEntries {
		return lossTooMany
	}
	for _, match := range matches {
		if loss := j.matchLoss(j.asSeen(match, fixedFolder(pattern)), recursive); loss != "" {
			return loss
		}
	}
	return ""
}

func (j *judge) matchLoss(match string, recursive bool) string {
	folder, err := j.evalLinks(filepath.Dir(match))
	if err != nil {
		return lossUnknown
	}
	p := filepath.ToSlash(filepath.Join(folder, filepath.Base(match)))
	info, err := os.Lstat(j.onDisk(p))
	if err != nil {
		return ""
	}
	return j.entryLoss(p, info, recursive)
}

// entryLoss judges one real path that a pattern or a search has picked.
func (j *judge) entryLoss(p string, info fs.FileInfo, recursive bool) string {
	switch {
	case info.IsDir() && (!recursive || j.isBuildOutput(p)):
		return ""
	case info.IsDir():
		return j.treeLoss(p)
	case j.History.Made(p), j.History.Restorable(p), j.isBuildOutput(p):
		return ""
	}
	return "It deletes " + j.name(p) + ", which this task did not make and undo could not restore."
}

// isSelective reports whether a pattern for a name asks for some text in it.
// `*`, `.*`, `*.*` and `[a-z]*` do not.
func isSelective(pattern string) bool {
	inClass := false
	for _, r := range pattern {
		switch {
		case r == '[':
			inClass = true
		case r == ']':
			inClass = false
		case !inClass && !isMark(r) && !strings.ContainsRune("*?.", r):
			return true
		}
	}
	return false
}

// asGlob writes a marked pattern for filepath.Glob, which matches at least what a shell would.
func asGlob(pattern string) (string, bool) {
	// Each wild folder multiplies the work, and ** may reach to any depth.
	const maxWildParts = 3
	wildParts := 0
	for part := range strings.SplitSeq(pattern, "/") {
		if isWild(part) {
			wildParts++
		}
	}
	unsupported := func(text string) bool { return strings.Contains(pattern, text) }
	if wildParts > maxWildParts || slices.ContainsFunc([]string{listing + listing, wild + "{", "[:"}, unsupported) {
		return "", false
	}
	glob := strings.NewReplacer(
		wild+"[!", "[^", wild+"[", "[", wild+"*", "*", wild+"?", "?",
		"[", "[[]", "*", "[*]", "?", "[?]", `\`, `\\`,
	).Replace(pattern)
	return glob, !strings.ContainsFunc(glob, isMark)
}

// name gives a real path as the model knows it.
func (j *judge) name(p string) string {
	return excerpt(strings.TrimPrefix(p, j.realDir()+"/"))
}
