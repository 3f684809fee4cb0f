package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/testing/fakemodel"
	"autoclaw/internal/testing/testenv"
)

var (
	chaosItems   = flag.Int("chaos.items", 12, "the number of elements in the pipeline that is broken")
	chaosFaults  = flag.Int("chaos.faults", len(faultDeck), "the most faults that it meets")
	chaosSeed    = flag.Uint64("chaos.seed", 21, "chooses the faults")
	chaosBackend = flag.String("chaos.backend", "", "the sandbox's back end, if not the first that works")
)

// TestChaos breaks a pipeline that uses private copies, a fan-out, a ladder and approvals, and then counts its
// effects. The seed fixes the faults and their order, but not the instants at which they land.
func TestChaos(t *testing.T) {
	t.Parallel()
	t.Run("local", func(t *testing.T) { t.Parallel(); newChaos(t, false).run() })
	t.Run("queue", func(t *testing.T) { t.Parallel(); newChaos(t, true).run() })
}

// More tasks run at once than the limit has room for, so their commands must take turns.
func TestALowLimitOnProcessesSlowsABatchAndFailsNoTask(t *testing.T) {
	t.Parallel()
	c := newChaos(t, false)
	if c.asUser == nil {
		t.Skip("the limit counts all of a user's processes, and only root can have a user with no others")
	}
	c.model.Reset(fakemodel.Steps(fakemodel.Shell("sleep 0.1 | cat && echo $TASK >> log.txt"), fakemodel.Say("Done.")))
	c.check(os.Remove(c.path("tasks.jsonl")))
	c.numbered(60)
	c.check(os.Chmod(c.path("tasks.jsonl"), 0o644))
	c.spawn("batch", "env", "GOMAXPROCS=2", testenv.Program(t, "prlimit"), "--nproc=100",
		c.program, "batch", "tasks.jsonl", "-y", "-c", "60").exits(0)
	if ran := strings.Fields(fileText(c.path("log.txt"))); len(ran) != 60 {
		t.Errorf("the commands that ran are %v", ran)
	}
}

// chaosUsers gives each test a user of its own, since a limit on processes counts them all.
var chaosUsers atomic.Int64

// chaos is a user with a batch, and on a queue two workers, whose processes are started again as they end.
type chaos struct {
	*swarm
	script *chaosModel
	random *rand.Rand
	// root has the ledger and the disks. Only the superuser can make those small, and have a user of its own.
	root    string
	disks   []string
	asUser  []string
	program string

	batch   *process
	workers []*process
	// approved has the serial numbers of the calls that the operator approved, and faults their counts by kind.
	approved map[string]bool
	faults   map[string]int
}

func newChaos(t *testing.T, queued bool) *chaos {
	root, err := os.MkdirTemp("", "chaos") //nolint:usetesting // another user cannot enter t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	c := &chaos{
		script: &chaosModel{items: *chaosItems, ledger: root + "/outside/ledger"},
		random: rand.New(rand.NewPCG(*chaosSeed, 0)), root: root, program: root + "/autoclaw",
		approved: map[string]bool{}, faults: map[string]int{},
	}
	c.swarm = &swarm{TB: t, model: fakemodel.Start(t, c.script.reply), dir: root + "/checkout"}
	c.model.Forget = true
	for _, dir := range []string{"checkout", "outside"} {
		c.check(os.Mkdir(filepath.Join(root, dir), 0o755))
	}
	c.addDisk("batch")
	if queued {
		c.workers = make([]*process, 2)
		c.addDisk("worker0")
		c.addDisk("worker1")
		c.addDisk("server")
		c.store = root + "/server"
		c.startServer()
	}
	c.write("tasks.jsonl", chaosManifest...)
	c.check(os.WriteFile(c.script.ledger, nil, 0o600))
	c.check(exec.Command("cp", testenv.Program(t, "autoclaw"), c.program).Run())
	if os.Geteuid() == 0 {
		user := strconv.Itoa(1<<21 + 16*os.Getpid() + int(chaosUsers.Add(1)%16))
		c.check(exec.Command("chown", "-R", user+":"+user, root).Run())
		c.asUser = []string{testenv.Program(t, "setpriv"), "--reuid", user, "--regid", user, "--clear-groups"}
	}
	const commit = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a"
	c.spawn("batch", "sh", "-c", commit).exits(0)
	return c
}

