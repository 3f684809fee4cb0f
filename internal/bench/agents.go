//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"autoclaw/internal/testing/fakemodel"
)

func answerAtOnce(*fakemodel.Request) fakemodel.Reply { return fakemodel.Say("Done.") }

func (b *bench) firstRequest() error {
	var size atomic.Int64
	b.model.Reset(func(req *fakemodel.Request) fakemodel.Reply {
		size.Store(int64(len(req.Body)))
		return fakemodel.Say("Done.")
	})
	four := b.autoclaw(taskText, "--tools", "shell,read,write,edit")
	four.name = "autoclaw with four tools"
	lean, err := b.leanCodex()
	if err != nil {
		return err
	}
	b.row("First request\tKB")
	for i, p := range []program{b.autoclaw(taskText), four, b.pi(), lean} {
		if _, err := b.run(p); err != nil {
			return err
		}
		kilobytes := float64(size.Load()) / 1000
		if goals := []float64{8, 3}; i < len(goals) {
			b.row("%s\t%s", p.name, against(kilobytes, goals[i]))
		} else {
			b.row("%s\t%.3g", p.name, kilobytes)
		}
	}
	return nil
}

// batch measures tasks of three commands beside those commands alone.
// The sandbox's monitor watches a command that may write, and spares one that only looks.
func (b *bench) batch() error {
	b.row("A batch at -c 8, for each task of three commands\tCPU\twall\tCPU of the commands alone\tratio")
	for _, command := range []string{"true", "echo line >> log.txt"} {
		if err := b.batchOf(command); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) batchOf(command string) error {
	const tasks = 500
	run := fakemodel.Shell(command)
	b.model.Reset(fakemodel.Steps(run, run, run, fakemodel.Say("Done.")))
	manifest, err := b.manifest(tasks)
	if err != nil {
		return err
	}
	if err := b.write(filepath.Join(b.work, "commands"), strings.Repeat(command+"\n", 3*tasks)); err != nil {
		return err
	}
	xargs := program{name: "xargs", args: []string{"xargs", "-a", "commands", `-d\n`, "-P8", "-n1", "bash", "-c"}}
	own := b.autoclaw("batch", manifest, "-y", "-c", "8")
	costs, err := b.medians(5, own, xargs, inContainer(own), inContainer(xargs))
	if err != nil {
		return err
	}
	for i, user := range []string{"ordinary user", "root in a container"} {
		ours := costs[2*i]
		alone := costs[2*i+1]
		b.row("`%s`, %s\t%.2f ms\t%.2f ms\t%.2f ms\t%s",
			command, user, ours.cpu/tasks, ours.wall/tasks, alone.cpu/tasks, against(ours.cpu/alone.cpu, 2))
	}
	return nil
}

// crowd holds every agent's second request until all have made theirs.
func (b *bench) crowd() error {
	const agents = 2000
	var arrived sync.WaitGroup
	arrived.Add(agents)
	supervisor := sync.OnceValue(b.supervisorPeak)
	b.model.Reset(func(req *fakemodel.Request) fakemodel.Reply {
		if req.Step == 1 {
			return fakemodel.Shell("seq 500")
		}
		arrived.Done()
		arrived.Wait()
		supervisor()
		return fakemodel.Say("Done.")
	})
	manifest, err := b.manifest(agents)
	if err != nil {
		return err
	}
	megabytes, _, err := b.peak(b.autoclaw("batch", manifest, "-y", "-c", fmt.Sprint(agents)))
	b.row("Megabytes for %d agents in flight\t%s", agents, against(megabytes+supervisor(), 300))
	b.row("of which the sandbox's supervisor\t%.3g", supervisor())
	return err
}

// longTask runs steps of 7 KB of output, and watches the bill and the CPU of each.
func (b *bench) longTask() error {
	const steps, outputBytes, billedSteps, span = 210, 7000, 100, 10
	var mu sync.Mutex
	var previous string
	var billed, untrimmed, untrimmedSize, growth float64
	var clock []time.Duration
	b.model.Reset(func(req *fakemodel.Request) fakemodel.Reply {
		mu.Lock()
		defer mu.Unlock()
		clock = append(clock, processCPU(int(b.pid.Load())))
		if len(clock) == 2 {
			growth = float64(len(req.Body) - len(previous))
		}
		if len(clock) <= billedSteps {
			// The tools come first in what a provider caches, wherever they stand in the body.
			cached := float64(commonPrefix(previous, req.Body) + commonSuffix(previous, req.Body, `"tools":`))
			billed += cached/10 + float64(len(req.Body)) - cached
			if len(clock) == 1 {
				untrimmed = billed
				untrimmedSize = billed
			} else {
				untrimmed = untrimmed + untrimmedSize/10 + growth
				untrimmedSize += growth
			}
		}
		previous = req.Body
		if len(clock) > steps {
			return fakemodel.Say("Done.")
		}
		return fakemodel.Shell(fmt.Sprintf("printf %%0%dd %d", outputBytes, len(clock)))
	})
	var early, late []float64
	for range 7 {
		previous = ""
		billed = 0
		clock = nil
		if _, err := b.run(b.autoclaw(taskText, "-y", "--json", "--max-steps", "1000")); err != nil {
			return err
		}
		mu.Lock()
		early = append(early, milliseconds(clock[1+span]-clock[1])/span)
		late = append(late, milliseconds(clock[195+span]-clock[195])/span)
		mu.Unlock()
	}
	b.row("Input billed over %d steps, over an untrimmed history's\t%s", billedSteps, against(billed/untrimmed, 0.5))
	b.row("autoclaw's own CPU for steps 2 to 11, each\t%.2f ms", median(early))
	b.row("and for steps 196 to 205\t%.2f ms", median(late))
	b.row("ratio\t%s", against(median(late)/median(early), 2))
	return nil
}

// processCPU reads a process's CPU clock, which leaves out its children.
func processCPU(pid int) time.Duration {
	var spent unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &spent) // The process is waiting for its reply, so it exists.
	return time.Duration(spent.Nano())
}

func commonPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// commonSuffix returns the length of b from marker on, if a ends the same way
// and the marker is past their common prefix.
func commonSuffix(a, b, marker string) int {
	if i := strings.LastIndex(b, marker); i > commonPrefix(a, b) && strings.HasSuffix(a, b[i:]) {
		return len(b) - i
	}
	return 0
}
