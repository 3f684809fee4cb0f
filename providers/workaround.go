package providers

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"autoclaw/agent"
	"autoclaw/internal/base/text"
)

// workaround is a set of changes to a request, each for a server that rejects its usual form.
type workaround uint32

const (
	withoutUsage workaround = 1 << iota
	withoutTopCacheMark
	withoutCacheMarks
	withoutCacheKey
	withoutImages
	withoutReasoning
	withFillerReasoning
	withoutSchema
	withoutTemperature
	withoutEffort
	withoutTier
	otherOutputName
	lessOutput
	leastOutput
	strictRoles
	shortCallIDs
	overResponses
)

func (w workaround) has(other workaround) bool { return w&other != 0 }

// adjustments are all the ways in which a request differs from its usual form.
type adjustments struct {
	workaround
	// affordable is the output that the account's credit was enough for at affordableAt.
	affordable   int
	affordableAt time.Time
	// omitted names the tools that the server rejects, and maxTools is the most that it takes.
	omitted  []string
	maxTools int
}

// affordableFor is how long a limit from low credit is kept, since credit can be added.
const affordableFor = 10 * time.Minute

// initialAdjustments returns those that every request starts with.
func (c *client) initialAdjustments() adjustments {
	c.mu.Lock()
	applied := c.learned
	c.mu.Unlock()
	if time.Since(applied.affordableAt) > affordableFor {
		applied.affordable = 0
	}
	return applied
}

// knownWorkarounds returns those that the settings, the vendor and the model's name call for.
func (e endpoint) knownWorkarounds() workaround {
	model := strings.ToLower(e.Model)
	claude := text.ContainsAny(model, "claude", "anthropic/", "sonnet", "opus", "haiku")
	mistral := e.vendor.StrictHistory || text.ContainsAny(model, "stral", "mixtral") // Mistral, Devstral and so on
	var known workaround
	for w, needed := range map[workaround]bool{
		withoutUsage:               e.OmitUsage || e.vendor.AlwaysReportsUsage,
		withFillerReasoning:        e.vendor.NeedsReasoning,
		withoutCacheMarks:          e.API == Chat && !claude,
		withoutCacheKey:            e.API == Chat && !strings.Contains(model, "gpt-") || strings.Contains(model, "oss"),
		withoutSchema:              e.vendor.NoStructuredOutput,
		otherOutputName:            e.vendor.MaxCompletionTokens,
		strictRoles | shortCallIDs: mistral,
	} {
		if needed {
			known |= w
		}
	}
	return known
}

// learn keeps for every later request what the server has forced on this one, and tells the operator.
func (c *client) learn(forced adjustments, req *agent.Request) {
	if forced.workaround == 0 && forced.affordable == 0 && forced.omitted == nil && forced.maxTools == 0 {
		return
	}
	c.mu.Lock()
	before := c.learned
	c.learned.workaround |= forced.workaround
	c.learned.maxTools = cmp.Or(forced.maxTools, before.maxTools)
	fresh := slices.DeleteFunc(forced.omitted, func(name string) bool { return slices.Contains(before.omitted, name) })
	c.learned.omitted = slices.Concat(before.omitted, fresh)
	if forced.affordable > 0 {
		c.learned.affordable = forced.affordable
		c.learned.affordableAt = time.Now()
	}
	c.mu.Unlock()

	for w, setting := range map[workaround]string{
		withoutTemperature: "temperature", withoutEffort: "reasoningEffort", withoutTier: "serviceTier",
	} {
		if forced.has(w) && !before.has(w) {
			notify(req, "the model %s rejects the %s setting, so it is left out", c.Name, setting)
		}
	}
	for _, name := range fresh {
		notify(req, "the model %s rejects the tool %s, so it is left out", c.Name, name)
	}
	if forced.maxTools > 0 && before.maxTools == 0 {
		notify(req, "the model %s takes at most %d tools, so the last %d are left out; choose with --tools",
			c.Name, forced.maxTools, len(req.Tools)-forced.maxTools)
	}
	if forced.affordable > 0 && before.affordable == 0 {
		notify(req, "the credit at %s is low, so replies are limited to %d tokens", c.base.Host, forced.affordable)
	}
}

// adjust changes the request in a way that may get it past f, and reports whether it found one.
func (r *retrier) adjust(ctx context.Context, f *failure) bool {
	if r.lowerToAffordable(f) {
		return true
	}
	if r.ServiceTier == flexTier && r.API != Anthropic && !r.applied.has(withoutTier) && (f.busy() || f.idle) {
		r.applied.workaround |= withoutTier // The tier is full. The next request tries it again.
		return true
	}
	if f.Cause.Lasting() || f.busy() {
		return false
	}
	if r.omitNamedTools(f) {
		return true
	}
	next, permanent := r.nextWorkaround(f)
	r.applied.workaround |= next
	if permanent {
		r.permanent.workaround |= next
	}
	return next != 0 || r.omitUnnamedTools(ctx, f)
}

