package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"autoclaw/internal/app"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/cli/command"
	"autoclaw/render"
	"autoclaw/sandbox"
)

type renderFlags struct {
	job        render.Job
	animation  render.Animation
	margin     float64
	fetch, yes bool
	network    app.SandboxOptions
	project    projectFlags
}

func renderCommand() *command.Command {
	f := &renderFlags{margin: render.DefaultMargin, animation: render.Animation{FPS: render.DefaultFPS}}
	f.job.Options = render.Options{
		Width: render.DefaultWidth, Scale: 1, Quality: render.DefaultQuality,
	}
	return &command.Command{
		Name: "render", Usage: "render HTML or Markdown to an image, a PDF or an animation, with no model",
		ArgsUsage: "FILE -o OUT", Flags: f.flags(), Action: f.run,
	}
}

const pdfGroup = "PDFs"

func (f *renderFlags) flags() []command.Flag {
	job := &f.job
	own := []command.Flag{
		command.String(&job.Output, "output", "write `FILE`: .png, .jpg, .webp, .svg, .pdf, .gif or .apng").Short("o"),
		command.String(&job.CSSPath, "css", "apply the style sheet in `FILE` too"),
		command.Strings(&job.Fonts, "font", "add the font in `FILE`"),
		command.Bool(&job.Markdown, "markdown", "read the template as Markdown, as a .md file is"),
		command.Bool(&job.Strict, "strict", "make a warning an error, and write no file that has one"),
	}
	data := command.Group("Data",
		command.String(&job.DataPath, "data",
			"make a file for each row of `FILE` (CSV, XLSX, JSON), with {{column}} in the template and the path"),
		command.String(&job.GroupBy, "group-by",
			"make one file of the rows that agree in `COLUMN`, and list them with {{#each rows}}"),
		command.Bool(&job.Combine, "combine", "put all rows in one PDF"),
		command.String(&job.Locale, "locale", "read and write numbers and dates as in `TAG`, such as de-DE"),
	)
	data = append(data, command.Group("Data", tableFlags(&job.Table)...)...)
	images := command.Group("Images and animations",
		command.Int(&job.Width, "width", "an image's width in `PX`"),
		command.Func("height", "an image's height in `PX` (default 630), or auto to fit the content", f.setHeight),
		command.Float(&job.Scale, "scale", "draw `N` pixels for each CSS pixel"),
		command.Int(&job.Quality, "quality", "a JPEG's quality `N`, from 1 to 100"),
		command.Duration(&f.animation.Duration, "duration",
			"play the CSS animations for `DURATION`, such as 2s (default 1s)"),
		command.Int(&f.animation.FPS, "fps", "draw `N` frames a second"),
	)
	pdfs := command.Group(pdfGroup,
		command.String(&job.Page.Size, "size", "the `PAPER`: a3, a4 (default), a5, b4, b5, letter, legal or ledger"),
		command.Bool(&job.Page.Landscape, "landscape", "turn the paper"),
		command.Float(&f.margin, "margin", "the pages' margins in `PX`"),
		command.String(&job.Page.Header, "header", "put `HTML` above each page"),
		command.String(&job.Page.Footer, "footer",
			"put `HTML` below each page; spans of class pageNumber and totalPages are filled in"),
		command.String(&job.Page.Title, "title", "give the PDF the title `TEXT`"),
		command.Bool(&job.Page.Outline, "outline", "make bookmarks of the headings"),
		command.Bool(&job.Page.Tagged, "tagged", "add the structure that screen readers need (PDF/UA-1)"),
		command.Bool(&job.Page.PDFA, "pdfa", "write PDF/A-3b, for archives and electronic invoices"),
		command.Strings(&job.Page.Embed, "embed", "attach `FILE`, such as factur-x.xml"),
	)
	network := command.Group("Network",
		command.Bool(&f.fetch, "fetch", "download remote styles, fonts and images, once, into a cache"),
		command.Bool(&f.yes, "yes", "let --fetch reach loopback and private addresses").Short("y"),
		f.project.setting("allowHosts", "allow-host", "let --fetch reach only `HOST`, such as *.example.com"),
		command.Bool(&f.network.NoNetwork, "no-network", "let --fetch use only its cache"),
	)
	return slices.Concat(own, data, images, pdfs, network)
}

