// Package providers connects an agent to a language model, over OpenAI's Chat
// Completions and Responses protocols or Anthropic's Messages.
//
//	model, err := providers.New(providers.Config{Provider: "deepseek", APIKey: key})
//
// The model retries what may pass, can wait out an outage or go to a fallback,
// and reports the rest as an *agent.ModelError.
// Models on one endpoint can share a [Governor], so that they slow down
// together. A [Recorder] saves replies, and [Replay] serves them with no key.
package providers

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"autoclaw/internal/base/hint"
)

// The defaults of a Config.
const (
	DefaultMaxRetries  = 5
	DefaultIdleTimeout = 5 * time.Minute
	// DefaultOutageWait is autoclaw's own choice for OutageWait.
	DefaultOutageWait = 15 * time.Minute
)

// Config describes a model. A zero field takes the preset's value or a default.
// Nothing is read from the environment but proxies and certificate authorities.
type Config struct {
	// Provider names a preset. The default is "openai".
	Provider string
	BaseURL  string
	APIKey   string
	// KeySource says where APIKey came from, such as "OPENAI_API_KEY", for the
	// hint that follows a refused key.
	KeySource string
	Model     string
	// API defaults to Responses at OpenAI's own address, Anthropic for that
	// preset or address, and otherwise Chat.
	API API
	// MaxRetries bounds the further tries of one request. Below zero means none.
	MaxRetries int
	// IdleTimeout ends a try that has made no progress for so long.
	IdleTimeout time.Duration
	// OutageWait is how long a request waits for a model that fails for every request.
	// Without it, or with MaxRetries below zero, a request fails after its retries.
	OutageWait time.Duration
	// OmitUsage stops asking a Chat server for token counts.
	OmitUsage bool
	// Price gives a cost to replies that come without one. It defaults to the built-in price of Model.
	Price *Price
	// Governor paces the requests. Without one the model has its own, with no ceiling.
	Governor *Governor

	RequestOptions

	// Name is what replies and notices call the model. It defaults to Model.
	Name string
	// Fallbacks stand in, in order, while the model is down or out of credit.
	Fallbacks []Config
}

// KnowsCost reports whether replies will have a cost, from the vendor or from a price.
func (c Config) KnowsCost() bool {
	e, err := c.endpoint()
	return c.Price != nil || err == nil && (e.Price != nil || e.vendor.ReportsCost)
}

// ContextWindow returns the model's, in tokens, or zero if it is not known.
func (c Config) ContextWindow() int {
	e, _ := c.endpoint()
	if known, ok := lookUpModel(e.Model); ok && !e.vendor.Local {
		return known.window
	}
	return e.vendor.ContextWindow
}

// endpoint is a Config that has been checked and filled in.
type endpoint struct {
	Config
	base *url.URL
	// vendor is the preset at this address, or else the one that was named.
	vendor Preset
	// explicitAPI means that the API was asked for, and must not be changed for another.
	explicitAPI bool
}

func (c Config) endpoint() (endpoint, error) {
	c.Provider = cmp.Or(c.Provider, "openai")
	preset, ok := Lookup(c.Provider)
	if !ok {
		return endpoint{}, hint.Wrap(fmt.Errorf("unknown provider %q", c.Provider), "%s", SuggestPreset(c.Provider))
	}
	if cmp.Or(c.BaseURL, preset.BaseURL) == "" {
		err := fmt.Errorf("the provider %s has no address", preset.Name)
		return endpoint{}, hint.Wrap(err, "set %s or baseUrl to that of your resource", preset.BaseURLVar)
	}
	base, err := parseBase(cmp.Or(c.BaseURL, preset.BaseURL))
	if err != nil {
		return endpoint{}, err
	}
	e := endpoint{Config: c, base: base, vendor: vendorAt(base, preset), explicitAPI: c.API != ""}
	if err := e.chooseAPI(); err != nil {
		return endpoint{}, err
	}
	e.fillDefaults(preset)
	if strings.ContainsFunc(e.APIKey, func(r rune) bool { return r < ' ' || r > '~' }) {
		return endpoint{}, hint.Wrap(errors.New("the API key has a line break or a character that is not ASCII"),
			"copy the key again into %s", e.KeySource)
	}
	if err := e.normalize(); err != nil {
		return endpoint{}, err
	}
	return e, nil
}

// chooseAPI also completes an address that is written as the vendor's own clients take it.
func (e *endpoint) chooseAPI() error {
	path := e.base.Path
	switch {
	case e.explicitAPI:
	case strings.HasSuffix(path, "/anthropic"):
		e.API = Anthropic
	case strings.Contains(path, "/openai/deployments/"): // Azure's older form
		e.API = Chat
	default:
		e.API = cmp.Or(e.vendor.API, Chat)
	}
	switch {
	case e.API != Chat && e.API != Responses && e.API != Anthropic:
		return hint.Wrap(fmt.Errorf("unknown api %q", e.API), "set api (AUTOCLAW_API) to chat, responses or anthropic")
	case e.API == Anthropic && (path == "" || strings.HasSuffix(path, "/anthropic")):
		e.base.Path += "/v1"
	case path == "":
		e.base.Path = e.vendor.DefaultPath
	}
	return nil
}

func (e *endpoint) fillDefaults(preset Preset) {
	e.Model = cmp.Or(e.Model, preset.Model)
	e.Name = cmp.Or(e.Name, e.Model)
	e.MaxRetries = max(0, cmp.Or(e.MaxRetries, DefaultMaxRetries))
	if e.MaxRetries == 0 {
		e.OutageWait = 0
	}
	e.IdleTimeout = cmp.Or(max(0, e.IdleTimeout), DefaultIdleTimeout)
	e.APIKey = strings.TrimSpace(e.APIKey)
	e.KeySource = cmp.Or(e.KeySource, cmp.Or(preset.KeyVar, "OPENAI_API_KEY")+" or the apiKey setting")
	if known, ok := lookUpModel(e.Model); e.Price == nil && (ok || e.vendor.Local) {
		e.Price = &known.price
	}
}

// parseBase also accepts the full address of an endpoint, as vendors' manuals print it.
func parseBase(address string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The address is not repeated, since it can hold a password.
		return nil, hint.Wrap(errors.New("the model's address is not an http or https URL"),
			"set baseUrl (OPENAI_BASE_URL) to one such as http://localhost:8000/v1")
	}
	base.Path = strings.TrimRight(base.Path, "/")
	for _, path := range []string{"/chat/completions", "/responses", "/messages"} {
		base.Path = strings.TrimSuffix(base.Path, path)
	}
	return base, nil
}

// vendorAt returns the hosted vendor whose address base is, or else the preset that was named.
func vendorAt(base *url.URL, named Preset) Preset {
	for _, p := range presets {
		if !p.Local && strings.HasPrefix(p.BaseURL+"/", base.Scheme+"://"+strings.ToLower(base.Host)+"/") {
			return p
		}
	}
	if named.Name == presets[0].Name {
		return Preset{Name: named.Name} // The default stands in for any server that speaks Chat.
	}
	return named
}

// SuggestPreset says what to use in place of a name that no preset has.
func SuggestPreset(name string) string {
	var names []string
	for _, preset := range presets {
		names = append(names, preset.Name)
	}
	if meant := hint.Nearest(name, names); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return "use one of " + strings.Join(names, ", ") + "; for another server, set baseUrl (OPENAI_BASE_URL)"
}
