package paths

import (
	"fmt"
	"os"
	"path/filepath"
)

// InTaskVariable is set for the commands of a task.
const InTaskVariable = "AUTOCLAW_IN_TASK"

// PrivateTemp names this user's folder below the temporary one. The sandbox
// closes that to tasks, so an autoclaw that a task has started takes another.
func PrivateTemp(temp string) string {
	name := fmt.Sprint("autoclaw-", os.Getuid())
	if os.Getenv(InTaskVariable) != "" {
		name += "-nested"
	}
	return filepath.Join(temp, name)
}
