// Package channel is the contract between the always-on agent and a chat
// platform. An adapter only translates: who is answered, queueing, duplicates,
// splitting, retries and back-off are the caller's.
package channel

import (
	"context"
	"errors"
	"time"
)

// Channel is one bot account. Making one connects to nothing. Send is called
// from several goroutines, while Receive runs and between connections. A
// Channel that is an io.Closer is closed at the end.
type Channel interface {
	// Receive connects and hands each message to inbox, in order, until ctx ends
	// or the connection is lost. It is then called again, after a pause.
	Receive(ctx context.Context, inbox Inbox) error
	// Send makes one attempt. The text stays text, and mentions nobody.
	Send(ctx context.Context, message Outgoing) error
	// Check tries the credentials and returns the account's name. It sends nothing
	// and changes no state, since another process may be receiving.
	Check(ctx context.Context) (account string, err error)
	// Traits describes the platform.
	Traits() Traits
}

// Options are what an adapter is made from.
type Options struct {
	// Token is the bot's, and AppToken is Slack's second one.
	Token, AppToken string
	// APIURL replaces the platform's address. For Matrix it is the homeserver.
	APIURL string
	// User is the bot's own Matrix id.
	User string
	// StateDir is for cursors and keys. It is the adapter's alone, is closed to
	// tools, and exists by the time of Receive or Send.
	StateDir string
	// Allows reports whether a person is listed, for what an adapter must decide
	// itself, such as whose invitations to follow.
	Allows func(Person) bool
}

// Inbox is where an adapter puts what it receives.
type Inbox interface {
	// Connected says that the platform has accepted the connection.
	Connected()
	// Accept returns nil once the message is on disk, or needs no answer. Only
	// then may the adapter acknowledge it or move its cursor; on an error it ends
	// the connection. Accept is quick, and ignores a message that it has seen.
	Accept(message Message) error
}

// Person is a message's sender.
type Person struct {
	// ID never changes. Handle is a unique user name without its @, or "": never
	// a display name, which anyone can copy.
	ID, Handle string
}

// Message is what a person wrote. An adapter leaves out edits, and what bots write.
type Message struct {
	// ID is unique within the chat, and the same each time the message is delivered.
	ID string
	// Chat names the conversation, thread included, in the form that Send takes.
	Chat string
	From Person
	// Text is plain, without the mention of the bot. It is empty for a message,
	// such as a photo, that has none.
	Text string
	// Group marks a chat that others can read. Addressed marks a message that
	// mentions the bot or replies to it.
	Group, Addressed bool
}

// Outgoing is a text or a file.
type Outgoing struct {
	// Chat is a Message's, or the id of a chat or of a person from the settings.
	Chat string
	// Key is the same at each attempt, also after a restart: 24 hexadecimal digits.
	Key  string
	Text string
	File *File
}

// File is an attachment.
type File struct {
	Name, MediaType string
	Data            []byte
}

// Traits are what differs between platforms.
type Traits struct {
	// Fits reports whether text, once escaped, fits in one message.
	Fits func(text string) bool
	// MaxFileBytes bounds an attachment.
	MaxFileBytes int
	// Deduplicates is set if the platform drops a second message with the same Key.
	Deduplicates bool
}

// Error is a failure that says when to try again. Any other error is tried
// again with back-off.
type Error struct {
	Err error
	// Permanent marks what no retry will cure, such as a revoked token or an unknown chat.
	Permanent bool
	// RetryAfter is the wait that the platform asked for.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// IsPermanent reports whether no retry will cure err.
func IsPermanent(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Permanent
}
