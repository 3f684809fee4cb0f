package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// limitedGroup makes a cgroup v2 like a container's, or like one that systemd has delegated.
// Its limits bound the tests, whatever the sandbox does.
func (s *site) limitedGroup(delegated bool) string {
	const root = "/sys/fs/cgroup"
	controllers, _ := os.ReadFile(root + "/cgroup.subtree_control")
	if !strings.Contains(string(controllers), "memory") || !strings.Contains(string(controllers), "pids") {
		s.Skip("needs cgroup v2 with the memory and pids controllers")
	}
	group, err := os.MkdirTemp(root, "autoclaw-test-") //nolint:usetesting // it is no ordinary folder
	if err != nil {
		s.Skipf("needs a cgroup of its own: %v", err)
	}
	s.Cleanup(func() {
		below, _ := filepath.Glob(group + "/*/cgroup.procs")
		for _, file := range below {
			_ = unix.Rmdir(filepath.Dir(file))
		}
		_ = unix.Rmdir(group)
	})
	s.write(group+"/memory.max", fmt.Sprint(400<<20))
	s.write(group+"/pids.max", "300")
	_ = os.WriteFile(group+"/memory.swap.max", []byte("0"), 0) // there may be no swap
	if delegated {
		s.must(unix.Setxattr(group, "user.delegate", []byte("1"), 0))
	}
	return group
}

func TestTaskThatExceedsACgroupsLimitsEndsAlone(t *testing.T) {
	const neighbour = `: > up; until [ -s pid ]; do sleep 0.2; done; read pid < pid
		while [ -e /proc/$pid ]; do sleep 0.2; done; grep ^0 /proc/self/cgroup | cat`
	const manySmall = "for i in $(seq 60); do dd if=/dev/zero bs=10M count=1 | sleep 100 & done; wait"
	confined(t, func(s *site) {
		s.config.AtOnce = true
		for _, delegated := range []bool{true, false} {
			for line, reason := range map[string]string{
				"dd if=/dev/zero of=/dev/null bs=600M count=1": "memory",
				manySmall: "memory",
				"for i in $(seq 400); do sleep 100 & done; wait": "too many processes",
			} {
				group := s.limitedGroup(delegated)
				s.must(os.RemoveAll(s.work + "/pid"))
				lines := []string{"until [ -e up ]; do sleep 0.01; done; echo $$ > pid; " + line, neighbour}
				command, output := s.startChild(child{Lines: lines}, "echo $$ > "+group+"/cgroup.procs")
				err := command.Wait()
				text := output.String()
				if err != nil || !strings.Contains(text, reason) || !strings.Contains(text, "exit 0: 0::") ||
					strings.Contains(text, "/task-") != delegated {
					s.Errorf("delegated %v: %s: %v\n%s", delegated, line, err, text)
				}
				if left, _ := filepath.Glob(group + "/task-*"); len(left) > 0 {
					s.Errorf("the groups %q are left", left)
				}
			}
		}
	})
}
