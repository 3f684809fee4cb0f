package confine

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/guard"
	"autoclaw/sandbox/internal/environ"
	"autoclaw/sandbox/internal/scratch"
)

// cacheFolder names the folder for the caches of a task's project: its checkout or
// else its workspace. It lasts from run to run, and no other project shares it.
func (m *Machine) cacheFolder(r *guard.Rules) string {
	project := cmp.Or(r.Repo.Top, r.Dir)
	if r.Copy != nil {
		project = paths.Rebase(project, r.Copy.Dir, r.Copy.Of)
	}
	if r.Repo.Top == "" && paths.Inside(project, m.Guard.Dir) {
		project = m.Guard.Dir
	}
	return filepath.Join(m.Guard.Scratch, fmt.Sprintf("cache-%.6x", sha256.Sum256([]byte(project))))
}

// workspaceCache makes a cache folder, and returns the variables that point build tools at it.
func (m *Machine) workspaceCache(folder string, r *guard.Rules) []string {
	variables, _ := m.caches.LoadOrStore(folder, sync.OnceValue(func() []string { return m.cacheVariables(folder, r) }))
	if !scratch.IsOwn(m.Guard.Scratch) || scratch.Touch(folder) != nil {
		return nil
	}
	return variables.(func() []string)()
}

// cacheVariables leave the user's own caches read-only, since what is in them later runs unconfined.
func (m *Machine) cacheVariables(folder string, r *guard.Rules) []string {
	env := m.environ()
	home := m.Guard.Home
	var moved environ.List
	// The operator may have made a tool's usual folder writable.
	isWritable := func(path string) bool {
		return !filepath.IsAbs(path) || r.CheckWrite(paths.Real(path)) == nil && !r.IsOverlaid(paths.Real(path))
	}
	move := func(name string, usual ...string) bool {
		own := cmp.Or(env.Get(name), env.Get(strings.ToUpper(name))) // npm reads its variables in either case
		if own != "" && isWritable(own) {
			return false
		}
		for _, path := range usual {
			if path = filepath.Join(home, path); own == "" && paths.InsideAny(paths.Real(path), m.Guard.AddDirs) {
				return false
			}
		}
		moved = append(moved, name+"="+filepath.Join(folder, strings.ToLower(name)))
		if upper := strings.ToUpper(name); upper != name && env.Get(upper) != "" {
			moved = append(moved, upper+"="+moved.Get(name))
		}
		return true
	}
	for _, name := range []string{
		"XDG_CACHE_HOME", "GOCACHE", "GOPATH", "GOMODCACHE", "npm_config_cache", "npm_package_config_node_gyp_devdir",
		"YARN_CACHE_FOLDER", "YARN_GLOBAL_FOLDER", "BUN_INSTALL_CACHE_DIR", "PIP_CACHE_DIR", "UV_CACHE_DIR",
		"CCACHE_DIR", "COMPOSER_CACHE_DIR", "NUGET_PACKAGES", "CHROME_CONFIG_HOME", "MPLCONFIGDIR",
	} {
		move(name)
	}
	// What a task installs is found after the machine's own programs.
	programs := []string{filepath.Join(cmp.Or(moved.Get("GOPATH"), env.Get("GOPATH")), "bin")}
	if env.Get("GOBIN") != "" && move("GOBIN") {
		programs = append(programs, moved.Get("GOBIN"))
	}
	if move("npm_config_prefix") {
		programs = append(programs, filepath.Join(moved.Get("npm_config_prefix"), "bin"))
	}
	if move("CARGO_HOME", ".cargo/registry") {
		programs = append(programs, filepath.Join(moved.Get("CARGO_HOME"), "bin"))
		linkSettings(cmp.Or(env.Get("CARGO_HOME"), filepath.Join(home, ".cargo")), moved.Get("CARGO_HOME"),
			"config.toml", "config", "credentials.toml")
	}
	if move("GRADLE_USER_HOME", ".gradle") {
		linkSettings(cmp.Or(env.Get("GRADLE_USER_HOME"), filepath.Join(home, ".gradle")), moved.Get("GRADLE_USER_HOME"),
			"gradle.properties", "init.gradle", "init.d")
	}
	move("MAVEN_USER_HOME", ".m2")
	separator := string(filepath.ListSeparator)
	moved = append(moved, "PATH="+cmp.Or(env.Get("PATH"), "/usr/local/bin:/usr/bin:/bin")+separator+
		strings.Join(programs, separator))

	repository := filepath.Join(home, ".m2", "repository")
	if !paths.InsideAny(paths.Real(repository), m.Guard.AddDirs) && !strings.Contains(folder+repository, " ") {
		// Maven 3.9 also reads the artifacts that the user has already downloaded.
		options := "-Dmaven.repo.local=" + filepath.Join(folder, "maven") + " -Dmaven.repo.local.tail=" + repository
		moved = append(moved, "MAVEN_OPTS="+env.Prepend("MAVEN_OPTS", " ", options).Get("MAVEN_OPTS"))
	}
	browsers := filepath.Join(cmp.Or(env.Get("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "ms-playwright")
	if env.Get("PLAYWRIGHT_BROWSERS_PATH") == "" && paths.IsFolder(browsers) {
		moved = append(moved, "PLAYWRIGHT_BROWSERS_PATH="+browsers)
	}
	if proxies := goProxyWithCache(env, home); proxies != "" {
		moved = append(moved, "GOPROXY="+proxies)
	}
	return moved
}

// linkSettings shows a tool's settings, such as its mirror, in its private home.
func linkSettings(own, private string, names ...string) {
	for _, name := range names {
		if paths.Exists(filepath.Join(own, name)) && os.MkdirAll(private, 0o700) == nil {
			_ = os.Symlink(filepath.Join(own, name), filepath.Join(private, name)) // an earlier run may have made it
		}
	}
}

// withGoSettings returns env over the variables that go env -w has saved.
func withGoSettings(env environ.List) environ.List {
	config := filepath.Join(env.Get("HOME"), ".config")
	if runtime.GOOS != "linux" {
		config, _ = os.UserConfigDir() // without it there is no such file
	}
	usual := filepath.Join(cmp.Or(env.Get("XDG_CONFIG_HOME"), config), "go", "env")
	saved, _ := paths.ReadSmallFile(cmp.Or(env.Get("GOENV"), usual))
	return append(strings.Split(string(saved), "\n"), env...)
}

// goProxyWithCache returns a GOPROXY that falls back on the modules that the user
// has already downloaded, so that a build still works offline. It is "" if there
// are none.
func goProxyWithCache(env environ.List, home string) string {
	env = withGoSettings(env)
	gopath := filepath.SplitList(cmp.Or(env.Get("GOPATH"), filepath.Join(home, "go")))[0]
	modules := cmp.Or(env.Get("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod"))
	downloads := filepath.Join(modules, "cache", "download")
	if !filepath.IsAbs(downloads) || !paths.IsFolder(downloads) {
		return ""
	}
	local := "file://" + filepath.ToSlash(downloads)
	proxies := env.Get("GOPROXY")
	if proxies == "" {
		proxies = defaultGoProxy()
	}
	if proxies == "" {
		return ""
	}
	if proxies == "off" || proxies == "direct" {
		return local + "," + proxies
	}
	if remote, ok := strings.CutSuffix(proxies, ",direct"); ok {
		return remote + "|" + local + ",direct"
	}
	return strings.TrimSuffix(proxies, ",off") + "|" + local
}

// defaultGoProxy returns the installed toolchain's own default, or "".
func defaultGoProxy() string {
	program, err := exec.LookPath("go")
	if err != nil {
		return ""
	}
	defaults, _ := paths.ReadSmallFile(filepath.Join(filepath.Dir(paths.Real(program)), "..", "go.env"))
	return environ.List(strings.Split(string(defaults), "\n")).Get("GOPROXY")
}
