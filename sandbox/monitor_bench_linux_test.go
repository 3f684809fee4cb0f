package sandbox

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"autoclaw/internal/testing/testenv"
)

// cost runs a command, and returns its wall time and the CPU time of its processes and this one.
func (k task) cost(line string) (wall, cpu time.Duration) {
	ownCPU := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	began := time.Now()
	before := ownCPU()
	times := k.succeeds(line + " && times")
	cpu = ownCPU() - before
	for field := range strings.FieldsSeq(times) {
		spent, err := time.ParseDuration(field)
		if err != nil {
			k.t.Fatalf("%s printed %s", line, times)
		}
		cpu += spent
	}
	return time.Since(began), cpu
}

// BenchmarkMonitor compares work on 10,000 small files under Landlock with the same work unconfined.
func BenchmarkMonitor(b *testing.B) {
	testenv.Program(b, "git")
	testenv.Program(b, "go")
	s := confinedSite(b, "landlock")
	s.config.Environ = append(s.config.Environ, "GOCACHE="+s.work+"/go/cache", "GOTOOLCHAIN=local")
	s.write(s.work+"/go/go.mod", "module example.com/hello\n")
	s.write(s.work+"/go/main.go", "package main\n\nfunc main() { println(1) }\n")
	free := s.unconfined()
	free.succeeds(`mkdir -p repo/files && cd repo && git init -q -b empty && git commit -q --allow-empty -m empty &&
		git switch -qc full && for i in $(seq 10000); do echo text > files/$i; done && tar cf ../files.tar files &&
		git add -A && git commit -qm full && cd ../go && go build`)
	monitored := s.task()
	monitored.succeeds("true")
	s.write(s.work+"/.env", "OPENAI_API_KEY="+ownKey+"\n")
	readsToo := s.task()
	readsToo.succeeds("true")
	for _, work := range []struct {
		name, before, line string
		confined           task
	}{
		{"tar", "rm -rf files", "tar xf files.tar", monitored},
		{"rm", "tar xf files.tar", "rm -rf files", monitored},
		{"checkout", "git -C repo checkout -q empty", "git -C repo checkout -q full", monitored},
		{"go-build", "rm -f go/hello", "go build -C go", monitored},
		{"grep-with-own-key", "git -C repo checkout -q full", "! grep -r absent repo/files", readsToo},
	} {
		b.Run(work.name, func(b *testing.B) {
			var wall, cpu [2]time.Duration
			for b.Loop() {
				for i, k := range []task{free, work.confined} {
					free.succeeds(work.before)
					oneWall, oneCPU := k.cost(work.line)
					wall[i] += oneWall
					cpu[i] += oneCPU
				}
			}
			b.ReportMetric(float64(wall[0].Milliseconds())/float64(b.N), "bare-ms")
			b.ReportMetric(float64(wall[1].Milliseconds())/float64(b.N), "monitored-ms")
			b.ReportMetric(float64(cpu[0].Milliseconds())/float64(b.N), "bare-cpu-ms")
			b.ReportMetric(float64(cpu[1].Milliseconds())/float64(b.N), "monitored-cpu-ms")
		})
	}
}
