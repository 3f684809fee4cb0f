package cli

import (
	"cmp"
	"fmt"
	"os"
	"sync/atomic"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/batch/report"
	"autoclaw/internal/app"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/cli/command"
)

// maxManifest bounds a manifest, which is held in memory.
const maxManifest = 2 << 30

// batchRun is one `autoclaw batch` command.
type batchRun struct {
	batchFlags
	c   *command.Context
	con *console
	// runID is the kept run's, and worked says that a task took a step or made a call.
	runID  string
	worked atomic.Bool
}

func batchCommand(con *console) *command.Command {
	b := &batchRun{con: con}
	return b.alerting(&command.Command{
		Name: "batch", Usage: "run a manifest of tasks, or a task for each row of a table", ArgsUsage: "FILE",
		Flags: b.flags(con), Action: b.run,
	})
}

// run reads the manifest, has it run and reports how that went.
func (b *batchRun) run(c *command.Context) error {
	b.c = c
	if err := b.checkBatch(c); err != nil {
		return err
	}
	agents := b.batch.Concurrency
	if c.IsSet(&b.queue) {
		agents = 0 // The workers have them.
	}
	paceCollector(agents)
	a, runner, err := b.open()
	if err != nil {
		return err
	}
	defer closeOrWarn(b.con, a)
	if b.options.Defaults.AskLater {
		if err := app.Approvals(a.Config).Check(); err != nil {
			return err
		}
	}
	source := runner.Source()
	source.Format = b.format
	source.Locale = b.locale
	source.Notify = b.con.warn
	m, err := b.readManifest(source)
	if err != nil {
		return err
	}
	if err := app.CheckOutputs(m.Inputs(), append(b.options.Outputs, b.options.Record)); err != nil {
		return err
	}
	if b.dryRun {
		return b.printPlan(a, m)
	}
	b.warnOfUnusedApprovals(a)
	summary, err := b.watch(m, runner)
	if summary.Results == "" {
		return err // It never started.
	}
	b.con.owesRunEnd = false
	b.printSummary(summary)
	status := batchStatus(summary)
	b.prepareAlert(a, summary, err)
	if err = cmp.Or(err, b.writeReports(m, summary)); err != nil {
		b.alert.quiet = false
		return err
	}
	if status == agent.Failed {
		return exitCode(1)
	}
	return statusCode(status)
}

func (b *batchRun) observe(e agent.Event) {
	switch data := e.Data.(type) {
	case batch.Started:
		b.runID = data.Run
	case agent.UsageReport, agent.ToolResult:
		b.worked.Store(true)
	}
}

// open returns the app, and what runs the tasks: that app, or the queue's workers.
func (b *batchRun) open() (*app.App, app.BatchRunner, error) {
	cfg, err := b.load(b.c)
	if err != nil {
		return nil, nil, err
	}
	if b.c.IsSet(&b.queue) {
		submitter, err := app.NewSubmitter(cfg, b.options, b.queue)
		if err != nil {
			return nil, nil, err
		}
		submitter.MaxTokens = b.maxTokens
		submitter.MaxCost = b.maxCost
		return submitter.App, submitter, nil
	}
	a, err := newApp(b.c, cfg, b.options)
	return a, app.LocalBatch{App: a, NeedsPrices: b.maxCost > 0}, err
}

// readManifest reads and checks the whole manifest, and returns this run's share.
func (b *batchRun) readManifest(source batch.Source) (m *batch.Manifest, err error) {
	name := b.file
	var data []byte
	if name == "-" {
		name = "stdin"
		data, err = readStdin(b.c.Context, maxManifest)
	} else if info, _ := os.Stat(name); info != nil && info.Size() > maxManifest {
		err = hint.Wrap(fmt.Errorf("%s is larger than %d GB", name, maxManifest>>30), "split it into several manifests")
	} else {
		data, err = os.ReadFile(name)
	}
	if err != nil {
		return nil, err
	}
	if b.templates.Task != "" {
		m, err = batch.ReadTable(name, data, b.templates, source)
	} else {
		m, err = batch.ReadManifest(name, data, source)
	}
	if err == nil {
		m, err = b.trial.apply(m)
	}
	if err == nil && b.shard != nil {
		m = m.Share(*b.shard)
	}
	return m, err
}

// watch runs the batch within its budget, and shows its progress.
func (b *batchRun) watch(m *batch.Manifest, runner app.BatchRunner) (batch.Summary, error) {
	options := b.batch
	ctx := b.withApprover(b.c.Context, b.con)
	ctx, options.Budget = agent.WithBudget(ctx, "batch", b.maxTokens, b.maxCost)
	// A bar would overwrite a question, and be torn by events on the same terminal.
	undisturbed := (b.yes || !b.con.attended()) && (!b.con.json || !b.con.stdout.terminal)
	progress := newBatchProgress(b.con, options.Budget, undisturbed)
	defer progress.stop()
	options.OnRow = progress.showRow
	if b.con.json {
		ctx = agent.WithEvents(ctx, b.con.writeEvent)
	}
	ctx = agent.WithEvents(ctx, b.observe)
	return runner.Run(agent.WithEvents(ctx, progress.showEvent), m, options)
}

func (b *batchRun) writeReports(m *batch.Manifest, summary batch.Summary) error {
	if b.reports == (reportFiles{}) {
		return nil
	}
	r, err := report.OfRun(m, summary)
	if err != nil {
		return err
	}
	defer r.Close()
	return b.reports.write(r)
}
