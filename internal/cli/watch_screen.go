package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/app"
	"autoclaw/internal/app/config"
	"autoclaw/internal/base/text"
	"autoclaw/internal/cli/tui"
)

// Below wideScreen columns, a task's line leaves out its figures.
const wideScreen = 72

// watchScreen is the full-screen view of a running batch, in which a task can be opened.
type watchScreen struct {
	*watcher
	width, height int
	err           error
	ended         bool

	// tasks are those that match the filter: the running, then the unfinished, then the completed.
	tasks  []*batch.LiveTask
	list   tui.List
	filter string
	typing bool

	// open is the task whose transcript is on show, or nil.
	open *openTask
}

type openTask struct {
	task *batch.LiveTask
	pane tui.Pane
	// lines are the transcript as it stood at updated, wrapped to width.
	lines   []string
	updated time.Time
	width   int
}

type pollMsg struct{}

func showWatchScreen(ctx context.Context, con *console, w *watcher) error {
	screen := &watchScreen{watcher: w, width: 80, height: 24}
	screen.sortTasks()
	if err := tui.Run(ctx, con.stdout.file, screen, func(*tea.Program) {}); err != nil {
		return err
	}
	return screen.err
}

func (s *watchScreen) Init() tea.Cmd {
	return tea.Tick(pollInterval, func(time.Time) tea.Msg { return pollMsg{} })
}

func (s *watchScreen) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var next tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if msg.Width > 0 && msg.Height > 0 {
			s.width = msg.Width
			s.height = msg.Height
		}
	case pollMsg:
		var more bool
		more, s.err = s.poll()
		s.ended = !more
		s.sortTasks()
		if more {
			next = s.Init()
		}
	case tea.KeyPressMsg:
		if leave := s.press(msg); leave {
			return s, tea.Quit
		}
	}
	// A transcript that is being read stays until it is closed.
	if s.err != nil || s.ended && s.open == nil {
		return s, tea.Quit
	}
	if s.open != nil {
		s.open.load(s.width, s.live.Running)
	}
	return s, next
}

func (s *watchScreen) press(msg tea.KeyPressMsg) (leave bool) {
	key := msg.String()
	switch {
	case key == "ctrl+c":
		return true
	case s.typing:
		s.typeFilter(key, msg.Text)
	case s.open != nil && slices.Contains([]string{"esc", "left", "q", "enter", "backspace"}, key):
		s.open = nil
	case s.open != nil:
		s.open.pane.Press(tui.Arrow(key))
	case key == "q":
		return true
	case key == "/":
		s.typing = true
	case key == "esc":
		s.filter = ""
		s.sortTasks()
	case (key == "enter" || key == "right") && len(s.tasks) > 0:
		s.open = &openTask{task: s.tasks[s.list.Selected]}
	default:
		s.list.Press(tui.Arrow(key), len(s.tasks))
	}
	return false
}

func (s *watchScreen) typeFilter(key, typed string) {
	switch key {
	case "enter":
		s.typing = false
	case "esc":
		s.typing = false
		s.filter = ""
	case "backspace":
		runes := []rune(s.filter)
		s.filter = string(runes[:max(len(runes)-1, 0)])
	default:
		s.filter += typed
	}
	s.list.Selected = 0
	s.sortTasks()
}

// sortTasks lists the tasks anew. A selection that the person has moved stays on its task.
func (s *watchScreen) sortTasks() {
	var selected batch.LiveTask
	if s.list.Selected > 0 && s.list.Selected < len(s.tasks) {
		selected = *s.tasks[s.list.Selected]
	}
	filter := strings.ToLower(s.filter)
	var running, unfinished, completed []*batch.LiveTask
	for _, task := range s.follower.Tasks() {
		if s.open != nil && sameTask(task, s.open.task) {
			s.open.task = task
		}
		switch {
		case filter != "" && !matches(task, filter):
		case task.Status == "":
			running = append(running, task)
		case task.Status != agent.Completed:
			unfinished = append(unfinished, task)
		default:
			completed = append(completed, task)
		}
	}
	slices.Reverse(unfinished)
	slices.Reverse(completed)
	s.tasks = slices.Concat(running, unfinished, completed)
	if selected.ID != "" {
		s.list.Selected = slices.IndexFunc(s.tasks,
			func(task *batch.LiveTask) bool { return sameTask(task, &selected) })
	}
	s.list.Selected = max(min(s.list.Selected, len(s.tasks)-1), 0)
}

func sameTask(a, b *batch.LiveTask) bool { return a.Fingerprint == b.Fingerprint && a.ID == b.ID }

func matches(task *batch.LiveTask, filter string) bool {
	return strings.Contains(strings.ToLower(task.Name()), filter) ||
		strings.Contains(statusWord(task.Status, true), filter) ||
		strings.Contains(strings.ToLower(task.Reason), filter)
}

