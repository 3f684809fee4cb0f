package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"autoclaw/agent"
	"autoclaw/internal/base/text"
	"autoclaw/internal/cli/command"
)

// console is the process's standard streams.
type console struct {
	stdout, stderr *stream
	// json is --json. owesRunEnd is set until an event has ended the output, so
	// that an error before the run ends it too.
	json, owesRunEnd bool

	asking  chan struct{}
	signals signalState
}

type consoleKey struct{}

// newConsole calls stop if nobody reads standard output any more.
func newConsole(stop context.CancelCauseFunc) *console {
	con := &console{stdout: newStream(os.Stdout), stderr: newStream(os.Stderr), asking: make(chan struct{}, 1)}
	con.stdout.onFailure = stop
	return con
}

func (con *console) in(ctx context.Context) context.Context {
	return context.WithValue(ctx, consoleKey{}, con)
}

func consoleOf(c *command.Context) *console {
	con, _ := c.Context.Value(consoleKey{}).(*console)
	return con
}

// attended reports whether a person can be asked.
func (con *console) attended() bool {
	return con.stderr.terminal && term.IsTerminal(int(os.Stdin.Fd()))
}

func (con *console) warn(text string) {
	con.stderr.line(con.stderr.paint(yellow, "autoclaw: "+text))
}

// writeEvent prints an event as a line of JSON.
func (con *console) writeEvent(e agent.Event) {
	if _, streamed := e.Data.(agent.Text); streamed {
		return
	}
	data, err := e.MarshalJSON()
	if err != nil {
		con.warn("an event was lost: " + err.Error())
		return
	}
	con.stdout.line(text.EscapeControls(string(data), `\u%04x`))
}

// stream is standard output or standard error. Each write is whole, and none is buffered.
type stream struct {
	file             *os.File
	terminal, colour bool
	onFailure        context.CancelCauseFunc

	mu  sync.Mutex
	err error
	// writeLimit, if set, says how long the next write may take.
	writeLimit func() time.Duration
}

func newStream(file *os.File) *stream {
	terminal := term.IsTerminal(int(file.Fd()))
	return &stream{
		file: file, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
	}
}

// Write passes p on as it is. After a failure it drops everything.
func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.writeInTime(p)
	if err != nil {
		s.err = fmt.Errorf("the output cannot be written: %w", err)
		if s.onFailure != nil {
			s.onFailure(s.err)
		}
	}
	return n, s.err
}

func (s *stream) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// raw prints text that is already safe. A failure is kept for the exit code.
func (s *stream) raw(text string) { _, _ = s.Write([]byte(text)) }

// line prints text that is already safe, such as that of paint, and a line end.
func (s *stream) line(text string) { s.raw(text + "\n") }

// println prints any text, with its control characters made visible.
func (s *stream) println(words string) { s.line(text.Printable(words)) }

// style is an SGR parameter.
type style string

const (
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// paint makes text printable, and gives it a style where the stream has colour.
func (s *stream) paint(look style, words string) string {
	if !s.colour {
		return text.Printable(words)
	}
	return "\x1b[" + string(look) + "m" + text.Printable(words) + "\x1b[0m"
}

func (con *console) printJSON(value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		con.stdout.line(text.EscapeControls(string(data), `\u%04x`))
	}
	return err
}
