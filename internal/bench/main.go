//go:build linux

// Command bench runs autoclaw and its peers against the same scripted model and
// the same templates, and prints what each costs.
//
//	go run ./internal/bench [agents] [render]
//
// It needs Linux, npm and GNU time, and for rendering Chromium and the
// Liberation fonts. The peers are installed in the user's cache folder, and run
// with an empty environment, a made-up key and no network but loopback.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"autoclaw/internal/bench/renderbench"
)

// insideArgument starts the part that has a network and mounts of its own.
const insideArgument = "-inside"

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(parts []string) error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	dir := filepath.Join(cache, "autoclaw-bench")
	binary := filepath.Join(dir, "autoclaw")
	if len(parts) > 0 && parts[0] == insideArgument {
		if err := raiseLoopback(); err != nil {
			return err
		}
		return measureAgents(dir, binary, parts[1:])
	}

	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", dir,
		"autoclaw", "autoclaw/internal/bench/empty")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if err := shown(build); err != nil {
		return err
	}
	if err := reinstall(binary); err != nil {
		return err
	}
	if !slices.Equal(parts, []string{"render"}) {
		install := exec.Command("npm", "install", "--silent", "--prefix", dir, codexPackage, piPackage)
		if err := shown(install); err != nil {
			return err
		}
		if err := shown(isolated(parts)); err != nil {
			return err
		}
	}
	if len(parts) == 0 || slices.Contains(parts, "render") {
		return renderbench.Run(context.Background(), binary, dir, os.Stdout)
	}
	return nil
}

// reinstall writes a program anew, as a package manager does and as npm does for the peers.
// The kernel caches the linker's own output in larger pieces, which count as the process's memory.
func reinstall(program string) error {
	if err := shown(exec.Command("cp", program, program+".new")); err != nil {
		return err
	}
	return os.Rename(program+".new", program)
}

func shown(cmd *exec.Cmd) error {
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	return nil
}

// isolated returns this program, to be run again with a network and mounts of its own.
func isolated(parts []string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", append([]string{insideArgument}, parts...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return cmd
}

// emptyTmp shows a new folder as /tmp, so that the figures do not depend on what lies in the machine's.
func emptyTmp(folder string) error {
	if err := os.Mkdir(folder, 0o777); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making the mounts private: %w", err)
	}
	return os.NewSyscallError("mounting /tmp", unix.Mount(folder, "/tmp", "", unix.MS_BIND, ""))
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
