//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"autoclaw/internal/testing/fakemodel"
)

// bench is a scripted model and a folder in which to run programs against it.
type bench struct {
	peers, binary string
	empty         string
	home, work    string
	model         *fakemodel.Server
	url           string
	table         *tabwriter.Writer
	// pid is that of the program that is running.
	pid atomic.Int64
}

// measureAgents prints the sections that are named, or else all.
func measureAgents(peers, binary string, names []string) error {
	dir, err := os.MkdirTemp(peers, "run")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := emptyTmp(filepath.Join(dir, "tmp")); err != nil {
		return err
	}
	b := &bench{
		peers:  peers,
		binary: binary,
		empty:  filepath.Join(peers, "empty"),
		home:   filepath.Join(dir, "home"),
		work:   filepath.Join(dir, "work"),
		model:  fakemodel.New(nil),
	}
	b.model.Forget = true
	server := httptest.NewServer(b.model)
	defer server.Close()
	b.url = server.URL + "/v1"
	if err := b.configurePeers(); err != nil {
		return err
	}
	for _, section := range []struct {
		name string
		run  func() error
	}{
		{"start", b.startUp}, {"task", b.oneTask},
		{"request", b.firstRequest}, {"batch", b.batch}, {"crowd", b.crowd}, {"long", b.longTask},
		{"scale", b.scale}, {"session", b.session}, {"ladder", b.ladder}, {"outage", b.outage},
	} {
		inAll := len(names) == 0 || slices.Contains(names, "agents")
		if !inAll && !slices.Contains(names, section.name) {
			continue
		}
		b.table = tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		if err := section.run(); err != nil {
			_ = b.table.Flush() // show the rows that were measured
			return fmt.Errorf("%s: %w", section.name, err)
		}
		if err := b.table.Flush(); err != nil {
			return fmt.Errorf("%s: %w", section.name, err)
		}
		fmt.Println()
	}
	return nil
}

func (b *bench) row(format string, args ...any) { _, _ = fmt.Fprintf(b.table, format+"\n", args...) }

func (b *bench) write(path, text string) error {
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
}

// program is a command line, with the variables that it needs beside the common ones.
type program struct {
	name      string
	args, env []string
	// root runs it as a container's root. Otherwise it has no privileges, whoever runs the benchmark.
	root bool
}

func (b *bench) autoclaw(args ...string) program {
	return program{name: "autoclaw", args: append([]string{b.binary}, args...)}
}

// cost is in milliseconds, and includes the program's children.
type cost struct{ cpu, wall float64 }

func (b *bench) run(p program) (cost, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.args[0], p.args[1:]...)
	node, _ := exec.LookPath("node") // Only the peers need it, and they fail by themselves.
	cmd.Env = append([]string{
		"PATH=/usr/bin:/bin:" + filepath.Dir(node), "HOME=" + b.home,
		"OPENAI_API_KEY=made-up-key", "OPENAI_BASE_URL=" + b.url,
	}, p.env...)
	start := startAsUser
	if p.root {
		start = startAsContainerRoot
	}
	// A file, unlike a pipe, costs this process nothing while the program is timed.
	output, err := os.Create(filepath.Join(b.home, "output"))
	if err != nil {
		return cost{}, err
	}
	defer output.Close()
	cmd.Dir = b.work
	cmd.Stdout = output
	cmd.Stderr = output
	began := time.Now()
	if err = start(cmd); err == nil {
		b.pid.Store(int64(cmd.Process.Pid))
		err = cmd.Wait()
	}
	if err != nil {
		printed, _ := os.ReadFile(output.Name()) // The first error is the one to report.
		return cost{}, fmt.Errorf("%s: %w\n%s", p.name, err, printed[max(0, len(printed)-2000):])
	}
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return cost{milliseconds(cpu), milliseconds(time.Since(began))}, nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// medians runs the programs in turn, rounds times, so that a change in the
// machine's load falls on all alike.
func (b *bench) medians(rounds int, programs ...program) ([]cost, error) {
	cpu := make([][]float64, len(programs))
	wall := make([][]float64, len(programs))
	for range rounds {
		for i, p := range programs {
			c, err := b.run(p)
			if err != nil {
				return nil, err
			}
			cpu[i] = append(cpu[i], c.cpu)
			wall[i] = append(wall[i], c.wall)
		}
	}
	costs := make([]cost, len(programs))
	for i := range costs {
		costs[i] = cost{median(cpu[i]), median(wall[i])}
	}
	return costs, nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// peak returns the peak memory of the program's largest process, in megabytes.
// GNU time measures it, since a direct child would inherit this process's peak.
func (b *bench) peak(p program) (float64, cost, error) {
	report := filepath.Join(b.home, "peak")
	p.args = append([]string{"/usr/bin/time", "-f", "%M", "-o", report}, p.args...)
	c, err := b.run(p)
	if err != nil {
		return 0, c, err
	}
	text, err := os.ReadFile(report)
	if err != nil {
		return 0, c, err
	}
	kilobytes, err := strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
	return kilobytes / 1024, c, err
}

// supervisorPeak returns the peak memory, in megabytes, of the running program's sandbox supervisor.
func (b *bench) supervisorPeak() (megabytes float64) {
	field := func(pid, name string) string {
		status, _ := os.ReadFile("/proc/" + pid + "/status")
		_, rest, _ := strings.Cut("\n"+string(status), "\n"+name+":")
		return append(strings.Fields(rest), "")[0]
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		ancestor := entry.Name()
		for field(entry.Name(), "Name") == "sandbox" && ancestor != "" {
			if ancestor = field(ancestor, "PPid"); ancestor == fmt.Sprint(b.pid.Load()) {
				kilobytes, _ := strconv.ParseFloat(field(entry.Name(), "VmHWM"), 64)
				return kilobytes / 1024
			}
		}
	}
	return 0
}

// manifest writes n tasks, and returns the file's name.
func (b *bench) manifest(n int) (string, error) {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, `{"id":"t%d","task":"Do job %d"}`+"\n", i, i)
	}
	name := fmt.Sprintf("tasks-%d.jsonl", n)
	return name, b.write(filepath.Join(b.work, name), text.String())
}

// against shows a figure beside the most that it should be.
func against(figure, goal float64) string {
	if figure > goal {
		return fmt.Sprintf("%.3g (MISSES %.3g)", figure, goal)
	}
	return fmt.Sprintf("%.3g (goal %.3g)", figure, goal)
}
