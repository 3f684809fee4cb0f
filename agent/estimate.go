package agent

import "autoclaw/sandbox"

// Estimator tells about how many tokens the first requests of tasks have. It is for one goroutine.
type Estimator struct {
	agent *Agent
	// fixed is the weight of what every request has, and attached that of each file that was read.
	fixed    int
	attached map[string]int
}

// Estimator returns one for tasks that use all of the agent's tools.
func (a *Agent) Estimator() *Estimator {
	// The briefing, and the marks around each message, are about this many tokens.
	const framing = 50
	r := &run{agent: a}
	r.offerTools()
	r.system = r.systemPrompt()
	tokens := r.tokens() + framing
	if len(r.specs) == 0 {
		tokens = r.tokens() + framing/5
	}
	return &Estimator{agent: a, fixed: tokens * bytesPerToken, attached: map[string]int{}}
}

// Tokens reads the task's attachments, unless an earlier task had them.
func (e *Estimator) Tokens(task Task) (int, error) {
	weight := e.fixed + len(taskText(task))
	for _, path := range task.Attach {
		if _, known := e.attached[path]; !known {
			if err := e.read(path); err != nil {
				return 0, err
			}
		}
		weight += e.attached[path]
	}
	return weight / bytesPerToken, nil
}

func (e *Estimator) read(path string) error {
	box, err := e.agent.Sandbox.Open(sandbox.Scope{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = box.Close() }()
	task, err := Task{Attach: []string{path}}.WithAttachments(box, box.Redact)
	for _, attachment := range task.Attachments {
		e.attached[path] += len(attachmentText(attachment))
		if attachment.File != nil {
			e.attached[path] += imageWeight
		}
	}
	return err
}