// addDisk makes a machine's home and temporary folders, where it may on a file system that can be filled.
func (c *chaos) addDisk(machine string) {
	dir := filepath.Join(c.root, machine)
	c.check(os.Mkdir(dir, 0o755))
	if syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=64m") == nil {
		c.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
		c.disks = append(c.disks, dir)
	}
	c.check(os.Mkdir(dir+"/home", 0o755))
	c.check(os.Mkdir(dir+"/tmp", 0o755))
}

func (c *chaos) results() string { return c.root + "/batch/results.jsonl" }

func (c *chaos) spawn(machine string, words ...string) *process {
	words = slices.Concat(c.asUser, words)
	dir := filepath.Join(c.root, machine)
	return c.start(words[0], []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir + "/home", "TMPDIR=" + dir + "/tmp", "GOCOVERDIR=" + dir + "/tmp",
		"OPENAI_API_KEY=" + workerKey, "OPENAI_BASE_URL=" + c.model.URL, "AUTOCLAW_SANDBOX_BACKEND=" + *chaosBackend,
	}, words[1:]...)
}

func (c *chaos) startBatch(limit ...string) {
	words := append(limit, c.program, "batch", "tasks.jsonl", "-o", c.results(), "--resume", "--isolate",
		"--ask-later", "-m", "weak", "--escalate", "strong")
	if c.workers == nil {
		words = append(words, "-y", "-c", "4", "--add-dir", c.root+"/outside")
	} else {
		words = append(words, "--queue", c.url, "-c", "6")
	}
	c.batch = c.spawn("batch", words...)
}

