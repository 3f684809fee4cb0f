package fakemodel

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Parse reads a script. Each line is a reply, and an indented line adds to the
// reply above it. A conversation gets the replies in order, by the number of
// turns in its history, and then the last one again.
//
//	# A section is for the tasks whose user messages hold its text. The first
//	# that fits is used, or else the replies that come before any section.
//	task Check the disk
//	once status 429
//	  header Retry-After: 1
//	sh df -h
//	  say I will look.
//	call write_file {"path":"usage.txt","content":"half"}
//	say Done.
//
// The directives are:
//
//	say TEXT, think TEXT     text or reasoning; "a quoted one" can hold escapes
//	                         a reply that only says something also calls finish, where that is offered
//	prose TEXT               text that never comes with a call of finish
//	sh COMMAND               a call of execute_shell_command; can be quoted too
//	call TOOL [ARGS]         any call; ARGS is sent as it is, even if broken
//	empty                    nothing
//	finish length|refusal
//	usage PROMPT COMPLETION [CACHED]
//	status CODE [MESSAGE]    an HTTP error
//	header NAME: VALUE
//	body TEXT                the body as it is
//	delay DURATION           before the reply
//	pace DURATION            after each event
//	cut, reset, silence, keepalive, open, json    see [Fault]
//
// A reply that starts with "once" or "times N" is given so often to each task,
// and then gives way to the next, at the same step. One that starts with
// "when REGEXP" (and has its directives indented below) is given at any step
// whose last message matches; "once when REGEXP" combines the two.
//
// In text and arguments, {{step}} is the step, and {{find REGEXP}} is the first
// group of the match in the latest message that has one.
func Parse(text string) (Script, error) {
	s := &script{
		sections:    []*section{{}},
		given:       map[givenKey]int{},
		placeholder: regexp.MustCompile(`\{\{(step|find .+?)\}\}`),
	}
	for i, line := range strings.Split(text, "\n") {
		if err := s.addLine(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return s.reply, nil
}

type script struct {
	sections    []*section // the first is the default
	placeholder *regexp.Regexp

	mu    sync.Mutex
	given map[givenKey]int
}

type section struct {
	text    string
	entries []*entry
	steps   int
}

type entry struct {
	Reply
	step  int
	times int // zero is always
	when  *regexp.Regexp
}

type givenKey struct {
	entry *entry
	task  string
}

func (s *script) addLine(line string) error {
	current := s.sections[len(s.sections)-1]
	word, rest := cutWord(line)
	switch {
	case word == "" || word[0] == '#':
		return nil
	case line[0] != ' ' && line[0] != '\t':
		if word == "task" {
			s.sections = append(s.sections, &section{text: rest})
			return nil
		}
		return current.addEntry(word, rest)
	case len(current.entries) == 0:
		return errors.New("an indented line has no reply above it")
	}
	return current.entries[len(current.entries)-1].apply(word, rest)
}

func (s *section) addEntry(word, rest string) (err error) {
	e := &entry{step: s.steps + 1}
	s.entries = append(s.entries, e)
	switch word {
	case "once":
		e.times = 1
		word, rest = cutWord(rest)
	case "times":
		word, rest = cutWord(rest)
		e.times, err = strconv.Atoi(word)
		if err != nil {
			return err
		}
		word, rest = cutWord(rest)
	}
	if word == "when" {
		e.when, err = regexp.Compile(rest)
		return err
	}
	if e.times == 0 {
		s.steps++
	}
	return e.apply(word, rest)
}

func (r *Reply) apply(word, rest string) (err error) {
	if unquoted, err := strconv.Unquote(rest); err == nil && rest[0] == '"' {
		rest = unquoted
	}
	switch word {
	case "empty":
	case "say":
		r.Text += rest
	case "prose":
		r.Text += rest
		r.Plain = true
	case "think":
		r.Reasoning += rest
	case "sh":
		r.Calls = append(r.Calls, Shell(rest).Calls...)
	case "call":
		tool, args := cutWord(rest)
		r.Calls = append(r.Calls, Call{Name: tool, Args: cmp.Or(args, "{}")})
	case "finish":
		r.Finish = rest
	case "usage":
		_, err = fmt.Sscan(rest+" 0", &r.PromptTokens, &r.CompletionTokens, &r.CachedTokens)
	case "status":
		word, r.Text = cutWord(rest)
		r.Status, err = strconv.Atoi(word)
	case "header":
		name, value, _ := strings.Cut(rest, ":")
		if r.Headers == nil {
			r.Headers = map[string]string{}
		}
		r.Headers[name] = strings.TrimSpace(value)
	case "body":
		r.Body += rest
	case "delay":
		r.Delay, err = time.ParseDuration(rest)
	case "pace":
		r.Pace, err = time.ParseDuration(rest)
	default:
		r.Fault = Fault(word)
		if !slices.Contains([]Fault{Cut, Reset, Silence, KeepAlive, StayOpen, PlainJSON}, r.Fault) {
			err = fmt.Errorf("unknown directive %q", word)
		}
	}
	return err
}

func cutWord(text string) (word, rest string) {
	word, rest, _ = strings.Cut(strings.TrimSpace(text), " ")
	return word, strings.TrimSpace(rest)
}

func (s *script) reply(req *Request) Reply {
	e := s.choose(req)
	if e == nil {
		return Reply{
			Status: http.StatusBadRequest,
			Text:   fmt.Sprintf("the script has no reply for step %d of %q", req.Step, req.Task),
		}
	}
	reply := e.Reply
	reply.Text = s.expand(reply.Text, req, false)
	reply.Calls = slices.Clone(reply.Calls)
	for i, call := range reply.Calls {
		reply.Calls[i].Args = s.expand(call.Args, req, true)
	}
	return reply
}

func (s *script) choose(req *Request) *entry {
	section := s.sectionFor(req)
	s.mu.Lock()
	defer s.mu.Unlock()
	// On Chat, the note about an unusable first reply is joined to the task.
	task, _, _ := strings.Cut(req.Task, "\n\nYour reply ")
	available := func(e *entry) bool {
		if e.times == 0 {
			return true
		}
		s.given[givenKey{e, task}]++
		return s.given[givenKey{e, task}] <= e.times
	}
	for _, e := range section.entries {
		if e.when != nil && e.when.MatchString(req.Last) && available(e) {
			return e
		}
	}
	for _, e := range section.entries {
		due := e.step == req.Step || e.times == 0 && e.step == section.steps && req.Step > e.step
		if e.when == nil && due && available(e) {
			return e
		}
	}
	return nil
}

func (s *script) sectionFor(req *Request) *section {
	for _, section := range s.sections[1:] {
		if slices.ContainsFunc(req.Messages, func(m Message) bool {
			return m.Role == "user" && strings.Contains(m.Text, section.text)
		}) {
			return section
		}
	}
	return s.sections[0]
}

func (s *script) expand(text string, req *Request, inJSON bool) string {
	return s.placeholder.ReplaceAllStringFunc(text, func(placeholder string) string {
		word, pattern := cutWord(placeholder[2 : len(placeholder)-2])
		if word == "step" {
			return strconv.Itoa(req.Step)
		}
		found := find(pattern, req.Messages)
		if inJSON {
			quoted := encode(found)
			return quoted[1 : len(quoted)-1]
		}
		return found
	})
}

func find(pattern string, messages []Message) string {
	// In the arguments of "sh", the pattern has been escaped with the rest.
	if unescaped, err := strconv.Unquote(`"` + pattern + `"`); err == nil {
		pattern = unescaped
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		panic(err) // As a reply, it would let a test pass that checks nothing.
	}
	for _, m := range slices.Backward(messages) {
		if match := re.FindStringSubmatch(m.Text); match != nil {
			return match[min(1, len(match)-1)]
		}
	}
	return ""
}