func (s *watchScreen) View() tea.View {
	if s.open != nil {
		return tui.FullScreen(s.transcriptLines(), s.width)
	}
	state := "starting"
	if s.live.Running {
		state = "running " + clock(time.Duration(s.live.DurationMs)*time.Millisecond)
	}
	lines := []string{tui.Bar(strings.Join(s.names, " "), state, s.width)}
	lines = append(lines, s.figureLines()...)
	if reason := s.holdUp(); reason != "" {
		lines = append(lines, " "+tui.Look(yellow).Paint(reason))
	}
	// The tasks get at least half of the screen.
	if room := min(s.height/2-len(lines)-1, len(s.live.Errors)); room > 0 {
		lines = append(lines, tui.Rule("Commonest errors", s.width))
		for _, e := range s.live.Errors[:room] {
			lines = append(lines, tui.Red.Paint(fmt.Sprintf("%6d ×", e.Count))+" "+tui.Plain.Paint(e.Error))
		}
	}
	title := "Tasks"
	if s.filter != "" {
		title = fmt.Sprintf("Tasks with %q", s.filter)
	}
	if len(s.tasks) > 0 {
		title += fmt.Sprintf(" (%d of %d)", s.list.Selected+1, len(s.tasks))
	}
	lines = append(lines, tui.Rule(title, s.width))
	lines = append(lines, s.taskLines(s.height-len(lines)-1)...)
	keys := tui.Keys(s.width, "q quit", "enter open", "↑↓ select", "/ filter")
	if s.typing {
		keys = " " + tui.Plain.Paint("/"+s.filter) + tui.Inverse.Paint(" ")
	}
	return tui.FullScreen(append(lines, keys), s.width)
}

// figureLines has the progress bar, the counts and the rates.
func (s *watchScreen) figureLines() []string {
	live := s.live
	ended := live.Total - live.Unattempted - len(live.Active)
	label := fmt.Sprintf(" %d/%d", ended, live.Total)
	var shares []tui.Share
	for _, status := range live.Statuses() {
		shares = append(shares, tui.Share{Look: tui.Look(statusStyle(status)), Count: live.Counts[status]})
	}
	var counts, figures []string
	for _, count := range liveCounts(live) {
		counts = append(counts, tui.Look(count.look).Paint(count.text))
	}
	for _, figure := range liveFigures(live) {
		if figure != "" {
			figures = append(figures, tui.Plain.Paint(figure))
		}
	}
	bar := " " + tui.Progress(shares, live.Total, s.width-len(label)-2) + tui.Bold.Paint(label)
	return slices.Concat([]string{bar}, tui.Flow(counts, s.width), tui.Flow(figures, s.width))
}

func (s *watchScreen) taskLines(height int) []string {
	first, last := s.list.Window(len(s.tasks), height)
	shown := s.tasks[first:last]
	idWidth := 0
	for _, task := range shown {
		idWidth = max(idWidth, ansi.StringWidth(task.Name()))
	}
	idWidth = min(idWidth, s.width/3)
	now := time.Now()
	lines := make([]string, max(height, 0))
	for i, task := range shown {
		mark := "  "
		id := tui.Plain.Paint(task.Name())
		if first+i == s.list.Selected {
			mark = tui.Bold.Paint("❯ ")
			id = tui.Bold.Paint(task.Name())
		}
		detail := tui.Plain.Paint(task.Reason)
		duration := clock(task.Updated.Sub(task.Began))
		if task.Status == "" {
			detail = tui.Plain.Paint(doing(task))
			duration = runningFor(task, now)
		}
		status := tui.Look(statusStyle(task.Status)).Paint(statusWord(task.Status, true))
		line := mark + tui.Pad(id, idWidth) + " " + tui.Pad(status, len(agent.Interrupted))
		if s.width >= wideScreen {
			line += tui.Dim.Paint(fmt.Sprintf(" %9s %6s ", text.Plural(task.Steps, "step"), duration))
		}
		lines[i] = line + " " + detail
	}
	return lines
}

func (s *watchScreen) transcriptLines() []string {
	open := s.open
	shown := open.pane.Show(open.lines, s.height-2)
	state := statusWord(open.task.Status, true)
	if s.ended {
		state = "the batch has ended"
	}
	if below := open.pane.Below(); below > 0 {
		state = fmt.Sprintf("%s below · %s", text.Plural(below, "line"), state)
	}
	keys := tui.Keys(s.width, "esc back", "↑↓ scroll", "home top", "end follow")
	return slices.Concat([]string{tui.Bar(open.task.Name(), state, s.width)}, shown, []string{keys})
}

// load reads the transcript, if the task has moved on or the width has changed.
func (o *openTask) load(width int, running bool) {
	if o.lines != nil && o.width == width && o.updated.Equal(o.task.Updated) {
		return
	}
	o.width = width
	o.updated = o.task.Updated
	o.lines = nil
	home, _ := os.UserHomeDir() // Without one, the journal has the steps.
	found := batch.Found{Results: o.task.Results, ID: o.task.ID, Fingerprint: o.task.Fingerprint}
	task, err := app.BatchTask(&config.Config{Home: home}, found)
	if err != nil {
		o.lines = tui.Wrap(tui.Red, text.Paragraphs(o.task.Reason, err.Error()), width)
		return
	}
	printer := transcriptPrinter{style: &stream{colour: true}, width: width, line: func(piece string) {
		o.lines = append(o.lines, strings.Split(piece, "\n")...)
	}}
	printer.task(task, running)
}
