// Package media has the tools that make pictures and documents.
package media

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"autoclaw/agent"
	"autoclaw/internal/base/hint"
	"autoclaw/render"
	"autoclaw/sandbox"
)

// RenderTools returns render_image and render_pdf, which share the renderer's caches.
// What they download is kept in cacheDir, unless that is empty.
func RenderTools(renderer *render.Renderer, cacheDir string) []agent.Tool {
	return []agent.Tool{
		renderTool[imageArgs](renderer, cacheDir, "render_image",
			"Render HTML/CSS/SVG or a .md file. No scripts; URLs need fetch. Tailwind goes in tw attributes. "+
				"img src can be qr:TEXT, code128:, ean13:. data_path makes a file per row: {{col}} in template and "+
				"output_path. With group_by: {{#each rows}}..{{/each}}, {{sum(rows, a*b) | money 'EUR'}}"),
		renderTool[pdfArgs](renderer, cacheDir, "render_pdf", "Like render_image, to a paginated PDF."),
	}
}

// renderArgs are the parameters that both tools have.
type renderArgs struct {
	Template     string      `json:"template,omitempty"`
	TemplatePath string      `json:"template_path,omitempty"`
	OutputPath   string      `json:"output_path"`
	CSS          string      `json:"css,omitempty"`
	FontPaths    []string    `json:"font_paths,omitempty"`
	DataPath     string      `json:"data_path,omitempty"`
	DataOptions  dataOptions `json:"data_options,omitzero"`
	GroupBy      string      `json:"group_by,omitempty"`
	Locale       string      `json:"locale,omitempty"`
	Fetch        bool        `json:"fetch,omitempty"`
	Strict       bool        `json:"strict,omitempty"`
}

func (a renderArgs) shared() renderArgs { return a }

type imageArgs struct {
	renderArgs
	Width     int            `json:"width,omitempty" jsonschema:"1200"`
	Height    height         `json:"height,omitzero"`
	Scale     float64        `json:"scale,omitempty"`
	Format    string         `json:"format,omitempty" jsonschema:"png|jpeg|webp|svg"`
	Quality   int            `json:"quality,omitempty"`
	Animation *animationArgs `json:"animation,omitempty" jsonschema:"Plays @keyframes"`
}

// height is a number of pixels, or "auto".
type height struct {
	pixels int
	auto   bool
}

func (height) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{
		AnyOf:       []*jsonschema.Schema{{Type: "integer"}, {Type: "string"}},
		Description: "630, or auto",
	}
}

func (h *height) UnmarshalJSON(data []byte) error {
	value := strings.Trim(string(data), `"`)
	h.auto = strings.EqualFold(value, "auto")
	if !h.auto && json.Unmarshal([]byte(value), &h.pixels) != nil {
		return errors.New(`the argument "height" must be a whole number of pixels, or "auto"`)
	}
	return nil
}

type animationArgs struct {
	DurationMs int    `json:"duration_ms,omitempty"`
	FPS        int    `json:"fps,omitempty"`
	Format     string `json:"format,omitempty" jsonschema:"webp|gif|apng"`
}

func (a imageArgs) job() render.Job {
	o := render.Options{
		Format:     render.Format(a.Format),
		Width:      a.Width,
		Height:     a.Height.pixels,
		AutoHeight: a.Height.auto,
		Scale:      a.Scale,
		Quality:    a.Quality,
	}
	if a.Animation != nil {
		o.Format = render.Format(a.Animation.Format)
		milliseconds := min(max(a.Animation.DurationMs, math.MinInt32), math.MaxInt32) // More would overflow.
		duration := time.Duration(milliseconds) * time.Millisecond
		o.Animation = &render.Animation{Duration: duration, FPS: a.Animation.FPS}
	}
	return render.Job{Options: o}
}

type pdfArgs struct {
	renderArgs
	Size      string   `json:"size,omitempty" jsonschema:"a3|a4|a5|b4|b5|letter|legal|ledger"`
	Landscape bool     `json:"landscape,omitempty"`
	Margin    margin   `json:"margin,omitzero"`
	Header    string   `json:"header,omitempty"`
	Footer    string   `json:"footer,omitempty" jsonschema:"HTML; spans of class pageNumber, totalPages are filled"`
	Title     string   `json:"title,omitempty"`
	Outline   bool     `json:"outline,omitempty"`
	Combine   bool     `json:"combine,omitempty"`
	Tagged    bool     `json:"tagged,omitempty"`
	PDFA      bool     `json:"pdfa,omitempty"`
	Embed     []string `json:"embed,omitempty"`
}

