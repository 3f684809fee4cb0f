// Package child runs the helper programs that tasks share and talk to over
// pipes: a browser, an MCP server. Such a program ends when its pipe closes, so
// it does not outlive even a parent that is killed.
package child

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	// grace is how long a program gets for each step of its ending.
	grace = time.Second
	// keptBytes of standard error explain a failure.
	keptBytes = 2 << 10
)

// Process is a running program. Reads and writes go to its pipes.
type Process struct {
	cmd     *exec.Cmd
	in, out *os.File
	stderr  tail
	exited  chan struct{}
	stop    sync.Once
}

// Start runs cmd in a process group of its own. The attach function gives cmd
// the ends of the two pipes: the one that it reads, and the one that it writes.
func Start(cmd *exec.Cmd, attach func(reads, writes *os.File) error) (*Process, error) {
	reads, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reads.Close() }()
	out, writes, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer func() { _ = writes.Close() }()

	p := &Process{cmd: cmd, in: in, out: out, exited: make(chan struct{})}
	cmd.Stderr, cmd.SysProcAttr, cmd.WaitDelay = &p.stderr, ownGroup(), grace/4
	if err = attach(reads, writes); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	go func() {
		_ = cmd.Wait() // Ending reports it.
		// What it left behind could hold the pipe open for ever.
		kill(cmd.Process)
		close(p.exited)
	}()
	return p, nil
}

func (p *Process) Read(data []byte) (int, error)  { return p.out.Read(data) }
func (p *Process) Write(data []byte) (int, error) { return p.in.Write(data) }

// Exited is closed once the program has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Close ends the program and all that it started: by closing its input, then by
// asking, then by force.
func (p *Process) Close() error {
	p.stop.Do(func() {
		_ = p.in.Close()
		for _, end := range []func(*os.Process){terminate, kill} {
			if !p.endsWithin(grace) {
				end(p.cmd.Process)
			}
		}
		p.endsWithin(grace)
		_ = p.out.Close()
	})
	return nil
}

func (p *Process) endsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// Ending closes the process, and returns how it ended and its last words.
func (p *Process) Ending() string {
	_ = p.Close()
	if !p.endsWithin(grace) {
		return "it does not end"
	}
	said := strings.TrimSpace(strings.ToValidUTF8(string(p.stderr), ""))
	return strings.TrimSuffix(p.cmd.ProcessState.String()+": "+said, ": ")
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	all := append(*t, data...)
	*t = all[max(0, len(all)-keptBytes):]
	return len(data), nil
}
