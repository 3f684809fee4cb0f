package app

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
	"autoclaw/skills"
)

// expansion fills in a skill for a task, whose commands run as calls of that task.
func (a *App) expansion(ctx context.Context, env *agent.Env, skill *skills.Skill) skills.Expansion {
	run := func(command string) (string, error) {
		if err := a.distrust(skill); err != nil {
			return "", err
		}
		args, err := json.Marshal(map[string]string{"command": command})
		if err != nil {
			return "", err
		}
		out, err := env.Call(ctx, "execute_shell_command", string(args))
		return strings.TrimSpace(out.Text), err
	}
	told := false
	report := func(command string) (string, error) {
		output, err := run(command)
		if err != nil && !told {
			told = true
			env.Notify("a command of the skill " + skill.Name + " was not run: " + err.Error())
		}
		return output, err
	}
	return skills.Expansion{Arguments: env.Task.Text, OtherShell: !a.hasPOSIXShell(), Run: report}
}

// distrust says why a skill's commands may not run, if its author could be anyone.
func (a *App) distrust(skill *skills.Skill) error {
	switch {
	case skill.Downloaded():
		return errors.New("the skill was downloaded, and its commands run only if it is installed with --trust")
	case skill.Scope == skills.Project && !a.Config.Trusted:
		return errors.New("the skill is the checkout's, and its commands run only under --trust-project")
	}
	return nil
}

// expandSkillFile runs the commands of a skill that the model loads by reading its file.
func (a *App) expandSkillFile(ctx context.Context, env *agent.Env, call agent.Call, output *agent.Output) error {
	if call.Name != "read_file" || output.Failed || skills.Commands(output.Text) == nil {
		return nil
	}
	read, err := env.Sandbox.Stat(gjson.Get(call.Args, "path").Str)
	if err != nil {
		return nil // It is gone, and so no skill in force.
	}
	for _, skill := range a.Skills().Skills {
		if info, err := os.Stat(skill.Path); err == nil && os.SameFile(info, read) {
			output.Text = skill.Expand(output.Text, a.expansion(ctx, env, skill))
			break
		}
	}
	return nil
}
