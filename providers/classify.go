package providers

import (
	"net/http"
	"slices"

	"autoclaw/agent"
	"autoclaw/internal/base/text"
)

// ErrorRule gives a cause to the API errors that have any of its statuses, codes or phrases.
type ErrorRule struct {
	Cause    agent.Cause
	Statuses []int
	// Codes are compared with the error's "code" as a whole.
	Codes []string
	// Phrases are in lower case, and are looked for in the error's code, type and message.
	Phrases []string
}

func (r ErrorRule) matches(e *apiError, said string) bool {
	return slices.Contains(r.Statuses, e.status) || slices.Contains(r.Codes, e.code) ||
		text.ContainsAny(said, r.Phrases...)
}

// These rules hold at every address, because a gateway passes on the errors of any vendor.
var (
	quotaErrors = ErrorRule{
		Statuses: []int{http.StatusPaymentRequired},
		Codes:    []string{"1113", "1308", "QuotaExceeded"},
		Phrases: []string{
			"insufficient_quota", "insufficient balance", "credit_balance", "credit balance", "spend_limit_exceeded",
			"exceeded_current_quota", "billing_hard_limit", "arrearage", "accountoverdue", "setlimitexceeded",
			"specified api usage limits", "workspace api usage limits", "budget_exceeded", "budget has been exceeded",
			"exceededbudget",
		},
	}
	tooLargeErrors = ErrorRule{
		Statuses: []int{http.StatusRequestEntityTooLarge},
		Codes:    []string{"1261"},
		Phrases:  []string{"request too large"},
	}
	overflowErrors = ErrorRule{Phrases: []string{
		"context_length", "context length", "context window", "context_window", "context size", "context limit",
		"prompt is too long", "prompt too long", "input is too long", "maximum prompt length",
		"too_many_prompt_tokens", "input token count", "model token limit", "range of input length",
		"exceeds max length", "max message tokens", "max_seq_len", "maximum model length", "max_model_len",
	}}
	notFoundErrors = ErrorRule{
		Statuses: []int{http.StatusNotFound, http.StatusMethodNotAllowed},
		Phrases: []string{
			"model_not_found", "not_found_error", "not a valid model", "invalid model", "unknown model",
			"api model names",
		},
	}
	authErrors = ErrorRule{
		Statuses: []int{http.StatusForbidden},
		Phrases: []string{
			"authentication", "invalid_api_key", "incorrect api key", "invalid api key", "api key not valid",
			"anthropic-workspace-id",
		},
	}
)

// cause goes by the error's text before its status, since vendors disagree on statuses.
func (e *apiError) cause(vendor Preset) agent.Cause {
	said := e.text()
	for _, rule := range vendor.Errors {
		if rule.matches(e, said) {
			return rule.Cause
		}
	}
	says := func(words ...string) bool { return text.ContainsAny(said, words...) }
	throttled := e.status == http.StatusTooManyRequests
	redirected := e.status/100 == 3
	switch {
	case e.status == http.StatusPaymentRequired && retryAfter(e.header) > 0:
		return agent.CauseRateLimit
	case quotaErrors.matches(e, said):
		return agent.CauseQuota
	case e.status == http.StatusUnauthorized:
		return agent.CauseAuth
	case tooLargeErrors.matches(e, said), !throttled && overflowErrors.matches(e, said):
		return agent.CauseOverflow
	case throttled, e.status == 0 && says("rate_limit", "rate limit", "too_many_requests"):
		return agent.CauseRateLimit
	case e.status >= 500, e.status == http.StatusRequestTimeout, e.status == http.StatusConflict:
		return agent.CauseServer
	case notFoundErrors.matches(e, said), redirected, says("model") && says("not exist", "not found"):
		return agent.CauseNotFound
	case e.status == http.StatusProxyAuthRequired:
		return agent.CauseNetwork
	case authErrors.matches(e, said):
		return agent.CauseAuth
	case e.status != 0, says("invalid_request", "invalid_prompt"):
		return agent.CauseBadRequest
	}
	return agent.CauseServer
}
