package renderbench

import (
	"embed"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

//go:embed files
var files embed.FS

// The kinds of job, as the Takumi script names them.
const (
	still    = "still"
	animated = "animated"
	pdf      = "pdf"
)

// job is one template rendered to one format.
type job struct {
	name, template, extension, kind string
	rows                            int // in the long run
	// The goals, as shares of the best peer's figure; zero for none.
	furtherCPU, processCPU, size float64
}

// The goals for a PNG card.
const (
	furtherGoal = 1 / 2.5
	processGoal = 1.0 / 4
)

// cardSets are realistic cards. The renderer is profiled on the first set only, so that the second measures it fairly.
var cardSets = []string{"tuned", "unseen"}

func jobs() []job {
	all := formatJobs()
	for _, set := range cardSets {
		paths, _ := fs.Glob(files, "files/"+set+"-*.html") // the pattern is valid
		for _, path := range paths {
			template := filepath.Base(path)
			name := strings.Replace(strings.TrimSuffix(template, ".html"), "-", " ", 1) + ", PNG"
			all = append(all, job{name, template, "png", still, cardRows, furtherGoal, processGoal, 1.5})
		}
	}
	return all
}

// fonts returns patterns for the font files that Takumi needs for a job, beside its own.
func (j job) fonts() []string {
	const cjk, emoji = "noto/NotoSansCJK-Regular.ttc", "noto/NotoColorEmoji.ttf"
	return map[string][]string{
		"invoice.html":        {"liberation*/LiberationSans-Regular.ttf", "liberation*/LiberationSans-Bold.ttf"},
		"tuned-japanese.html": {cjk},
		"tuned-leaders.html":  {cjk},
		"unseen-seminar.html": {cjk},
		"tuned-post.html":     {emoji},
		"unseen-recipe.html":  {emoji},
	}[j.template]
}

func formatJobs() []job {
	return []job{
		{"flat card, PNG", "flat.html", "png", still, 61, furtherGoal, processGoal, 1.5},
		{"gradient card, PNG", "gradient.html", "png", still, 41, furtherGoal, processGoal, 1.5},
		{"flat card, JPEG", "flat.html", "jpeg", still, 41, 0.5, 1.0 / 3, 1.5},
		{"gradient card, JPEG", "gradient.html", "jpeg", still, 41, 0.5, 1.0 / 3, 1.5},
		{"flat card, WebP", "flat.html", "webp", still, 41, 0.5, 0, 0},
		{"gradient card, WebP", "gradient.html", "webp", still, 21, 0.5, 0, 0},
		{"30 frames, WebP", "animated.html", "webp", animated, 4, 0.5, 0, 0},
		{"30 frames, APNG", "animated.html", "apng", animated, 4, 0.5, 0, 0},
		{"30 frames, GIF", "animated.html", "gif", animated, 4, 0.5, 0, 0},
		{"100-row invoice, PDF", "invoice.html", "pdf", pdf, 21, 1.0 / 8, 1.0 / 20, 1},
	}
}

// writeFiles puts the templates, their pictures and the Takumi script in dir.
func writeFiles(dir string) error {
	entries, err := fs.ReadDir(files, "files")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		data, err := files.ReadFile("files/" + entry.Name())
		if err != nil {
			return err
		}
		text := strings.Replace(string(data), "<!-- lines -->", invoiceLines(100), 1)
		if err := os.WriteFile(filepath.Join(dir, entry.Name()), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return writePictures(dir)
}

// phrase returns n words drawn at random.
func phrase(random *rand.Rand, n int) string {
	words := strings.Fields(`build faster queue review shipping quiet budget harbor signal winter
		pipeline garden metric launch careful window journey pocket explain value project zero`)
	picked := make([]string, n)
	for i := range picked {
		picked[i] = words[random.IntN(len(words))]
	}
	text := strings.Join(picked, " ")
	return strings.ToUpper(text[:1]) + text[1:]
}

// japanese returns n words drawn at random.
func japanese(random *rand.Rand, n int) string {
	words := strings.Fields(`開発を 速くする 設計の 基本と 品質 テストで 学ぶ 運用 データの 移行 予算を 守る 冬の港 計画 画面に 表示する
		はじめての 自動化 障害から 復旧 性能 改善の 記録`)
	var text strings.Builder
	for range n {
		text.WriteString(words[random.IntN(len(words))])
	}
	return text.String()
}

func invoiceLines(n int) string {
	random := rand.New(rand.NewPCG(1, 1))
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, `<tr><td>A{{n}}-%03d</td><td>%s</td>`+
			`<td class="number">%d</td><td class="number">$%d.{{n}}</td></tr>`+"\n",
			i, phrase(random, 4), 1+random.IntN(20), random.IntN(900))
	}
	return out.String()
}

// rows returns n lines of JSON, each with different text.
func rows(n int) []byte {
	random := rand.New(rand.NewPCG(2, 2))
	var out []byte
	for i := range n {
		out = fmt.Appendf(out, `{"n":"%d","title":%q,"amount":"%d",`, i+1, phrase(random, 8), 1000+random.IntN(9000))
		out = fmt.Appendf(out, `"name":%q,"summary":%q,"body":%q,"japanese":%q,`,
			phrase(random, 2), phrase(random, 18), phrase(random, 70), japanese(random, 8))
		out = fmt.Appendf(out, `"level":"%d","photo":"photo-%d.jpg","avatar":"avatar-%[2]d.jpg"}`+"\n",
			10+random.IntN(90), i%cardRows)
	}
	return out
}
