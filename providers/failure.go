package providers

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"autoclaw/agent"
	"autoclaw/internal/base/text"
)

// failure is why one try failed.
type failure struct {
	agent.ModelError
	// retryable means that another try may succeed.
	retryable bool
	// filtered means that a content filter refused the conversation.
	filtered bool
	// text is what the server said, in lower case.
	text string
	// unconnected means that no connection came about, idle that the server fell silent, and cut that its stream broke.
	unconnected, idle, cut bool
	// unparsedCall means that the server could not parse the model's own output. The next may be better.
	unparsedCall bool
	// amidReplies means that the model has answered other requests while this one failed.
	amidReplies bool
}

// unavailable reports whether an outage or a lack of credit could explain f.
func (f *failure) unavailable() bool {
	transient := f.Cause == agent.CauseServer || f.Cause == agent.CauseNetwork || f.Cause == agent.CauseRateLimit
	return f.Cause == agent.CauseQuota || transient && (f.retryable || f.RetryAfter > longestWait)
}

// mayBeTheRequests reports whether f could come from what is in a request, and not from an outage.
func (f *failure) mayBeTheRequests() bool {
	crashed := f.Status == http.StatusInternalServerError || f.Status == http.StatusGatewayTimeout
	return f.retryable && (f.amidReplies || crashed || f.idle || f.cut)
}

// refuseLongWait makes a failure final whose Retry-After is too long to wait for.
func (f *failure) refuseLongWait() {
	f.retryable = false
	if f.Cause == agent.CauseRateLimit {
		f.Cause = agent.CauseQuota // Every other task would get the same answer.
	}
	f.Remedy = fmt.Sprintf("the provider asks for a wait of %s: come back after %s",
		f.RetryAfter.Round(time.Second), time.Now().Add(f.RetryAfter).Format("2006-01-02 15:04 MST"))
}

// busy reports whether the server wants fewer requests.
func (f *failure) busy() bool {
	const overloaded = 529
	return f.Cause == agent.CauseRateLimit || f.Cause == agent.CauseServer &&
		(f.Status == overloaded || f.Status == http.StatusServiceUnavailable || strings.Contains(f.text, "overloaded"))
}

const (
	checkAddress = "check baseUrl (OPENAI_BASE_URL)"
	tryLater     = "try again later, or raise maxRetries (AUTOCLAW_MAX_RETRIES)"
)

// explain gives err a cause, a message that is safe to show, and a remedy.
func (e endpoint) explain(err error) *failure {
	var c *apiError
	var f *failure
	if errors.As(err, &c) {
		f = e.explainAPIError(c)
	} else {
		f = e.explainTransport(err)
	}
	f.Message = e.sanitize(f.Message)
	return f
}

func (e endpoint) explainAPIError(apiErr *apiError) *failure {
	f := &failure{text: apiErr.text(), filtered: apiErr.filtered()}
	f.Cause = apiErr.cause(e.vendor)
	f.Status = apiErr.status
	f.RetryAfter = apiErr.retryAfter
	f.unparsedCall = apiErr.code == "tool_use_failed"
	transient := f.Cause == agent.CauseRateLimit || f.Cause == agent.CauseServer || f.unparsedCall
	f.retryable = transient && apiErr.header.Get("X-Should-Retry") != "false"

	what, remedy := e.describe(f, apiErr)
	if f.filtered {
		what = "filtered the content"
	}
	if apiErr.status != 0 {
		what += fmt.Sprintf(" (HTTP %d)", apiErr.status)
	}
	f.Message = strings.TrimSuffix(fmt.Sprintf("%s %s: %s", e.base.Host, what, apiErr.message), ": ")
	f.Remedy = remedy
	return f
}

// describe says what the server did, in words that follow its name, and what the user can do about it.
func (e endpoint) describe(f *failure, apiErr *apiError) (what, remedy string) {
	switch f.Cause {
	case agent.CauseAuth:
		if strings.Contains(f.text, "anthropic-workspace-id") {
			return "needs a workspace for the API key",
				`add "headers": {"anthropic-workspace-id": "ID"} to the settings`
		}
		if e.APIKey == "" {
			return "needs an API key", "set " + e.KeySource
		}
		return "refused the API key", "check " + e.KeySource + ", and that the key is for this provider and region"
	case agent.CauseQuota:
		return "reports no credit or quota left", "add credit to the account, or change " + e.KeySource
	case agent.CauseNotFound:
		return e.describeNotFound(f, apiErr)
	case agent.CauseOverflow:
		return "finds the request too long for the model's context",
			"set contextWindow (AUTOCLAW_CONTEXT_WINDOW) to the model's size, or shorten the task"
	case agent.CauseRateLimit:
		return "has reached a rate limit", "lower -c or set --rpm; or " + tryLater
	case agent.CauseServer:
		return "has a server error", tryLater
	case agent.CauseNetwork:
		return "is behind a proxy that wants a password", "put it in HTTPS_PROXY or HTTP_PROXY"
	}
	if e.API == Chat && strings.Contains(f.text, "/responses") {
		return "rejected the request", "set api (AUTOCLAW_API) to responses"
	}
	if len(e.ExtraBody) > 0 {
		return "rejected the request", "check the extraBody setting, and that --model names a model that can call tools"
	}
	return "rejected the request",
		"check that --model names a model that can call tools, and the api setting (AUTOCLAW_API)"
}

