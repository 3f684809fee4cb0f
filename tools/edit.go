package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"autoclaw/agent"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/internal/base/textenc"
	"autoclaw/sandbox"
	"autoclaw/sandbox/redact"
)

type editArgs struct {
	Path  string `json:"path"`
	Edits []edit `json:"edits"`
}

type edit struct {
	Old string `json:"old"`
	New string `json:"new"`
	All bool   `json:"all,omitempty"`
}

// EditFile returns edit_file.
func EditFile() agent.Tool {
	return agent.NewTool("edit_file",
		"Replace exact text in a file. Each old must occur once, unless all is true. "+
			"Edits apply in order, all or none.",
		func(a editArgs) sandbox.Effects { return sandbox.Effects{Writes: []string{a.Path}} }, editFile)
}

func editFile(ctx context.Context, env *agent.Env, a editArgs) (agent.Output, error) {
	if len(a.Edits) == 0 {
		return agent.Output{}, errors.New("the list of edits is empty")
	}
	replaced := 0
	err := env.Sandbox.EditFile(a.Path, func(data []byte) ([]byte, error) {
		return asUTF8(a.Path, data, func(content []byte) ([]byte, error) {
			for i, e := range a.Edits {
				edited, n, err := e.apply(content)
				if err = errors.Join(err, ctx.Err()); err != nil {
					return nil, fmt.Errorf("%s is unchanged: edit %d: %w", a.Path, i+1, err)
				}
				content = edited
				replaced += n
			}
			return content, nil
		})
	})
	if err != nil {
		return agent.Output{Untouched: true}, err
	}
	return agent.Output{Text: fmt.Sprintf("Made %s in %s", text.Plural(replaced, "replacement"), a.Path)}, nil
}

// asUTF8 lets change work on a UTF-16 file. Any other file is changed as bytes,
// so that text in an unknown encoding stays as it is.
func asUTF8(name string, data []byte, change func([]byte) ([]byte, error)) ([]byte, error) {
	if !isUTF16(data) {
		return change(data)
	}
	order := unicode.LittleEndian
	if data[0] == 0xfe {
		order = unicode.BigEndian
	}
	content, err := textenc.Decode(name, data)
	if err != nil {
		return nil, err
	}
	content, err = change(content)
	if err != nil {
		return nil, err
	}
	return unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(content)
}

// apply returns the edited content and the number of replacements. LF in the edit
// matches CRLF in the file, and new lines end as the line where they land does.
func (e edit) apply(content []byte) ([]byte, int, error) {
	if e.Old == "" {
		return nil, 0, hint.Wrap(errors.New("old is empty"),
			"to add text, repeat a neighbouring line in both old and new")
	}
	// An edit that spells out the file's carriage returns is applied byte for byte.
	spelledOut := strings.Contains(e.Old, "\r") && bytes.Contains(content, []byte(e.Old))
	literal := spelledOut || !bytes.Contains(content, []byte("\r\n"))
	plain := content
	old := []byte(e.Old)
	replacement := []byte(e.New)
	if !literal {
		plain = withLF(content)
	}
	if !literal || !bytes.Contains(content, old) {
		old = withLF(old)
		replacement = withLF(replacement)
	}

	first := bytes.Index(plain, old)
	matches := bytes.Count(plain, old)
	switch {
	case first < 0:
		return nil, 0, notFound(plain, e.Old)
	case !e.All && bytes.Contains(plain[first+1:], old):
		err := fmt.Errorf("old occurs %d times, first on line %d", max(matches, 2), lineAt(plain, first))
		return nil, 0, hint.Wrap(err, "add surrounding text to make it unique, or set all")
	case int64(matches)*int64(len(replacement)) > sandbox.MaxFileSize:
		return nil, 0, fmt.Errorf("%d replacements would add more than %d MB", matches, sandbox.MaxFileSize>>20)
	case literal:
		return bytes.ReplaceAll(content, old, replacement), matches, nil
	}
	return replaceKeepingEndings(content, plain, old, replacement), matches, nil
}

func withLF(content []byte) []byte { return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")) }

// replaceKeepingEndings replaces in content each place where plain, which is content
// with LF for CRLF, has old.
func replaceKeepingEndings(content, plain, old, replacement []byte) []byte {
	withCRLF := bytes.ReplaceAll(replacement, []byte("\n"), []byte("\r\n"))
	out := make([]byte, 0, len(content)+len(withCRLF))
	// A last line with no ending goes by the line before it.
	lastBreak := bytes.LastIndexByte(content, '\n')
	at := 0
	lineEnd := -1
	for {
		i := bytes.Index(plain, old)
		if i < 0 {
			return append(out, content[at:]...)
		}
		start := at + spanWithCR(content[at:], i)
		if lineEnd < start && lineEnd < lastBreak {
			from := min(start, lastBreak)
			lineEnd = from + bytes.IndexByte(content[from:], '\n')
		}
		out = append(out, content[at:start]...)
		if lineEnd > 0 && content[lineEnd-1] == '\r' {
			out = append(out, withCRLF...)
		} else {
			out = append(out, replacement...)
		}
		at = start + spanWithCR(content[start:], len(old))
		plain = plain[i+len(old):]
	}
}

// spanWithCR returns how many bytes of content make n bytes when CRLF counts as one.
func spanWithCR(content []byte, n int) (size int) {
	for n > 0 {
		i := bytes.Index(content[size:min(size+n+1, len(content))], []byte("\r\n"))
		if i < 0 {
			break
		}
		size += i + 2
		n -= i + 1
	}
	return size + n
}

func lineAt(content []byte, offset int) int { return 1 + bytes.Count(content[:offset], []byte("\n")) }

// notFound says what most likely went wrong.
func notFound(content []byte, old string) error {
	err := errors.New("old does not occur in the file")
	firstLine, _, _ := strings.Cut(strings.TrimSpace(old), "\n")
	switch i := bytes.Index(content, []byte(strings.TrimSpace(firstLine))); {
	case redact.HasPlaceholder(old) || strings.Contains(old, "\uFFFD"):
		return hint.Wrap(err,
			"a placeholder for a secret or an unreadable byte is not in the file; match only the text beside it")
	case i >= 0 && firstLine != "":
		return hint.Wrap(err, "its first line is on line %d; read from there, and copy the text with its exact spacing",
			lineAt(content, i))
	}
	return hint.Wrap(err, "read the file again and copy the text exactly")
}
