package fakechat

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"
)

type discord struct {
	*Server
	// history holds every message. The gateway tells a session only of those that come after it began.
	history  []object
	firstID  int64
	sessions map[*websocket.Conn]int
	nonces   []string
}

func serveDiscord(s *Server) {
	const epoch = 1420070400000
	d := &discord{Server: s, firstID: (time.Now().UnixMilli() - epoch) << 22, sessions: map[*websocket.Conn]int{}}
	s.Token = "made.up.discord-secret"
	s.Person = "41"
	s.Direct = "410"
	s.Group = "70"
	s.Thread = "75"
	s.write = d.post
	s.refuse = d.fail
	s.authorized = func(r *http.Request) bool {
		return r.Header.Get("Authorization") == "Bot "+s.Token || r.URL.Path == "/socket/"
	}
	s.mux.HandleFunc("GET /api/v9/users/@me", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, d.bot())
	})
	s.mux.HandleFunc("GET /api/v9/gateway", func(w http.ResponseWriter, r *http.Request) {
		answer(w, http.StatusOK, object{"url": "ws://" + r.Host + "/socket"})
	})
	s.mux.HandleFunc("POST /api/v9/users/@me/channels", func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); gjson.GetBytes(body, "recipient_id").Str == s.Person {
			answer(w, http.StatusOK, object{"id": s.Direct, "type": 1})
		} else {
			answer(w, http.StatusBadRequest, object{"code": 50033, "message": "Invalid Recipient(s)"})
		}
	})
	s.mux.HandleFunc("GET /api/v9/channels/{chat}/messages", d.list)
	s.mux.HandleFunc("POST /api/v9/channels/{chat}/messages", d.create)
	s.mux.HandleFunc("GET /socket/", d.connect)
}

func (*discord) bot() object { return object{"id": "900", "username": "claw_bot", "bot": true} }

func (*discord) fail(w http.ResponseWriter, status int) {
	answer(w, status, object{"code": 0, "message": http.StatusText(status), "retry_after": RetryAfter.Seconds()})
}

func (d *discord) post(p Post) {
	m := object{
		"id": strconv.FormatInt(d.firstID+int64(len(d.history)), 10), "type": 0, "channel_id": d.Direct,
		"content": p.Text,
		"author":  object{"id": d.Person, "username": "person", "bot": p.FromBot},
		// Discord adds kinds of component that older libraries fail on.
		"components": []object{{"type": 17, "components": []object{{"type": 10, "content": "a card"}}}},
	}
	if p.Edit {
		d.dispatch("MESSAGE_UPDATE", m)
		return
	}
	switch {
	case p.Mention:
		m["content"] = "<@900> " + p.Text
		m["mentions"] = []object{d.bot()}
	case p.Reply:
		m["type"] = 19
		m["mentions"] = []object{d.bot()}
		m["referenced_message"] = object{"id": "1", "author": d.bot()}
	case p.Group:
		m["content"] = "" // The bot lacks the intent for it.
	}
	if p.Group {
		m["channel_id"] = d.Group
		m["guild_id"] = "7"
	}
	if p.Thread {
		m["channel_id"] = d.Thread
	}
	d.dispatch("MESSAGE_CREATE", m)
	delete(m, "guild_id")
	d.history = append(d.history, m)
}

func (d *discord) dispatch(kind string, data object) {
	for conn := range d.sessions {
		d.sessions[conn]++
		if conn.WriteJSON(object{"op": 0, "t": kind, "s": d.sessions[conn], "d": data}) != nil {
			delete(d.sessions, conn)
		}
	}
}

func (d *discord) connect(w http.ResponseWriter, r *http.Request) {
	const heartbeat, identify, hello, heartbeatAck, messageContent = 1, 2, 10, 11, 1 << 15
	conn, _ := d.socket(w, r, func(conn *websocket.Conn, data []byte) {
		refuse := func(code int) {
			_ = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""))
		}
		switch frame := gjson.ParseBytes(data); {
		case frame.Get("op").Int() == heartbeat:
			_ = conn.WriteJSON(object{"op": heartbeatAck})
		case frame.Get("op").Int() != identify:
			refuse(4001)
		case strings.TrimPrefix(frame.Get("d.token").Str, "Bot ") != d.Token:
			refuse(4004)
		case frame.Get("d.intents").Int()&messageContent != 0:
			refuse(4014)
		default:
			d.sessions[conn] = 1
			_ = conn.WriteJSON(object{
				"op": 0,
				"t":  "READY",
				"s":  1,
				"d":  object{"v": 9, "session_id": "session", "user": d.bot()},
			})
		}
	})
	if conn != nil {
		_ = conn.WriteJSON(object{"op": hello, "d": object{"heartbeat_interval": 41250}})
	}
}

// list gives the messages that come next after an id, the newest first.
func (d *discord) list(w http.ResponseWriter, r *http.Request) {
	if r.PathValue("chat") == d.closed {
		answer(w, http.StatusForbidden, object{"code": 50001, "message": "Missing Access"})
		return
	}
	after, _ := strconv.ParseInt(r.FormValue("after"), 10, 64)
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	page := []object{}
	for i, m := range d.history {
		if d.firstID+int64(i) > after && m["channel_id"] == r.PathValue("chat") && len(page) < limit {
			page = append(page, m)
		}
	}
	slices.Reverse(page)
	answer(w, http.StatusOK, page)
}

func (d *discord) create(w http.ResponseWriter, r *http.Request) {
	m := Sent{Chat: r.PathValue("chat")}
	payload := json.RawMessage(r.FormValue("payload_json"))
	m.FileName, m.Data = attachment(r, "files[0]")
	if m.FileName == "" {
		payload, _ = io.ReadAll(r.Body)
	}
	body := gjson.ParseBytes(payload)
	m.Text = body.Get("content").Str
	m.Notifies = strings.Contains(m.Text, "@") && body.Get("allowed_mentions.parse").Raw != "[]"
	switch nonce := body.Get("nonce").Str; {
	case !slices.Contains([]string{d.Direct, d.Group, d.Thread}, m.Chat):
		answer(w, http.StatusNotFound, object{"code": 10003, "message": "Unknown Channel"})
		return
	case units(m.Text) > 2000 || len(nonce) > 25:
		answer(w, http.StatusBadRequest, object{"code": 50035, "message": "Invalid Form Body"})
		return
	case !body.Get("enforce_nonce").Bool() || !slices.Contains(d.nonces, nonce):
		d.sent = append(d.sent, m)
		d.nonces = append(d.nonces, nonce)
	}
	answer(w, http.StatusOK, object{"id": "1", "channel_id": m.Chat, "author": d.bot()})
}