// lowerToAffordable answers OpenRouter's 402, which compares the credit with the longest reply
// that the model could give.
func (r *retrier) lowerToAffordable(f *failure) bool {
	const leastUseful, usual = 256, 32_000
	if f.Cause != agent.CauseQuota || !strings.Contains(f.text, "fewer max_tokens") {
		return false
	}
	afforded := 4096
	if _, rest, found := strings.Cut(f.text, "afford "); found {
		_, _ = fmt.Sscanf(rest, "%d", &afforded)
	}
	limit := min(afforded*9/10, usual)
	if limit < leastUseful || r.applied.affordable > 0 && limit >= r.applied.affordable {
		return false
	}
	r.applied.affordable = limit
	r.permanent.affordable = limit
	return true
}

// nextWorkaround returns a further change that may get the request past f, or
// zero. The change is permanent if the failure is about the server and not about
// this conversation: one task's bad picture must not turn off images for the others.
func (r *retrier) nextWorkaround(f *failure) (next workaround, permanent bool) {
	says := func(words ...string) bool { return text.ContainsAny(f.text, words...) }
	invalid := f.Cause == agent.CauseBadRequest
	rejects := func(words ...string) bool { return invalid && says(words...) }
	api := r.api(r.applied)
	chat := api == Chat
	capped := api == Anthropic || cmp.Or(r.MaxOutputTokens, r.vendor.MaxOutput) > 0
	aboutOutput := says("max_tokens", "max_completion_tokens", "max_output_tokens")
	wrongName := rejects("max_tokens") && says("max_completion_tokens") ||
		rejects("max_completion_tokens") && says("unknown", "unrecognized", "not permitted", "unsupported")
	hasReasoning := slices.ContainsFunc(r.req.Messages, func(m agent.Message) bool {
		return m.Opaque != nil && m.Opaque.Origin == r.origin(api)
	})
	hasImages := slices.ContainsFunc(r.req.Messages, func(m agent.Message) bool {
		return m.Role == agent.RoleTool && len(m.Images) > 0
	})
	aboutImages := says("image", "vision", "multimodal")
	noImages := says("support", "unknown variant", "multimodal") && !says("format")
	tooLarge := f.Status == http.StatusRequestEntityTooLarge
	// A template's own exception, as from llama.cpp, comes as a server error.
	wrongRoles := says("must alternate", "unexpected role", "expected last role")
	wrongIDs := says("tool call id", "tool_call_id", "call_id", "].id'") && says("length", "too long", "alphanumeric")

	for _, option := range []struct {
		workaround
		fits, permanent bool
	}{
		{overResponses, chat && !r.explicitAPI && rejects("/responses", "responses api"), true},
		{withoutUsage, chat && rejects("stream_options", "include_usage"), true},
		{withoutTopCacheMark, chat && !r.applied.has(withoutCacheMarks) && rejects("cache_control"), true},
		{withoutCacheMarks, rejects("cache_control"), true},
		{withoutCacheKey, rejects("prompt_cache_key"), true},
		{withoutTemperature, r.Temperature != nil && rejects("temperature"), true},
		{withoutEffort, r.ReasoningEffort != "" && rejects("effort"), true},
		{withoutTier, r.ServiceTier != "" && rejects("service_tier"), true},
		{otherOutputName, chat && wrongName && !r.vendor.MaxCompletionTokens, true},
		{lessOutput, capped && aboutOutput, invalid},
		{leastOutput, capped && aboutOutput, invalid},
		{strictRoles, wrongRoles, true},
		{shortCallIDs, wrongIDs, true},
		{withFillerReasoning, chat && rejects("reasoning_content") && says("missing", "passed back"), true},
		{withoutReasoning, api == Responses && rejects("encrypted content is not supported"), true},
		{withoutReasoning, hasReasoning && rejects("reasoning", "thinking", "signature", "encrypted"),
			says("extra_forbidden", "not permitted", "is unsupported")},
		{withoutImages, hasImages && aboutImages, noImages},
		{withoutSchema, len(r.req.Schema) > 0 && (invalid || says("grammar", "schema")), true},
		{withoutImages, hasImages && (invalid || tooLarge), noImages},
	} {
		if option.fits && !r.applied.has(option.workaround) {
			return option.workaround, option.permanent
		}
	}
	return 0, false
}
