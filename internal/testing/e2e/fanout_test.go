//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"autoclaw/agent"
)

var fanOut = flag.Int("fanout", 120, "the number of elements in the pipelines that are killed")

// pipeline has each element append its name to log.txt, and then counts the answers in the file that it gets.
func pipeline(t *testing.T) *swarm {
	var elements []string
	for i := range *fanOut {
		elements = append(elements, fmt.Sprintf(`"e%d"`, i))
	}
	s := newSwarm(t, "task Find them\nsay ["+strings.Join(elements, ",")+"]\n"+
		"task Handle\nsh echo {{find Handle (e\\d+)}} >> log.txt\nsay Handled.\n"+
		"task Sum up\nsh grep -c Handled {{find The file (\\S+) has}} > count.txt\nsay Summed.")
	s.write("tasks.jsonl",
		`{"id":"find","task":"Find them"}`,
		`{"id":"each","forEach":"find","task":"Handle {{.}}"}`,
		`{"id":"sum","needs":"each","task":"Sum up"}`)
	return s
}

// awaitCommands waits until so many elements have run, however slow the machine, unless they stall.
func (s *swarm) awaitCommands(want int) {
	progressed := time.Now()
	for ran := 0; ran < want; time.Sleep(5 * time.Millisecond) {
		if now := strings.Count(fileText(s.path("log.txt")), "\n"); now > ran {
			ran = now
			progressed = time.Now()
		} else if time.Since(progressed) > 90*time.Second {
			s.Fatalf("the pipeline stalled after %d commands", ran)
		}
	}
}

// killAndResume kills the run three times, and checks what the fourth leaves.
func (s *swarm) killAndResume(start func() *process, mayBeCutOff int) {
	for quarter := 1; quarter <= 3; quarter++ {
		run := start()
		s.awaitCommands(*fanOut * quarter / 4)
		run.kill()
	}
	last := start()
	s.awaitCommands(*fanOut - mayBeCutOff)
	last.exits(0)

	rows := s.rows()
	for i := range *fanOut {
		if row := rows[fmt.Sprint("each/", i+1)]; row.Status != agent.Completed {
			s.Fatalf("each/%d is %+v", i+1, row)
		}
	}
	count := strings.TrimSpace(fileText(s.path("count.txt")))
	if len(rows) != *fanOut+2 || count != fmt.Sprint(*fanOut) {
		s.Errorf("there are %d rows, and the last task counted %q answers", len(rows), count)
	}
	ran := map[string]bool{}
	for name := range strings.FieldsSeq(fileText(s.path("log.txt"))) {
		if ran[name] {
			s.Errorf("%s ran twice", name)
		}
		ran[name] = true
	}
	// The model is told of a command that was cut off, and this one does not run it again.
	if lost := *fanOut - len(ran); lost > mayBeCutOff {
		s.Errorf("%d commands did not run", lost)
	}
}

func TestAFanOutSurvivesKills(t *testing.T) {
	s := pipeline(t)
	env := []string{"OPENAI_API_KEY=" + workerKey, "OPENAI_BASE_URL=" + s.model.URL}
	s.killAndResume(func() *process {
		return s.autoclaw(env, "batch", "tasks.jsonl", "-y", "-c", "4", "--resume", "--sandbox", "danger-full-access")
	}, 3*4)
}

func TestAFanOutOnAQueueSurvivesKills(t *testing.T) {
	s := pipeline(t)
	s.worker("-c", "4")
	s.killAndResume(func() *process { return s.submit("--resume", "-c", "8") }, 0)
}

func TestARequestWithoutToolsIsSmall(t *testing.T) {
	const task, schema = "Classify: the printer is on fire", `{"type":"object","required":["label"]}`
	s := newSwarm(t, `say {"label":"bug"}`)
	s.write("label.json", schema)
	s.write("rows.csv", "text", strings.TrimPrefix(task, "Classify: "))
	for _, api := range []string{"chat", "responses", "anthropic"} {
		env := []string{"OPENAI_API_KEY=" + workerKey, "OPENAI_BASE_URL=" + s.model.URL, "AUTOCLAW_API=" + api}
		s.autoclaw(env, "batch", "rows.csv", "--task", "Classify: {{text}}", "--tools", "none",
			"--output-schema", "label.json").exits(0)
		requests := s.model.Requests()
		body := requests[len(requests)-1].Body
		extra := len(body) - len(task) - len(schema)
		t.Logf("%s: %d bytes beyond the task and the schema", api, extra)
		if extra > 400 {
			t.Errorf("the request is %s", body)
		}
	}
}
