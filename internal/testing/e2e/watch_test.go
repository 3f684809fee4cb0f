//go:build unix

package e2e

import (
	"os"
	"testing"
)

func TestTheWatchViewOpensARunningTask(t *testing.T) {
	t.Parallel()
	_, env := modelEnv(t, `
sh printf 'first\033]0;x\007 output'
sh touch begun; until [ -f go ]; do sleep 0.05; done
say Done.
task Refuse
call give_up {"reason":"No way."}
`)
	s := &swarm{TB: t, dir: t.TempDir(), env: env}
	s.write("tasks.jsonl", `{"id":"no","task":"Refuse"}`, `{"id":"slow","task":"Work"}`)
	run := s.autoclaw(nil, "batch", "tasks.jsonl", "-y", "--sandbox", "best-effort")
	awaitText(t, s.path("tasks.results.jsonl.journal"), `run: touch begun`)

	term := startOnTerminal(t, s.dir, env, "report", "tasks.results.jsonl", "--watch")
	term.after("No way.", "")
	term.after("touch begun", "\r")
	term.after(`first\x1b]0;x\x07`, "")
	s.check(os.WriteFile(s.path("go"), nil, 0o600))
	run.exits(1)
	term.after("ended", "q")
	term.after("The batch has finished.", "")
	term.exits(1)
}

func TestTheWatchSaysThatAQueueHasNoWorker(t *testing.T) {
	t.Parallel()
	s := newSwarm(t, "say Done.")
	s.numbered(1)
	submitter := s.submit()
	awaitText(t, s.path("tasks.results.jsonl.queue"), "batch")
	watch := s.autoclaw(nil, "report", "tasks.results.jsonl", "--watch")
	awaitText(t, watch.stdout, "No worker has taken a task")
	s.worker()
	submitter.exits(0)
	watch.exits(0)
}
