// Package serve is the always-on agent. It turns chat messages, schedules and
// the heartbeat into tasks for the runner that everything else uses, and
// delivers the answers.
//
// All work belongs to a conversation, whose ledger is one file with a queue and
// an outbox. Three rules make a restart lose and repeat nothing:
//
//   - A message is in the queue before the platform hears that it arrived.
//   - Its id names the turn in the session, so running it again continues it.
//   - One write takes it off the queue and puts its answer in the outbox.
package serve
