package confine

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/internal/monitor"
	"autoclaw/sandbox/internal/supervisor"
)

// makePlan says how the session's mechanism enforces its rules.
func (s *Session) makePlan() supervisor.Plan {
	m := s.machine
	r := s.rules
	plan := supervisor.Plan{
		Namespaces: s.by == namespaces, Landlock: s.by == landlock, Anywhere: r.Anywhere,
		OwnNetwork: s.noNetwork || m.Proxy != nil, Aside: r.Output, Temp: r.Temp,
	}
	if s.by == unconfined || r.Anywhere {
		return plan
	}
	isAbstract := func(name string) bool { return strings.HasPrefix(name, "@") }
	plan.ScopeSignals = !m.AllowSignals
	plan.ScopeAbstractNames = !slices.ContainsFunc(m.AllowSockets, isAbstract)
	closedSockets, openSockets := s.sockets()
	plan.ClosedSockets = closedSockets

	guarded := s.guardedPaths()
	s.controls = guarded.controls
	s.homeCovered = guarded.home
	plan.Watches, plan.Settings = s.watches(guarded)
	plan.Lasting = s.lastingFolders()
	plan.Monitor = monitor.Options{Connects: true, Signals: plan.ScopeSignals, Probes: !r.ReadOnly && !s.writesTmp()}
	switch {
	case s.by.mounts():
		plan.Mounts = s.mounts(guarded, slices.Concat(openSockets, closedSockets))
		if r.Overlay != nil {
			plan.Overlay = m.Guard.Temp
		}
	case s.by == landlock:
		plan.Writable = r.Writable
		if !r.ReadOnly {
			// Semaphores live in /dev/shm: Python's multiprocessing needs it.
			plan.Writable = append(slices.Clip(r.Writable), "/dev/shm")
		}
		plan.Closed = append(s.landlockClosed(), s.closedDotenvs(true)...)
		plan.Opened = append(slices.Clip(r.Opened), r.Dir)
		plan.Opened = append(plan.Opened, m.Guard.AddDirs...)
		plan.FixedModes = r.ReadOnly
		s.monitorsLookers = s.needsReadsMonitored(plan.Closed)
	}
	// Where the survey left off, a .env file is found for redaction when it is opened.
	s.monitorsLookers = s.monitorsLookers || r.SurveyIsPartial()
	// A mount closes a .env file in silence, and many programs then go on as if there were none.
	isDotenv := func(mount supervisor.Mount) bool {
		return mount.Kind == supervisor.MountClosed && !r.IsClosed(mount.Source)
	}
	plan.Monitor.Reads = s.monitorsLookers || slices.ContainsFunc(plan.Mounts, isDotenv)
	return plan
}

// landlockClosed returns the paths that Landlock can close: those outside the
// folders where the task makes files, since it closes one by listing its siblings.
func (s *Session) landlockClosed() []string {
	r := s.rules
	temp := r.Guard.Temp
	return slices.DeleteFunc(slices.Clone(r.Closed), func(path string) bool {
		return slices.ContainsFunc(r.Writable, func(folder string) bool {
			// Credentials below the temporary folder are worth the trouble.
			return paths.Inside(path, folder) && (folder != temp || folder == r.Dir || path == r.Guard.Scratch)
		})
	})
}

// closedDotenvs returns the .env files that have autoclaw's own key, or only those outside the writable folders.
func (s *Session) closedDotenvs(outsideWritable bool) []string {
	r := s.rules
	return slices.DeleteFunc(r.Dotenvs(), func(path string) bool {
		return r.CheckRead(path) == nil || outsideWritable && paths.InsideAny(path, r.Writable)
	})
}

// mounts returns what to mount, parents first.
func (s *Session) mounts(guarded guardedPaths, sockets []string) []supervisor.Mount {
	r := s.rules
	mounts := make([]supervisor.Mount, 0, len(r.Writable)+len(guarded.mounted)+len(r.Opened)+len(r.Closed)+1)
	add := func(kind supervisor.MountKind, list ...string) {
		for _, path := range list {
			inOriginal := r.ShowsCopy && paths.Inside(path, r.Copy.Of) && !paths.Inside(path, r.Copy.Dir)
			switch {
			case !inOriginal:
				mounts = append(mounts, supervisor.Mount{Kind: kind, Path: path, Source: path})
			case kind == supervisor.MountClosed:
				at := paths.Rebase(path, r.Copy.Of, r.Copy.Original)
				mounts = append(mounts, supervisor.Mount{Kind: kind, Path: at, Source: path})
			}
			if shown := r.Shown(path); shown != path {
				mounts = append(mounts, supervisor.Mount{Kind: kind, Path: shown, Source: path})
			}
		}
	}
	for _, folder := range r.Writable {
		if folder != r.Guard.Temp || r.Overlay == nil {
			add(supervisor.MountWritable, folder)
		}
	}
	add(supervisor.MountReadOnly, r.Foreign...)
	add(supervisor.MountGuarded, guarded.mounted...)
	for _, path := range r.Opened {
		isOriginal := r.ShowsCopy && path == r.Copy.Original
		isCovered := paths.InsideAny(path, r.Closed) || r.ShowsCopy && path == r.Copy.Dir
		if !isOriginal && (isCovered || r.Overlay != nil && paths.Inside(path, r.Guard.Temp)) {
			add(supervisor.MountReadOnly, path)
		}
	}
	if r.ShowsCopy {
		original := supervisor.Mount{Kind: supervisor.MountReadOnly, Path: r.Copy.Original, Source: r.Copy.Of}
		mounts = append(mounts, original)
	}
	for _, path := range r.Closed {
		if r.IsClosed(path) && !r.IsClosed(filepath.Dir(path)) {
			add(supervisor.MountClosed, path)
		}
	}
	add(supervisor.MountClosed, s.closedDotenvs(false)...)
	// A socket cannot be reached through an overlay. A closed one is then covered, but not for the check.
	for _, path := range sockets {
		if r.IsOverlaid(path) {
			add(supervisor.MountReadOnly, path)
		}
	}
	if r.ReadOnly && paths.Inside(r.Dir, "/dev") {
		add(supervisor.MountReadOnly, r.Dir)
	}
	// Only a plan with a mount confines files.
	mounts = append(mounts, supervisor.Mount{Kind: supervisor.MountReadOnly})
	slices.SortStableFunc(mounts, func(a, b supervisor.Mount) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), int(b.Kind-a.Kind))
	})
	return slices.CompactFunc(mounts, func(a, b supervisor.Mount) bool { return a.Path == b.Path })
}
