package providers

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"autoclaw/agent"
)

// complaint is an error as a server reported it, by its status or inside a stream.
type complaint struct {
	status              int // zero inside a stream, unless the error names one
	code, kind, message string
	retryAfter          time.Duration
	header              http.Header
}

func (c *complaint) Error() string { return c.message }

// newComplaint reads an error's body, in any of the vendors' shapes.
func newComplaint(status int, header http.Header, body string) *complaint {
	c := &complaint{status: status, header: header, message: body, retryAfter: retryAfter(header)}
	root, valid := parseJSON([]byte(body))
	if !valid {
		if _, rest, found := strings.Cut(body, "<title>"); found { // a proxy's page
			c.message, _, _ = strings.Cut(rest, "</title>")
		}
		return c
	}
	if root.IsArray() {
		root = root.Get("0")
	}
	detail := root
	if inner := root.Get("error"); inner.IsObject() {
		detail = inner
	}
	c.code, c.kind = detail.Get("code").String(), detail.Get("type").Str
	c.message = cmp.Or(detail.Get("message").String(), root.Get("error").Str, root.Get("detail").String(), root.Get("msg").Str, root.Str, body)
	if upstream := detail.Get("metadata.raw").String(); upstream != "" {
		c.message += ": " + upstream
	}
	for _, name := range []string{"status_code", "code"} {
		if n := detail.Get(name).Int(); c.status == 0 && n >= 400 && n < 600 {
			c.status = int(n)
		}
	}
	if delay, err := time.ParseDuration(detail.Get("details.#.retryDelay|0").Str); err == nil && delay > 0 {
		c.retryAfter = cmp.Or(c.retryAfter, delay)
	}
	return c
}

func retryAfter(header http.Header) time.Duration {
	const year = 365 * 24 * time.Hour
	number := func(name string, unit time.Duration) time.Duration {
		n, err := strconv.ParseFloat(header.Get(name), 64)
		if err == nil && n > 0 {
			return time.Duration(min(n*float64(unit), float64(year)))
		}
		return 0
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(0, time.Until(date))
	}
	return cmp.Or(number("Retry-After-Ms", time.Millisecond), number("Retry-After", time.Second))
}

// wording is all that the server said, for matching.
func (c *complaint) wording() string { return strings.ToLower(c.code + " " + c.kind + " " + c.message) }

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// cause goes by the wording first, since vendors disagree on statuses.
func (c *complaint) cause(vendor Preset) agent.Cause {
	wording := c.wording()
	says := func(words ...string) bool { return containsAny(wording, words...) }
	throttled := c.status == http.StatusTooManyRequests
	switch {
	case vendor.QuotaIsThrottle && says("insufficient_quota"), c.status == http.StatusPaymentRequired && c.retryAfter > 0:
		return agent.CauseRateLimit
	case c.status == http.StatusPaymentRequired, c.code == "1113", c.code == "1308", c.code == "QuotaExceeded",
		says("insufficient_quota", "insufficient balance", "credit_balance", "credit balance", "spend_limit_exceeded",
			"exceeded_current_quota", "billing_hard_limit", "arrearage", "accountoverdue", "setlimitexceeded"):
		return agent.CauseQuota
	case c.status == http.StatusUnauthorized:
		return agent.CauseAuth
	case c.status == http.StatusRequestEntityTooLarge, c.code == "1261", says("request too large"),
		!throttled && says("context_length", "context length", "context window", "context_window", "context size", "context limit",
			"prompt is too long", "prompt too long", "input is too long", "maximum prompt length", "too_many_prompt_tokens", "input token count",
			"model token limit", "range of input length", "exceeds max length", "max message tokens", "max_seq_len"):
		return agent.CauseOverflow
	case throttled, c.status == 0 && says("rate_limit", "rate limit", "too_many_requests"):
		return agent.CauseRateLimit
	case c.status >= 500, c.status == http.StatusRequestTimeout, c.status == http.StatusConflict:
		return agent.CauseServer
	case c.status == http.StatusNotFound, c.status == http.StatusMethodNotAllowed, c.status/100 == 3,
		says("model_not_found", "not_found_error", "not a valid model", "invalid model", "unknown model", "api model names"),
		says("model") && says("not exist", "not found"):
		return agent.CauseNotFound
	case c.status == http.StatusProxyAuthRequired:
		return agent.CauseNetwork
	case c.status == http.StatusForbidden, says("authentication", "invalid_api_key", "incorrect api key", "invalid api key", "api key not valid"):
		return agent.CauseAuth
	case c.status != 0, says("invalid_request", "invalid_prompt"):
		return agent.CauseBadRequest
	}
	return agent.CauseServer
}

// filtered reports whether a content filter stopped this one conversation.
func (c *complaint) filtered() bool {
	return c.status < 500 && (c.code == "1301" || containsAny(c.wording(),
		"content_filter", "content_policy", "data_inspection_failed", "sensitivecontentdetected", "content exists risk", "was flagged"))
}
