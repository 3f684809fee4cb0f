package gate

import (
	"context"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"autoclaw/internal/base/paths"
	"autoclaw/internal/base/text"
)

const (
	// freshRoot is the imaginary parent of what mktemp makes.
	freshRoot = "/" + fresh

	// cacheFolders have names that nobody gives to their own work.
	cacheFolders = "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .ipynb_checkpoints .tox .nox"
	buildFolders = cacheFolders + " dist build _build out target bin obj coverage htmlcov vendor venv .venv " +
		".eggs .cache " +
		".next .nuxt .output .svelte-kit .turbo .vite .parcel-cache .angular .astro .docusaurus .nyc_output .gradle " +
		".terraform .dart_tool .build .stack-work .zig-cache zig-out _site storybook-static bower_components " +
		"Pods DerivedData CMakeFiles cmake-build-debug cmake-build-release dist-newstyle"
)

func isAbsolute(p string) bool {
	return strings.HasPrefix(p, "/") || len(p) > 1 && p[1] == ':'
}

// resolve returns a path as an absolute one. What is unknown stays marked.
func (j *judge) resolve(p string) string {
	if mark := strings.IndexAny(p, unseen+wild); mark >= 0 && strings.Contains(p[mark:], "..") {
		return "/" + unknown // cleaning could drop the mark
	}
	if folder, _, searched := strings.Cut(p, searchMark); searched {
		p = folder + listing
	}
	if !isAbsolute(p) && strings.IndexAny(p, unseen) != 0 {
		p = j.dir + "/" + p
	}
	j.spend(len(p))
	return path.Clean(p)
}

// below reports whether p is inside folder, and is not the folder itself.
func below(p, folder string) bool {
	return folder != "" && p != folder && strings.HasPrefix(p, strings.TrimSuffix(folder, "/")+"/")
}

func (j *judge) isFolder(p string) bool {
	if j.folders[p] {
		return true
	}
	if j.remote || !j.spend(diskCost) {
		return false
	}
	info, err := os.Stat(j.onDisk(p))
	return err == nil && info.IsDir()
}

func (j *judge) exists(p string) bool {
	if j.isFolder(p) {
		return true
	}
	_, err := os.Lstat(j.onDisk(p))
	return err == nil && !j.remote
}

// realFolder resolves the links in one of the context's folders, once.
func (j *judge) realFolder(folder string) string {
	if _, known := j.real[folder]; !known {
		j.real[folder] = j.followLinks(folder)
	}
	return j.real[folder]
}

func (j *judge) realDir() string { return j.realFolder(j.Dir) }

// inWorkspace reports whether a real path is the task's folder or the workspace, or is in one.
func (j *judge) inWorkspace(p string) bool {
	workspace := j.realFolder(j.Workspace)
	return p == workspace || p == j.realDir() || below(p, workspace) || below(p, j.realDir())
}

// checkoutRoot returns the top of the git checkout around dir.
func (j *judge) checkoutRoot(dir string) string {
	for p := dir; !j.lost && p != path.Dir(p); p = path.Dir(p) {
		if j.exists(p + "/.git") {
			return p
		}
	}
	return unknown
}

// isPlainFile reports whether target names one file, or one of a usual
// kind that is absent.
func (j *judge) isPlainFile(target string) bool {
	if j.remote || j.lost || isWild(target) || !j.spend(diskCost) {
		return false
	}
	info, err := os.Lstat(j.onDisk(j.resolve(target)))
	if err != nil {
		const fileExtensions = ".json .lock .yaml .log .txt .out .zip .gz .tgz .tsbuildinfo"
		return !isUnseen(target) && text.Among(path.Ext(target), fileExtensions)
	}
	return info.Mode().IsRegular()
}

// disposable reports whether all that target can name is scratch or build output.
func (j *judge) disposable(target string) bool {
	if target == "" || j.lost && !isAbsolute(target) {
		return false
	}
	p := j.resolve(target)
	literal := !isUnseen(p)
	p = fixedFolder(p)
	switch {
	case below(p, freshRoot):
		return true
	case !isAbsolute(p) || len(p) > 4096:
		return false
	case j.remote:
		return literal && j.isRemoteScratch(p)
	}
	p = j.followLinks(p)
	return literal && j.isScratch(p) || j.isBuildOutput(p)
}

// onDisk returns where this process finds what the command sees at p.
func (j *judge) onDisk(p string) string {
	if j.OnDisk == nil {
		return p
	}
	return j.OnDisk(p)
}

// asSeen undoes onDisk for a path that was found below folder.
func (j *judge) asSeen(found, folder string) string {
	if top := j.onDisk(folder); top != folder {
		if rest, err := filepath.Rel(top, found); err == nil {
			return path.Join(folder, rest)
		}
	}
	return found
}

// evalLinks is filepath.EvalSymlinks as the command would see it.
func (j *judge) evalLinks(p string) (string, error) {
	if j.onDisk(p) == p {
		return filepath.EvalSymlinks(p)
	}
	_, err := os.Stat(j.onDisk(p))
	return paths.RealFrom("/", p, func(p string) (string, error) { return os.Readlink(j.onDisk(p)) }), err
}

