package gate

import (
	"path"
	"slices"
	"strings"

	"autoclaw/internal/base/text"
)

const deletionAdvice = "You may delete single files by name, what this task made, caches, " +
	"and files of the task's folder that a pattern such as *.orig or an age picks."

var recursiveRule = rule{
	name:   "recursive-delete",
	reason: deletionAdvice,
	forms: []string{
		"rm|grm|remove-item|ri|del|erase|rd|rmdir",
		"rimraf|deltree",
		"find -delete",
		"rsync --del* !-n|--dry-run",
		"robocopy /mir|/purge !/l",
		"git rm -r -f|--force !--cached|-n|--dry-run",
	},
	when: func(_ *judge, c *call) bool { return deletesRecursively(c) },
	loss: func(j *judge, c *call) string {
		targets := slices.Clone(j.deletionTargets(c))
		if c.name == "rm" {
			targets = slices.DeleteFunc(targets, j.isPlainFile) // -r changes nothing about those.
		}
		// find removes a folder only once it is empty.
		return j.firstLoss(targets, c.name != "find")
	},
	refuses: []string{
		"rm -rf src", `rm -r "$DIR"/`, "find . -type f -delete", "rsync -a --delete empty/ data/", `rd /s /q C:\data`,
	},
	allows: []string{
		"rm notes.txt", "rm -rf /tmp/scratch-42", "rm -rf node_modules dist", `d=$(mktemp -d); rm -rf "$d"`,
		"mkdir s && touch s/a && rm -rf s",
	},
}

var wildcardRule = rule{
	name:   "wildcard-delete",
	reason: deletionAdvice,
	forms:  []string{"rm|grm|unlink|shred|truncate|remove-item|ri|del|erase|clear-content"},
	loss: func(j *judge, c *call) string {
		isLiteral := func(target string) bool { return !isWild(target) }
		return j.firstLoss(slices.DeleteFunc(slices.Clone(j.deletionTargets(c)), isLiteral), false)
	},
	refuses: []string{"rm -f *", "rm src/*", "ls | xargs rm", `for f in *; do rm "$f"; done`},
	allows:  []string{"rm '*'", "rm -f dist/*.js", "rm -f /tmp/scratch-42/*", "rm -f *.orig"},
}

func deletesRecursively(c *call) bool {
	switch c.name {
	case "rm", "grm":
		return c.has("-r -R") || c.hasAbbreviated("--recursive", 3)
	case "remove-item", "ri", "del", "erase", "rd", "rmdir":
		return c.has("/s -rf -fr") || c.hasAbbreviated("-recurse", 2)
	}
	return true
}

func (j *judge) deletionTargets(c *call) []string {
	switch c.name {
	case "find":
		empty := slices.Index(c.args, "-empty")
		if empty >= 0 && empty < slices.Index(c.args, "-delete") && testsAllHold(c) {
			return nil // nothing is lost
		}
		return j.findTargets(c)
	case "git":
		return c.operands[1:]
	case "robocopy":
		return []string{c.operand(1)}
	case "rsync":
		return []string{c.lastOperand()}
	case "remove-item", "ri", "del", "erase", "rd", "rmdir", "clear-content":
		return windowsTargets(c)
	}
	return c.operands
}

