package cli

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// stopDeadline is how long a command has to end after the first signal.
const stopDeadline = 9 * time.Second

// interruption is the cause of a context that a signal cancelled.
type interruption struct{ signal syscall.Signal }

func (i interruption) Error() string { return "stopped by a signal (" + i.signal.String() + ")" }

func (i interruption) code() int { return 128 + int(i.signal) }

type signalState struct {
	// onInterrupt, while set, takes Ctrl-C in place of the whole command.
	onInterrupt atomic.Pointer[func()]
}

// takeInterrupts makes SIGINT call handle until the returned function is called.
func (con *console) takeInterrupts(handle func()) (release func()) {
	con.signals.onInterrupt.Store(&handle)
	return func() { con.signals.onInterrupt.Store(nil) }
}

// watchSignals calls stop at the first signal, and exits at the second or when
// the command takes too long to end.
func (con *console) watchSignals(stop context.CancelCauseFunc) (release func()) {
	// Catching SIGPIPE turns it into a write error. Ignoring it would be inherited by commands.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	done := make(chan struct{})
	go func() {
		var first *interruption
		var firstAt time.Time
		var deadline <-chan time.Time
		for {
			select {
			case <-done:
				return
			case <-deadline:
				os.Exit(first.code())
			case caught := <-signals:
				number, _ := caught.(syscall.Signal)
				switch handle := con.signals.onInterrupt.Load(); {
				case handle != nil && number == syscall.SIGINT:
					(*handle)()
				case first == nil:
					first, firstAt, deadline = &interruption{number}, time.Now(), time.After(stopDeadline)
					stop(*first)
				// `timeout` and wrappers send one signal twice, to the process and to its group.
				case time.Since(firstAt) > 250*time.Millisecond:
					os.Exit(first.code())
				}
			}
		}
	}()
	return func() { close(done) }
}
