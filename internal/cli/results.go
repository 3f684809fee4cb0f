package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/batch"
)

// splitResults tells results files from the ids that follow them. A shell may have
// expanded a pattern into several files, such as the shards of a batch or the results of several nights.
func splitResults(args []string) (paths, ids []string) {
	count := 1
	for count < len(args) && (sameBatch(args[0], args[count]) || batch.HasJournal(args[count])) {
		count++
	}
	paths = resultsFiles(args[:count])
	if len(paths) > 1 {
		paths = slices.DeleteFunc(paths, func(path string) bool { return filepath.Ext(path) == ".prev" })
	}
	return paths, args[count:]
}

// sameBatch reports whether other is a file whose name starts as first's does, and has its extension.
func sameBatch(first, other string) bool {
	stem, _, _ := strings.Cut(filepath.Base(first), ".")
	info, err := os.Stat(other)
	return err == nil && !info.IsDir() && strings.HasPrefix(filepath.Base(other), stem+".") &&
		strings.Contains(other, filepath.Ext(first))
}

// resultsFiles expands patterns, since a container's arguments and Windows have
// no shell to do it. It leaves out what lies beside results, which "NAME*" matches too.
func resultsFiles(args []string) []string {
	var paths []string
	beside := map[string]bool{}
	for _, arg := range args {
		matches, _ := filepath.Glob(arg) // A name that is no pattern stands for itself.
		if _, err := os.Stat(arg); err == nil || len(matches) == 0 {
			matches = []string{arg}
		}
		for _, path := range matches {
			paths = append(paths, path)
			for _, file := range batch.Files(path)[1:] {
				beside[file] = true
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return beside[path] && filepath.Ext(path) != ".prev" })
}
