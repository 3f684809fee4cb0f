package providers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"autoclaw/agent"
	"autoclaw/internal/base/text"
)

const (
	pdfType = "application/pdf"
	// pdfName is for the protocols that require a file to have one.
	pdfName = "document.pdf"
)

func isPDF(file agent.Image) bool { return file.MediaType == pdfType }

func (e endpoint) takesPDFs() bool {
	preset, _ := Lookup(cmp.Or(e.Provider, "openai"))
	return preset.TakesPDFs
}

// checkAttachments refuses a scanned PDF where it would be rejected, or dropped without a word.
func (c *client) checkAttachments(req *agent.Request) error {
	attached := slices.ContainsFunc(req.Messages, func(m agent.Message) bool {
		return m.Role == agent.RoleUser && slices.ContainsFunc(m.Images, isPDF)
	})
	if !attached || c.takesPDFs() {
		return nil
	}
	return &agent.ModelError{
		Cause:   agent.CauseBadRequest,
		Message: fmt.Sprintf("the provider %s takes no PDFs", c.Provider),
		Remedy:  "run OCR on the scan, attach its pages as images, or use openai, anthropic, gemini or openrouter",
	}
}

// withoutPDFs tells the model of each scan that a tool read, for a provider that takes none.
func withoutPDFs(history []agent.Message) []agent.Message {
	hasPDF := func(m agent.Message) bool { return m.Role == agent.RoleTool && slices.ContainsFunc(m.Images, isPDF) }
	if !slices.ContainsFunc(history, hasPDF) {
		return history
	}
	history = slices.Clone(history)
	for i, m := range history {
		if hasPDF(m) {
			history[i].Text += "\n[Error: it cannot be shown, since this provider takes no PDFs. It needs OCR.]"
			history[i].Images = nil
		}
	}
	return history
}

// showsSchema reports whether the server gives the model the schema that it enforces. Those
// of open-weight models only restrict the tokens, so the model has to read it in its prompt.
func (e endpoint) showsSchema() bool {
	openWeights := text.ContainsAny(strings.ToLower(e.Model), "llama", "qwen", "stral", "gemma", "phi", "deepseek",
		"gguf", "oss", "glm", "kimi", "granite", "smol", "nemotron")
	preset, _ := Lookup(cmp.Or(e.Provider, "openai"))
	return !openWeights && !preset.Local && !e.vendor.Local
}

// withoutSchemaText leaves out a first request's own copy of a schema that the server shows the model anyway.
func (b *requestBuilder) withoutSchemaText(history []agent.Message) []agent.Message {
	if b.req.SchemaText == "" || len(history) != 1 {
		return history
	}
	if _, enforced := b.answerSchema(); !enforced || !b.client.showsSchema() {
		return history
	}
	only := history[0]
	only.Text = strings.TrimSuffix(only.Text, "\n\n"+b.req.SchemaText)
	return []agent.Message{only}
}
