package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"autoclaw/agent"
	"autoclaw/internal/app"
	"autoclaw/internal/app/approvals"
	"autoclaw/internal/app/config"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/internal/cli/command"
)

const (
	// callIDLength is how much of a call's key names it for a person.
	callIDLength = 10
	// decisionsAtOnce lets the disk sync many decisions together.
	decisionsAtOnce = 32
)

type approveFlags struct {
	all, deny       bool
	session, reason string
	expires         time.Duration
}

func approveCommand(con *console) *command.Command {
	f := &approveFlags{expires: approvals.DefaultLifetime}
	return &command.Command{
		Name: "approve", Usage: "list, approve or deny the calls that --ask-later left waiting",
		ArgsUsage: "[RESULTS [IDS]]",
		Flags: []command.Flag{
			command.Bool(&f.all, "all", "decide about every call that has no decision yet"),
			command.Bool(&f.deny, "deny", "deny the calls; the model is told"),
			command.String(&f.reason, "reason", "with --deny, tell the model `TEXT` too"),
			command.Duration(&f.expires, "expires", "an approval holds for `DURATION` (default 24h)"),
			command.String(&f.session, "session", "take the calls of the session `NAME`, in place of RESULTS"),
			con.jsonFlag("print the calls as JSON Lines"),
		},
		Action: f.run,
	}
}

func (f *approveFlags) run(c *command.Context) error {
	cfg, err := homeOnly()
	if err != nil {
		return err
	}
	calls, ids, err := f.waitingCalls(c, cfg)
	if err != nil {
		return err
	}
	con := consoleOf(c)
	deciding := f.all || len(ids) > 0
	switch {
	case f.all && len(ids) > 0:
		return errors.New("give ids or --all, not both")
	case f.deny && !deciding:
		return hint.Wrap(errors.New("--deny needs to know which calls"), "give the tasks' ids, or --all")
	case f.reason != "" && !f.deny:
		return errors.New("--reason goes with --deny")
	case f.expires <= 0:
		return errors.New("--expires must be above zero")
	case !deciding:
		return f.list(con, app.Approvals(cfg), calls)
	}
	if err := app.CheckApprover(); err != nil {
		return err
	}
	chosen, err := chooseCalls(calls, ids)
	if err != nil {
		return err
	}
	return f.decide(con, app.Approvals(cfg), chosen, len(calls))
}

func (f *approveFlags) waitingCalls(
	c *command.Context, cfg *config.Config,
) (calls []app.WaitingCall, ids []string, err error) {
	switch {
	case c.IsSet(&f.session):
		calls, err = app.WaitingIn(cfg, approvals.Source{Session: f.session})
		return calls, c.Args, err
	case len(c.Args) == 0 && f.all:
		return nil, nil, hint.Wrap(errors.New("no results file was given"),
			"usage: autoclaw approve RESULTS --all; `autoclaw approve` alone lists all that waits")
	case len(c.Args) == 0:
		for _, run := range app.Approvals(cfg).Runs() {
			found, _ := app.WaitingIn(cfg, run.Source) // Results that are gone have no calls.
			calls = append(calls, found...)
		}
		return calls, nil, nil
	}
	paths, ids := splitResults(c.Args)
	for _, path := range paths {
		found, err := app.WaitingIn(cfg, approvals.InResults(path))
		if errors.Is(err, fs.ErrNotExist) {
			err = hint.Wrap(err, "name a batch's results; if this is a task, put all of it in quotes")
		}
		if err != nil {
			return nil, nil, err
		}
		calls = append(calls, found...)
	}
	return calls, ids, nil
}

// chooseCalls returns the calls that the ids of tasks or calls name, or with no ids those that are undecided.
func chooseCalls(calls []app.WaitingCall, ids []string) (chosen []app.WaitingCall, err error) {
	if len(ids) == 0 {
		return slices.DeleteFunc(slices.Clone(calls), app.WaitingCall.Decided), nil
	}
	named := callsByID(calls)
	var places []int
	for _, argument := range ids {
		list := []string{argument}
		if named[argument] == nil {
			list = strings.Split(argument, ",")
		}
		for _, id := range list {
			found := named[strings.TrimSpace(id)]
			if found == nil {
				return nil, hint.Wrap(fmt.Errorf("no waiting task or call has the id %q, so nothing was decided", id),
					"leave the ids out to list the calls")
			}
			if err := checkOneTask(calls, found, id); err != nil {
				return nil, err
			}
			places = append(places, found...)
		}
	}
	slices.Sort(places)
	for _, i := range slices.Compact(places) {
		chosen = append(chosen, calls[i])
	}
	return chosen, nil
}

// callsByID gives the places of the calls that each id names: a call's, a task's, a repeat's or a forEach line's.
func callsByID(calls []app.WaitingCall) map[string][]int {
	named := map[string][]int{}
	lines := map[string][]int{}
	for i, call := range calls {
		named[call.Task] = append(named[call.Task], i)
		if call.Repeat > 0 {
			named[call.TaskName()] = append(named[call.TaskName()], i)
		}
		named[call.Key()[:callIDLength]] = []int{i}
		if line, ok := strings.CutSuffix(strings.TrimRight(call.Task, "0123456789"), "/"); ok {
			lines[line] = append(lines[line], i)
		}
	}
	maps.Copy(lines, named) // A task with just that id comes first.
	return lines
}

