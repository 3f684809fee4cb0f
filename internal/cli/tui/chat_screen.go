package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"autoclaw/internal/base/text"
)

const (
	// From wideScreen columns on, the plan has a column of planWidth beside the conversation.
	wideScreen = 100
	planWidth  = 32
)

// View implements tea.Model.
func (v *chatView) View() tea.View {
	input := strings.Split(v.input.View(), "\n")
	footer := slices.Concat([]string{v.stateLine()}, input, []string{v.keys()})
	room := max(v.height-1-len(footer), 0)
	var below []string
	if v.picker != nil {
		below = slices.Concat([]string{Rule("skills", v.width)}, v.picker.draw(v.input.Value(), v.width, room/2))
	} else if v.showLog {
		below = slices.Concat([]string{Rule("log", v.width)}, v.logPane.Show(v.log, room/3))
	}
	top := Bar(v.Title, v.totals(), v.width)
	lines := slices.Concat([]string{top}, v.body(max(room-len(below), 0)), below, footer)
	view := FullScreen(lines, v.width)
	view.Cursor = v.input.Cursor()
	if view.Cursor != nil {
		view.Cursor.Y += len(lines) - 1 - len(input)
	}
	return view
}

// body draws the conversation, with the plan beside it or in one line below.
func (v *chatView) body(height int) []string {
	switch {
	case len(v.plan) == 0 || height < 2:
		return v.conversation.draw(v.width, height)
	case v.width < wideScreen:
		return append(v.conversation.draw(v.width, height-1), v.planLine())
	}
	width := v.width - planWidth - 3
	lines := v.conversation.draw(width, height)
	plan := append(v.planColumn(), make([]string, height)...)
	for i := range lines {
		lines[i] = Pad(lines[i], width) + Dim.Paint(" │ ") + plan[i]
	}
	return lines
}

func (v *chatView) planColumn() []string {
	lines := []string{"", Bold.Paint("Plan")}
	for _, item := range v.plan {
		if item.Done {
			lines = append(lines, Indent(Wrap(Dim, item.Text, planWidth-2), Green.Paint("✓ "), "  ")...)
		} else {
			lines = append(lines, Indent(Wrap(Plain, item.Text, planWidth-2), "○ ", "  ")...)
		}
	}
	return lines
}

func (v *chatView) planLine() string {
	left := slices.DeleteFunc(slices.Clone(v.plan), func(item planItem) bool { return item.Done })
	line := Bold.Paint(fmt.Sprintf("Plan %d/%d", len(v.plan)-len(left), len(v.plan)))
	if len(left) > 0 {
		line += " " + Plain.Paint(left[0].Text)
	}
	return line
}

func (v *chatView) totals() string {
	totals := text.Plural(v.spent.TotalTokens+v.spending.TotalTokens, "token")
	if cost := v.spent.Cost + v.spending.Cost; cost > 0 {
		totals += " · " + text.Dollars(cost)
	}
	if v.model != "" {
		totals = v.model + " · " + totals
	}
	return totals
}

func (v *chatView) stateLine() string {
	if len(v.questions) > 0 {
		return Yellow.With(Inverse).Paint(Pad(" Allow this call? y/n", v.width))
	}
	states := []string{"ready"}
	if v.stop != nil {
		states[0] = "working for " + time.Since(v.began).Round(time.Second).String()
	}
	if len(v.waiting) > 0 {
		states = append(states, text.Plural(len(v.waiting), "message")+" waiting")
	}
	if v.skill != "" {
		states = append(states, "with the skill "+v.skill)
	}
	if hidden := v.conversation.Below(); hidden > 0 {
		states = append(states, text.Plural(hidden, "line")+" below")
	}
	return Rule(strings.Join(states, " · "), v.width)
}

func (v *chatView) keys() string {
	switch {
	case v.picker != nil:
		return Keys(v.width, "Enter choose", "↑↓ move", "Esc close", "type to filter")
	case v.conversation.selected != nil:
		return Keys(v.width, "Enter fold or unfold", "Tab earlier call", "Esc back")
	case v.stop != nil:
		return Keys(v.width, "Esc stop", "Tab calls", "^L log", "PgUp scroll", "^O unfold all")
	}
	return Keys(v.width, "/help keys", "^D leave", "Tab calls", "^S skills", "^L log", "PgUp scroll", "^O unfold all")
}
