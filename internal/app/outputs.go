package app

import (
	"bytes"
	"fmt"
	"os"
	"slices"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
	"autoclaw/internal/base/table"
)

// CheckOutputs refuses an output that would overwrite an input or another
// output, under any of its names. An empty path is no file.
func CheckOutputs(inputs, outputs []string) error {
	for i, output := range outputs {
		for _, other := range slices.Concat(inputs, outputs[:i]) {
			if output != "" && other != "" && sameFile(output, other) {
				err := fmt.Errorf("writing %s would overwrite %s", output, other)
				return hint.Wrap(err, "give each output a name of its own")
			}
		}
	}
	return nil
}

// CheckTableOutput refuses to replace a table that --table did not write. The results
// do not always say which file they came from, so CheckOutputs cannot know that it is an input.
func CheckTableOutput(path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// A row that cannot be read does not matter here, only the header does.
	rows, _ := table.Read(path, data, table.Options{})
	isWorkbook := bytes.HasPrefix(data, []byte("PK"))
	if len(rows) == 0 && !isWorkbook || len(rows) > 0 && slices.Contains(rows[0].Names(), "error") {
		return nil
	}
	err = fmt.Errorf("writing %s would overwrite a table that --table did not write", path)
	return hint.Wrap(err, "give --table a name of its own, or remove that file")
}

// sameFile reports whether two paths name one file, which need not exist yet.
// Any number of outputs can share a device, such as /dev/null.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil || errB == nil {
		return os.SameFile(infoA, infoB) && infoA.Mode().IsRegular()
	}
	return paths.InRealFolder(a) == paths.InRealFolder(b)
}

// checkOutputs is CheckOutputs for all the files that the options and the settings name.
func (o *Options) checkOutputs(settingsFiles []string) error {
	inputs := slices.Concat(o.Inputs, o.Defaults.Attach, settingsFiles, []string{o.Replay})
	return CheckOutputs(inputs, slices.Concat(o.Outputs, []string{o.Record}))
}