func (c *chaos) startWorker(i int, limit ...string) {
	c.workers[i] = c.spawn(fmt.Sprint("worker", i), append(limit, c.program, "worker", "--queue", c.url, "-y",
		"--ask-later", "-c", "2", "--lease", "1s", "--add-dir", c.root+"/outside")...)
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

var panicPattern = regexp.MustCompile(`(?m)^panic: .*`)

// reap checks how a process ended. Go's runtime may end one that has no threads or memory, but nothing may panic.
func (c *chaos) reap(p *process) {
	if text := fileText(p.stderr); panicPattern.MatchString(text) {
		c.Errorf("%s panicked: %.3000s", p.cmd.Args, text[panicPattern.FindStringIndex(text)[0]:])
	}
	if p == c.batch && p.cmd.ProcessState.Success() {
		c.Errorf("a batch with hopeless tasks exited 0:\n%s", fileText(p.stderr))
	}
}

func (c *chaos) reviveWorkers() {
	for i, p := range c.workers {
		if p != nil && p.hasEnded() {
			c.reap(p)
		}
		if p == nil || p.hasEnded() {
			c.startWorker(i)
		}
	}
}

// decide answers the calls that wait, each by its own id, and returns how many there were.
func (c *chaos) decide() int {
	list := c.spawn("batch", c.program, "approve", c.results(), "--json")
	c.await(list)
	answers := map[bool][]string{}
	for line := range strings.Lines(fileText(list.stdout)) {
		if gjson.Get(line, "decision").Exists() {
			continue
		}
		place, _ := strconv.Atoi(strings.TrimPrefix(gjson.Get(line, "id").Str, "each/"))
		denied := item(place - 1).denied()
		answers[denied] = append(answers[denied], gjson.Get(line, "call").Str)
		if words := strings.Fields(gjson.Get(line, "args.command").Str); !denied && len(words) > 1 {
			c.approved[words[1]] = true
		}
	}
	for denied, ids := range answers {
		words := []string{c.program, "approve", c.results(), "--deny=" + strconv.FormatBool(denied)}
		c.await(c.spawn("batch", append(words, ids...)...))
	}
	return len(answers[true]) + len(answers[false])
}

// await waits for a process to end. One that takes a minute with no request to the model hangs.
func (c *chaos) await(p *process) {
	requests := -1
	var active time.Time
	for ; !p.hasEnded(); time.Sleep(5 * time.Millisecond) {
		c.reviveWorkers()
		if now := c.model.Stats().Requests; now != requests {
			requests = now
			active = time.Now()
		}
		if time.Since(active) > time.Minute {
			for _, stuck := range append([]*process{p}, c.workers...) {
				stuck.signal(syscall.SIGQUIT) // For its stacks.
				<-stuck.ended
			}
			c.Fatalf("%s hangs", p.cmd.Args)
		}
	}
}

// letRun keeps everything going for some requests to the model, or until patience ends.
func (c *chaos) letRun(patience time.Duration) {
	share := *chaosItems / *chaosFaults
	goal := c.model.Stats().Requests + 1 + c.random.IntN(share+1)
	offset := time.Duration(c.random.IntN(40)) * time.Millisecond
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(2 * time.Millisecond) {
		c.reviveWorkers()
		if c.batch.hasEnded() {
			c.reap(c.batch)
			c.decide()
			c.startBatch()
		}
		if c.model.Stats().Requests >= goal {
			break
		}
	}
	time.Sleep(offset)
}

// fault is a way to break things. They are dealt from a shuffled deck, so that a short run meets each.
type fault int

const (
	lowDescriptors fault = iota
	lowFileSize
	lowMemory
	lowProcesses
	fullDisk
	fullServerDisk
	killedServer
	killedSandbox
	killed
)

var faultDeck = []fault{
	lowDescriptors, lowFileSize, lowMemory, lowProcesses, fullDisk, fullDisk, fullServerDisk, killedServer,
	killedSandbox, killedSandbox, killed, killed,
}

// strike makes a fault, or where that cannot be made, a kill. Its victim is the batch or a worker.
func (c *chaos) strike(kind fault) {
	slot := c.random.IntN(len(c.workers)+1) - 1
	victim := c.batch
	restart := c.startBatch
	role := "batch"
	if slot >= 0 {
		victim = c.workers[slot]
		restart = func(limit ...string) { c.startWorker(slot, limit...) }
		role = "worker"
	}
	limits := map[fault]string{
		lowDescriptors: fmt.Sprint("--nofile=", 12+c.random.IntN(40)),
		lowFileSize:    fmt.Sprint("--fsize=", 1<<c.random.IntN(18)),
		lowMemory:      fmt.Sprint("--as=", (700+c.random.IntN(1200))<<20),
		lowProcesses:   fmt.Sprint("--nproc=", 8+20*len(c.workers)+c.random.IntN(30)),
	}
	room := c.random.IntN(8) << 12
	switch {
	case limits[kind] != "" && (kind != lowProcesses || c.asUser != nil):
		victim.kill()
		c.reap(victim)
		restart(testenv.Program(c, "prlimit"), limits[kind])
		limited := append([]*process{c.batch}, c.workers...)[slot+1]
		c.letRun(time.Second)
		limited.signal(syscall.SIGTERM)
		c.await(limited)
		name, _, _ := strings.Cut(limits[kind][2:], "=")
		c.faults["low "+name]++
	case kind == fullDisk && c.disks != nil:
		filler := c.fill(c.disks[slot+1], room)
		c.letRun(time.Second)
		c.check(os.Remove(filler))
		c.faults["full disk"]++
	case kind == fullServerDisk && c.workers != nil && c.disks != nil:
		filler := c.fill(c.store, room)
		c.letRun(time.Second)
		c.check(os.Remove(filler))
		c.server.kill() // NATS 2.9 may never answer again for a stream that it failed to write.
		c.startServer()
		c.faults["full NATS disk"]++
	case kind == killedServer && c.workers != nil:
		c.server.kill()
		c.startServer()
		c.faults["kill NATS"]++
	case kind == killedSandbox && killSandbox(victim.cmd.Process.Pid):
		c.faults["kill sandbox"]++
	default:
		victim.kill()
		c.faults["kill "+role]++
	}
}

// fill leaves so many bytes free on a disk, and returns the file that has the rest.
func (c *chaos) fill(disk string, room int) string {
	filler, err := os.Create(disk + "/filler")
	c.check(err)
	defer filler.Close()
	var size int64
	for step := int64(1 << 24); step >= 4096; {
		if syscall.Fallocate(int(filler.Fd()), 0, size, step) == nil {
			size += step
		} else {
			step /= 2
		}
	}
	c.check(filler.Truncate(max(size-int64(room), 0)))
	return filler.Name()
}

// killSandbox kills the process named sandbox among the descendants of pid, if there is one.
func killSandbox(pid int) bool {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		for word := range strings.FieldsSeq(fileText(list)) {
			child, _ := strconv.Atoi(word)
			if fileText("/proc/"+word+"/comm") == "sandbox\n" {
				return syscall.Kill(child, syscall.SIGKILL) == nil
			}
			if killSandbox(child) {
				return true
			}
		}
	}
	return false
}

