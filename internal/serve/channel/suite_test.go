package channel_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sort"
	"strings"
	"testing"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/serve"
	"autoclaw/internal/serve/channel"
	"autoclaw/internal/testing/fakechat"
)

func TestADirectMessageArrivesAsWrittenAndIsAnswered(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		const text = "Is a < b && \"c\" > d? 你好 🦀\n*See* https://example.org/?a=1&b=2"
		b.connect()
		b.write(text)
		m := b.expect(text)
		if m.Group || m.Chat != b.server.Direct || m.From.ID != b.server.Person || m.ID == "" {
			b.Errorf("received %+v", m)
		}
		b.send(channel.Outgoing{Chat: m.Chat, Text: text})
		if sent := b.server.AwaitSent(1)[0]; sent.Chat != m.Chat || sent.Text != text {
			b.Errorf("sent %+v", sent)
		}
	})
}

func TestInAGroupOnlyAMentionOrAReplyAddressesTheBot(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		b.connect()
		for _, post := range []fakechat.Post{
			{Text: "Lunch?"},
			{Text: "Ask @claw_bot_two, or x@claw_bot.example"},
			{Text: "Lunch!", Thread: true},
			{Text: "%status", Mention: true},
			{Text: "Why?", Reply: true},
		} {
			post.Group = true
			b.server.Write(post)
			m := await(b.T, b.messages)
			addressed := post.Mention || post.Reply
			if !m.Group || m.Addressed != addressed || addressed && m.Text != post.Text {
				b.Errorf("%+v arrived as %+v", post, m)
			}
		}
	})
}

func TestAThreadIsAChatOfItsOwn(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		b.connect()
		b.server.Write(fakechat.Post{Text: "Here", Group: true, Thread: true, Mention: true})
		b.send(channel.Outgoing{Chat: b.expect("Here").Chat, Text: "Yes"})
		if sent := b.server.AwaitSent(1)[0]; sent.Chat != b.server.Thread {
			b.Errorf("sent %+v", sent)
		}
	})
}

func TestEditsAndBotsAreLeftOutAndAPhotoHasNoText(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		b.connect()
		b.server.Write(fakechat.Post{Text: "Changed", Edit: true})
		b.server.Write(fakechat.Post{Text: "Beep", FromBot: true})
		b.server.Write(fakechat.Post{Photo: true})
		b.write("Last")
		b.expect("", "Last")
	})
}

func TestAMessageThatWasNotAcceptedComesAgain(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		for _, text := range []string{"The chat's first", "A later one"} {
			b.connect()
			b.refuse(text)
			b.write(text)
			if err := b.end(); err == nil || !strings.Contains(err.Error(), "the disk is full") ||
				channel.IsPermanent(err) {
				b.Fatalf("the connection ended with %v", err)
			}
			b.refuse("")
			b.restart()
			b.connect()
			b.expect(text)
			b.disconnect()
		}
	})
}

func TestARestartLosesAndRepeatsNothing(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		b.connect()
		b.server.Write(fakechat.Post{Text: "Old", Group: true, Mention: true})
		b.expect("Old")
		// The last receipts may be cut off, but by the end of these the first is through.
		for i := range 20 {
			b.write(fmt.Sprint(i))
			b.expect(fmt.Sprint(i))
		}
		b.restart()
		var missed []string
		for i := range 230 {
			missed = append(missed, fmt.Sprint("Missed ", i))
		}
		b.write(missed...)
		b.connect()
		b.expect(missed...)
		b.restart()
		b.server.Write(fakechat.Post{Text: "Missed in the group", Group: true, Mention: true})
		b.connect()
		if m := b.expect("Missed in the group"); !m.Group || !m.Addressed {
			b.Errorf("received %+v", m)
		}
		if b.repeated("0") {
			b.Error("an accepted message was never acknowledged")
		}
	})
}

func TestDiscordGoesOnPastAChatThatCannotBeRead(t *testing.T) {
	t.Parallel()
	b := newBot(t, "discord", fakechat.Start(t, "discord"))
	b.connect()
	b.server.Write(fakechat.Post{Text: "In the group", Group: true, Mention: true})
	b.write("Direct")
	b.expect("In the group", "Direct")
	b.restart()
	b.server.CloseHistory(b.server.Group)
	b.server.Write(fakechat.Post{Text: "Out of reach", Group: true, Mention: true})
	b.write("Missed")
	b.connect()
	b.expect("Missed")
	b.write("Live")
	b.expect("Live")
}

func TestALostConnectionIsReportedAndCanBeMadeAgain(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		b.connect()
		b.write("Before")
		b.expect("Before")
		// A client may repeat a request whose connection was cut before any answer.
		b.server.Fail(http.StatusBadGateway)
		b.server.Drop()
		if err := b.end(); err == nil || channel.IsPermanent(err) {
			b.Fatalf("the connection ended with %v", err)
		}
		b.write("Meanwhile")
		b.server.Fail(0)
		b.connect()
		b.write("After")
		b.expect("Meanwhile", "After")
	})
}

func TestTheLongestTextThatFitsIsTakenWhole(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		for i, piece := range []string{"a", "🦀", "&<", "\x01\"", " @room"} {
			count := sort.Search(1<<16, func(n int) bool { return !b.Traits().Fits(strings.Repeat(piece, n+1)) })
			text := strings.Repeat(piece, count)
			b.send(channel.Outgoing{Chat: b.server.Direct, Text: text})
			if sent := b.server.AwaitSent(i + 1)[i]; count < 100 || visible(sent.Text) != text || sent.Notifies {
				b.Errorf("%d times %q became %d bytes; notifies: %v", count, piece, len(sent.Text), sent.Notifies)
			}
		}
	})
}

