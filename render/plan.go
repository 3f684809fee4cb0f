package render

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/table"
	"autoclaw/internal/base/template"
	"autoclaw/render/internal/markdown"
)

// plan is a job with its rows read and every file named.
type plan struct {
	*Job
	outputs           []string
	rows              []table.Row // nil without data
	fields            []field
	data              *template.Data
	warnings, notices []string
}

// field is an option that may hold {{column}}.
type field struct {
	name     string
	mode     template.Mode
	of       func(*Options) *string
	template *template.Template
}

func (j *Job) plan() (*plan, error) {
	p := &plan{Job: j}
	var err error
	p.data, err = template.NewData(nil, j.Locale)
	if err != nil {
		return nil, err
	}
	switch {
	case j.Combine && j.Format != PDF:
		err = hint.Wrap(fmt.Errorf("%s cannot hold several rows", j.Output), "combine them in a .pdf")
	case j.Combine && strings.Contains(j.Output, "{{"):
		err = hint.Wrap(fmt.Errorf("%s names many files, but the rows are combined", j.Output), "name one file")
	case j.DataPath != "":
		err = p.readRows()
	case j.GroupBy != "":
		err = hint.Wrap(errors.New("there are no rows to group"), "give a data file")
	case j.Combine:
		err = hint.Wrap(errors.New("there are no rows to combine"), "give a data file")
	case strings.Contains(j.Output, "{{"):
		err = hint.Wrap(fmt.Errorf("there are no rows to fill in %s", j.Output), "give a data file")
	default:
		p.outputs = []string{j.Output}
		p.warnOfTags()
	}
	if err != nil {
		return nil, err
	}
	return p, p.checkOutputs()
}

// warnOfTags notes a template that was given no data. Notes in Markdown often quote such tags.
func (p *plan) warnOfTags() {
	if p.Markdown || !strings.Contains(p.HTML, "{{") {
		return
	}
	if t, err := template.Parse("", p.HTML, template.Plain); err == nil && t.FirstTag() != "" {
		p.warnings = []string{t.FirstTag() + " was drawn as it stands, since no data file was given"}
	}
}

// parseFields returns the output path's template, and keeps those of the options.
func (p *plan) parseFields() (output *template.Template, err error) {
	p.fields = []field{
		{name: cmp.Or(p.TemplatePath, "the template"), mode: template.HTML, of: func(o *Options) *string {
			return &o.HTML
		}},
		{name: cmp.Or(p.CSSPath, "the CSS"), mode: template.CSS, of: func(o *Options) *string { return &o.CSS }},
		{name: "the header", mode: template.HTML, of: func(o *Options) *string { return &o.Page.Header }},
		{name: "the footer", mode: template.HTML, of: func(o *Options) *string { return &o.Page.Footer }},
		{name: "the title", mode: template.Plain, of: func(o *Options) *string { return &o.Page.Title }},
	}
	for i := range p.Page.Embed {
		path := func(o *Options) *string { return &o.Page.Embed[i] }
		p.fields = append(p.fields, field{name: "the file to embed", mode: template.Path, of: path})
	}
	for i := range p.fields {
		f := &p.fields[i]
		if source := f.of(&p.Options); source == &p.HTML && p.Markdown {
			f.template, err = template.ParseMarkdown(f.name, *source, markdown.ToHTML)
		} else {
			f.template, err = template.Parse(f.name, *source, f.mode)
		}
		if err != nil {
			return nil, err
		}
	}
	return template.Parse("the output path", p.Output, template.FileName)
}

func (p *plan) readRows() error {
	output, err := p.parseFields()
	if err != nil {
		return err
	}
	if err := p.readTable(output); err != nil {
		return err
	}
	p.data, err = template.NewData(p.rows, p.Locale)
	if err != nil {
		return err
	}
	for i := range p.fields {
		p.fields[i].template, err = p.fields[i].template.Bind(p.data)
		if err != nil {
			return err
		}
	}
	if p.Combine {
		p.outputs = []string{p.Output}
		return nil
	}
	output, err = output.Bind(p.data)
	if err != nil {
		return err
	}
	p.outputs = make([]string, len(p.rows))
	for i, row := range p.rows {
		p.outputs[i], err = output.Render(row)
		if err != nil {
			return p.locate(i, err)
		}
	}
	return nil
}

func (p *plan) readTable(output *template.Template) error {
	options := table.Options{
		Format: p.Table, GroupBy: p.GroupBy, Columns: output.Columns(), Optional: output.Optional(),
		Notify: func(message string) { p.notices = append(p.notices, message) },
	}
	for _, f := range p.fields {
		for _, column := range f.template.Columns() {
			if !slices.Contains(options.Columns, column) {
				options.Columns = append(options.Columns, column)
			}
		}
		options.Optional = append(options.Optional, f.template.Optional()...)
	}
	data, err := p.ReadFile(p.DataPath)
	if err != nil {
		return err
	}
	p.rows, err = table.Read(p.DataPath, data, options)
	needsGroups := p.GroupBy == "" && slices.Contains(options.Columns, table.GroupRows)
	switch {
	case err != nil && needsGroups && strings.Contains(err.Error(), `"rows"`):
		return hint.Wrap(err, "{{#each rows}} needs the rows grouped by a column (--group-by, group_by)")
	case err == nil && len(p.rows) == 0:
		return hint.Wrap(fmt.Errorf("%s has no rows", p.DataPath), "give a header line and then one line for each file")
	}
	return err
}

// checkOutputs makes sure that no file overwrites another, or an input.
func (p *plan) checkOutputs() error {
	// Letter case is ignored, as it is on macOS and Windows.
	key := func(path string) string { return strings.ToLower(filepath.Clean(path)) }
	rowOf := make(map[string]int, len(p.outputs))
	for i, path := range p.outputs {
		if first, taken := rowOf[key(path)]; taken {
			err := fmt.Errorf("%s: lines %d and %d would both be written to %s",
				p.DataPath, p.rows[first].Line, p.rows[i].Line, path)
			return hint.Wrap(err,
				"put a {{column}} that differs in the output path, "+
					"group the rows by a column (--group-by, group_by), or put all in one PDF (--combine)")
		}
		rowOf[key(path)] = i
	}
	for _, input := range append([]string{p.TemplatePath, p.CSSPath, p.DataPath}, p.Page.Embed...) {
		if _, taken := rowOf[key(input)]; taken && input != "" {
			return hint.Wrap(fmt.Errorf("the output would overwrite %s", input), "choose another output path")
		}
	}
	return nil
}

// options returns the options of file i.
func (p *plan) options(i int) (options Options, err error) {
	options = p.Options
	options.Page.Embed = slices.Clone(p.Page.Embed)
	options.Markdown = p.Markdown && p.fields == nil // the template gives HTML
	for _, f := range p.fields {
		*f.of(&options), err = f.template.Render(p.rows[i])
		if err != nil {
			break
		}
	}
	return options, err
}

// locate adds the place of row i to an error.
func (p *plan) locate(i int, err error) error {
	if err == nil || p.rows == nil {
		return err
	}
	return fmt.Errorf("%s:%d: %w", p.DataPath, template.Line(err, p.rows[i].Line), err)
}
