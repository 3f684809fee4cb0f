package supervisor

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"autoclaw/sandbox/internal/monitor"
)

// The supervisor installs a thread's monitor, and autoclaw, which has the rules, serves it.

// listener is a thread's monitor.
type listener struct {
	// Mounts names the thread's mount namespace, if it has its own.
	Mounts string

	// fd stays open here too, in case autoclaw has no room for it at first.
	fd     int
	served bool
}

// optionsFor leaves a trusted program its sockets and signals.
func optionsFor(options monitor.Options, trusted bool) monitor.Options {
	if trusted {
		options.Connects = false
		options.Signals = false
	}
	return options
}

// monitor runs on the thread. If it fails, what a program changes is still put back.
func (t *thread) monitor(plan *Plan, trusted bool) {
	if t.listener != nil {
		return
	}
	l := &listener{}
	if plan.Namespaces {
		l.Mounts, _ = os.Readlink("/proc/thread-self/ns/mnt")
	}
	var err error
	l.fd, err = monitor.Install(optionsFor(plan.Monitor, trusted))
	if err == nil {
		t.listener = l
	}
}

// takeUnserved returns l the first time, and then nil.
func (l *listener) takeUnserved() *listener {
	if l == nil || l.served {
		return nil
	}
	l.served = true
	return l
}

func (l *listener) files() []int {
	if l == nil {
		return nil
	}
	return []int{l.fd}
}

func (s *server) sendListener(r request, v *view) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	t := v.threads[roleOf(r.Program)]
	if t == nil || t.listener == nil {
		return errors.New("the monitored programs have ended")
	}
	s.reply(reply{ID: r.ID}, t.listener.fd)
	return nil
}

// serve answers the calls of a listener that came with a program's start.
func (v *View) serve(started reply, trusted bool) {
	files := started.files
	for len(files) == 0 { // this process had no room for the descriptor
		time.Sleep(5 * time.Millisecond)
		again, err := v.supervisor.call(request{Op: opListener, View: v.id, Program: &Program{Trusted: trusted}})
		if err != nil && !errors.Is(err, unix.EMFILE) {
			return
		}
		files = again.files
	}
	monitor.Serve(files[0], optionsFor(v.options, trusted), started.Listener.Mounts, v.Judge)
}
