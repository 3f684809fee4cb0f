// Package fakechat has loopback chat platforms for tests, written from the
// published protocols. Each has one bot, one person, their direct chat and a group.
//
//	server := fakechat.Start(t, "telegram")
//	server.Write(fakechat.Post{Text: "Hello"})
//	reply := server.AwaitSent(1)[0]
package fakechat

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/gorilla/websocket"
)

// RetryAfter is the wait that a server asks for when it fails with 429.
const RetryAfter = 7 * time.Second

// Post is what someone writes.
type Post struct {
	Text string
	// Group puts it in the group, and Thread in a thread there.
	Group, Thread bool
	// Mention opens it with the bot's name, and Reply makes it answer the bot.
	Mention, Reply bool
	// FromBot makes another bot its author.
	FromBot bool
	// Edit makes it a change to an earlier message, and Photo a picture with no text.
	Edit, Photo bool
}

// Sent is a message of the bot, as people see it.
type Sent struct {
	Chat, Text, FileName string
	Data                 []byte
	// Notifies is set if the platform would find a mention in it.
	Notifies bool
}

// Server is one platform.
type Server struct {
	URL, Token, AppToken string
	// Person, Direct, Group and Thread are ids as the adapters write them.
	Person, Direct, Group, Thread string

	t     testing.TB
	mux   *http.ServeMux
	write func(Post)
	// refuse answers with an error in the platform's form.
	refuse func(w http.ResponseWriter, status int)
	// authorized reports whether a request has the right token.
	authorized func(*http.Request) bool

	// mu is held by every handler, except while it waits.
	mu      sync.Mutex
	changed chan struct{}
	sockets []net.Conn
	failure int
	sent    []Sent
	// closed is a chat whose history the bot may not read.
	closed string
}

// Start serves the named platform until the test ends.
func Start(t testing.TB, platform string) *Server {
	s := newServer(t)
	switch platform {
	case "telegram":
		serveTelegram(s)
	case "slack":
		serveSlack(s)
	case "discord":
		serveDiscord(s)
	case "matrix":
		serveMatrix(s)
	default:
		t.Fatalf("there is no fake %s", platform)
	}
	return s
}

func newServer(t testing.TB) *Server {
	s := &Server{t: t, mux: http.NewServeMux(), changed: make(chan struct{})}
	listener := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	listener.Config.ConnState = func(socket net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.update(func() { s.sockets = append(s.sockets, socket) })
		}
	}
	listener.Start()
	s.URL = listener.URL
	t.Cleanup(func() {
		_ = listener.Listener.Close()
		s.Drop()
		listener.Close()
	})
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.failure == http.StatusBadGateway:
		http.Error(w, fmt.Sprintf("<html>No answer to %s with %s</html>", r.URL, r.Header.Get("Authorization")),
			s.failure)
	case s.failure != 0:
		s.refuse(w, s.failure)
	case !s.authorized(r):
		s.refuse(w, http.StatusUnauthorized)
	default:
		s.mux.ServeHTTP(w, r)
		s.announce()
	}
}

func (s *Server) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.announce()
}

// wait gives up the lock until ready reports true, or done closes.
func (s *Server) wait(done <-chan struct{}, ready func() bool) bool {
	for !ready() {
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
			s.mu.Lock()
		case <-done:
			s.mu.Lock()
			return false
		}
	}
	return true
}

// Write adds a message to a chat.
func (s *Server) Write(p Post) { s.update(func() { s.write(p) }) }

// Drop cuts every connection.
func (s *Server) Drop() {
	s.update(func() {
		for _, socket := range s.sockets {
			_ = socket.Close()
		}
		s.sockets = nil
	})
}

// Fail answers every request with a status, until it is given 0. The page for
// 502 is a proxy's, and repeats the request's credentials.
func (s *Server) Fail(status int) { s.update(func() { s.failure = status }) }

// CloseHistory takes from the bot the right to read a chat's history, on Discord.
func (s *Server) CloseHistory(chat string) { s.update(func() { s.closed = chat }) }

// AwaitSent returns all that the bot has sent, once that is at least count messages.
func (s *Server) AwaitSent(count int) []Sent {
	s.t.Helper()
	late := make(chan struct{})
	defer time.AfterFunc(time.Minute, func() { close(late) }).Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.wait(late, func() bool { return len(s.sent) >= count }) {
		s.t.Fatalf("the bot sent %d messages, want %d: %+v", len(s.sent), count, s.sent)
	}
	return slices.Clone(s.sent)
}

// socket upgrades a request and calls each with every frame, under the lock, until done closes.
func (s *Server) socket(
	w http.ResponseWriter, r *http.Request, each func(*websocket.Conn, []byte),
) (conn *websocket.Conn, done <-chan struct{}) {
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return nil, nil
	}
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		for {
			_, frame, err := conn.ReadMessage()
			if err != nil {
				return
			}
			s.update(func() { each(conn, frame) })
		}
	}()
	return conn, closed
}

// object is JSON. The fakes share no type with the libraries that they test.
type object = map[string]any

// answer writes a whole response at once, so that a Drop cannot part it from its effect.
func answer(w http.ResponseWriter, status int, body any) {
	text, _ := json.Marshal(body)
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(text)
	_ = http.NewResponseController(w).Flush()
}

// attachment returns the file in a form's field, if there is one.
func attachment(r *http.Request, field string) (name string, data []byte) {
	file, header, err := r.FormFile(field)
	if err != nil {
		return "", nil
	}
	defer file.Close()
	data, _ = io.ReadAll(file)
	return header.Filename, data
}

func units(text string) int { return len(utf16.Encode([]rune(text))) }
