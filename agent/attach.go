package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/internal/base/document"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/internal/base/textenc"
)

// A task with more answers than these, or longer ones, gets them as a file.
const (
	maxInlineInputs     = 50
	maxInlineInputBytes = 64 << 10
)

// Attachment is a file as the model gets it.
type Attachment struct {
	Name string `json:"name"`
	// Text is the file's content, or else describes File.
	Text string `json:"text"`
	// File is an image, or a PDF that has no text.
	File *Image `json:"file,omitempty"`
}

// CheckAttachment returns an error for a file that cannot be attached, whatever it holds.
func CheckAttachment(path string, info fs.FileInfo) error {
	switch {
	case !info.Mode().IsRegular():
		return hint.Wrap(fmt.Errorf("cannot attach %s: it is not a file", path), "attach each file by its name")
	case info.Size() > document.MaxSize:
		err := fmt.Errorf("cannot attach %s: it is larger than the limit of %d MB", path, document.MaxSize>>20)
		return hint.Wrap(err, "name it in the task, and let the model read the parts that it needs")
	}
	return nil
}

// Files reads files as a sandbox allows. A *sandbox.Handle is one.
type Files interface {
	Stat(name string) (fs.FileInfo, error)
	ReadFile(name string) ([]byte, error)
}

// WithAttachments returns the task with the files in Attach read into Attachments.
func (t Task) WithAttachments(box Files, redact func(string) string) (Task, error) {
	t.Attachments = slices.Clip(t.Attachments)
	for _, path := range t.Attach {
		info, err := box.Stat(path)
		if err != nil {
			return t, fmt.Errorf("cannot attach %s: %w", path, err)
		}
		if err := CheckAttachment(path, info); err != nil {
			return t, err
		}
		attachment, err := readAttachment(box, path)
		if err != nil {
			return t, fmt.Errorf("cannot attach %s: %w", path, err)
		}
		attachment.Name = redact(filepath.Base(path))
		attachment.Text = redact(attachment.Text)
		t.Attachments = append(t.Attachments, attachment)
	}
	t.Attach = nil
	return t, nil
}

func readAttachment(box Files, path string) (Attachment, error) {
	data, err := box.ReadFile(path)
	if err != nil {
		return Attachment{}, err
	}
	if document.IsImage(data) {
		picture, err := document.ReadImage(data)
		if err != nil {
			return Attachment{}, fmt.Errorf("it is %w", err)
		}
		return Attachment{Text: picture.Description, File: &Image{picture.MediaType, picture.Data}}, nil
	}
	content, scan, err := document.TextOrScan(data)
	switch {
	case scan:
		return Attachment{Text: content, File: &Image{document.PDFType, data}}, nil
	case !errors.Is(err, document.ErrOtherKind):
		return Attachment{Text: content}, err
	}
	decoded, err := textenc.Decode(filepath.Base(path), data)
	if err != nil && bytes.IndexByte(data, 0) >= 0 {
		return Attachment{}, hint.Wrap(errors.New("it is a binary file of an unknown kind, or a damaged one"),
			"attach text, a PDF, a DOCX or XLSX file, or a PNG, JPEG, GIF or WebP image")
	}
	return Attachment{Text: string(decoded)}, err
}

// materials is what a task comes with: the answers of those that it needs, and its attachments.
type materials struct {
	// text goes before the task's own.
	text      string
	files     []Image
	fileNames []string
	// saved says where each part is that was too long for the prompt.
	saved []string
}

