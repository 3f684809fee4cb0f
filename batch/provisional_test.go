package batch

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"autoclaw/agent"
)

// randomPipeline has needs, "always" and forEach lines.
func randomPipeline(random *rand.Rand) (lines []string) {
	for i := range 7 {
		line := map[string]any{"id": i, "task": "work", "always": random.IntN(2) == 0}
		needs := []int{}
		for need := range i {
			if random.IntN(3) == 0 {
				needs = append(needs, need)
			}
		}
		line["needs"] = needs
		if i > 2 && random.IntN(3) == 0 {
			line["forEach"] = random.IntN(i)
			line["task"] = "work on {{.}}"
		}
		encoded, _ := json.Marshal(line)
		lines = append(lines, string(encoded))
	}
	return lines
}

// An answer is a hash of what its task was given. So one that is given twice is
// repeated work, and one that differs from a new run's is outdated.
func TestResumesOfAPipelineNeitherRepeatNorKeepOutdatedWork(t *testing.T) {
	// The later ones have found faults.
	for _, seed := range []uint64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 36, 53, 58, 71, 2323} {
		random := rand.New(rand.NewPCG(seed, 1))
		lines := randomPipeline(random)
		failing := map[string]bool{}
		for _, id := range strings.Fields("0 1 2 3 4 5 3/1 4/2 5/1") {
			failing[id] = random.IntN(3) == 0
		}
		var beforeTask func()
		rowsAfter := func(results string, given map[string]bool) map[string]string {
			run := func(_ context.Context, task agent.Task) agent.Result {
				if beforeTask != nil {
					beforeTask()
				}
				if failing[task.ID] {
					return agent.Result{Status: agent.Failed, Error: task.Text}
				}
				sum := sha256.Sum256(fmt.Append(nil, task.ID, task.Text, task.Inputs))
				answer := fmt.Sprintf(`["%x","always the same"]`, sum[:8])
				if given[answer] {
					t.Errorf("seed %d: %s ran again for nothing in\n%s", seed, task.ID, strings.Join(lines, "\n"))
				}
				given[answer] = true
				return agent.Result{Status: agent.Completed, Message: answer}
			}
			summary, err := Run(t.Context(), manifestOf(t, lines...), run, Options{Results: results, Resume: true})
			rows := map[string]string{}
			_, _ = ReadRows(results, func(_ int, row Row) {
				if row.Completed() {
					rows[row.ID] = row.Message
				}
			})
			if err != nil || summary.Counts[agent.Completed] != len(rows) {
				t.Errorf("seed %d: got %+v and %v for %d rows", seed, summary, err, len(rows))
			}
			return rows
		}
		results := newDesk(t).results
		given := map[string]bool{}
		for range 4 {
			// What the files hold as some task starts is what a crash would leave.
			crashed := newDesk(t).results
			var givenThen map[string]bool
			beforeTask = func() {
				if givenThen == nil && random.IntN(4) == 0 {
					givenThen = maps.Clone(given)
					if err := os.CopyFS(filepath.Dir(crashed), os.DirFS(filepath.Dir(results))); err != nil {
						t.Error(err)
					}
				}
			}
			got := rowsAfter(results, given)
			beforeTask = nil
			if givenThen != nil && !maps.Equal(rowsAfter(crashed, givenThen), got) {
				t.Fatalf("seed %d: a crash changed the rows of\n%s", seed, strings.Join(lines, "\n"))
			}
			if want := rowsAfter(newDesk(t).results, map[string]bool{}); !maps.Equal(got, want) {
				t.Fatalf("seed %d: got %v, want %v in\n%s", seed, got, want, strings.Join(lines, "\n"))
			}
			for _, id := range slices.Sorted(maps.Keys(failing)) {
				failing[id] = failing[id] && random.IntN(3) > 0
			}
		}
	}
}
