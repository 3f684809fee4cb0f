// Package proxy is the only way out of a task's private network. It listens inside
// that network, and connects from this process to the hosts on an allow-list.
package proxy

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"autoclaw/sandbox/internal/environ"
)

// Config is what the proxies of all tasks share.
type Config struct {
	Hosts Hosts
	// Transport reaches the allowed hosts, through the machine's own proxy if it has one.
	Transport func() *http.Transport
}

// Server is one task's proxy.
type Server struct {
	*Config
	// socket returns a TCP socket of the task's network.
	socket func() (*os.File, error)
	port   int
	server *http.Server
	ctx    context.Context // ends with the server
	stop   context.CancelFunc

	mu        sync.Mutex
	refused   []string
	forwarded map[string]bool
	// unlisted are the loopback addresses in GOPROXY that are not allowed.
	unlisted []string
}

// Serve starts a task's proxy.
func (c *Config) Serve(socket func() (*os.File, error)) (*Server, error) {
	s := &Server{Config: c, socket: socket, forwarded: map[string]bool{}}
	listener, err := s.listen(0)
	if err != nil {
		return nil, err
	}
	s.port = listener.Addr().(*net.TCPAddr).Port
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.server = &http.Server{Handler: s, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

// Close ends the proxy and its connections.
func (s *Server) Close() {
	s.stop()
	_ = s.server.Close()
}

// Environment returns env with the variables that send programs to the proxy.
func (s *Server) Environment(env environ.List) environ.List {
	address := fmt.Sprint("http://127.0.0.1:", s.port)
	env = env.Without("NO_PROXY", "no_proxy", "npm_config_noproxy")
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"} {
		env = env.With(name+"="+address, strings.ToLower(name)+"="+address)
	}
	env = env.With("npm_config_proxy="+address, "npm_config_https_proxy="+address, "CARGO_HTTP_PROXY="+address,
		"PIP_PROXY="+address, "NODE_USE_ENV_PROXY=1")
	// Java reads no variable.
	java := fmt.Sprintf("-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d -Dhttps.proxyHost=127.0.0.1 "+
		"-Dhttps.proxyPort=%[1]d -Dhttp.nonProxyHosts= -Daether.connector.http.useSystemProperties=true", s.port)
	return env.Prepend("MAVEN_OPTS", " ", java).Prepend("GRADLE_OPTS", " ", java)
}

// TakeRefused returns the hosts that were refused since the last call, and the loopback
// addresses that Go could not reach, judging by a command's output. A nil Server has none.
func (s *Server) TakeRefused(output string) []string {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	refused := s.refused
	s.refused = nil
	for _, host := range s.unlisted {
		if strings.Contains(output, "//"+host) && strings.Contains(output, "dial tcp") {
			refused = append(refused, host)
		}
	}
	return refused
}

var errRefused = errors.New("refused")

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	target := request.URL
	var err error
	switch {
	case target.Host == "":
		err = errors.New("this is a proxy, and the request names no host")
	case request.Method == http.MethodConnect:
		target.Scheme = "https"
		err = s.tunnel(w, target)
	default:
		err = s.relay(w, request)
	}
	if errors.Is(err, errRefused) {
		s.noteRefusal(target.Host)
		reason := target.Host + " is not an allowed host; the operator can allow it with --allow-host"
		http.Error(w, reason, http.StatusForbidden)
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

func (s *Server) noteRefusal(host string) {
	const most = 10
	host = strings.TrimSuffix(host, ":443")
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.refused) < most && !slices.Contains(s.refused, host) {
		s.refused = append(s.refused, host)
	}
}

// relay passes on one plain request.
func (s *Server) relay(w http.ResponseWriter, request *http.Request) error {
	transport := s.Transport()
	if !s.Hosts.AllowsURL(request.URL) {
		own, err := s.dialOwn(request.URL)
		if err != nil {
			return err
		}
		defer func() { _ = own.Close() }()
		dial := func(context.Context, string, string) (net.Conn, error) { return own, nil }
		transport = &http.Transport{DialContext: dial, DisableKeepAlives: true}
	}
	outgoing := request.Clone(request.Context())
	outgoing.RequestURI = ""
	for _, name := range []string{"Proxy-Connection", "Proxy-Authorization", "Connection", "Keep-Alive", "Upgrade"} {
		outgoing.Header.Del(name)
	}
	if outgoing.Header.Get("Accept-Encoding") == "" {
		outgoing.Header.Set("Accept-Encoding", "identity") // or the transport would change the body
	}
	response, err := transport.RoundTrip(outgoing)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	for name, values := range response.Header {
		w.Header()[name] = values
	}
	w.WriteHeader(response.StatusCode)
	if _, err := io.Copy(flusher{w}, response.Body); err != nil {
		panic(http.ErrAbortHandler) // the client must not take half a body for the whole
	}
	return nil
}

type flusher struct{ http.ResponseWriter }

func (f flusher) Write(data []byte) (int, error) {
	n, err := f.ResponseWriter.Write(data)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.ResponseWriter).Flush()
}

