//go:build unix

package e2e

import (
	"errors"
	"io"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-smtp"

	"autoclaw/internal/testing/testenv"
)

// mailServer is an SMTP server, and each of its sessions.
type mailServer struct {
	port string
	// down makes it turn mail away.
	down    atomic.Bool
	arrived chan string
}

func startMailServer(t *testing.T) *mailServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	m := &mailServer{arrived: make(chan string, 100)}
	_, m.port, _ = net.SplitHostPort(listener.Addr().String())
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return m, nil }))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return m
}

func (m *mailServer) env() []string {
	return []string{"SMTP_HOST=127.0.0.1", "SMTP_PORT=" + m.port, "SMTP_FROM=sweep@example.com"}
}

func (m *mailServer) Reset()                               {}
func (m *mailServer) Logout() error                        { return nil }
func (m *mailServer) Rcpt(string, *smtp.RcptOptions) error { return nil }

func (m *mailServer) Mail(string, *smtp.MailOptions) error {
	if m.down.Load() {
		return errors.New("the spool is full")
	}
	return nil
}

func (m *mailServer) Data(data io.Reader) error {
	message, err := mail.ReadMessage(data)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	text := message.Header.Get("To") + "\n" + message.Header.Get("Subject") + "\n" + string(body)
	m.arrived <- strings.ReplaceAll(text, "\r\n", "\n")
	return err
}

// one returns the only mail that has come since the last look, which must match the patterns.
func (m *mailServer) one(t *testing.T, patterns ...string) string {
	t.Helper()
	if len(m.arrived) != 1 {
		t.Fatalf("%d mails came, want one with %q", len(m.arrived), patterns)
	}
	text := <-m.arrived
	mustMatch(t, text, patterns...)
	return text
}

func (m *mailServer) none(t *testing.T) {
	t.Helper()
	if len(m.arrived) > 0 {
		t.Fatalf("a needless mail came:\n%s", <-m.arrived)
	}
}

func mustMatch(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Fatalf("no %q in:\n%s", pattern, text)
		}
	}
}

// commandAfter returns the rest of the line that starts with label.
func commandAfter(text, label string) string {
	_, rest, _ := strings.Cut(text, label)
	command, _, _ := strings.Cut(rest, "\n")
	return command
}

// cronUser runs shell lines as cron does: in the home folder, with next to no variables.
type cronUser struct {
	*swarm
	bin string
}

func newCronUser(t *testing.T, script string, mail *mailServer) cronUser {
	_, env := modelEnv(t, script)
	u := cronUser{&swarm{TB: t, dir: t.TempDir()}, t.TempDir()}
	settings := slices.DeleteFunc(env, func(v string) bool { return !strings.HasPrefix(v, "OPENAI_") })
	u.check(os.MkdirAll(u.path(".autoclaw"), 0o700))
	u.write(".autoclaw/.env", slices.Concat(settings, mail.env(), []string{"AUTOCLAW_SANDBOX=best-effort"})...)
	return u
}

func (u cronUser) setDay(day string) {
	u.check(os.WriteFile(filepath.Join(u.bin, "date"), []byte("#!/bin/sh\necho "+day+"\n"), 0o700))
}

func (u cronUser) run(code int, line string) string {
	u.Helper()
	p := u.start("/bin/sh", []string{"HOME=" + u.dir, "PATH=" + u.bin + ":" + os.Getenv("PATH")}, "-c", line)
	p.exits(code)
	return fileText(p.stdout) + fileText(p.stderr)
}

const sweep = `
sh echo swept-$HOST >> log.txt
say Healthy.
task Clean
sh echo swept-$HOST >> log.txt
sh echo cleaned-$HOST >> log.txt; rm -rf old
say Cleaned.
`

