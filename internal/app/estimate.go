package app

import (
	"cmp"
	"strings"

	"autoclaw/agent"
)

// Estimate adds up the first requests of tasks, for a dry run. It calls no model.
type Estimate struct {
	Tasks, Tokens int
	// Cost is in US dollars. Unpriced names a model whose tokens it leaves out.
	Cost     float64
	Unpriced string
	// MissingKey says why the tasks could not run as things stand.
	MissingKey error

	agents map[estimateKey]*agentEstimate
}

// estimateKey is what a task's first request depends on, beyond its own text and files.
type estimateKey struct{ provider, model, role, skill, tools string }

type agentEstimate struct {
	estimator *agent.Estimator
	// price is nil for a model with none.
	price func(tokens int) float64
}

// Estimate adds a task that has its defaults to e.
func (a *App) Estimate(e *Estimate, task agent.Task) error {
	if err := agent.CheckRunIn(a.Sandbox, task); err != nil {
		return err
	}
	key := estimateKey{task.Provider, task.Model, task.Role, task.Skill, "*"}
	if task.Tools != nil {
		key.tools = strings.Join(task.Tools, ",")
	}
	if e.agents[key] == nil {
		if err := a.addAgent(e, key, task); err != nil {
			return err
		}
	}
	own := e.agents[key]
	tokens, err := own.estimator.Tokens(task)
	if err != nil {
		return err
	}
	e.Tasks++
	e.Tokens += tokens
	if own.price != nil {
		e.Cost += own.price(tokens)
	}
	return nil
}

func (a *App) addAgent(e *Estimate, key estimateKey, task agent.Task) error {
	built, err := a.agentFor(task, "")
	if err != nil {
		return err
	}
	endpoint, err := a.Config.ModelEndpoint(task.Provider, cmp.Or(task.Model, a.Config.Agents[task.Role].Model))
	if err != nil {
		return err
	}
	if a.Options.Replay == "" {
		e.MissingKey = cmp.Or(e.MissingKey, endpoint.MissingKey())
	}
	own := &agentEstimate{built.Estimator(), ProviderConfig(endpoint).InputCost()}
	if own.price == nil {
		e.Unpriced = built.ModelName
	}
	if e.agents == nil {
		e.agents = map[estimateKey]*agentEstimate{}
	}
	e.agents[key] = own
	return nil
}