func (s *Server) tunnel(w http.ResponseWriter, target *url.URL) error {
	dial := s.dialOwn
	if s.Hosts.AllowsURL(target) {
		dial = s.dialAllowed
	}
	remote, err := dial(target)
	if err != nil {
		return err
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = remote.Close()
		return err
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n") // splice sees a failure
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, _ = remote.Write(early)
	s.splice(client, remote)
	return nil
}

// dialOwn connects to a server that the task runs on its own loopback. Anything else is refused.
func (s *Server) dialOwn(target *url.URL) (net.Conn, error) {
	port, err := strconv.Atoi(portOf(target))
	if err != nil || !isLoopback(target.Hostname()) || port == s.port {
		return nil, errRefused
	}
	conn, err := s.connect(port)
	if err != nil {
		return nil, errRefused
	}
	return conn, nil
}

// dialAllowed connects to an allowed host.
func (s *Server) dialAllowed(target *url.URL) (net.Conn, error) {
	transport := s.Transport()
	address := net.JoinHostPort(target.Hostname(), portOf(target))
	upstream, err := transport.Proxy(&http.Request{URL: target})
	switch {
	case err != nil:
		return nil, err
	case upstream == nil:
		return transport.DialContext(s.ctx, "tcp", address)
	case upstream.Scheme != "http":
		return nil, fmt.Errorf("--allow-host cannot tunnel through a proxy of the kind %s", upstream.Scheme)
	}
	conn, err := transport.DialContext(s.ctx, "tcp", net.JoinHostPort(upstream.Hostname(), portOf(upstream)))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(s.ctx, func() { _ = conn.Close() })()
	if err := connectThrough(conn, upstream, address); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// connectThrough asks the machine's own proxy for a tunnel.
func connectThrough(conn net.Conn, upstream *url.URL, address string) error {
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{},
	}
	if user := upstream.User; user != nil {
		password, _ := user.Password()
		login := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+login)
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	//nolint:bodyclose // the body is the tunnel
	response, err := http.ReadResponse(bufio.NewReader(byteReader{conn}), request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the machine's proxy answered %s", response.Status)
	}
	return nil
}

// byteReader keeps a buffer from taking bytes that belong to the tunnel.
type byteReader struct{ io.Reader }

func (r byteReader) Read(data []byte) (int, error) { return r.Reader.Read(data[:min(len(data), 1)]) }

// splice copies in both directions until both have ended, and closes the connections.
func (s *Server) splice(a, b net.Conn) {
	closeBoth := func() { _, _ = a.Close(), b.Close() }
	defer closeBoth()
	defer context.AfterFunc(s.ctx, closeBoth)()
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(*net.TCPConn); !ok || err != nil || half.CloseWrite() != nil {
			closeBoth()
		}
	}
	var passing sync.WaitGroup
	passing.Go(func() { pass(a, b) })
	pass(b, a)
	passing.Wait()
}

// ForwardGoProxies makes the allowed loopback addresses that text gives as GOPROXY
// reachable directly, since Go never sends a loopback address to a proxy. text
// starts with the variable's value, and may go on with a command that sets it.
func (s *Server) ForwardGoProxies(text string) {
	for _, setting := range strings.Split(text, "GOPROXY=") {
		value, _, _ := strings.Cut(setting, " ")
		isSeparator := func(c rune) bool { return strings.ContainsRune(",|;'\"\n", c) }
		for _, entry := range strings.FieldsFunc(value, isSeparator) {
			target, err := url.Parse(entry)
			if err == nil && isLoopback(target.Hostname()) {
				s.forward(target)
			}
		}
	}
}

func (s *Server) forward(target *url.URL) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.Hosts.AllowsURL(target) {
		if !slices.Contains(s.unlisted, target.Host) {
			s.unlisted = append(s.unlisted, target.Host)
		}
		return
	}
	port, _ := strconv.Atoi(portOf(target))
	if s.forwarded[portOf(target)] {
		return
	}
	listener, err := s.listen(port)
	if err != nil {
		return // the command says that it got no connection
	}
	s.forwarded[portOf(target)] = true
	context.AfterFunc(s.ctx, func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				if remote, err := s.dialAllowed(target); err == nil {
					s.splice(client, remote)
				}
				_ = client.Close()
			}()
		}
	}()
}