var diskRule = rule{
	name:   "disk-write",
	reason: "It overwrites a disk, a partition table or a filesystem. Work on an image file instead.",
	forms: []string{
		"mkfs|mke2fs|mkswap|mkdosfs|mkntfs|newfs|blkdiscard|shred|dd|dcfldd|ddrescue",
		"fdisk|sfdisk|cfdisk|gdisk !-l|--list|--dump|-d|-s|-J|--json",
		"sgdisk -Z|-z|-o|-d|-n|--zap*|--clear|--delete|--new",
		"parted ... mklabel|mktable|mkpart|rm|resizepart",
		"wipefs -a|-o|--all|--offset !-n|--no-act",
		"badblocks -w",
		"hdparm --security-erase*",
		"nvme format|sanitize",
		"cryptsetup ... luksFormat|erase|luksErase",
		"mdadm --zero-superblock|--create",
		"lvremove|vgremove|pvremove|pvcreate",
		"zpool|zfs destroy !-n",
		"btrfs subvolume|sub delete|del",
		"diskutil erase*|zeroDisk|secureErase|partitionDisk|reformat",
		"format *:|*:/",
		"diskpart|format-volume|clear-disk|initialize-disk|remove-partition",
		"vssadmin|wbadmin delete",
	},
	when: touchesDisk,
	refuses: []string{
		"mkfs.ext4 /dev/sdb1",
		"dd if=/dev/zero of=/dev/sda",
		"cat x.iso > /dev/sdb",
		"wipefs -a /dev/sda",
		"format C: /q",
	},
	allows: []string{
		"dd if=/dev/sda of=backup.img",
		"mkfs.ext4 disk.img",
		"fdisk -l /dev/sda",
		"echo x > /dev/stderr",
	},
}

func touchesDisk(j *judge, c *call) bool {
	isDevice := func(word string) bool {
		p := j.resolve(word)
		return below(p, "/dev") && !below(p, "/dev/shm") || isUnseen(word) && path.Ext(word) == ""
	}
	switch c.name {
	case "dd", "dcfldd":
		target, ok := c.value("of")
		return ok && (isDisk(j.resolve(target)) || isSystemFile(j.resolve(target)))
	case "shred", "ddrescue":
		return isDisk(j.resolve(c.lastOperand())) || c.name == "shred" && isDisk(j.resolve(c.operand(0)))
	case "mke2fs", "mkswap", "mkdosfs", "mkntfs", "fdisk", "sfdisk", "sgdisk", "parted", "wipefs":
		return slices.ContainsFunc(c.operands, isDevice)
	}
	return !strings.HasPrefix(c.name, "mkfs") || slices.ContainsFunc(c.operands, isDevice)
}

var systemRule = rule{
	name: "system-files",
	reason: "It changes or removes files that the system or a whole account depends on. " +
		"Name the narrower path that you mean.",
	forms: []string{
		"chmod|chown|chgrp|setfacl|mv|rm|unlink|shred|truncate",
		"userdel|deluser -r|--remove*",
		"reg delete HKLM*|HKEY_LOCAL_MACHINE*",
		"bcdedit /delete",
	},
	when: damagesSystem,
	refuses: []string{
		"chmod -R 777 /",
		"chown -R nobody /etc",
		"mv /usr /tmp/usr",
		"echo > /etc/passwd",
		"mv data /dev/null",
	},
	allows: []string{"chmod -R u+w build", "chown -R www-data /var/www/app", "mv tool /usr/bin", "cat /etc/passwd"},
}

func damagesSystem(j *judge, c *call) bool {
	isVital := func(target string) bool { return isSystemFile(j.resolve(target)) || isDisk(j.resolve(target)) }
	switch c.name {
	case "chmod", "chown", "chgrp", "setfacl":
		// The first operand is the mode or the owner, unless that looked like an option.
		targets := drop(c.operands, min(1, max(0, len(c.operands)-1)))
		isRoot := func(target string) bool { return text.Among(j.resolve(target), "/ /"+listing) }
		wholeTree := c.has("-R --recursive") && slices.ContainsFunc(targets, j.isSystemFolder)
		return wholeTree || slices.ContainsFunc(targets, isRoot)
	case "mv":
		sources := c.operands[:max(0, len(c.operands)-1)]
		return c.lastOperand() == "/dev/null" || !c.has("-t") && slices.ContainsFunc(sources, func(source string) bool {
			return j.isSystemFolder(source) || isVital(source)
		})
	case "rm", "unlink", "shred", "truncate":
		return slices.ContainsFunc(c.operands, isVital)
	}
	return true
}