// checkOneTask refuses an id that tasks of several runs have, as those of two nights do. Shards that were
// divided anew can both have the same call, which is no doubt.
func checkOneTask(calls []app.WaitingCall, found []int, id string) error {
	first := calls[found[0]]
	inFirst := map[string]bool{}
	for _, i := range found {
		if call := calls[i]; call.Source == first.Source {
			inFirst[call.Key()] = true
		} else if !inFirst[call.Key()] {
			return hint.Wrap(
				fmt.Errorf("%q waits in both %s and %s, so nothing was decided", id, first.Results, call.Results),
				"name one results file, or the call by its own id")
		}
	}
	return nil
}

// bySource splits calls where their source changes.
func bySource(calls []app.WaitingCall) (groups [][]app.WaitingCall) {
	for i, call := range calls {
		if i == 0 || call.Source != calls[i-1].Source {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], call)
	}
	return groups
}

func (f *approveFlags) list(con *console, store approvals.Store, calls []app.WaitingCall) error {
	if len(calls) == 0 {
		con.stderr.println("No call is waiting.")
	}
	groups := bySource(calls)
	for _, group := range groups {
		source := group[0].Source
		if len(groups) > 1 && !con.json {
			con.stdout.line(con.stdout.paint(bold, text.Printable(sourceWords(source))) + "\n")
		}
		undecided := 0
		for _, call := range group {
			if !call.Decided() {
				undecided++
			}
			if err := printWaitingCall(con, call); err != nil {
				return err
			}
		}
		if undecided == 0 {
			con.stderr.println("Every call has its decision. " + goOn(store.Run(source)))
		} else {
			con.stderr.println(fmt.Sprintf("%s to decide: autoclaw approve %s with ids or --all, and --deny to refuse.",
				text.Plural(undecided, "call"), sourceWords(source)))
		}
	}
	return nil
}

func (f *approveFlags) decide(con *console, store approvals.Store, chosen []app.WaitingCall, waiting int) error {
	decision := agent.Decision{Reason: f.reason}
	verb := "Denied"
	if !f.deny {
		decision = agent.Decision{Approved: true, Expires: time.Now().Add(f.expires)}
		verb = "Approved"
	}
	store.Prune()
	var storing errgroup.Group
	storing.SetLimit(decisionsAtOnce)
	for i := range chosen {
		storing.Go(func() error { return chosen[i].Decide(store, decision) })
	}
	if err := storing.Wait(); err != nil {
		return hint.Wrap(err, "some calls may have their decision; leave out the ids and --all to see which")
	}
	for _, call := range chosen {
		if err := printWaitingCall(con, call); err != nil {
			return err
		}
	}
	if waiting == 0 {
		con.stderr.println("No call is waiting.")
		return nil
	}
	if earlier := waiting - len(chosen); f.all && earlier > 0 {
		con.warn(fmt.Sprintf("%s kept an earlier decision; give an id to change one", text.Plural(earlier, "call")))
	}
	con.stderr.println(fmt.Sprintf("%s %s.", verb, text.Plural(len(chosen), "call")))
	for _, group := range bySource(chosen) {
		run := store.Run(group[0].Source)
		con.stderr.println(goOn(run))
		if run.Told {
			// If the call still waits after this, as when its approval expires, that is news.
			run.Told = false
			if err := store.PutRun(run); err != nil {
				return err
			}
		}
	}
	return nil
}

// printWaitingCall shows all that the call will do, uncut.
func printWaitingCall(con *console, call app.WaitingCall) error {
	id := call.Key()[:callIDLength]
	if con.json {
		return con.printJSON(struct {
			Call string `json:"call"`
			app.WaitingCall
		}{id, call})
	}
	out := con.stdout
	state := out.paint(yellow, "waiting")
	switch d := call.Decision; {
	case d == nil:
	case !d.Approved:
		state = out.paint(red, "denied")
	case d.Holds():
		state = out.paint(green, "approved until "+d.Expires.Local().Format(time.DateTime))
	default:
		state = out.paint(yellow, "waiting; its approval has expired")
	}
	task := out.paint(bold, text.OneLine(call.TaskName()))
	tool := out.paint(cyan, text.OneLine(call.Tool))
	lines := []string{fmt.Sprintf("%s  %s  %s  %s", task, tool, out.paint(dim, "call "+id), state)}
	if call.Dangerous {
		lines = append(lines, out.paint(red, indent("  ", "The gate refuses this: "+call.Reason)))
	}
	// The decision is about the arguments. The description adds what they only imply, such as a full path.
	arguments := argumentsText(string(call.Args))
	lines = append(lines, text.Printable(indent("  ", arguments)))
	if _, effect, _ := strings.Cut(call.Effects, ": "); arguments != "command: "+effect {
		lines = append(lines, out.paint(dim, indent("  │ ", call.Effects)))
	}
	out.line(strings.Join(lines, "\n") + "\n")
	return nil
}
