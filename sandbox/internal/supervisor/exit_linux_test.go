package supervisor

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestASupervisorsExitIsSeenWhileItsChildHoldsTheSocket(t *testing.T) {
	file := filepath.Join(t.TempDir(), "pid")
	script := `/bin/sleep 600 >/dev/null 2>&1 & echo $! >"$0"; exit 3`
	_, err := Start(Options{Run: NewRun(), Through: []string{"/bin/sh", "-c", script, file}})
	if err == nil || !strings.Contains(err.Error(), "exit code 3") {
		t.Errorf("got %v, want the exit code", err)
	}
	text, _ := os.ReadFile(file)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	// Start's time limit would have killed the child.
	if _, running := readProcess(pid); !running {
		t.Fatal("the exit was seen only once the child had ended")
	}
	_ = unix.Kill(pid, unix.SIGKILL)
}
