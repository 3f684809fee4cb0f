package confine

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/internal/pipe"
	"autoclaw/sandbox/internal/supervisor"
)

// cron's PATH is short, so the usual place is a fallback.
func (m *Machine) bubblewrapPath() string { return m.environ().LookPath("bwrap", "/usr/bin") }

// supervisorOptions has bubblewrap give a supervisor what it needs to make each task's namespaces.
func (m *Machine) supervisorOptions(kind hostKind) supervisor.Options {
	options := supervisor.Options{Run: supervisor.NewRun(), Scratch: m.Guard.Scratch, OwnDevices: kind == confinedHost}
	if kind != plainHost {
		options.Through = []string{m.bubblewrapPath(), "--dev-bind", "/", "/", "--cap-add", "ALL", "--"}
	}
	// The new /dev would hide a task's folders in the machine's /dev/shm.
	for _, folder := range append([]string{m.Guard.Temp, m.Guard.Dir}, m.Guard.AddDirs...) {
		if paths.Inside(folder, "/dev") {
			options.DeviceFolders = append(options.DeviceFolders, folder)
		}
	}
	return options
}

func (m *Machine) tryBubblewrap() (mechanism, error) {
	if m.bubblewrapPath() == "" {
		return unconfined, errors.New("it is not installed")
	}
	kind := confinedHost
	if m.FullAccess {
		kind = openHost
	}
	// The trial's supervisor serves the run.
	_, err := m.host(kind).start()
	if err == nil {
		return namespaces, nil
	}
	if !errors.Is(err, supervisor.ErrNoNamespaces) && !strings.Contains(err.Error(), "setuid") {
		return unconfined, err
	}
	trial := append(m.bubblewrapBase(), "--ro-bind", "/", "/", "--dev", "/dev")
	if m.NoNetwork {
		trial = append(trial, "--unshare-net")
	}
	return bubblewrapEach, m.trial(append(trial, cmp.Or(posixShell("sh", m.environ()), "/bin/sh"), "-c", "")...)
}

// bubblewrapBase leaves root only the capabilities that ordinary work needs.
func (m *Machine) bubblewrapBase() []string {
	args := []string{m.bubblewrapPath()}
	if os.Geteuid() == 0 {
		args = append(args, "--cap-drop", "ALL")
		for _, name := range []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "NET_BIND_SERVICE"} {
			args = append(args, "--cap-add", "CAP_"+name)
		}
	}
	return args
}

// bubblewrapArgs returns what to put in front of one command so that it is confined as plan says.
func (m *Machine) bubblewrapArgs(plan supervisor.Plan, dir string, trusted bool) []string {
	args := m.bubblewrapBase()
	if plan.OwnNetwork {
		args = append(args, "--unshare-net")
	}
	if len(plan.Mounts) == 0 {
		return append(args, "--dev-bind", "/", "/", "--chdir", dir, "--")
	}
	args = append(args, "--ro-bind", "/", "/", "--dev", "/dev")
	mounts := slices.Clone(plan.Mounts)
	for _, path := range plan.ClosedSockets {
		if !trusted {
			mounts = append(mounts, supervisor.Mount{Kind: supervisor.MountClosed, Path: path, Source: path})
		}
	}
	var sealed []string
	for _, mount := range mounts {
		info, err := os.Lstat(mount.Source)
		switch {
		case err != nil || info.Mode()&os.ModeSymlink != 0:
		case mount.Kind == supervisor.MountWritable:
			args = append(args, "--bind", mount.Source, mount.Path)
		case mount.Kind != supervisor.MountClosed:
			args = append(args, "--ro-bind-try", mount.Source, mount.Path)
		case info.IsDir():
			args = append(args, "--tmpfs", mount.Path)
			sealed = append(sealed, "--remount-ro", mount.Path)
		default:
			args = append(args, "--ro-bind", os.DevNull, mount.Path) // devices cannot be opened there
		}
	}
	return slices.Concat(args, sealed, []string{"--chdir", dir, "--"})
}

// trial runs a mechanism's program once, since it may be installed and not work.
func (m *Machine) trial(argv ...string) error {
	const timeout = 5 * time.Second
	running, err := m.host(plainHost).start()
	if err != nil {
		return err
	}
	output, sink, err := pipe.New()
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()
	view := running.Open(supervisor.Plan{})
	defer view.Close()
	job, err := view.Start(supervisor.Program{Argv: argv, Dir: "/"}, [3]*os.File{m.devNull, sink, sink})
	_ = sink.Close()
	if err != nil {
		return err
	}
	defer time.AfterFunc(timeout, job.End).Stop()
	said, _ := io.ReadAll(io.LimitReader(output, 300))
	if code := job.Wait().Code; code != 0 {
		return fmt.Errorf("a trial run exited %d: %s", code, strings.TrimSpace(string(said)))
	}
	return nil
}
