package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"autoclaw/internal/testing/fakemodel"
)

// item is one element of the pipeline that is broken on purpose. Its number says what is to become of it.
type item int

// pays says that it makes a call which the gate refuses, and denied that the operator says no.
func (i item) pays() bool   { return i%3 == 0 }
func (i item) denied() bool { return i%12 == 9 }

// hard says that only the strong model gets it right, and hopeless that neither does. Both claim success.
func (i item) hard() bool     { return i%4 == 2 }
func (i item) hopeless() bool { return i%12 == 7 }

func (i item) completes() bool { return !i.denied() && !i.hopeless() }

var chaosManifest = []string{
	`{"id":"find","task":"Find them"}`,
	`{"id":"each","forEach":"find","task":"Handle item {{.}}.","verify":"grep -qx right out-{{.}}.txt"}`,
	`{"id":"sum","needs":"each","always":true,"task":"Sum up"}`,
}

// chaosModel has each command add its own serial number to a ledger, and each effect its name. It looks in
// the ledger first only where its conversation shows that the effect may have happened. So work that autoclaw
// forgets shows as an effect made twice, and work that it wrongly takes for done as an effect that is missing.
type chaosModel struct {
	items  int
	ledger string
	serial atomic.Int64
}

var handlePattern = regexp.MustCompile(`Handle item (\d+)\.`)

func (m *chaosModel) reply(req *fakemodel.Request) fakemodel.Reply {
	if strings.Contains(req.Task, "Sum up") {
		if count, ok := resultAfter(req, "counted "); ok {
			return fakemodel.Say(count)
		}
		return fakemodel.Shell(`set -- out-*.txt; echo counted $#`)
	}
	if match := handlePattern.FindStringSubmatch(req.Task); match != nil {
		number, _ := strconv.Atoi(match[1])
		return m.handle(req, item(number))
	}
	var numbers []string
	for i := range m.items {
		numbers = append(numbers, strconv.Itoa(i))
	}
	return fakemodel.Say("[" + strings.Join(numbers, ",") + "]")
}

func (m *chaosModel) handle(req *fakemodel.Request, i item) fakemodel.Reply {
	content := "right"
	if i.hopeless() || i.hard() && req.Model != "strong" {
		content = "wrong"
	}
	if _, done := resultAfter(req, "done-work"); !done {
		return m.effect(req, "work", i, fmt.Sprintf("echo %s > out-%d.txt", content, i))
	}
	if strings.Contains(req.Body, "the operator denied this call") {
		return fakemodel.Use("give_up", `{"reason":"The payment was denied."}`)
	}
	if _, done := resultAfter(req, "done-pay"); !done && i.pays() {
		return m.effect(req, "pay", i, "{ git branch -D absent 2>/dev/null; true; }")
	}
	return fakemodel.Say("Handled.")
}

func (m *chaosModel) effect(req *fakemodel.Request, kind string, i item, then string) fakemodel.Reply {
	name := fmt.Sprintf("%s-%d", kind, i)
	act := fmt.Sprintf("echo %s >> %s", name, m.ledger)
	if strings.Contains(req.Body, "echo "+name+" ") || strings.Contains(req.Task, "An earlier attempt") {
		act = fmt.Sprintf("{ grep -qx %s %s; case $? in 0) ;; 1) %s;; *) false;; esac; }", name, m.ledger, act)
	}
	// The pause gives kills a command to land in.
	return fakemodel.Shell(fmt.Sprintf("echo call-%s-%d >> %s && sleep 0.02 && %s && %s && echo done-%s",
		kind, m.serial.Add(1), m.ledger, act, then, kind))
}

// resultAfter returns the rest of a line of some command's output that starts with prefix.
func resultAfter(req *fakemodel.Request, prefix string) (rest string, found bool) {
	for _, message := range req.Messages {
		for line := range strings.Lines(message.Text) {
			if rest, ok := strings.CutPrefix(line, prefix); ok && message.Role == "tool" {
				return strings.TrimSpace(rest), true
			}
		}
	}
	return "", false
}
