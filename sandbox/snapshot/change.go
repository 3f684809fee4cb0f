package snapshot

import (
	"iter"
	"slices"
)

// Change is a path that differs. Old is nil if it was made, and New if it was removed.
type Change struct {
	Path     string
	Old, New *Entry
	// Dated gives the file the modification time that New has, in place of the present.
	Dated bool
}

// Sort puts changes in the order of a tree, which every function here expects.
func Sort(changes []Change) {
	slices.SortFunc(changes, func(a, b Change) int { return comparePaths(a.Path, b.Path) })
}

// pairs yields each path of either list, with its entries there.
func pairs(before, after []Entry) iter.Seq[Change] {
	return func(yield func(Change) bool) {
		for len(before)+len(after) > 0 {
			var order int
			switch {
			case len(before) == 0:
				order = 1
			case len(after) == 0:
				order = -1
			default:
				order = comparePaths(before[0].Path, after[0].Path)
			}
			var pair Change
			if order <= 0 {
				pair.Old = &before[0]
				pair.Path = pair.Old.Path
				before = before[1:]
			}
			if order >= 0 {
				pair.New = &after[0]
				pair.Path = pair.New.Path
				after = after[1:]
			}
			if !yield(pair) {
				return
			}
		}
	}
}

// Diff lists what differs between two states of a folder. It leaves out what either has skipped.
func Diff(before, after *Tree) []Change {
	var changes []Change
	unknown := ""
	for change := range pairs(before.Entries, after.Entries) {
		if unknown != "" && isBelow(change.Path, unknown) {
			continue
		}
		oldSkipped := change.Old != nil && change.Old.Skip != NotSkipped
		newSkipped := change.New != nil && change.New.Skip != NotSkipped
		switch {
		case !oldSkipped && !newSkipped:
		case change.Old != nil && change.New != nil && change.Old.IsDir() && change.New.IsDir():
			unknown = change.Path
			if change.Old.Skip != SkipUnreadable && change.New.Skip != SkipUnreadable {
				continue
			}
		default:
			if oldSkipped {
				change.Old = nil
			}
			if newSkipped {
				change.New = nil
			}
		}
		if !Same(change.Old, change.New) {
			changes = append(changes, change.detached())
		}
	}
	return changes
}

// detached returns a change that does not keep its trees in memory.
func (c Change) detached() Change {
	if c.Old != nil {
		c.Old = new(*c.Old)
	}
	if c.New != nil {
		c.New = new(*c.New)
	}
	return c
}

// Invert returns the changes that take these back.
func Invert(changes []Change) []Change {
	inverse := make([]Change, len(changes))
	for i, change := range changes {
		inverse[i] = Change{Path: change.Path, Old: change.New, New: change.Old}
	}
	return inverse
}

// Sides returns two trees that have only the changed entries, and whose Diff is the changes.
func Sides(root string, changes []Change) (before, after *Tree) {
	empty := &Tree{Root: root}
	return empty.With(Invert(changes)), empty.With(changes)
}

// Leaves leaves out each folder that was only made or removed along with what it holds.
func Leaves(changes []Change) []Change {
	var leaves []Change
	for i, change := range changes {
		onlyFolder := change.Old == nil && change.New.IsDir() || change.New == nil && change.Old.IsDir()
		if !onlyFolder || i+1 == len(changes) || !isBelow(changes[i+1].Path, change.Path) {
			leaves = append(leaves, change)
		}
	}
	return leaves
}

// Paths returns the sorted paths of the changes' [Leaves].
func Paths(changes []Change) []string {
	paths := []string{}
	for _, change := range Leaves(changes) {
		paths = append(paths, change.Path)
	}
	slices.Sort(paths)
	return paths
}
