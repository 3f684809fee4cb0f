package cli

import "autoclaw/internal/cli/command"

func (f *runFlags) watchGroup(con *console) []command.Flag {
	return command.Group("Watching",
		con.jsonFlag("print events as JSON Lines, and nothing else, on standard output"),
		f.setting("notify", "notify",
			"tell `TARGETS` how the run ended: slack, feishu, dingtalk, wecom, webhook or mail:ADDRESS"),
		f.setting("notifyOn", "notify-on", "`WHEN` --notify tells them: always (default) or failure"),
	)
}