func (a pdfArgs) job() render.Job {
	page := render.Page{
		Size: a.Size, Landscape: a.Landscape, Margin: render.Margin(a.Margin),
		Header: a.Header, Footer: a.Footer, Title: a.Title, Outline: a.Outline,
		Tagged: a.Tagged, PDFA: a.PDFA, Embed: a.Embed,
	}
	return render.Job{Options: render.Options{Format: render.PDF, Page: page}, Combine: a.Combine}
}

// margin is a number of pixels, or an object with a number for each side.
type margin render.Margin

func (margin) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{
		AnyOf:       []*jsonschema.Schema{{Type: "number"}, {Type: "object"}},
		Description: "px, or {top,right,bottom,left}",
	}
}

func (m *margin) UnmarshalJSON(data []byte) error {
	var pixels *float64
	if json.Unmarshal(data, &pixels) == nil {
		*m = margin{pixels, pixels, pixels, pixels}
	} else if json.Unmarshal(data, (*render.Margin)(m)) != nil {
		return errors.New(`the argument "margin" must be a number of pixels, ` +
			`or {top, right, bottom, left} with such numbers`)
	}
	return nil
}

// toolArgs are the parameters of either tool.
type toolArgs interface {
	shared() renderArgs
	// job returns what is particular to the tool.
	job() render.Job
}

func renderTool[A toolArgs](renderer *render.Renderer, cacheDir, name, description string) agent.Tool {
	run := func(ctx context.Context, env *agent.Env, args A) (agent.Output, error) {
		job := args.job()
		if err := args.shared().complete(&job, env.Sandbox); err != nil {
			return agent.Output{}, err
		}
		if args.shared().Fetch {
			downloads := &render.Downloads{Client: env.Sandbox.PageClient(""), CacheDir: cacheDir}
			job.Fetch = downloads.Fetch
		}
		return describe(renderer.Run(ctx, job))
	}
	return agent.NewTool(name, description, renderEffects[A], run)
}

func renderEffects[A toolArgs](args A) sandbox.Effects {
	a := args.shared()
	reads := slices.Concat([]string{a.TemplatePath, a.DataPath}, a.FontPaths, args.job().Page.Embed)
	reads = slices.DeleteFunc(reads, func(path string) bool { return path == "" })
	effects := sandbox.Effects{Reads: reads, Writes: []string{a.OutputPath}}
	if a.Fetch {
		effects.Fetch = "the styles, fonts and images that the template names"
	}
	return effects
}

// complete adds the shared parameters to a job, and makes it read and write through the sandbox.
func (a renderArgs) complete(job *render.Job, box *sandbox.Handle) error {
	if (a.Template == "") == (a.TemplatePath == "") {
		return hint.Wrap(errors.New("exactly one of template and template_path is needed"),
			"give the HTML itself, or its file")
	}
	job.HTML = a.Template
	job.TemplatePath = a.TemplatePath
	job.Output = a.OutputPath
	job.CSS = a.CSS
	job.Fonts = a.FontPaths
	job.DataPath = a.DataPath
	job.Table = render.TableFormat(a.DataOptions)
	job.GroupBy = a.GroupBy
	job.Locale = a.Locale
	job.Strict = a.Strict
	// The files that a template or a row names were not known when the call was judged.
	forbid := func(e sandbox.Effects) error {
		if verdict := box.Judge(e); verdict.Decision == sandbox.Deny {
			return &sandbox.Refusal{Reason: verdict.Reason}
		}
		return nil
	}
	job.ReadFile = func(path string) ([]byte, error) {
		if err := forbid(sandbox.Effects{Reads: []string{path}}); err != nil {
			return nil, err
		}
		return box.ReadFile(path)
	}
	job.WriteFile = func(path string, data []byte) error {
		if err := forbid(sandbox.Effects{Writes: []string{path}}); err != nil {
			return err
		}
		return box.WriteFile(path, data)
	}
	return nil
}

func describe(report *render.Report, err error) (agent.Output, error) {
	if report == nil || report.Summary() == "" {
		return agent.Output{}, cmp.Or(withDataOptions(err), errors.New("nothing was written"))
	}
	lines := []string{report.Summary()}
	for _, warning := range report.Warnings() {
		lines = append(lines, "warning: "+warning)
	}
	if err != nil {
		lines = append(lines, "error: "+hint.Text(err))
	}
	var files []string
	for _, file := range report.Files {
		if file.Result != nil {
			files = append(files, file.Path)
		}
	}
	return agent.Output{Text: strings.Join(lines, "\n"), Files: files, Failed: err != nil}, nil
}
