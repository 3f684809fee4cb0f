//go:build unix

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
)

func TestAQueuedBatch(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"gives the results and events of a local one": func(t *testing.T) {
			s := newSwarm(t,
				"task Give up\ncall give_up {\"reason\":\"no\"}\ntask Count\nsh echo 7\nsay {\"n\": 7}\ntask "+
					"Repeat\nsay It was {{find n.: ?(\\d)}}.")
			s.write("tasks.jsonl",
				`{"id":"a","task":"Count","schema":{"required":["n"]},"verify":"true","cwd":"sub/dir","ticket":1}`,
				`{"id":"b","task":"Repeat","needs":["a"]}`, `{"id":"c","task":"Give up"}`,
				`{"id":"d","task":"Count","needs":["c"]}`)
			s.check(os.MkdirAll(s.path("sub/dir"), 0o700)) // Otherwise only the first run says that it made it.
			outcome := func(p *process) (any, map[string][]string) {
				p.exits(1)
				rows := s.rows()
				if answer := rows["b"].Message; answer != "It was 7." {
					t.Errorf("the task that needs another answered %q", answer)
				}
				events := map[string][]string{}
				for id, row := range rows {
					row.StartedAt = time.Time{}
					row.DurationMs = 0
					row.Worker = ""
					row.Changed = nil // A worker's tasks share its folder, so it does not say.
					rows[id] = row
				}
				for line := range strings.Lines(fileText(p.stdout)) {
					if id := gjson.Get(line, "id").Str; id != "" {
						events[id] = append(events[id],
							gjson.Get(line, "[event,step,tool,args,preview,ok,status,total_tokens]").Raw)
					}
				}
				return rows, events
			}
			wantRows, wantEvents := outcome(
				s.autoclaw([]string{"OPENAI_API_KEY=" + workerKey, "OPENAI_BASE_URL=" + s.model.URL},
					"batch", "tasks.jsonl", "-y", "--json", "--sandbox", "danger-full-access"))
			s.check(os.RemoveAll(s.path("sub"))) // The worker is to make the folder too, and say so.
			submitter := s.submit("--json")
			submitter.says("no worker is connected")
			worker := s.worker("-c", "2", "--idle-exit", "5s")
			if rows, events := outcome(submitter); !reflect.DeepEqual(rows, wantRows) || !reflect.DeepEqual(events,
				wantEvents) || len(events) != 3 {
				t.Errorf("got\n%v\n%v\nwant\n%v\n%v", rows, events, wantRows, wantEvents)
			}
			worker.exits(0)
		},

		"shares workers with another, and carries more than a message holds": func(t *testing.T) {
			answer := strings.Repeat("长 answer ", 150_000) + "end"
			s := newSwarm(t, "say Short.\ntask Write\nsay "+answer)
			s.write("tasks.jsonl", `{"id":"a","task":"Write"}`, `{"id":"b","task":"Read","needs":["a"]}`)
			s.env = []string{"AUTOCLAW_CONTEXT_WINDOW=10000000"}
			s.worker("-c", "2")
			other := s.submit("-o", "other.jsonl")
			submitter := s.submit()
			other.exits(0)
			s.finished(submitter, 2, 0)
			if s.rows()["a"].Message != answer || s.model.Stats().Requests != 4 {
				t.Errorf("the answer has %d bytes, after %d requests", len(s.rows()["a"].Message),
					s.model.Stats().Requests)
			}
		},

		"runs a changed task's dependants again, and no other": func(t *testing.T) {
			s := newSwarm(t, "say Done.\ntask Wait\n"+gated)
			rest := []string{`{"id":"b","task":"B","needs":["a"]}`, `{"id":"c","task":"Wait"}`}
			s.write("tasks.jsonl", append(rest, `{"id":"a","task":"A"}`)...)
			s.worker("-c", "2")
			submitter := s.submit()
			submitter.says("b completed")
			s.awaitLog(1)
			submitter.kill()
			s.write("tasks.jsonl", append(rest, `{"id":"a","task":"A again"}`)...)
			s.write("go")
			s.finished(s.submit("--resume"), 3, 2)
			if s.model.Stats().Requests != 7 {
				t.Errorf("%d requests", s.model.Stats().Requests)
			}
		},

		"stops at its budget, and goes on when resumed": func(t *testing.T) {
			s := newSwarm(t, strings.Repeat("sh echo $TASK/{{step}} >> log.txt\n  delay 300ms\n", 4)+"say Done.")
			s.numbered(4)
			s.worker("-c", "2")
			submitter := s.submit("--batch-max-tokens", "300")
			submitter.exits(1)
			submitter.says("Stopped: the batch used .* its limit is 300")
			rows := s.rows()
			if len(rows) != 2 {
				t.Errorf("%d tasks were started", len(rows))
			}
			for _, row := range rows {
				if row.Status != agent.OverBudget {
					t.Errorf("%+v", row)
				}
			}
			s.finished(s.submit("--resume"), 4, 16)
		},

		"stops when the key is revoked": func(t *testing.T) {
			s := newSwarm(t, "status 401 Invalid key\n  delay 300ms")
			s.numbered(50)
			s.worker()
			s.submit().exits(1)
			if rows := s.rows(); len(rows) == 0 || len(rows) > 20 {
				t.Errorf("%d rows", len(rows))
			}
		},

		"can tighten a worker's policy but not loosen it": func(t *testing.T) {
			s := newSwarm(t, "say Done.\ntask Loop\n"+strings.Repeat("sh echo {{step}}\n",
				9)+"task Write\ncall write_file {\"path\":\"made\",\"content\":\"x\"}\nsay Done.")
			outside := t.TempDir()
			s.check(os.Symlink(outside, s.path("out")))
			s.check(os.Symlink(filepath.Join(outside, "missing"), s.path("dangling")))
			s.check(os.Mkdir(s.path(".autoclaw"), 0o700))
			s.write(".autoclaw/setting.json", `{"denyCommands":["touch"]}`)
			refused := []string{`"cwd":".."`, `"cwd":"a/../../b"`, `"cwd":"~"`, fmt.Sprintf(`"cwd":%q`, outside),
				`"cwd":"out/new"`, `"cwd":"dangling"`,
				`"cwd":".git/hooks"`, `"env":{"BASH_ENV":"x"}`, `"env":{"LD_PRELOAD":"x"}`, `"env":{"PATH":"."}`,
				`"env":{"https_proxy":""}`, `"verify":"touch made"`}
			lines := []string{
				`{"id":"more","task":"Loop","maxSteps":8}`, `{"id":"fewer","task":"Loop","maxSteps":2}`,
				`{"id":"tools","task":"Write","tools":["write"]}`,
			}
			for i, keys := range refused {
				lines = append(lines, fmt.Sprintf(`{"id":%d,"task":"Work",%s}`, i, keys))
			}
			s.write("tasks.jsonl", lines...)
			s.worker("-c", "4", "--max-steps", "3", "--tools", "shell,edit")
			s.submit().exits(1)
			rows := s.rows()
			for i, keys := range refused {
				if row := rows[fmt.Sprint(i)]; !strings.Contains(row.Error, "the worker refused the task") {
					t.Errorf("%s: %+v", keys, row)
				}
			}
			if rows["more"].Steps != 3 || rows["fewer"].Steps != 2 {
				t.Errorf("%+v\n%+v", rows["more"], rows["fewer"])
			}
			left, _ := os.ReadDir(outside)
			if _, err := os.Stat(s.path("made")); err == nil || len(left) > 0 {
				t.Errorf("a file was made: %v", left)
			}
		},

		"uses a password and TLS, and lets no secret out": func(t *testing.T) {
			const password, token = "made-up-nats-password", "made-up-submitter-token"
			s := newSwarm(t, "sh env | grep -a -e NATS -e OPENAI; echo "+password+" "+workerKey+"\nsay Done.")
			s.server.kill()
			s.writeCertificate()
			s.serverArgs = []string{
				"--user", "ops", "--pass", password, "--tls", "--tlscert", s.path("cert.pem"), "--tlskey",
				s.path("key.pem"),
			}
			s.startServer()
			s.write("tasks.jsonl", `{"task":"Use `+token+`","maxSteps":1}`)
			for _, remedy := range []string{"NATS_CA", "NATS_PASSWORD"} {
				p := s.submit()
				p.exits(1)
				p.says("hint: .*" + remedy)
				s.env = []string{"NATS_CA=" + s.path("cert.pem"), "DEPLOY_TOKEN=" + token}
			}
			s.url = "nats://ops:" + password + "@" + s.address
			waiting := s.submit("--json")
			waiting.says("no worker")
			waiting.kill() // The batch then stays in the server's files.
			s.url = "tls://" + s.address
			s.env = append(s.env, "NATS_USER=ops", "NATS_PASSWORD="+password)
			worker := s.worker("--json")
			worker.says("max_steps")
			var stored strings.Builder
			s.check(filepath.WalkDir(s.store, func(path string, _ fs.DirEntry, err error) error {
				stored.WriteString(fileText(path))
				return err
			}))

			s.url = "nats://ops:" + password + "@" + s.address
			resumed := s.submit("--resume", "--json")
			resumed.exits(1)
			resumed.says("To resume: .*nats://127")
			s.write("tasks.jsonl", `{"task":"Work","env":{"API_KEY":"made-up-task-secret"}}`)
			refused := s.submit()
			refused.exits(1)
			refused.says("tasks.jsonl:1: .*secret in API_KEY")
			s.url = "nats://ops:" + password + "%zz@" + s.address
			s.numbered(1)
			mistyped := s.submit()
			mistyped.exits(1)

			if !strings.Contains(stored.String(), "NATS_USER=ops") || strings.Contains(stored.String(),
				"NATS_PASSWORD=") {
				t.Error("the command's output is not on the server, or the command had the password")
			}
			texts := []string{stored.String(), fileText(s.path("tasks.results.jsonl.journal"))}
			for _, p := range []*process{waiting, worker, resumed, refused, mistyped} {
				texts = append(texts, fileText(p.stdout), fileText(p.stderr))
			}
			for _, secret := range []string{password, token, workerKey} {
				if i := slices.IndexFunc(texts, func(text string) bool {
					return strings.Contains(text, secret)
				}); i >= 0 {
					t.Errorf("%s is in text %d", secret, i)
				}
			}
		},
	})
}

// writeCertificate borrows httptest's, which is valid for loopback.
func (s *swarm) writeCertificate() {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	s.check(err)
	s.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
}
