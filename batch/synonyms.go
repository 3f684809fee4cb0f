package batch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"autoclaw/internal/base/hint"
)

// synonyms has other tools' names for each manifest key. Copying one of them to
// the row's meta would silently drop a check, a limit or an order.
func synonyms() map[string]string {
	return map[string]string{
		"needs":  "depends_on dependencies depends deps requires prerequisites blocked_by run_after",
		"schema": "output_schema json_schema response_schema result_schema response_format",
		"verify": "verify_command verify_cmd verification_command check " +
			"check_command check_cmd validate_command",
		"cwd":             "workdir working_dir working_directory",
		"env":             "env_vars environment_variables",
		"retries":         "max_retries max_attempts retry",
		"maxSteps":        "max_turns max_iterations max_iter",
		"verifyTimeoutMs": "verify_timeout check_timeout",
		"taskTimeoutMs":   "timeout timeout_ms timeout_seconds timeout_minutes task_timeout",
		"maxCost":         "max_budget_usd max_cost_usd",
		"attach":          "attachments attach_files",
		"always":          "always_run run_always",
		"tools":           "allowed_tools",
	}
}

// nearestKey returns the manifest key that an unknown key was probably meant to be, or "".
func nearestKey(key string) string {
	if near := hint.Nearest(key, manifestKeys()); near != "" {
		return near
	}
	folded := hint.Fold(key)
	for ours, theirs := range synonyms() {
		for synonym := range strings.FieldsSeq(theirs) {
			if folded == hint.Fold(synonym) {
				return ours
			}
		}
	}
	return ""
}

// suggestsOrder reports whether a key may say when its task is to run. It may as well be data, as a text "after" is.
func suggestsOrder(key string) bool {
	folded := hint.Fold(key)
	return slices.ContainsFunc([]string{
		"after", "before", "depend", "need", "requir", "prereq", "wait", "upstream", "downstream", "follows",
		"preced", "predecess", "successor", "blockedby", "parents",
	}, func(word string) bool { return strings.Contains(folded, word) })
}

// findOrderInMeta refuses such a key where it names another task, since the batch would not keep that order.
func (a *assembler) findOrderInMeta() {
	for _, i := range a.ordering {
		e := &a.entries[i]
		item, _ := a.build(int(e.position)) // Its problems are already listed.
		for key, value := range gjson.ParseBytes(item.Meta).ForEach {
			if id := a.otherTaskIn(key.Str, value, i); id != "" {
				err := fmt.Errorf("unknown key %q names the task %q, but sets no order", key.Str, id)
				a.report(int(e.line), hint.Wrap(err,
					`did you mean "needs"? If it is only data, put it inside an object: "data": {%s: …}`, key.Raw))
			}
		}
	}
}

// otherTaskIn returns an id in a key's value, if that task is not joined to task i by needs anyway.
func (a *assembler) otherTaskIn(key string, value gjson.Result, i int32) string {
	// A number under "days_after" or "wait_seconds" is no id, although tasks may be numbered.
	isBare := slices.Contains([]string{"after", "before", "waitfor", "upstream", "follows"}, hint.Fold(key))
	if !suggestsOrder(key) || value.Type == gjson.Number && !isBare {
		return ""
	}
	ids, _ := names(value)
	if value.Type == gjson.String {
		ids = append(ids, strings.Split(value.Str, ",")...)
	}
	for _, id := range ids {
		other, found := a.find(strings.TrimSpace(id))
		if found && other != i && !slices.Contains(a.entries[i].needs, other) &&
			!slices.Contains(a.entries[other].needs, i) {
			return a.entries[other].id
		}
	}
	return ""
}
