package batch

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/office"
	"autoclaw/internal/base/table"
	"autoclaw/internal/base/text"
	"autoclaw/internal/base/textenc"
)

// ReadManifest reads and checks data, the JSON Lines of the file called name.
// If tasks are at fault, the error is a *Problems that lists them all. The
// manifest keeps data, which must not change afterwards.
func ReadManifest(name string, data []byte, source Source) (*Manifest, error) {
	ext := strings.ToLower(filepath.Ext(name))
	if ext == ".csv" || ext == ".tsv" || office.KindOf(data) == office.Workbook {
		return nil, hint.Wrap(fmt.Errorf("%s is a table, not a manifest", name),
			`say what to do with each row: --task "Summarise {{column}}"`)
	}
	content, err := table.Decode(name, data, source.Format.Encoding)
	if err != nil {
		return nil, err
	}
	var problems Problems
	objects := make([]table.Object, 0, strings.Count(content, "\n")+1)
	for object, err := range table.Objects(name, content) {
		if err != nil {
			problems.add(object.Line, err)
		} else {
			objects = append(objects, object)
		}
	}
	reader := lineReader{
		folder:   filepath.Dir(name),
		defaults: source.Defaults,
		schemas:  map[string]loadedSchema{},
		keys:     map[string]unknownKey{},
	}
	build := func(i int) (Item, error) { return reader.item(objects[i]) }
	m, err := assemble(name, len(objects), build, source, problems)
	if m != nil {
		m.schemaFiles = reader.schemaFiles
	}
	return m, err
}

// lineReader makes tasks of a manifest's objects. Its caches are filled as the
// manifest is checked, and only read after that.
type lineReader struct {
	folder      string
	defaults    agent.Task
	schemas     map[string]loadedSchema
	keys        map[string]unknownKey
	schemaFiles []string
}

type loadedSchema struct {
	raw json.RawMessage
	err error
}

func manifestKeys() []string {
	return []string{"task", "id", "maxSteps", "model", "provider", "taskTimeoutMs", "maxTokens", "maxCost",
		"isolate", "protect", "allowCheckChanges", "needs", "forEach", "always", "attach",
		"runIn",
		"cwd", "env", "verify", "verifyTimeoutMs", "schema", "retries", "skill", "tools",
		"effort", "reasoningEffort", "fallback", "escalate"}
}

func (r *lineReader) item(object table.Object) (Item, error) {
	item := Item{Line: object.Line}
	var problems []error
	seen := make([]string, 0, 16)
	textAtFault := false
	for key, value := range gjson.Parse(object.JSON).ForEach {
		known, err := r.set(&item, key.Str, value)
		switch {
		case err != nil:
			err = fmt.Errorf("%q %w", key.Str, err)
			textAtFault = textAtFault || key.Str == "task"
		case known && slices.Contains(seen, key.Str):
			err = fmt.Errorf("%q is given twice", key.Str)
		case known:
			seen = append(seen, key.Str)
		case r.unknown(key.Str).near != "":
			err = hint.Wrap(fmt.Errorf("unknown key %q", key.Str), "did you mean %q?", r.unknown(key.Str).near)
			textAtFault = textAtFault || r.unknown(key.Str).near == "task"
		default:
			item.ordersInMeta = item.ordersInMeta || r.unknown(key.Str).orders
			item.Meta = append(append(append(append(item.Meta, ','), key.Raw...), ':'), value.Raw...)
		}
		if err != nil {
			problems = append(problems, err)
		}
	}
	item.Task = item.Task.WithDefaults(r.defaults)
	// Each task of a forEach line gets its own element, and not the whole list as well.
	item.Needs = slices.DeleteFunc(item.Needs, func(need string) bool { return need == item.ForEach })
	if item.Meta != nil {
		item.Meta[0] = '{'
		item.Meta = append(item.Meta, '}')
	}
	if strings.TrimSpace(item.Task.Text) == "" && !textAtFault {
		problems = append(problems,
			hint.Wrap(errors.New(`no "task"`), `add "task": "what to do", or make tasks of plain rows with --task`))
	}
	return item, errors.Join(problems...)
}

// unknownKey is what may be wrong with a key that would go to the meta.
type unknownKey struct {
	// near is the key that it was probably meant to be.
	near   string
	orders bool
}

func (r *lineReader) unknown(key string) unknownKey {
	found, ok := r.keys[key]
	if !ok {
		found = unknownKey{nearestKey(key), suggestsOrder(key)}
		r.keys[key] = found
	}
	return found
}