// isRemoteScratch is isScratch and isCache for a place whose links are not known.
func (j *judge) isRemoteScratch(p string) bool {
	if j.reached && below(p, j.Dir) && text.Among(path.Base(p), cacheFolders) {
		return true
	}
	overlapsFolder := p == j.Dir || below(j.Dir, p) || below(p, j.Dir) && below(j.Dir, "/tmp")
	return below(p, "/tmp") && (!j.reached || !overlapsFolder)
}

// followLinks resolves the symbolic links in the part of p that exists.
func (j *judge) followLinks(p string) string {
	for head := p; head != "" && j.spend(diskCost); head = head[:max(0, strings.LastIndexByte(head, '/'))] {
		if resolved, err := j.evalLinks(head); err == nil {
			return path.Clean(filepath.ToSlash(resolved) + p[len(head):])
		}
	}
	return p
}

// isScratch reports whether p is below the temporary folder, and apart from any
// workspace or home folder that is in there too.
func (j *judge) isScratch(p string) bool {
	if temp := j.followLinks(j.TempDir); p == temp || below(temp, p) {
		return false
	}
	return slices.ContainsFunc([]string{j.TempDir, "/tmp"}, func(temp string) bool {
		temp = j.followLinks(temp)
		return below(p, temp) && !slices.ContainsFunc([]string{j.Workspace, j.Home}, func(kept string) bool {
			kept = j.followLinks(kept)
			return p == kept || below(kept, p) || below(p, kept) && !below(temp, kept)
		})
	})
}

// isCache reports whether p is a folder that a tool makes again, in the workspace.
func (j *judge) isCache(p string) bool {
	return (text.Among(path.Base(p), cacheFolders) || path.Ext(p) == ".egg-info") && j.inWorkspace(path.Dir(p))
}

// isBuildOutput reports whether p is, or is in, a cache or a well-known folder that git ignores.
func (j *judge) isBuildOutput(p string) bool {
	workspace := j.realFolder(j.Workspace)
	for ; p != path.Dir(p) && p != workspace && !below(workspace, p); p = path.Dir(p) {
		if j.isCache(p) || text.Among(path.Base(p), buildFolders) && j.gitIgnores(p) {
			return true
		}
	}
	return false
}

// gitIgnores reports whether git ignores a folder and tracks nothing in it.
func (j *judge) gitIgnores(folder string) bool {
	if ignored, asked := j.ignored[folder]; asked || !j.spend(gitCost) {
		return ignored
	}
	parent := path.Dir(folder)
	for parent != path.Dir(parent) && !j.isFolder(parent) {
		parent = path.Dir(parent)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	// git runs outside the sandbox, so the checkout's settings must not make it
	// run anything (a file monitor, a transport), and it gets no secrets.
	git := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=", "-c", "safe.directory=*",
		"check-ignore", "--quiet", "--", "./"+strings.TrimPrefix(folder[len(parent):], "/")+"/")
	git.Dir = j.onDisk(parent)
	git.Env = []string{"HOME=" + j.Home, "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1", "GIT_OPTIONAL_LOCKS=0"}
	j.ignored[folder] = git.Run() == nil
	if ctx.Err() != nil {
		j.tooComplex("git did not say in time whether a folder is ignored")
	}
	return j.ignored[folder]
}

// isDisk reports whether an absolute path is a storage or memory device.
func isDisk(p string) bool {
	if strings.Contains(strings.ToLower(p), "physicaldrive") {
		return true
	}
	name, ok := strings.CutPrefix(p, "/dev/")
	if !ok {
		return false
	}
	const devices = "sd hd vd xvd nvme mmcblk md dm- loop nbd rbd mtd disk rdisk mapper/ vg zvol/ ada da root mem kmem"
	for prefix := range strings.FieldsSeq(devices + " " + unknown + " " + wild) {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// isSystemFile reports whether a machine stops working when p is overwritten.
func isSystemFile(p string) bool {
	const vital = "/etc/passwd /etc/shadow /etc/group /etc/sudoers /etc/fstab /proc/sysrq-trigger /sys/power/state"
	return below(p, "/boot") || text.Among(p, vital)
}

// isSystemFolder reports whether target is all of the system, of one of its main
// folders, or of a home folder.
func (j *judge) isSystemFolder(target string) bool {
	p := strings.ReplaceAll(j.resolve(target), wild, "")
	if path.Base(p) == "*" {
		p = path.Dir(p)
	}
	if p == j.Workspace && p != "/" && p != j.Home {
		return false
	}
	return p == j.Home || path.Dir(p) == "/home" ||
		text.Among(p, "/ /bin /boot /dev /etc /home /lib /lib64 /opt /proc /root /sbin /srv /sys /usr /usr/bin "+
			"/usr/lib /usr/sbin /var /var/lib /System /Library /Users")
}