func TestTheCrontabExampleOverTwoNights(t *testing.T) {
	t.Parallel()
	mails := startMailServer(t)
	u := newCronUser(t, sweep, mails)
	crontab := fileText(filepath.Join(testenv.Root(t), "examples", "ci", "crontab"))
	nightly := strings.ReplaceAll(commandAfter(crontab, "\n0 2,4 * * * "), `\%`, "%")
	u.check(os.MkdirAll(u.path("ops/old"), 0o700))
	u.write("ops/old/a.log", "old")
	u.write("ops/sweep.jsonl", `{"id":"web1","task":"Sweep","env":{"HOST":"web1"}}`,
		`{"id":"web3","task":"Clean","env":{"HOST":"web3"}}`)
	effects := func(want string) {
		t.Helper()
		words := slices.Sorted(strings.FieldsSeq(fileText(u.path("ops/log.txt"))))
		if got := strings.Join(words, " "); got != want {
			t.Fatalf("the effects are %q, want %q", got, want)
		}
	}

	// An alert that was not delivered is sent by the next run, and then no more.
	u.setDay("monday")
	mails.down.Store(true)
	u.run(6, nightly)
	mustMatch(t, fileText(u.path("ops/sweep.log")), "the summary was not posted")
	mails.down.Store(false)
	u.run(6, nightly)
	monday := mails.one(t, `^<ops@example.com>\nautoclaw batch sweep.jsonl: waiting\n`, `web3: run: .*rm -rf old`)
	u.run(6, nightly)
	mails.none(t)
	effects("swept-web1 swept-web3")

	// Monday's approval is nothing to Tuesday, and is still there to be found after it.
	approved := u.run(0, commandAfter(monday, "To approve: ")+" web3")
	u.setDay("tuesday")
	u.run(6, nightly)
	mails.one(t, `sweep-tuesday\.jsonl`)
	effects("swept-web1 swept-web1 swept-web3 swept-web3")
	mustMatch(t, u.run(0, "autoclaw approve"),
		`(?s)sweep-monday\.jsonl\n.*approved until.*sweep-tuesday\.jsonl\n.*waiting`)
	mustMatch(t, u.run(1, "autoclaw approve ops/results/*.jsonl web3"), "waits in both")

	resume := commandAfter(monday, "To go on: ")
	if given := commandAfter(approved, "To go on: "); given != resume {
		t.Errorf("approve gives %q, and the mail %q", given, resume)
	}
	u.run(0, resume)
	mustMatch(t, u.run(0, resume), "Nothing to do")
	mails.none(t)
	effects("cleaned-web3 swept-web1 swept-web1 swept-web3 swept-web3")
	if listed := u.run(0, "autoclaw approve"); strings.Contains(listed, "monday") {
		t.Errorf("a finished batch is listed:\n%s", listed)
	}

	// A run that cannot start is heard of too.
	u.write("ops/sweep.jsonl", `{"id":"web1"`)
	u.run(1, nightly)
	mails.one(t, `sweep.jsonl: error\n`, `sweep.jsonl:1`)
}

func TestAWaitingOneShotMailsHowToGoOn(t *testing.T) {
	t.Parallel()
	mails := startMailServer(t)
	u := newCronUser(t, "sh echo paid >> log.txt\nsay Paid.", mails)
	u.check(os.Mkdir(u.path("ops"), 0o700))
	u.run(6, "cd ops && autoclaw Pay -n --ask-later --notify mail:ops@example.com")
	text := mails.one(t, "autoclaw: waiting\n", "echo paid")
	resume := commandAfter(text, "To go on: ")
	u.run(6, resume)
	mails.none(t)
	u.run(0, commandAfter(text, "To approve: ")+" --all --expires 1ms")
	u.run(6, resume)
	mails.one(t, "autoclaw: waiting\n")
	u.run(0, commandAfter(text, "To approve: ")+" --all")
	u.run(0, resume)
	mails.one(t, "autoclaw: completed\n", "Paid")
	mustMatch(t, fileText(u.path("ops/log.txt")), "^paid\n$")

	mails.down.Store(true)
	mustMatch(t, u.run(1, "cd ops && autoclaw Pay -y -n --notify mail:ops@example.com"), "alert was not sent")
}

func TestStartingAnewWarnsOfAnUnusedApproval(t *testing.T) {
	t.Parallel()
	u := newCronUser(t, "sh echo paid >> log.txt\nsay Paid.", startMailServer(t))
	u.check(os.Mkdir(u.path("ops"), 0o700))
	u.write("ops/pay.jsonl", `{"task":"Pay"}`)
	const nightly = "cd ops && autoclaw batch pay.jsonl --ask-later"
	u.run(6, nightly)
	u.run(0, "autoclaw approve ops/pay.results.jsonl --all")
	mustMatch(t, u.run(6, nightly), "1 approved call that never ran")
}
