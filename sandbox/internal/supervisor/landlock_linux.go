package supervisor

import (
	"fmt"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"autoclaw/internal/base/paths"
)

const (
	accessRead     = unix.LANDLOCK_ACCESS_FS_READ_FILE
	accessConnect  = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	accessMove     = unix.LANDLOCK_ACCESS_FS_REFER
	accessContents = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	accessWrite    = accessContents | accessMove |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO
	accessMakeDevice = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// The versions of Landlock that added a right.
const (
	versionMove     = 2
	versionTruncate = 3
	// VersionScopes can keep signals and abstract sockets within a task (Linux 6.12).
	VersionScopes = 6
	// VersionSockets can close a socket that has a path.
	VersionSockets = 9
)

// LandlockVersion returns the kernel's version of Landlock, or why it has none.
var LandlockVersion = sync.OnceValues(func() (int, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, fmt.Errorf("the kernel does not offer it: %w", errno)
	}
	return int(version), nil
})

// known returns the rights among access that this kernel has.
func known(access uint64) uint64 {
	version, _ := LandlockVersion()
	if version < versionTruncate {
		access &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if version < versionMove {
		access &^= accessMove
	}
	return access
}

// restrictScope keeps the calling thread's children from signalling, or
// connecting by an abstract name to, any process that they did not start.
func restrictScope(plan *Plan) error {
	var scoped uint64
	if plan.ScopeSignals {
		scoped |= unix.LANDLOCK_SCOPE_SIGNAL
	}
	if plan.ScopeAbstractNames {
		scoped |= unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if version, _ := LandlockVersion(); scoped == 0 || version < VersionScopes {
		return nil
	}
	if err := forbidNewPrivileges(); err != nil {
		return err
	}
	attributes := unix.LandlockRulesetAttr{Scoped: scoped}
	if plan.Landlock {
		// Beside rules for files, every layer must allow moving them. Without any, the thread can still mount.
		attributes.Handled_access_fs = accessMove
	}
	rules, err := newRuleset(attributes)
	if err != nil {
		return err
	}
	if plan.Landlock {
		rules.allow("/", accessMove)
	}
	return rules.enforce()
}

// restrictWithLandlock confines the calling thread. It returns what the rules for reading were built from.
func restrictWithLandlock(plan *Plan, trusted bool) (*listing, error) {
	if err := dropPrivileges(); err != nil {
		return nil, err
	}
	if err := filterCalls(plan.OwnNetwork, plan.FixedModes); err != nil {
		return nil, err
	}
	if plan.Anywhere {
		return nil, nil
	}
	if version, _ := LandlockVersion(); version >= VersionSockets && !trusted && len(plan.ClosedSockets) > 0 {
		if _, err := allowAllBut(accessConnect, plan.ClosedSockets, nil); err != nil {
			return nil, err
		}
	}
	writing, err := newRuleset(unix.LandlockRulesetAttr{Handled_access_fs: known(accessWrite | accessMakeDevice)})
	if err != nil {
		return nil, err
	}
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"} {
		writing.allow(device, accessContents)
	}
	for _, path := range plan.Writable {
		if paths.IsFolder(path) {
			writing.allow(path, accessWrite)
		} else {
			writing.allow(path, accessContents)
		}
	}
	if err := writing.enforce(); err != nil {
		return nil, err
	}
	return allowAllBut(accessRead, plan.Closed, plan.Opened)
}

// ruleset is one layer of Landlock rules. The usual library restricts every
// thread of the process, so the three system calls are made here.
type ruleset struct {
	fd      uintptr
	handled uint64
	// err is set if a rule is missing for want of descriptors.
	err error
}

func newRuleset(attributes unix.LandlockRulesetAttr) (*ruleset, error) {
	address, size := unsafe.Pointer(&attributes), unsafe.Sizeof(attributes)
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(address), size, 0)
	if errno != 0 {
		return nil, os.NewSyscallError("landlock_create_ruleset", errno)
	}
	return &ruleset{fd: fd, handled: attributes.Handled_access_fs}, nil
}

// allow grants access below path. A path that cannot be added stays denied.
func (r *ruleset) allow(path string, access uint64) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if paths.OutOfDescriptors(err) {
		r.err = err
	}
	if err != nil {
		return
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access & r.handled, Parent_fd: int32(fd)}
	_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH,
		uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	_ = unix.Close(fd)
}

// enforce restricts the calling thread, and closes the ruleset.
func (r *ruleset) enforce() error {
	defer r.close()
	return r.restrict()
}

func (r *ruleset) close() { closeAll(int(r.fd)) }

// restrict restricts the calling thread. The ruleset can then restrict another.
func (r *ruleset) restrict() error {
	if r.err != nil {
		return r.err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, r.fd, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	return nil
}
