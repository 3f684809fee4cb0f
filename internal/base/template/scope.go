package template

import (
	"slices"
	"strings"

	"autoclaw/internal/base/table"
)

// scope is a row, or an element of a list inside the scope around it.
type scope struct {
	table.Value
	outer *scope
	index int
	// lists is the path from the row to this element, as a column has it.
	lists string
	// variables are those of {{let}}, the latest last.
	variables []variable
	// fields keeps what loops have looked up here, since finding a field of JSON reads all of it.
	fields map[string]table.Value
	// group is nil unless this is one.
	group *group
	// leaked is set when a name is looked for beyond this scope.
	leaked bool
}

type variable struct {
	name  string
	value operand
}

// cell is a value of the table, with where it was found. Quoted text is a cell from nowhere.
type cell struct {
	table.Value
	name  string // as the template has it
	scope *scope
	field string // within the scope
}

// absent stands for a field that a JSON row lacks. It is false, and any other use of it is an error.
type absent struct {
	name  string
	scope *scope
}

func (a absent) err() error { return table.Missing(a.name, a.scope.names()) }

func isAbsent(v operand) bool {
	_, is := v.(absent)
	return is
}

// element returns the scope of one of a list's elements.
func (s *scope) element(list cell, index int, item table.Value) *scope {
	inner := &scope{Value: item, outer: s, index: index}
	if list.scope != nil {
		inner.lists = list.scope.lists + list.field + listEnd
	}
	return inner
}

// elements returns a list's items, or else a value that is true as the only one:
// PowerShell saves a list of one as the element alone.
func elements(v table.Value) []table.Value {
	items, isList := v.Items()
	if !isList && truthy(v.String()) {
		return []table.Value{v}
	}
	return items
}

func truthy(s string) bool {
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "", "false", "no", "0", "{}":
		return false
	}
	return true
}

// value is lookup for a name that is used.
func (s *scope) value(name string) (operand, error) {
	v := s.lookup(name)
	c, _ := v.(cell)
	if column, differs := c.Value.(disputed); differs {
		return nil, column.err
	}
	return v, nil
}

// lookup finds a name here, and then outwards.
func (s *scope) lookup(name string) operand {
	path := name
	inRow := false
	for at := s; at != nil; at = at.outer {
		if at.outer != nil {
			switch path {
			case ".", "this":
				return cell{at.Value, name, at, ""}
			case "@index":
				return wholeDecimal(at.index)
			case "@number":
				return wholeDecimal(at.index + 1)
			}
			if field, ok := strings.CutPrefix(path, "this."); ok {
				if v, found := table.Lookup(at.Value, field); found {
					return cell{v, name, at, field}
				}
				break
			}
			if field, ok := strings.CutPrefix(path, "../"); ok {
				path = field
				at.leaked = true
				continue
			}
		}
		for _, v := range slices.Backward(at.variables) {
			if strings.EqualFold(v.name, path) {
				return v.value
			}
		}
		if inRow && at.group != nil && !namesRows(path) {
			break // a key that one row of JSON lacks is not taken from the others
		}
		if v := at.field(path, at != s || at.group != nil); v != nil {
			return cell{v, name, at, path}
		}
		at.leaked = true
		inRow = inRow || at.outer != nil && isRow(at.Value)
	}
	switch name {
	case "true", "false":
		return name == "true"
	case ".", "this":
		if s.outer == nil {
			return cell{s.Value, name, s, ""}
		}
	}
	return absent{name, s}
}

// field returns nil if there is none of that name.
func (s *scope) field(name string, keep bool) table.Value {
	v, known := s.fields[name]
	if known {
		return v
	}
	if s.group != nil && !namesRows(name) {
		v = s.group.field(name)
	} else if field, found := table.Lookup(s.Value, name); found {
		v = field
	}
	if keep {
		if s.fields == nil {
			s.fields = map[string]table.Value{}
		}
		s.fields[name] = v
	}
	return v
}

func (s *scope) names() []string {
	if s == nil {
		return nil
	}
	names := slices.Clone(s.Names())
	for _, v := range s.variables {
		names = append(names, v.name)
	}
	for _, name := range s.outer.names() {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
