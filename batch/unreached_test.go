package batch

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"autoclaw/agent"
)

func TestABatchStopsOnlyIfTaskAfterTaskCannotReachItsModel(t *testing.T) {
	const tasks = 3 * maxUnreached
	var lines []string
	for i := range tasks {
		lines = append(lines, fmt.Sprintf(`{"task":"job %d"}`, i))
	}
	// Every nth task gets an answer.
	for n, want := range map[int]int{tasks: maxUnreached, maxUnreached: tasks} {
		ran := 0
		run := func(context.Context, agent.Task) agent.Result {
			ran++
			if ran%n == 0 {
				return agent.Result{Status: agent.Completed, Steps: 1}
			}
			return agent.Result{Status: agent.Errored, Cause: agent.CauseNetwork, Error: "cannot connect"}
		}
		options := Options{Results: filepath.Join(t.TempDir(), "results.jsonl")}
		if _, err := Run(t.Context(), manifestOf(t, lines...), run, options); err != nil {
			t.Fatal(err)
		}
		if ran != want {
			t.Errorf("with an answer for one task in %d, %d ran, want %d", n, ran, want)
		}
	}
}
