package sandbox

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"testing"
	"time"

	"autoclaw/internal/base/paths"
)

func TestVerdicts(t *testing.T) {
	read, write := Effects{Reads: []string{"a"}}, Effects{Writes: []string{"a"}}
	command, dangerous := Effects{Command: "git push"}, Effects{Command: "rm -rf src"}
	fetch, send := Effects{Fetch: "https://example.com/"}, Effects{Send: "mail"}
	all := []Effects{read, write, command, dangerous, fetch, send}
	policy := func(d Decision) Policy { return PolicyFunc(func(Effects) Verdict { return Verdict{Decision: d} }) }

	// A letter for each of all: y allows, ? asks, ! asks as dangerous, n denies.
	for _, c := range []struct {
		name, want string
		change     func(*Config)
	}{
		{"approve all", "yyy!yy", func(*Config) {}},
		{"ask all", "y??!y?", func(c *Config) { c.Approval = AskAll }},
		{"accept edits", "yy?!y?", func(c *Config) { c.Approval = AcceptEdits }},
		{"allow dangerous", "yyyyyy", func(c *Config) { c.AllowDangerous = true }},
		{"deny commands", "yynyyy", func(c *Config) { c.AllowDangerous, c.DenyCommands = true, []string{"git push"} }},
		{"no sends", "yyy!yn", func(c *Config) { c.NoSends = true }},
		{"a stricter policy", "nnnnnn", func(c *Config) { c.Policy = policy(Deny) }},
		{"a looser policy", "y??!y?", func(c *Config) { c.Approval, c.Policy = AskAll, policy(Allow) }},
		{"a policy that asks", "???!??", func(c *Config) { c.Policy = policy(Ask) }},
	} {
		s := newSite(t, "")
		s.write(s.work+"/src/main.go", "")
		time.Sleep(3 * paths.ClockTick) // or the folder is young enough to be the task's
		s.config.Mode = FullAccess
		c.change(&s.config)
		k, got := s.task(), ""
		for _, effects := range all {
			v := k.Judge(effects)
			if v.Decision != Allow && v.Reason == "" {
				t.Errorf("%s: no reason for %+v", c.name, effects)
			}
			if v.Dangerous {
				got += "!"
			} else {
				got += string("n?y"[v.Decision])
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestAddressRule(t *testing.T) {
	for address, allowed := range map[string]bool{
		"https://example.com/a": true, "http://127.0.0.1:8080": true, "http://[::1]/": true,
		"http://10.0.0.5": true, "http://1.example.com": true,
		"file:///etc/passwd": false, "ftp://example.com": false, "http://169.254.169.254/": false,
		"http://169.254.170.2":             false,
		"http://[::ffff:169.254.169.254]/": false, "http://[fe80::1%25eth0]/": false,
		"http://[fd00:ec2::254]/": false, "http://[64:ff9b::a9fe:a9fe]/": false,
		"http://100.100.100.200": false, "http://Metadata.Google.Internal./": false, "http://2852039166/": false,
		"http://0xA9.0xFE.0xA9.0xFE/": false,
	} {
		parsed, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		if err := CheckAddress(parsed); (err == nil) != allowed {
			t.Errorf("%s: got %v", address, err)
		}
	}
	name := &url.URL{Scheme: "https", Host: "example.com"}
	if !refused(CheckAddress(name, netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("169.254.1.1"))) {
		t.Error("a name that resolves to a link-local address is allowed")
	}
	if !refused(checkConnection("tcp", "169.254.1.1:80", nil)) || checkConnection("tcp", "[::1]:80", nil) != nil {
		t.Error("the dialler's check differs from the rule")
	}
}

func TestClientChecksRedirectsAndObeysNoNetwork(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, "file:///made-up", http.StatusFound)
		}
	}))
	defer server.Close()
	s := newSite(t, "")
	box := s.sandbox()
	get := func(scope Scope, path string) error {
		response, err := s.open(box, scope).HTTPClient().Get(server.URL + path)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, response.Body)
		return errors.Join(err, response.Body.Close())
	}
	s.must(get(Scope{}, "/"))
	if !refused(get(Scope{}, "/away")) || !refused(get(Scope{NoNetwork: true}, "/")) {
		t.Error("a request was not refused")
	}
	if v := s.open(box, Scope{NoNetwork: true}).Judge(Effects{Send: "mail"}); v.Decision != Deny {
		t.Errorf("a send with no network: %v", v)
	}
}

func TestClientUsesTheProxyVariables(t *testing.T) {
	s := newSite(t, "")
	s.config.Environ = append(s.config.Environ, "https_proxy=http://127.0.0.1:1", "NO_PROXY=direct.example")
	proxy := s.sandbox().web().Proxy
	for host, want := range map[string]bool{"proxied.example": true, "direct.example": false} {
		if got, err := proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: host}}); err != nil ||
			(got != nil) != want {
			t.Errorf("%s: got %v, %v", host, got, err)
		}
	}
}
