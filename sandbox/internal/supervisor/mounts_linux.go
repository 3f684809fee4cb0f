package supervisor

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"autoclaw/internal/base/paths"
)

// stagePath is where a view's own tmpfs is mounted. It holds the stand-ins for
// closed paths and the overlay's changes, and a folder of it then covers it.
const stagePath = "/dev/shm"

func (n *namespaces) mountAll() error {
	n.checked = time.Now()
	for _, m := range n.plan.Mounts {
		if m.isRenewed() && !slices.Contains(n.folders, folderOf(m.Path)) {
			n.folders = append(n.folders, folderOf(m.Path))
		}
	}
	// The sources are taken first, while they are writable and nothing covers them.
	sources := make([]source, len(n.plan.Mounts))
	for i := range sources {
		sources[i].tree = -1
	}
	defer func() {
		for _, s := range sources {
			closeAll(s.tree)
		}
	}()
	for i, m := range n.plan.Mounts {
		var err error
		sources[i], err = takeSource(m)
		if err != nil {
			return fmt.Errorf("mounting %s: %w", m.Path, err)
		}
	}
	if err := setReadOnly(unix.AT_FDCWD, "/"); err != nil {
		return err
	}
	if os.Geteuid() != 0 {
		// Browsers write there to set up sandboxes of their own. Root could change the kernel's settings.
		_ = unix.MountSetattr(unix.AT_FDCWD, "/proc", 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
	}
	if err := n.mountStage(); err != nil {
		return fmt.Errorf("mounting %s: %w", stagePath, err)
	}
	for i, m := range n.plan.Mounts {
		if err := n.attach(m, sources[i]); err != nil {
			return fmt.Errorf("mounting %s: %w", m.Path, err)
		}
	}
	for _, path := range n.plan.ClosedSockets {
		if !paths.Exists(path) {
			continue
		}
		if err := n.attach(Mount{Kind: MountClosed, Path: path}, source{exists: true}); err != nil {
			return fmt.Errorf("closing %s: %w", path, err)
		}
		n.hiddenSockets = append(n.hiddenSockets, path)
	}
	return nil
}

// source is what a Mount shows.
type source struct {
	exists, folder bool
	tree           int // a detached copy of the mounts there, or -1
}

func takeSource(m Mount) (source, error) {
	s := source{tree: -1}
	var stat unix.Stat_t
	if unix.Lstat(m.Source, &stat) != nil || stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return s, nil
	}
	s.exists = true
	s.folder = stat.Mode&unix.S_IFMT == unix.S_IFDIR
	if m.Kind == MountClosed {
		return s, nil
	}
	var err error
	s.tree, err = cloneTree(unix.AT_FDCWD, m.Source)
	if errors.Is(err, unix.ENOENT) {
		return source{tree: -1}, nil
	}
	if err != nil || m.Kind == MountWritable {
		return s, err
	}
	return s, setReadOnly(s.tree, "")
}

func cloneTree(folder int, path string) (int, error) {
	fd, err := unix.OpenTree(folder, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	return fd, os.NewSyscallError("open_tree", err)
}

func setReadOnly(folder int, path string) error {
	attributes := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	err := unix.MountSetattr(folder, path, unix.AT_RECURSIVE|unix.AT_EMPTY_PATH, attributes)
	return os.NewSyscallError("mount_setattr", err)
}

func moveTree(tree int, path string) error {
	return os.NewSyscallError("move_mount", unix.MoveMount(tree, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH))
}

// mountStage mounts the view's tmpfs, the overlay, and an empty /dev/shm.
func (n *namespaces) mountStage() (err error) {
	if err := unix.Mount("tmpfs", stagePath, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0700"); err != nil {
		return err
	}
	n.stage, err = unix.Open(stagePath, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	// If the folder has mounts below it, an ordinary user cannot overlay it, and it stays read-only.
	n.overlaid = n.plan.Overlay != "" && n.mountOverlay() == nil
	if err := n.makeFolder("shm", 0o1777); err != nil {
		return err
	}
	shm, err := cloneTree(n.stage, "shm")
	if err != nil {
		return err
	}
	defer closeAll(shm)
	return moveTree(shm, stagePath)
}

func (n *namespaces) mountOverlay() error {
	if err := n.makeFolder("upper", 0o1777); err != nil {
		return err
	}
	if err := unix.Mkdirat(n.stage, "work", 0o700); err != nil {
		return err
	}
	// The options cannot quote a name, so the lower folder is the current one.
	if err := unix.Chdir(n.plan.Overlay); err != nil {
		return err
	}
	options := "lowerdir=.,upperdir=" + stagePath + "/upper,workdir=" + stagePath + "/work,userxattr"
	return unix.Mount("overlay", n.plan.Overlay, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options)
}

// makeFolder makes a folder of the stage, whatever the umask.
func (n *namespaces) makeFolder(name string, mode uint32) error {
	if err := unix.Mkdirat(n.stage, name, mode); err != nil {
		return err
	}
	return unix.Fchmodat(n.stage, name, mode, 0)
}

func (n *namespaces) attach(m Mount, s source) error {
	if !s.exists {
		return nil
	}
	if m.Kind == MountClosed {
		standIn, err := n.standIn(m.Path, s.folder)
		if err != nil {
			return err
		}
		defer closeAll(standIn)
		s.tree = standIn
	}
	if s.folder && m.Kind != MountClosed && paths.Inside(m.Path, stagePath) {
		_ = os.MkdirAll(m.Path, 0o755) // the view's own folder is empty
	}
	err := moveTree(s.tree, m.Path)
	if errors.Is(err, unix.ENOENT) && m.Kind != MountWritable {
		return nil // a private copy lacks it, or it has just been removed
	}
	return err
}

// refresh covers the guarded and closed paths that have appeared, or that somebody
// has replaced, which takes their mount away. It runs in the namespace.
func (n *namespaces) refresh() error {
	if n == nil {
		return nil
	}
	changed := n.changedFolders()
	for _, m := range n.plan.Mounts {
		if len(changed) == 0 || !m.isRenewed() || !changed[folderOf(m.Path)] {
			continue
		}
		var stat unix.Statx_t
		err := unix.Statx(unix.AT_FDCWD, m.Path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE, &stat)
		if err != nil || stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
			continue
		}
		m.Source = m.Path
		s, err := takeSource(m)
		if err == nil {
			err = n.attach(m, s)
		}
		closeAll(s.tree)
		if err != nil {
			n.checked = time.Time{}
			return fmt.Errorf("mounting %s: %w", m.Path, err)
		}
	}
	return nil
}

func (m Mount) isRenewed() bool { return m.Kind == MountGuarded || m.Kind == MountClosed }

func folderOf(path string) string { return path[:strings.LastIndexByte(path, '/')+1] }

// changedFolders returns the folders of renewed mounts whose entries may have changed since the last call.
func (n *namespaces) changedFolders() map[string]bool {
	// A folder's time lags behind the clock by a tick, or by up to two seconds where it has no fraction.
	since := n.checked.Add(-paths.ClockTick)
	n.checked = time.Now()
	changed := map[string]bool{}
	for _, folder := range n.folders {
		var stat unix.Stat_t
		if unix.Stat(folder, &stat) != nil {
			continue
		}
		at := time.Unix(stat.Ctim.Unix())
		if stat.Ctim.Nsec == 0 {
			at = at.Add(2 * time.Second)
		}
		if at.After(since) {
			changed[folder] = true
		}
	}
	return changed
}