func (e endpoint) describeNotFound(f *failure, apiErr *apiError) (what, remedy string) {
	what = "has no such address or model"
	remedy = checkAddress + ", which usually ends in /v1, then api (AUTOCLAW_API) and --model"
	if strings.Contains(f.text, "model") {
		what = fmt.Sprintf("does not know the model %q", e.Model)
		remedy = "choose another with --model or the model setting (OPENAI_MODEL)"
	}
	if target, err := url.Parse(apiErr.header.Get("Location")); err == nil && target.Host != "" {
		what = "redirects to " + target.Scheme + "://" + target.Host + target.Path
	}
	return what, remedy
}

// explainTransport explains a failure that is not the server's own report.
func (e endpoint) explainTransport(err error) *failure {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // The wrapper's message has the whole address, with any secret in the query.
	}
	var operation string
	if op, ok := errors.AsType[*net.OpError](err); ok {
		operation = op.Op
	}
	host := e.base.Host
	f := &failure{ModelError: agent.ModelError{Cause: agent.CauseNetwork}, retryable: true}
	final := func(cause agent.Cause) {
		f.Cause = cause
		f.retryable = false
	}
	switch {
	case errors.Is(err, errIdle):
		f.idle = true
		f.Message = "the model at " + host + " was idle"
		f.Remedy = "if the model is only slow, raise modelIdleTimeoutMs (AUTOCLAW_MODEL_IDLE_TIMEOUT_MS)"
		err = fmt.Errorf("timed out after %s with no progress", e.IdleTimeout)
	case errors.Is(err, errCut):
		f.cut = true
		f.Message = "the stream from " + host + " broke"
		f.Remedy = tryLater
		err = errCut
	case errors.Is(err, errEncode):
		final(agent.CauseBadRequest)
		f.Message = "cannot make a request for " + host
		f.Remedy = "start a new session"
	case errors.Is(err, errTooLong):
		final(agent.CauseServer)
		f.Message = "the model at " + host + " does not stop"
		f.Remedy = "set maxOutputTokens, or an output limit on the server"
	case errors.Is(err, errNotAModel):
		final(agent.CauseNotFound)
		f.Message = host + " does not speak the " + string(e.API) + " API"
		f.Remedy = checkAddress + ", which usually ends in /v1, and api (AUTOCLAW_API)"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		final(agent.CauseTLS)
		f.Message = "the TLS certificate of " + host + " is not trusted"
		f.Remedy = "for a private certificate authority, name its PEM file in SSL_CERT_FILE; otherwise " + checkAddress
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(tls.RecordHeaderError)):
		final(agent.CauseTLS)
		f.Message = host + " does not speak TLS"
		f.Remedy = checkAddress + ": it may need http:// in place of https://"
	case operation == "remote error":
		f.Cause = agent.CauseTLS
		f.Message = "the TLS connection to " + host + " failed"
		f.Remedy = checkAddress + ", and whether the server wants a client certificate"
	case operation == "proxyconnect":
		f.unconnected = true
		f.Message = "cannot reach the proxy for " + host
		f.Remedy = "check HTTPS_PROXY, HTTP_PROXY and NO_PROXY"
	case operation == "dial":
		f.unconnected = true
		f.Message = "cannot connect to " + host
		f.Remedy = checkAddress + ", that the server is running, and HTTPS_PROXY if you need a proxy"
		if e.vendor.Name != "openai" && e.address("") == e.vendor.BaseURL {
			// --provider discards an address that the environment or a file gives.
			f.Remedy = "check that the server is running, and HTTPS_PROXY if you need a proxy; for another address, " +
				"set AUTOCLAW_PROVIDER=" + e.vendor.Name + " together with OPENAI_BASE_URL"
		}
	default:
		f.Message = "the connection to " + host + " failed"
		f.Remedy = "check the network and any proxy (HTTPS_PROXY); or " + tryLater
		if errors.Is(err, io.EOF) {
			err = errors.New("it was closed with no response")
		}
	}
	f.Message += ": " + err.Error()
	return f
}

// sanitize makes one short line of a message, without the key or the parts of it that vendors echo.
func (e endpoint) sanitize(message string) string {
	const shortestKey, longestMessage = 6, 600
	if len(e.APIKey) >= shortestKey {
		message = strings.ReplaceAll(message, e.APIKey, "[key]")
	}
	for _, value := range e.Headers {
		value = strings.TrimSpace(value)
		if token := value[strings.LastIndexByte(value, ' ')+1:]; len(token) >= shortestKey { // It may follow "Bearer".
			message = strings.ReplaceAll(message, token, "[header]")
		}
	}
	words := strings.Fields(message)
	for i, word := range words {
		if strings.Contains(word, "***") {
			words[i] = "[key]"
		}
	}
	return text.Shorten(text.Valid(strings.Join(words, " ")), longestMessage)
}
