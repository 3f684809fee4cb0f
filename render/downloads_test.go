package render_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"autoclaw/render"
)

func TestRemoteFilesAreDownloadedOnce(t *testing.T) {
	var mu sync.Mutex
	var asked []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		asked = append(asked, r.URL.Path)
		mu.Unlock()
		switch r.URL.Path {
		case "/css/main.css":
			fmt.Fprint(w, `@import "more.css";
				p { background: url(../dot.svg), url(/dot.svg), url(file:///local.png) }`)
		case "/css/more.css":
			fmt.Fprint(w, `p { margin: 0; height: 77px }`)
		case "/dot.svg":
			fmt.Fprint(w, `<svg width="1" height="1"/>`)
		case "/login.png":
			fmt.Fprint(w, `<!doctype html><p>Sign in`)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	html := `<link rel=stylesheet href="SERVER/css/main.css"><p>{{n}}` +
		`<img src="SERVER/no.png"><img src="SERVER/login.png">`
	cache := t.TempDir()
	run := func() *render.Report {
		downloads := &render.Downloads{Client: server.Client(), CacheDir: cache}
		options := render.Options{HTML: strings.ReplaceAll(html, "SERVER", server.URL), AutoHeight: true, Width: 900}
		options.Fetch = downloads.Fetch
		options.ReadFile = func(path string) ([]byte, error) {
			if path != "rows.csv" {
				t.Errorf("%s was read", path)
				return nil, os.ErrNotExist
			}
			return []byte("n\n1\n2\n3\n4\n"), nil
		}
		discard := func(string, []byte) error { return nil }
		job := render.Job{Options: options, DataPath: "rows.csv", Output: "{{n}}.png", WriteFile: discard}
		return must(render.New().Run(t.Context(), job))
	}
	report := run()
	slices.Sort(asked)
	if got := fmt.Sprint(asked); got != "[/css/main.css /css/more.css /dot.svg /login.png /no.png]" {
		t.Errorf("asked for %s", got)
	}
	warnings := fmt.Sprint(report.Warnings())
	if report.Files[0].Height != 77 || !strings.Contains(warnings, "404") || !strings.Contains(warnings, "a web page") {
		t.Errorf("the height is %d, with warnings %s", report.Files[0].Height, warnings)
	}
	server.Close()
	if height := run().Files[3].Height; height != 77 {
		t.Errorf("from the cache, the height is %d", height)
	}
}

func TestImagesAreDownloadedTogetherAndOnce(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(3) // a fourth call would panic
	fetch := func(context.Context, string) ([]byte, error) {
		arrived.Done()
		arrived.Wait()
		return []byte(`<svg width="9" height="9"></svg>`), nil
	}
	const html = `<img src=//a.test/1><img src=//a.test/2><img src=//a.test/1><img src=https://a.test/3>`
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	result, err := render.New().Render(ctx, render.Options{HTML: html, Fetch: fetch})
	if err != nil || result.Warnings != nil {
		t.Errorf("got %v, %v", result, err)
	}
}