// set stores the value of a key, if it is one of the manifest's own. Null leaves the default.
func (r *lineReader) set(item *Item, key string, value gjson.Result) (known bool, err error) {
	if value.Type == gjson.Null {
		return slices.Contains(manifestKeys(), key), nil
	}
	switch task := &item.Task; key {
	case "task":
		task.Text, err = stringOf(value)
	case "id":
		task.ID, err = name(value)
	case "model":
		task.Model, err = stringOf(value)
	case "provider":
		task.Provider, err = stringOf(value)
	case "effort", "reasoningEffort":
		task.Effort, err = stringOf(value)
	case "fallback":
		task.Fallback, err = names(value)
	case "escalate":
		task.Escalate, err = names(value)
	case "skill":
		task.Skill, err = stringOf(value)
	case "runIn":
		task.RunIn, err = stringOf(value)
	case "cwd":
		task.Dir, err = stringOf(value)
	case "verify":
		task.Verify, err = verifyCommand(value)
	case "verifyTimeoutMs":
		task.VerifyTimeoutMs, err = whole[int64](value)
	case "maxSteps":
		task.MaxSteps, err = whole[int](value)
	case "maxTokens":
		task.MaxTokens, err = whole[int](value)
	case "retries":
		task.Retries, err = whole[int](value)
		if task.Retries == 0 {
			task.Retries = agent.NoRetries
		}
	case "taskTimeoutMs":
		task.TimeoutMs, err = whole[int64](value)
	case "maxCost":
		task.MaxCost, err = number(value)
	case "needs":
		item.Needs, err = names(value)
	case "forEach":
		item.ForEach, err = name(value)
	case "always":
		item.Always, err = truth(value)
	case "attach":
		task.Attach, err = names(value)
	case "isolate":
		task.Isolate, err = optionalTruth(value)
	case "allowCheckChanges":
		task.AllowCheckChanges, err = optionalTruth(value)
	case "protect":
		task.Protect, err = names(value)
	case "tools":
		task.Tools, err = toolNames(value)
	case "env":
		task.Env, err = variables(value)
	case "schema":
		task.Schema, err = r.schema(value)
	default:
		return false, nil
	}
	return true, err
}

func mustBe(kind string, value gjson.Result) error {
	return fmt.Errorf("must be %s, not %s", kind, text.Line(value.Raw, 40))
}

func stringOf(value gjson.Result) (string, error) {
	if value.Type != gjson.String {
		return "", mustBe("a string", value)
	}
	return value.Str, nil
}

func verifyCommand(value gjson.Result) (string, error) {
	command, err := stringOf(value)
	if err != nil {
		return "", err
	}
	if err := agent.CheckVerify(command); err != nil {
		return "", fmt.Errorf("cannot be used: %w", err)
	}
	return command, nil
}

func name(value gjson.Result) (string, error) {
	switch value.Type {
	case gjson.Number:
		return value.Raw, nil
	case gjson.String:
		return strings.TrimSpace(value.Str), nil
	}
	return "", mustBe("a string or a number", value)
}

// names reads a list, or one name alone, as PowerShell saves a list of one.
func names(value gjson.Result) ([]string, error) {
	list := []string{}
	seen := map[string]bool{}
	for _, element := range value.Array() {
		one, err := name(element)
		if err != nil {
			return nil, mustBe("a list of names", value)
		}
		if one != "" && !seen[one] {
			list = append(list, one)
			seen[one] = true
		}
	}
	return list, nil
}

func toolNames(value gjson.Result) ([]string, error) {
	if value.Type == gjson.String {
		return strings.Fields(strings.ReplaceAll(value.Str, ",", " ")), nil
	}
	return names(value)
}

func truth(value gjson.Result) (bool, error) {
	if !value.IsBool() {
		return false, mustBe("true or false", value)
	}
	return value.Bool(), nil
}

func optionalTruth(value gjson.Result) (*bool, error) {
	given, err := truth(value)
	return &given, err
}

func number(value gjson.Result) (float64, error) {
	written, _ := name(value)
	n, err := strconv.ParseFloat(written, 64)
	if err != nil || math.IsNaN(n) || n < 0 || n > 1e12 {
		return 0, mustBe("a number from 0 to 10^12", value)
	}
	return n, nil
}

func whole[T int | int64](value gjson.Result) (T, error) {
	n, err := number(value)
	if err != nil || n != math.Trunc(n) {
		return 0, mustBe("a whole number from 0 to 10^12", value)
	}
	return T(n), nil
}

func variables(value gjson.Result) (map[string]string, error) {
	if !value.IsObject() {
		return nil, mustBe(`an object such as {"NAME": "value"}`, value)
	}
	env := map[string]string{}
	for key, setting := range value.ForEach {
		switch {
		case key.Str == "" || strings.ContainsAny(key.Str, "=\x00"):
			return nil, fmt.Errorf("has %q, which cannot name a variable", key.Str)
		case setting.Type == gjson.JSON || strings.Contains(setting.Str, "\x00"):
			return nil, fmt.Errorf("%q %w", key.Str, mustBe("text", setting))
		case setting.Type == gjson.String || setting.Type == gjson.Null:
			env[key.Str] = setting.Str
		default:
			env[key.Str] = setting.Raw
		}
	}
	return env, nil
}

func (r *lineReader) schema(value gjson.Result) (json.RawMessage, error) {
	if !value.IsObject() && value.Type != gjson.String {
		return nil, mustBe("a JSON Schema or the name of a file", value)
	}
	loaded, ok := r.schemas[value.Raw]
	if !ok {
		raw := []byte(value.Raw)
		if value.Type == gjson.String {
			raw, loaded.err = r.readSchema(value.Str)
		}
		if loaded.err == nil {
			_, loaded.err = agent.CompileSchema(raw)
		}
		if loaded.err != nil {
			loaded.err = fmt.Errorf("cannot be used: %w", loaded.err)
		}
		// Reformatting a schema does not change its tasks.
		loaded.raw = json.RawMessage(gjson.GetBytes(raw, "@ugly").Raw)
		r.schemas[value.Raw] = loaded
	}
	return loaded.raw, loaded.err
}

// readSchema looks beside the manifest, and then in the current folder.
func (r *lineReader) readSchema(path string) ([]byte, error) {
	found := filepath.Join(r.folder, path)
	data, err := os.ReadFile(found)
	if err != nil || filepath.IsAbs(path) {
		found = path
		data, err = os.ReadFile(found)
		if err != nil {
			return nil, err
		}
	}
	r.schemaFiles = append(r.schemaFiles, found)
	return textenc.Decode(path, data)
}