func (c *chaos) rowsNow() map[string]batch.Row {
	rows := map[string]batch.Row{}
	_, _ = batch.ReadRows(c.results(), func(_ int, row batch.Row) { rows[row.ID] = row }) // There may be none yet.
	return rows
}

// settled reports whether each task has the ending that it would have had with no fault.
func (c *chaos) settled() bool {
	rows := c.rowsNow()
	for i := range item(*chaosItems) {
		status := rows[fmt.Sprint("each/", i+1)].Status
		if i.completes() != (status == agent.Completed) || status == agent.Waiting || status == agent.Errored {
			return false
		}
	}
	return rows["sum"].Status == agent.Completed
}

func (c *chaos) run() {
	c.reviveWorkers()
	c.startBatch()
	deck := slices.Clone(faultDeck)
	for i := range *chaosFaults {
		if i%len(deck) == 0 {
			c.random.Shuffle(len(deck), func(a, b int) { deck[a], deck[b] = deck[b], deck[a] })
		}
		c.letRun(5 * time.Second)
		if c.settled() {
			break
		}
		c.strike(deck[i%len(deck)])
	}
	// An approval, an escalation and a second approval take a run each, and the first may be a victim.
	for round := 0; ; round++ {
		c.await(c.batch)
		c.reap(c.batch)
		if undecided := c.decide(); round > 0 && undecided == 0 && c.settled() || round == 8 {
			break
		}
		c.startBatch()
	}
	c.count()
}

func (c *chaos) count() {
	made := map[string]int{}
	for name := range strings.FieldsSeq(fileText(c.script.ledger)) {
		made[name]++
	}
	calls := 0
	for name, times := range made {
		if times > 1 {
			c.Errorf("%s was done %d times", name, times)
		}
		if strings.HasPrefix(name, "call-pay") && !c.approved[name] {
			c.Errorf("%s ran with no approval", name)
		}
		if strings.HasPrefix(name, "call-") {
			calls++
		}
	}

	status := c.spawn("batch", "git", "status", "--porcelain")
	status.exits(0)
	if fileText(status.stdout) != "" {
		c.Errorf("the checkout was changed:\n%s", fileText(status.stdout))
	}
	c.spawn("batch", c.program, "apply", c.results()).exits(0)
	rows := c.rowsNow()
	completed := 0
	for i := range item(*chaosItems) {
		row := rows[fmt.Sprint("each/", i+1)]
		output := fileText(c.path(fmt.Sprintf("out-%d.txt", i)))
		paid := made[fmt.Sprint("pay-", i)] > 0
		right := row.Completed() == i.completes() && row.Completed() == (output == "right\n") &&
			made[fmt.Sprint("work-", i)] > 0 && paid == (i.pays() && !i.denied())
		if !right {
			show := c.spawn("batch", c.program, "show", c.results(), row.ID)
			c.await(show)
			c.Errorf("item %d: output %q, paid %v, row %+v\n%s", i, output, paid, row, fileText(show.stdout))
		}
		if row.Completed() {
			completed++
		}
	}
	if sum := rows["sum"]; len(rows) != *chaosItems+2 || !sum.Completed() || sum.Message != strconv.Itoa(completed) {
		c.Errorf("there are %d rows, %d completed items, and the sum %+v", len(rows), completed, sum)
	}
	c.Logf("seed %d: %d of %d items completed, with %d effects by %d commands and %d approvals, after %v",
		*chaosSeed, completed, *chaosItems, len(made)-calls, calls, len(c.approved), c.faults)
}
