// Package serve is the always-on agent. It turns chat messages, schedules and
// the heartbeat into tasks for the runner that everything else uses, and
// delivers the answers.
package serve
