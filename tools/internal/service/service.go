// Package service makes the HTTP calls of the tools that use another service's API.
package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/internal/base/wait"
)

// Request is one call.
type Request struct {
	URL    string
	Header http.Header
	// Body makes the call a POST. It is JSON unless Header says otherwise.
	Body     []byte
	Timeout  time.Duration
	MaxBytes int64
}

// StatusError is an answer whose status is not 2xx.
type StatusError struct {
	Status  int
	Header  http.Header
	Message string
	Body    []byte
}

func (e *StatusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", e.Status, e.Message), ": ")
}

// Status returns the HTTP status of err, or zero.
func Status(err error) int {
	if answer, ok := errors.AsType[*StatusError](err); ok {
		return answer.Status
	}
	return 0
}

// Do makes the call and returns the answer's body. It follows no redirect,
// which would take a key along, and its errors leave out the address, which
// may be a secret.
func (r Request) Do(ctx context.Context, client *http.Client) ([]byte, error) {
	ctx, cancel := WithTimeout(ctx, r.Timeout)
	defer cancel()
	method := http.MethodGet
	if r.Body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, Cause(err)
	}
	request.Header.Set("User-Agent", "autoclaw")
	if r.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, values := range r.Header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	direct := *client
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := direct.Do(request)
	if err != nil {
		return nil, Cause(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := ReadBody(response, r.MaxBytes)
	if response.StatusCode/100 != 2 {
		return nil, &StatusError{response.StatusCode, response.Header, ErrorMessage(body), body}
	}
	return body, err
}

// WithTimeout is context.WithTimeout with a cause that a person can read.
func WithTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %s", limit))
}

// ReadBody reads a body of at most limit bytes.
func ReadBody(response *http.Response, limit int64) ([]byte, error) {
	if response.ContentLength <= limit {
		body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
		if int64(len(body)) <= limit {
			return body, err
		}
	}
	return nil, fmt.Errorf("the answer is larger than %d MB", limit>>20)
}

// Cause drops the address from an HTTP client's error.
func Cause(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// CheckURL returns an error unless address is an http or https one.
func CheckURL(address string) error {
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" ||
		parsed.Scheme != "http" && parsed.Scheme != "https" {
		return hint.Wrap(errors.New("the address cannot be read"), "give the whole address, starting with https://")
	}
	return nil
}

// ErrorMessage finds the message in the body of an error.
func ErrorMessage(body []byte) string {
	message := string(body)
	for _, path := range []string{"error.message", "detail.error", "error.detail", "error", "detail", "message"} {
		if found := gjson.GetBytes(body, path); found.Type == gjson.String {
			message = found.Str
			break
		}
	}
	return text.Line(message, 300)
}

// JSON encodes a value that cannot fail to encode, and leaves <, > and & as they are.
func JSON(value any) []byte {
	line, err := durable.JSONLine(value)
	if err != nil {
		panic(err)
	}
	return bytes.TrimSpace(line)
}

// Sleep waits for d, or returns why ctx ended.
func Sleep(ctx context.Context, d time.Duration) error {
	wait.For(ctx, d)
	return context.Cause(ctx)
}

// Slots bounds how many calls use something at once.
type Slots chan struct{}

// Take waits for a slot, or returns why ctx ended.
func (s Slots) Take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Release gives a slot back.
func (s Slots) Release() { <-s }