func (f *renderFlags) setHeight(text string) error {
	pixels, err := strconv.Atoi(text)
	f.job.Height = pixels
	f.job.AutoHeight = strings.EqualFold(text, "auto")
	if !f.job.AutoHeight && (err != nil || pixels == 0) {
		return hint.Wrap(fmt.Errorf("--height cannot be %s", text), "give a positive number, or auto")
	}
	return nil
}

func (f *renderFlags) run(c *command.Context) error {
	if err := f.check(c); err != nil {
		return err
	}
	if !f.fetch {
		return f.render(c)
	}
	cfg, err := f.project.loadConfig(consoleOf(c))
	if err != nil {
		return err
	}
	if f.yes {
		f.network.Approval = sandbox.ApproveAll
	}
	downloads, err := app.OpenDownloads(cfg, f.network)
	if err != nil {
		return err
	}
	f.job.Fetch = downloads.Fetch
	return f.render(c)
}

func (f *renderFlags) render(c *command.Context) error {
	job := f.job
	job.WriteFile = func(path string, data []byte) error {
		return writeFile(path, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
	}
	deferCollection(job.DataPath == "" && strings.EqualFold(filepath.Ext(job.Output), ".pdf"))
	named := []string{job.TemplatePath, job.CSSPath, job.DataPath}
	files := renderFiles{named: slices.Concat(named, job.Fonts, job.Page.Embed)}
	job.ReadFile = files.read
	report, err := render.New().Run(c.Context, job)
	if report != nil {
		con := consoleOf(c)
		for _, warning := range report.Warnings() {
			con.warn("warning: " + warning)
		}
		if summary := report.Summary(); summary != "" {
			con.stdout.println(summary)
		}
	}
	return err
}

// check refuses values that cannot work, and completes the job.
func (f *renderFlags) check(c *command.Context) error {
	job := &f.job
	job.TemplatePath = c.First()
	if len(c.Args) != 1 || job.TemplatePath == "" || job.Output == "" {
		return hint.Wrap(errors.New("render needs one HTML or Markdown file and an output"),
			"usage: autoclaw render card.html -o card.png")
	}
	if name := f.zeroFlag(); name != "" {
		return hint.Wrap(fmt.Errorf("--%s cannot be 0", name), "give a positive number, or leave the flag out")
	}
	format, _ := render.ParseFormat(filepath.Ext(job.Output)) // The job reports a bad extension.
	for _, given := range c.Given {
		if given.Group == pdfGroup && format != "" && format != render.PDF {
			return hint.Wrap(fmt.Errorf("--%s does not apply to %s", given.Name, job.Output),
				"it is for a PDF; size an image with --width and --height")
		}
	}
	if format == render.PDF && (c.FirstSet(&job.Width, &job.Scale) != "" || job.Height != 0) {
		consoleOf(c).warn("warning: --width, --height and --scale do not apply to a PDF; " +
			"use --size, or @page { size: … }")
	}
	if c.IsSet(&f.margin) {
		job.Page.Margin = render.EvenMargin(f.margin)
	}
	if c.IsSet(&f.animation.Duration) || c.IsSet(&f.animation.FPS) {
		job.Animation = &f.animation
	}
	return nil
}

// zeroFlag names a flag that is 0, which the renderer would take for the default.
func (f *renderFlags) zeroFlag() string {
	switch {
	case f.job.Width == 0:
		return "width"
	case f.job.Scale == 0:
		return "scale"
	case f.job.Quality == 0:
		return "quality"
	case f.animation.FPS == 0:
		return "fps"
	}
	return ""
}
