package layout

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"autoclaw/internal/testenv"
	"autoclaw/render/internal/chromium"
)

func TestTaffyFixturesMatchChromium(t *testing.T) {
	dir := testenv.Shared(t, "layout")
	base, err := os.ReadFile(filepath.Join(dir, "base.css"))
	if err != nil {
		t.Fatal(err)
	}
	sheet := fmt.Sprintf("@font-face{font-family:ahem;src:url(%q)}%s", filepath.ToSlash(filepath.Join(dir, "ahem.ttf")), base)
	files, _ := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	count, passed := 0, 0
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(data) {
			var c struct {
				Name, HTML string
				Boxes      []*chromium.Box
			}
			if err := json.Unmarshal(line, &c); err != nil {
				t.Fatal(err)
			}
			count++
			if diff := difference(t, sheet, c.HTML, c.Boxes); diff != "" {
				t.Errorf("%s: %s\n%s", c.Name, diff, strings.Join(strings.Fields(c.HTML), " "))
			} else {
				passed++
			}
		}
	}
	if t.Logf("%d of %d cases pass", passed, count); count == 0 {
		t.Error("there are no cases")
	}
}
