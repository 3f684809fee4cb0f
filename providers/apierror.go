package providers

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"autoclaw/internal/base/text"
)

// apiError is an error as a server reported it, by its status or inside a stream.
type apiError struct {
	status              int // zero inside a stream, unless the error names one
	code, kind, message string
	retryAfter          time.Duration
	header              http.Header
}

func (e *apiError) Error() string { return e.message }

// parseAPIError reads an error's body, in any of the vendors' shapes.
func parseAPIError(status int, header http.Header, body string) *apiError {
	e := &apiError{status: status, header: header, message: body, retryAfter: retryAfter(header)}
	root, valid := parseJSON([]byte(body))
	if !valid {
		if _, rest, found := strings.Cut(body, "<title>"); found { // a proxy's page
			e.message, _, _ = strings.Cut(rest, "</title>")
		}
		return e
	}
	if root.IsArray() {
		root = root.Get("0")
	}
	detail := root
	if inner := root.Get("error"); inner.IsObject() {
		detail = inner
	}
	e.code = detail.Get("code").String()
	e.kind = detail.Get("type").Str
	e.message = cmp.Or(detail.Get("message").String(), root.Get("error").Str, root.Get("detail").String(),
		root.Get("msg").Str, root.Str, body)
	if upstream := detail.Get("metadata.raw").String(); upstream != "" {
		e.message += ": " + upstream
	}
	for _, name := range []string{"status_code", "code"} {
		if n := detail.Get(name).Int(); e.status == 0 && n >= 400 && n < 600 {
			e.status = int(n)
		}
	}
	if delay, err := time.ParseDuration(detail.Get("details.#.retryDelay|0").Str); err == nil && delay > 0 {
		e.retryAfter = cmp.Or(e.retryAfter, delay)
	}
	e.retryAfter = cmp.Or(e.retryAfter, waitInMessage(e.message))
	return e
}

// waitInMessage reads a wait such as "try again in 35 seconds" or "retry in 1m2.5s".
func waitInMessage(message string) time.Duration {
	message = strings.ToLower(message)
	for _, lead := range []string{"try again in ", "try again after ", "retry in ", "retry after "} {
		_, rest, found := strings.Cut(message, lead)
		if !found {
			continue
		}
		amount, rest, _ := strings.Cut(rest, " ")
		amount = strings.TrimRight(amount, ".,;)")
		for _, unit := range [][2]string{{"milli", "ms"}, {"ms", "ms"}, {"sec", "s"}, {"min", "m"}, {"hour", "h"}} {
			if strings.HasPrefix(rest, unit[0]) {
				amount += unit[1]
			}
		}
		if delay, err := time.ParseDuration(amount); err == nil && delay > 0 {
			return delay
		}
	}
	return 0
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

// text is all that the server said, in lower case, for matching.
func (e *apiError) text() string { return strings.ToLower(e.code + " " + e.kind + " " + e.message) }

// filtered reports whether a content filter stopped this one conversation.
func (e *apiError) filtered() bool {
	return e.status < 500 && (e.code == "1301" || text.ContainsAny(e.text(), "content_filter", "content_policy",
		"data_inspection_failed", "sensitivecontentdetected", "content exists risk", "was flagged"))
}