// gatherMaterials keeps in files what would crowd the prompt, if the model can read files.
func (r *run) gatherMaterials() (materials, error) {
	var m materials
	var parts []string
	// add puts a part in the prompt, or else where the model can find it.
	add := func(inline func() string, tooLong bool, content, description string) {
		if tooLong && r.readsFiles() {
			if path := r.box.Save(content); path != "" {
				where := fmt.Sprintf("The file %s has %s.", path, description)
				m.saved = append(m.saved, where)
				parts = append(parts, where)
				return
			}
		}
		parts = append(parts, inline())
	}
	if inputs := r.task.Inputs; len(inputs) > 0 {
		inline := func() string { return inputsText(inputs) }
		tooLong := len(inputs) > maxInlineInputs || len(inline()) > maxInlineInputBytes
		add(inline, tooLong, inputsAsLines(inputs), describeInputs(inputs))
	}
	task, err := r.task.WithAttachments(r.box.Here(), r.redact)
	if err != nil {
		return m, err
	}
	room := r.window * bytesPerToken / 2
	for _, a := range task.Attachments {
		if !r.resumed && r.hasSeen(a) {
			continue
		}
		if a.File != nil {
			m.fileNames = append(m.fileNames, fmt.Sprintf("%s (%s)", a.Name, a.Text))
			m.files = append(m.files, *a.File)
		}
		tooLong := len(a.Text) > room
		if !tooLong {
			room -= len(a.Text)
		}
		description := fmt.Sprintf("the text of the attachment %q, which is too long to show here", a.Name)
		add(func() string { return attachmentText(a) }, tooLong, a.Text, description)
	}
	m.text = r.redact(text.Valid(text.Paragraphs(parts...)))
	return m, nil
}

// hasSeen reports whether an earlier turn of the conversation had the same attachment.
func (r *run) hasSeen(a Attachment) bool {
	sameFile := func(file Image) bool { return bytes.Equal(file.Data, a.File.Data) }
	return slices.ContainsFunc(r.state.Messages, func(m Message) bool {
		return strings.Contains(m.Text, attachmentText(a)) && (a.File == nil || slices.ContainsFunc(m.Images, sameFile))
	})
}

func (r *run) readsFiles() bool {
	return slices.ContainsFunc(r.specs, func(spec ToolSpec) bool {
		return spec.Name == "read_file" || spec.Name == "execute_shell_command"
	})
}

// remindOfFiles tells a resumed task where its long materials are now.
func (r *run) remindOfFiles(ctx context.Context) error {
	for _, where := range r.materials.saved {
		if !slices.ContainsFunc(r.state.Messages, func(m Message) bool { return strings.Contains(m.Text, where) }) {
			return r.note(ctx, strings.Join(r.materials.saved, "\n"))
		}
	}
	return nil
}

// explainRefusal names the attachments that may be why a provider refused a request.
func (r *run) explainRefusal(err error) error {
	failure, ok := errors.AsType[*ModelError](err)
	if !ok || failure.Cause != CauseBadRequest || r.materials.fileNames == nil {
		return err
	}
	explained := fmt.Errorf("%w; the request had %s", err, strings.Join(r.materials.fileNames, ", "))
	remedy := cmp.Or(failure.Remedy, "use a model that can see such files, or attach their text")
	return hint.Wrap(explained, "%s", remedy)
}

func attachmentText(a Attachment) string {
	return fmt.Sprintf("<attachment %q>\n%s\n</attachment>", a.Name, a.Text)
}

func inputsText(inputs []Input) string {
	var parts []string
	for _, input := range inputs {
		if input.Failure == "" {
			parts = append(parts, fmt.Sprintf("<answer of the earlier task %q>\n%s\n</answer>", input.ID, input.Answer))
			continue
		}
		parts = append(parts, fmt.Sprintf("<the earlier task %q did not complete>\n%s\n</the earlier task>",
			input.ID, text.Paragraphs(input.Failure, input.Answer)))
	}
	return text.Paragraphs(parts...)
}

func inputsAsLines(inputs []Input) string {
	var lines strings.Builder
	for _, input := range inputs {
		line, _ := durable.JSONLine(input) // It has only strings.
		lines.Write(line)
	}
	return lines.String()
}

func describeInputs(inputs []Input) string {
	description := fmt.Sprintf(`the answers of the %d earlier tasks, as JSON Lines with "id" and "answer"`, len(inputs))
	failed := 0
	for _, input := range inputs {
		if input.Failure != "" {
			failed++
		}
	}
	if failed > 0 {
		description += fmt.Sprintf(`; the %d that did not complete also have "failure"`, failed)
	}
	return description
}
