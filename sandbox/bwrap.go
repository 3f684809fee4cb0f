package sandbox

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
)

func tryBubblewrap(s *Sandbox) (*backend, error) {
	if runtime.GOOS != "linux" {
		return nil, errOtherSystem
	}
	// cron's PATH is short, so the usual place is a fallback.
	path := s.environ.lookPath("bwrap", "/usr/bin")
	if path == "" {
		return nil, errors.New("it is not installed")
	}
	base := append([]string{path}, bwrapCapabilities()...)
	trial := append(slices.Clone(base), "--ro-bind", "/", "/", "--dev", "/dev")
	if s.config.NoNetwork {
		trial = append(trial, "--unshare-net")
	}
	if err := s.trial(append(trial, cmp.Or(posixShell("sh", s.environ), s.shell.path), "-c", "")...); err != nil {
		return nil, err
	}
	return &backend{fineGrained: true, watchesHome: true, confine: func(p *place) launcher {
		if p.home != "" {
			// Only what exists can be covered, and the next run trusts this folder.
			_ = os.Mkdir(filepath.Join(p.home, ".autoclaw"), 0o700)
		}
		return wrapper{s.direct, func(command program) program { return p.underBubblewrap(base, command) }}
	}}, nil
}

// bwrapCapabilities leaves root only the capabilities that ordinary work needs,
// such as writing a checkout that another user owns. With more it could undo the mounts.
func bwrapCapabilities() []string {
	if os.Geteuid() != 0 {
		return nil
	}
	args := []string{"--cap-drop", "ALL"}
	for _, name := range []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "NET_BIND_SERVICE"} {
		args = append(args, "--cap-add", "CAP_"+name)
	}
	return args
}

// underBubblewrap puts bwrap in front of a command. Processes share the host's
// namespace, so that ps shows them.
func (p *place) underBubblewrap(base []string, command program) program {
	args := slices.Clone(base)
	if !command.keep {
		args = append(args, "--die-with-parent")
	}
	if p.noNetwork {
		args = append(args, "--unshare-net")
	}
	if p.anywhere {
		args = append(args, "--dev-bind", "/", "/")
	} else {
		args = append(args, "--ro-bind", "/", "/")
		var sealed []string
		for _, m := range p.mounts() {
			switch m.kind {
			case mountDevices:
				args = append(args, "--dev", m.path)
			case mountWritable:
				args = append(args, "--bind", m.path, m.path)
			case mountReadOnly:
				args = append(args, "--ro-bind-try", m.path, m.path)
			case mountEmptyFile:
				args = append(args, "--ro-bind-data", strconv.Itoa(len(command.files)), m.path)
				command.files = append(command.files, p.box.devNull)
			case mountClosedFile:
				args = append(args, "--ro-bind", os.DevNull, m.path)
			case mountClosedFolder:
				args = append(args, "--tmpfs", m.path)
				sealed = append(sealed, "--remount-ro", m.path)
			}
		}
		args = append(args, sealed...)
	}
	command.argv = slices.Concat(args, []string{"--chdir", p.dir, "--"}, command.argv)
	return command
}

// mountKind is ordered: of two mounts on one path, the later kind wins.
type mountKind int

const (
	mountDevices mountKind = iota
	mountReadOnly
	mountClosedFolder
	mountClosedFile
	mountEmptyFile
	mountWritable
)

type mount struct {
	path string
	kind mountKind
}

// mounts returns what to mount, parents first. It looks at the disk for each
// command, since only what exists can be mounted over.
func (p *place) mounts() []mount {
	mounts := []mount{{"/dev", mountDevices}}
	add := func(kind mountKind, path string) {
		if info, err := os.Lstat(path); err == nil && info.Mode()&os.ModeSymlink == 0 {
			if kind == mountClosedFile && info.IsDir() {
				kind = mountClosedFolder
			}
			mounts = append(mounts, mount{path, kind})
		}
	}
	for _, path := range p.writable {
		add(mountWritable, path)
	}
	closed, opened := p.box.closed, p.box.opened
	for _, path := range slices.Concat(p.protected, p.homeDotEntries()) {
		if insideAny(path, p.writable) && !isClosed(path, closed, opened) {
			add(mountReadOnly, path)
		}
	}
	for _, path := range closed {
		if isClosed(path, closed, opened) && !isClosed(filepath.Dir(path), closed, opened) {
			add(mountClosedFile, path)
		}
	}
	for _, path := range opened {
		add(mountReadOnly, path)
	}
	// Programs that load .env accept an empty one, but not an unreadable one.
	for _, path := range p.hiddenDotenvs() {
		if !isFolder(path) {
			add(mountEmptyFile, path)
		}
	}
	slices.SortFunc(mounts, func(a, b mount) int { return cmp.Or(cmp.Compare(a.path, b.path), int(b.kind-a.kind)) })
	return slices.CompactFunc(mounts, func(a, b mount) bool { return a.path == b.path })
}
