package providers

import (
	"slices"
	"strings"

	"autoclaw/agent"
)

// concession is a set of changes to a request, each for a server that refuses its usual form.
type concession uint32

const (
	withoutUsage concession = 1 << iota
	withoutCacheMarks
	withoutImages
	withoutReasoning
	withFillerReasoning
	lessOutput
	leastOutput
)

func (c concession) has(other concession) bool { return c&other != 0 }

// concessions returns those that every request starts with.
func (c *client) concessions() concession {
	made := concession(c.learnt.Load())
	if c.OmitUsage {
		made |= withoutUsage
	}
	if c.vendor.NeedsReasoning {
		made |= withFillerReasoning
	}
	if prefix := c.vendor.CachePrefix; c.API == Chat && (prefix == "" || !strings.HasPrefix(c.Model, prefix)) {
		made |= withoutCacheMarks
	}
	return made
}

// concede returns a further change that may get req past the complaint in f, or
// zero. The change lasts if the complaint is about the server and not about
// this conversation, whose one bad picture must not blind the other tasks.
func (c *client) concede(f *failure, req *agent.Request, made concession) (next concession, lasts bool) {
	if f.Cause.Lasting() || f.busy() {
		return 0, false
	}
	invalid := f.Cause == agent.CauseBadRequest
	says := func(words ...string) bool { return containsAny(f.wording, words...) }
	capped := c.API == Anthropic || c.API == Chat && c.vendor.MaxOutput > 0
	reasoned := slices.ContainsFunc(req.Messages, func(m agent.Message) bool { return m.Opaque != nil && m.Opaque.Origin == c.origin })
	pictured := slices.ContainsFunc(req.Messages, func(m agent.Message) bool { return len(m.Images) > 0 })
	for _, option := range []struct {
		concession
		fits, lasts bool
	}{
		{withoutUsage, invalid && c.API == Chat && says("stream_options", "include_usage"), true},
		{withoutCacheMarks, invalid && says("cache_control"), true},
		{lessOutput, capped && says("max_tokens"), invalid},
		{leastOutput, capped && says("max_tokens"), invalid},
		{withFillerReasoning, invalid && c.API == Chat && says("reasoning_content") && says("missing", "passed back"), true},
		{withoutReasoning, invalid && c.API == Responses && says("encrypted content is not supported"), true},
		{withoutReasoning, invalid && reasoned && says("reasoning", "thinking", "signature", "encrypted"), false},
		{withoutImages, pictured && (invalid || f.Status == 413 || says("image", "vision", "multimodal")),
			says("support", "unknown variant", "multimodal") && !says("format")},
	} {
		if option.fits && !made.has(option.concession) {
			return option.concession, option.lasts
		}
	}
	return 0, false
}
