package guard

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"autoclaw/internal/base/dotenv"
	"autoclaw/internal/base/paths"
)

// survey is what a walk of a folder found.
type survey struct {
	// dotenvs are the .env files in order, and targets the files that those which are links lead to.
	dotenvs, targets []string
	// checkouts are the folders below the top that have a .git.
	checkouts []string
	expires   time.Time
	// partial is set if the walk stopped at its bound.
	partial bool
	// err is set if a folder could not be read for want of descriptors.
	err error
}

// maxSurveyed bounds a walk. It goes level by level, so what it leaves out lies deepest.
const maxSurveyed = 1_000_000

// Survey searches the task's folders for the files to guard, unless that has been done. It
// fails only for want of descriptors, and no command should start before it has succeeded.
func (r *Rules) Survey() error {
	_, err := r.survey()
	return err
}

// SurveyIsPartial reports whether the task's folders are too large to find all their .env files.
func (r *Rules) SurveyIsPartial() bool {
	return slices.ContainsFunc(r.surveys(), func(s *survey) bool { return s.partial })
}

func (r *Rules) surveys() []*survey {
	surveys, _ := r.survey() // a part of them is better than none
	return surveys
}

func (r *Rules) survey() ([]*survey, error) {
	r.surveyed.Lock()
	defer r.surveyed.Unlock()
	if r.surveyed.complete != nil {
		return r.surveyed.complete, nil
	}
	surveys := r.takeSurveys()
	for _, s := range surveys {
		if s.err != nil {
			return surveys, s.err
		}
	}
	r.surveyed.complete = surveys
	return surveys, nil
}

func (r *Rules) takeSurveys() []*survey {
	var surveys []*survey
	for _, folder := range append([]string{r.Dir}, r.Guard.AddDirs...) {
		surveys = append(surveys, r.Guard.surveys.get(folder, true, r))
	}
	for _, folder := range slices.Compact([]string{r.inCopy(r.Guard.Dir), r.Repo.Top}) {
		if folder != "" && folder != r.Dir {
			surveys = append(surveys, r.Guard.surveys.get(folder, false, r))
		}
	}
	return surveys
}

// surveyCache lets the tasks of a folder share a walk. A result lasts two hundred
// times as long as its walk took, so a large folder costs each task little.
type surveyCache struct {
	mu    sync.Mutex
	known map[surveyKey]*survey
}

type surveyKey struct {
	folder string
	deep   bool
}

func (c *surveyCache) get(folder string, deep bool, r *Rules) *survey {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := surveyKey{folder, deep}
	began := time.Now()
	if s := c.known[key]; s != nil && began.Before(s.expires) {
		return s
	}
	s, entries := r.walk(folder, deep)
	const few = 500
	if entries > few && s.err == nil {
		s.expires = time.Now().Add(min(200*time.Since(began), 10*time.Minute))
		if c.known == nil || len(c.known) > few {
			c.known = map[surveyKey]*survey{}
		}
		c.known[key] = s
	}
	return s
}

func (r *Rules) walk(top string, deep bool) (s *survey, count int) {
	s = &survey{}
	for queue := []string{top}; len(queue) > 0 && count < maxSurveyed; queue = queue[1:] {
		folder := queue[0]
		entries, err := readUnsorted(folder)
		if paths.OutOfDescriptors(err) {
			s.err = err
			break
		}
		count += len(entries)
		for _, entry := range entries {
			name := entry.Name()
			switch {
			case name == ".git" && folder != top:
				s.checkouts = append(s.checkouts, folder)
			case entry.IsDir():
				path := filepath.Join(folder, name)
				isHomeDot := folder == r.Guard.Home && name[0] == '.'
				if deep && !isDependencyFolder(name) && !isHomeDot && !r.IsClosed(path) && !isKernelFolder(path) {
					queue = append(queue, path)
				}
			case name[0] == '.' && dotenv.IsFile(name):
				s.addDotenv(filepath.Join(folder, name), entry)
			}
		}
	}
	s.partial = count >= maxSurveyed
	slices.Sort(s.dotenvs)
	return s, count
}

func (s *survey) addDotenv(path string, entry fs.DirEntry) {
	if entry.Type().IsRegular() {
		s.dotenvs = append(s.dotenvs, path)
	} else if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		s.dotenvs = append(s.dotenvs, path)
		s.targets = append(s.targets, paths.Real(path))
	}
}

func readUnsorted(folder string) ([]fs.DirEntry, error) {
	file, err := os.OpenFile(folder, os.O_RDONLY|paths.OpenNonblocking, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return file.ReadDir(maxSurveyed)
}

func isKernelFolder(path string) bool { return path == "/proc" || path == "/sys" || path == "/dev" }

func isDependencyFolder(name string) bool {
	switch name {
	case ".git", "node_modules", ".venv", "venv", ".env", "site-packages", "__pycache__", ".cache", ".terraform":
		return true
	}
	return false
}