func visible(text string) string { return strings.ReplaceAll(text, "\u2060", "") }

func TestMentionsStayText(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		const text = "🦀 @everyone @here @channel @room <!channel> <!here|here> <!subteam^S1> <@U41> <@41> <@&7> @person"
		b.send(channel.Outgoing{Chat: b.server.Group, Text: text})
		if sent := b.server.AwaitSent(1)[0]; sent.Notifies || visible(sent.Text) != text {
			b.Errorf("sent %+v", sent)
		}
	})
}

func TestAFileArrivesUnchanged(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		file := &channel.File{
			Name:      "bilan été.png",
			MediaType: "image/png",
			Data:      bytes.Repeat([]byte("\x89PNG\r\n\x00"), 50_000),
		}
		b.send(channel.Outgoing{Chat: b.server.Thread, File: file})
		if sent := b.server.AwaitSent(1)[0]; sent.Chat != b.server.Thread || sent.FileName != file.Name ||
			!bytes.Equal(sent.Data, file.Data) {
			b.Errorf("sent %q to %s, with %d bytes", sent.FileName, sent.Chat, len(sent.Data))
		}
	})
}

func TestAPersonsIDStandsForTheDirectChat(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		b.connect()
		b.write("Hello", "Again")
		b.expect("Hello", "Again")
		b.send(channel.Outgoing{Chat: b.server.Person, Text: "Report"})
		if sent := b.server.AwaitSent(1)[0]; sent.Chat != b.server.Direct {
			b.Errorf("sent %+v", sent)
		}
	})
}

func TestARepeatedKeyIsDroppedWhereThatIsPromised(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		for range 2 {
			b.send(channel.Outgoing{Chat: b.server.Direct, Key: strings.Repeat("a", 24), Text: "Once"})
			b.restart()
		}
		if sent := b.server.AwaitSent(1); len(sent) > 1 && (b.Traits().Deduplicates || b.platform == "discord") {
			b.Errorf("sent %+v", sent)
		}
	})
}

func TestAnUnknownChatIsNotTriedAgain(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		if err := b.try(channel.Outgoing{Chat: "12345", Text: "Hello"}); !channel.IsPermanent(err) ||
			hint.Of(err) == "" {
			b.Errorf("got %v", err)
		}
	})
}

func TestASendEndsWithItsContext(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		ended, cancel := context.WithCancel(b.Context())
		cancel()
		for _, file := range []*channel.File{nil, {Name: "a.txt", Data: []byte("a")}} {
			err := b.Send(ended, channel.Outgoing{Chat: b.server.Direct, Key: "key", Text: "Hello", File: file})
			if err == nil || channel.IsPermanent(err) || len(b.server.AwaitSent(0)) > 0 {
				b.Errorf("got %v", err)
			}
		}
	})
}

func TestTheCheckNamesTheAccountAndChangesNothing(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		name, err := b.Check(b.Context())
		files, _ := os.ReadDir(b.options.StateDir)
		if err != nil || !strings.HasPrefix(name, "@claw_bot") || len(files) > 0 || len(b.server.AwaitSent(0)) > 0 {
			b.Errorf("got %q, %v and the files %v", name, err, files)
		}
		b.connect()
		if _, err := b.Check(b.Context()); err != nil {
			b.Error(err)
		}
		b.write("Still connected")
		b.expect("Still connected")
	})
}

// leaks reports whether any error in the chain shows a token. Each of them ends in "secret".
func leaks(err error) bool {
	return err != nil && (strings.Contains(fmt.Sprintf("%v %#v", hint.Text(err), err), "secret") ||
		leaks(errors.Unwrap(err)))
}

func TestABadTokenIsFinalAndHasARemedy(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		b.options.Token = "1:wrong-secret"
		b.restart()
		for call, err := range b.attempts() {
			if !channel.IsPermanent(err) || !strings.Contains(hint.Of(err), "token") || leaks(err) {
				b.Errorf("%s: %v", call, err)
			}
		}
	})
}

func TestSlacksSecondTokenIsCheckedToo(t *testing.T) {
	b := newBot(t, "slack", fakechat.Start(t, "slack"))
	b.options.AppToken = "xapp-wrong-secret"
	b.restart()
	for call, err := range b.attempts() {
		if call != "send" && (!channel.IsPermanent(err) || !strings.Contains(hint.Of(err),
			"slack.appToken") || leaks(err)) {
			t.Errorf("%s: %v", call, err)
		}
	}
}

func TestAnOutageIsTriedAgainAndShowsNoToken(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		for status, wait := range map[int]bool{
			http.StatusBadGateway:          false,
			http.StatusInternalServerError: false,
			http.StatusTooManyRequests:     true,
		} {
			b.server.Fail(status)
			for call, err := range b.attempts() {
				failure, ok := errors.AsType[*channel.Error](err)
				if !ok || failure.Permanent || (failure.RetryAfter == fakechat.RetryAfter) != wait || leaks(err) {
					b.Errorf("%s with status %d: %v", call, status, err)
				}
			}
		}
	})
}

func TestAMistypedTokenOrAddressIsRefusedAtOnce(t *testing.T) {
	onEachPlatform(t, func(b *bot) {
		for _, change := range []func(*channel.Options){
			func(o *channel.Options) { o.Token = "1:two\nsecret" },
			func(o *channel.Options) { o.Token = `"1:secret"` },
			func(o *channel.Options) { o.APIURL = strings.TrimPrefix(o.APIURL, "http://") },
		} {
			options := b.options
			change(&options)
			if _, err := serve.NewAdapter(b.platform, options); hint.Of(err) == "" || leaks(err) {
				b.Errorf("%+v: %v", options, err)
			}
		}
		b.options.Token += "\r\n"
		b.restart()
		b.connect()
	})
}
