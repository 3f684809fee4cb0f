package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/app"
	"autoclaw/internal/app/alerts"
	"autoclaw/internal/app/config"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/internal/cli/command"
)

const (
	// alertTimeout covers a minute in which the tasks used up a bot's rate.
	alertTimeout = 2 * time.Minute
	// stoppedAlertTimeout fits in the time between a stop signal and the kill.
	stoppedAlertTimeout = 5 * time.Second
)

// alertState is what a command leaves for its alert.
type alertState struct {
	// settings is nil until they have been read.
	settings *config.Config
	// outcome is nil if the command ended before its work did.
	outcome *alerts.Message
	// quiet says that nobody is to be told: a person is there, or there was nothing to do.
	quiet bool
	// delivered, if set, is called once every target has the alert.
	delivered func()
}

// alerting makes a command tell the --notify targets how it ended, also if it could not start.
func (f *runFlags) alerting(cmd *command.Command) *command.Command {
	action := cmd.Action
	cmd.Action = func(c *command.Context) error {
		err := action(c)
		failure := f.sendAlert(c, err)
		if err == nil {
			return failure
		}
		if failure != nil {
			consoleOf(c).warn(hint.Text(failure))
		}
		return err
	}
	cmd.OnUsageError = func(c *command.Context, err error) {
		if failure := f.sendAlert(c, err); failure != nil {
			consoleOf(c).warn(hint.Text(failure))
		}
	}
	return cmd
}

// checkAlerts returns an error now if no alert could be sent later.
func (f *runFlags) checkAlerts(cfg *config.Config) (err error) {
	f.alert.settings = cfg
	if on := strings.ToLower(cfg.NotifyOn); on != "" && on != "always" && on != "failure" {
		return hint.Wrap(fmt.Errorf("%s cannot be %q", cfg.Origin("notifyOn"), cfg.NotifyOn), "use always or failure")
	}
	if len(cfg.Notify) == 0 {
		if cfg.Flagged().NotifyOn != "" {
			return hint.Wrap(errors.New("--notify-on needs --notify"), "say who is told: --notify slack")
		}
		return nil
	}
	f.options.Alerts, err = app.NewAlerts(cfg, f.options)
	if err != nil {
		return err
	}
	for _, name := range cfg.Notify {
		if _, err := f.options.Alerts.Target(name); err != nil {
			return fmt.Errorf("%s: %w", cfg.Origin("notify"), err)
		}
	}
	return nil
}

// sendAlert tells of a command that ended with err.
func (f *runFlags) sendAlert(c *command.Context, err error) (failure error) {
	if f.alert.quiet {
		return nil
	}
	cfg := f.alert.settings
	if cfg == nil {
		from, _ := f.sources() // A folder that is missing has no settings.
		cfg = config.Salvage(from)
	}
	if len(cfg.Notify) == 0 {
		return nil
	}
	message := f.alertMessage(c, cfg, err)
	if message.OK && strings.EqualFold(cfg.NotifyOn, "failure") {
		return nil
	}
	sender := f.options.Alerts
	if sender == nil {
		sender, err = app.NewAlerts(cfg, f.options)
		if err != nil {
			return fmt.Errorf("--notify: no alert was sent: %w", err)
		}
	}
	timeout := alertTimeout
	if c.Err() != nil {
		timeout = stoppedAlertTimeout
	}
	// A run that was stopped is the one that people most want to hear of.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Context), timeout)
	defer cancel()
	// The targets are told at once, so that one which hangs does not use up the others' time.
	failures := make(chan error, len(cfg.Notify))
	for _, name := range cfg.Notify {
		go func() {
			target, err := sender.Target(name)
			if err != nil {
				failures <- nil // The command's own error says so.
				return
			}
			failures <- sender.Send(ctx, target, message)
		}()
	}
	for range cfg.Notify {
		failure = errors.Join(failure, <-failures)
	}
	if failure != nil && message.Batch != nil {
		return fmt.Errorf("--notify: the results are saved, but the summary was not posted: %w", failure)
	}
	if failure != nil {
		return fmt.Errorf("--notify: the alert was not sent: %w", failure)
	}
	if f.alert.delivered != nil {
		f.alert.delivered()
	}
	return nil
}

func (f *runFlags) alertMessage(c *command.Context, cfg *config.Config, err error) alerts.Message {
	title := "autoclaw"
	switch c.Command.Name {
	case "chat":
	case "batch":
		title += " batch " + filepath.Base(c.First())
	default:
		title += " " + c.Command.Name
	}
	message := *cmp.Or(f.alert.outcome, &alerts.Message{Status: string(agent.Completed), Text: "It has ended."})
	if _, said := errors.AsType[exitCode](err); err != nil && !said {
		if f.alert.outcome == nil {
			message.Text = ""
		}
		message.Status = string(agent.Errored)
		message.Error = err.Error()
		message.Text = strings.TrimSpace(message.Text + "\nError: " + text.Clip(hint.Text(err), 3000))
	}
	host, _ := os.Hostname() // An alert can do without.
	message.OK = message.Status == string(agent.Completed)
	message.Subject = title + ": " + message.Status
	message.Text = fmt.Sprintf("%s\n%s\nIn %s on %s", title, message.Text, cfg.Dir, host)
	return message
}

// taskAlert describes how a one-shot ended. Task has no secret, and next has what to do about it.
func taskAlert(task string, result agent.Result, run string, next []string) *alerts.Message {
	lines := []string{
		"Task: " + text.Line(task, 200),
		text.Clip(strings.TrimPrefix(endingLine(&stream{}, result), "autoclaw: "), 2000),
	}
	if answer := finalAnswer(result); answer != "" {
		lines = append(lines, text.Clip(answer, 2000))
	}
	return &alerts.Message{
		Status: string(result.Status), Error: result.Error, Run: run,
		Text: strings.Join(append(lines, next...), "\n"),
	}
}

func batchAlert(summary batch.Summary, run string, next []string) *alerts.Message {
	lines := append([]string{summaryText(&stream{}, summary), "Results: " + summary.Results}, next...)
	return &alerts.Message{
		Status: string(batchStatus(summary)), Run: run, Batch: &summary, Text: strings.Join(lines, "\n"),
	}
}

// batchStatus sums a batch up. It is waiting if approvals are all that it lacks.
func batchStatus(s batch.Summary) agent.Status {
	waiting := s.Counts[agent.Waiting]
	switch {
	case s.OK():
		return agent.Completed
	case waiting > 0 && s.Counts[agent.Completed]+waiting+s.Dependants == s.Total:
		return agent.Waiting
	}
	return agent.Failed
}
