package gate

import (
	"path"
	"slices"
	"strings"

	"autoclaw/internal/base/text"
)

var gitDiscardRule = rule{
	name:   "git-discard",
	reason: "It throws away uncommitted work, which may not be this task's. Restore or delete single files by name.",
	forms: []string{
		"git reset --hard|--har",
		"git clean !-n|--dry-run|-h",
		"git checkout|switch -f|--force|--discard-changes",
		"git checkout !-p|--patch|--ours|--theirs",
		"git restore !-p|--patch|-S|--staged|--ours|--theirs",
		"git restore -W|--worktree",
		"git stash clear",
	},
	when: func(j *judge, c *call) bool {
		// A repository that the task made or cloned holds nobody else's work.
		return discardsWork(j, c) && j.loss(j.checkoutOf(c), true) != ""
	},
	refuses: []string{
		"git reset --hard HEAD~3",
		"git -C app clean -fdx",
		"git checkout -- .",
		"git restore .",
		"git stash clear",
	},
	allows: []string{
		"git reset --soft HEAD~1",
		"git clean -nd",
		"git checkout -- main.go",
		"git restore --staged .",
		"git restore main.go",
	},
}

func discardsWork(j *judge, c *call) bool {
	paths := c.operands[1:]
	switch command := c.operand(0); {
	case command == "clean":
		return len(paths) == 0 || c.has("-C") || j.firstLoss(paths, true) != ""
	case command == "restore", command == "checkout" && !c.has("-f --force"):
		// Before --, a folder's name may well be a branch's.
		onlyPaths := command == "restore" || slices.Contains(c.args, "--")
		if command == "checkout" && onlyPaths {
			paths = c.after("--")
		}
		return slices.ContainsFunc(paths, func(p string) bool {
			return matchesAny(". .. */ MANY", p) || onlyPaths && j.isFolder(j.resolve(p))
		})
	}
	return true
}

var gitHistoryRule = rule{
	name: "git-history",
	reason: "It destroys commits, or the means to recover them. " +
		"Use git revert, git push --force-with-lease or git branch -d.",
	forms: []string{
		"git push -f|--force|--mirror|-d|--delete|--prune !-n",
		"git push ... +*|:* !-n",
		"git branch -D",
		"git branch -d|--delete -f|--force",
		"git filter-branch|filter-repo !--analyze",
		"git reflog expire|delete|drop !-n",
		"git gc --prune=now|--prune=all",
		"git prune !-n",
		"git update-ref -d",
	},
	unless: "--dry-run",
	refuses: []string{
		"git push -f",
		"git push origin +main",
		"git push origin :main",
		"git branch -D work",
		"git reflog expire --expire=now --all",
	},
	allows: []string{
		"git push --force-with-lease",
		"git push -u origin HEAD:main",
		"git branch -d work",
		"git rebase main",
		"git gc",
	},
}

var sharedCheckoutRule = rule{
	name: RuleSharedCheckout,
	reason: "Other tasks are working in this checkout, and it would move their branch or take their files with it. " +
		"Stage and commit your own files by name. With --isolate, the operator gives each task a checkout of its own.",
	forms: []string{
		"git switch|checkout|stash|reset|add|commit|merge|rebase|pull|bisect !-h",
	},
	when: func(j *judge, c *call) bool {
		return j.SharedCheckout != "" && j.movesSharedState(c) && j.checkoutOf(c) == j.SharedCheckout
	},
	refuses: []string{
		"git checkout -b fix", "git switch main", "git stash -u", "git reset HEAD~", "git add -A", "git commit -am fix",
	},
	allows: []string{
		"git add notes.txt", "git commit -m fix notes.txt", "git checkout notes.txt", "git stash list", "git diff",
	},
}

func (j *judge) movesSharedState(c *call) bool {
	paths := c.operands[1:]
	switch c.operand(0) {
	case "stash":
		return !text.Among(c.operand(1), "list show")
	case "checkout", "reset":
		namesFiles := len(c.after("--")) > 0 || len(paths) > 0 && j.exists(j.gitPath(c, c.lastOperand()))
		return !namesFiles || c.has("-b -B --orphan --detach") || j.coversCheckout(c, paths)
	case "add":
		everything := len(paths) == 0 && c.has("-A --all -u --update")
		return !c.has("-n --dry-run") && (everything || j.coversCheckout(c, paths))
	case "commit":
		return commitsAll(c) || c.has("--amend") || j.coversCheckout(c, paths)
	}
	return true
}

// commitsAll looks for -a, but not inside a message that is joined to its option, as in -mupdate.
func commitsAll(c *call) bool {
	return slices.ContainsFunc(c.flags, func(flag string) bool {
		letters, _, _ := strings.Cut(flag, "m")
		return flag == "--all" || !strings.HasPrefix(flag, "--") && strings.Contains(letters, "a")
	})
}

// coversCheckout reports whether one of git's paths means the whole shared checkout.
func (j *judge) coversCheckout(c *call, paths []string) bool {
	return slices.ContainsFunc(paths, func(p string) bool {
		whole := j.gitPath(c, p)
		if !isSelective(path.Base(whole)) {
			whole = path.Dir(whole)
		}
		return p == ":/" || j.followLinks(whole) == j.SharedCheckout
	})
}

// gitPath resolves a path as git does, from the folder of its -C.
func (j *judge) gitPath(c *call, p string) string {
	option := slices.Index(c.args, "-C")
	if option >= 0 && option+1 < slices.Index(c.args, c.operand(0)) && !isAbsolute(p) {
		p = c.args[option+1] + "/" + p
	}
	return j.resolve(p)
}

// checkoutOf returns the real top of the checkout in which a git command works.
// A folder that is not there yet, such as a clone's, is taken for a checkout.
func (j *judge) checkoutOf(c *call) string {
	dir := j.gitPath(c, ".")
	if j.lost || j.remote || isUnseen(dir) || c.has("--git-dir --work-tree") {
		return unknown
	}
	if !j.isFolder(dir) {
		return j.followLinks(dir)
	}
	return j.checkoutRoot(j.followLinks(dir))
}
