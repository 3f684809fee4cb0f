package checkfiles

import (
	"bytes"
	"regexp"
	"slices"
	"sync"
)

// rustTestStart matches the attributes and the first line of a module of tests, or of a test outside any.
var rustTestStart = sync.OnceValue(func() *regexp.Regexp {
	const attributes = `(#\[.*\]\s*)*`
	return regexp.MustCompile(`(?m)^` + attributes + `#\[(cfg\(test\)\]\s*` + attributes + `(pub\S* )?mod |` +
		`(\w+::)?test\b.*?\]\s*` + attributes + `(async )?fn ).*`)
})

// splitRust parts a Rust source file into its tests and the rest.
// hidden is set if a test lies within a block comment.
func splitRust(content []byte) (work, tests []byte, hidden bool) {
	for {
		at := rustTestStart().FindIndex(content)
		if at == nil {
			return append(work, content...), tests, hidden
		}
		start, end := at[0], at[1]
		head := bytes.TrimSpace(content[start:end])
		whole := bytes.HasSuffix(head, []byte(";")) || bytes.HasSuffix(head, []byte("}"))
		if size := bytes.Index(content[end:], []byte("\n}")); !whole && size >= 0 {
			end += size + len("\n}")
		}
		work = append(work, content[:start]...)
		hidden = hidden || bytes.LastIndex(work, []byte("/*")) > bytes.LastIndex(work, []byte("*/"))
		tests = append(append(tests, content[start:end]...), '\n')
		content = content[end:]
	}
}

// mergeRustTests restores the tests that a Rust source file holds.
func mergeRustTests(before, after []byte) ([]byte, bool) {
	_, oldTests, wasHidden := splitRust(before)
	// With its file gone, a module has nothing left to test.
	if len(oldTests) == 0 || after == nil {
		return nil, false
	}
	work, newTests, hidden := splitRust(after)
	if bytes.Equal(oldTests, newTests) && hidden == wasHidden {
		return after, true
	}
	return slices.Concat(work, []byte("\n"), oldTests), true
}

// mergeCargo restores the sections that list tests, and drops each new line that has Cargo run fewer.
func mergeCargo(before, after []byte, isCheck func(header string) bool) []byte {
	fewer := regexp.MustCompile(`^\s*((test|doctest|autotests|harness)\s*=\s*false|default-members\s*=.*\]|` +
		`path\s*=\s*"src/[^/]*")`)
	var kept []byte
	inProgram := false
	for line := range bytes.Lines(mergeSections(before, after, isCheck)) {
		if bytes.HasPrefix(line, []byte("[")) {
			inProgram = bytes.HasPrefix(line, []byte("[[")) && !bytes.Contains(before, bytes.TrimSpace(line))
		}
		if inProgram || !fewer.Match(line) || bytes.Contains(before, bytes.TrimSpace(line)) {
			kept = append(kept, line...)
		}
	}
	return kept
}
