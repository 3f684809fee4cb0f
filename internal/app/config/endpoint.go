package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"autoclaw/internal/base/hint"
	"autoclaw/providers"
)

const (
	defaultProvider    = "openai"
	generalKeyVariable = "OPENAI_API_KEY"
	// presetOrigin is the origin of a value that nothing has set.
	presetOrigin = "default"
)

// Endpoint is a model to call, and where each part of it came from.
type Endpoint struct {
	Preset                      providers.Preset
	BaseURL, APIKey, Model, API string
	CallSettings
	// Name is what results call the model. OwnEffort reports that a named model sets ReasoningEffort itself.
	Name      string
	OwnEffort bool

	ProviderOrigin, AddressOrigin, KeyOrigin, ModelOrigin string

	providerLevel, addressLevel, keyLevel *level
	// ownKey reports that the key is meant for this preset, and is no fallback.
	ownKey bool
	// keyOptional marks a named model's own address, where a server may check no key.
	keyOptional bool
	// alias is the name in the models setting, if the model is from there.
	alias string
}

// Endpoint returns the run's endpoint, or that of a task which names a provider.
// To call its model, use [Config.ModelEndpoint].
func (c *Config) Endpoint(taskProvider string) (Endpoint, error) {
	run, err := c.resolve(c.levels, "", c.Trusted)
	if err == nil {
		err = c.checkEndpointTrust(&run)
	}
	if err != nil || taskProvider == "" || run.isProvider(taskProvider) {
		return run, err
	}
	return c.resolve(c.levels, taskProvider, c.Trusted)
}

func (e Endpoint) isProvider(name string) bool {
	preset, _ := lookUpPreset(name)
	return preset.Name == e.Preset.Name
}

func lookUpPreset(name string) (providers.Preset, bool) {
	return providers.Lookup(strings.ToLower(name))
}

// Price returns what the prices setting has for the model, under either of its names, or nil.
func (e Endpoint) Price() *providers.Price {
	for _, name := range []string{e.alias, e.Model} {
		if price, ok := e.Prices[name]; ok {
			return &price
		}
	}
	return nil
}

// MissingKey returns an error if the endpoint needs a key and has none.
func (e Endpoint) MissingKey() error {
	ownAddress := e.BaseURL != e.Preset.BaseURL
	// A gateway may take its credential from a header.
	if e.APIKey != "" || e.Preset.KeyVar == "" || e.keyOptional || ownAddress && len(e.Headers) > 0 {
		return nil
	}
	remedy := "set " + e.Preset.KeyVar + ", or run `autoclaw setup`"
	if ownAddress {
		remedy += "; any value will do for a server that checks none"
	}
	return hint.Wrap(fmt.Errorf("no API key for the provider %s (%s)", e.Preset.Name, e.Preset.KeyVar), "%s", remedy)
}

// resolve applies the rules that keep a key with the provider it is meant for.
func (c *Config) resolve(levels []*level, taskProvider string, trusted bool) (Endpoint, error) {
	if taskProvider != "" {
		task := newLevel("")
		task.Provider = taskProvider
		task.origins["provider"] = "the task"
		// An untrusted checkout's address was checked for the run's provider only.
		levels = slices.DeleteFunc(append([]*level{task}, levels...), func(l *level) bool {
			return l.project && !trusted && (l.has("baseUrl") || len(l.presetAddresses) > 0)
		})
	}
	e := Endpoint{providerLevel: winner(levels, "provider"), AddressOrigin: presetOrigin, ModelOrigin: presetOrigin}
	var name string
	if chooser := e.providerLevel; chooser != nil {
		name = strings.ToLower(chooser.Provider)
		e.ProviderOrigin = chooser.origins["provider"]
	} else {
		name, e.ProviderOrigin = providerWithKey(levels)
	}
	var known bool
	e.Preset, known = lookUpPreset(name)
	if !known {
		return e, hint.Wrap(fmt.Errorf("unknown provider %q (from %s)", name, e.ProviderOrigin),
			"%s", providers.SuggestPreset(name))
	}

	current := e.currentLevels(levels)
	e.findAddress(levels, current)
	e.Model = e.Preset.Model
	if l := winner(current, "model"); l != nil {
		e.Model = l.Model
		e.ModelOrigin = l.origins["model"]
	}
	if l := winner(current, "api"); l != nil {
		e.API = strings.ToLower(l.API)
	}
	e.findKey(levels, current, taskProvider != "")
	e.CallSettings = c.CallSettings
	e.findHeaders(levels, current, taskProvider != "")
	return e, nil
}

// currentLevels returns the levels whose address and model are for the chosen provider:
// those down to the one that chose it, and any below that choose the same.
func (e *Endpoint) currentLevels(levels []*level) []*level {
	if e.providerLevel == nil {
		return levels
	}
	chosenAt := slices.Index(levels, e.providerLevel)
	current := slices.Clone(levels[:chosenAt+1])
	for _, l := range levels[chosenAt+1:] {
		if e.isProvider(l.Provider) {
			current = append(current, l)
		}
	}
	return current
}

// findAddress takes the highest address. Within a level, the preset's own variable beats OPENAI_BASE_URL.
func (e *Endpoint) findAddress(levels, current []*level) {
	e.BaseURL = e.Preset.BaseURL
	for _, l := range levels {
		if address := l.presetAddresses[e.Preset.BaseURLVar]; address != "" {
			e.BaseURL = strings.TrimRight(address, "/")
			if e.Preset.API == providers.Anthropic && !strings.HasSuffix(e.BaseURL, "/v1") {
				e.BaseURL += "/v1" // as Anthropic's own clients do with this variable
			}
			e.AddressOrigin = l.variableOrigin(e.Preset.BaseURLVar)
			e.addressLevel = l
			return
		}
		if l.has("baseUrl") && slices.Contains(current, l) {
			e.BaseURL = strings.TrimRight(l.BaseURL, "/")
			e.AddressOrigin = l.origins["baseUrl"]
			e.addressLevel = l
			return
		}
	}
}

// findHeaders gathers the headers and the extra body that are meant for the endpoint. Those of
// a level that names no provider are the run's, unless an address that is not in use explains them.
func (e *Endpoint) findHeaders(levels, current []*level, override bool) {
	otherAddress := slices.ContainsFunc(levels, func(l *level) bool {
		return l.has("baseUrl") && !slices.Contains(current, l)
	})
	e.Headers = nil
	e.ExtraBody = nil
	for _, l := range slices.Backward(levels) {
		general := l.Provider == "" && !override && !otherAddress
		if general || slices.Contains(current, l) {
			e.Headers = mergeHeaders(e.Headers, l.Headers)
			e.ExtraBody = mergeMaps(e.ExtraBody, l.ExtraBody)
		}
	}
}

// providerWithKey is the default provider: openai, unless it has no key and exactly one
// other preset has. The key of a secondary preset counts only if there is no other.
func providerWithKey(levels []*level) (name, origin string) {
	found := slices.DeleteFunc(providers.Presets(), func(preset providers.Preset) bool {
		return !slices.ContainsFunc(levels, func(l *level) bool { return l.presetKeys[preset.KeyVar] != "" })
	})
	if len(found) > 1 {
		found = slices.DeleteFunc(found, func(preset providers.Preset) bool { return preset.Secondary })
	}
	if len(found) != 1 || winner(levels, "apiKey") != nil {
		return defaultProvider, presetOrigin
	}
	return found[0].Name, found[0].KeyVar + " is the only key set"
}

// findKey takes the highest key that is meant for the endpoint. The preset's
// own variable, at any level, beats OPENAI_API_KEY.
func (e *Endpoint) findKey(levels, current []*level, override bool) {
	variable := e.Preset.KeyVar
	hasOwn := slices.ContainsFunc(levels, func(l *level) bool { return l.presetKeys[variable] != "" })
	for _, l := range levels {
		if key := l.presetKeys[variable]; key != "" {
			e.APIKey = key
			e.KeyOrigin = l.variableOrigin(variable)
			e.keyLevel = l
			e.ownKey = true
			return
		}
		if !l.has("apiKey") || l.variables && hasOwn {
			continue
		}
		sameAddress := l.BaseURL == "" || strings.TrimRight(l.BaseURL, "/") == e.BaseURL
		own := sameAddress && e.isProvider(cmp.Or(l.Provider, defaultProvider))
		fallback := l.variables && !override && sameAddress && l.Provider == ""
		if own || fallback || slices.Contains(current, l) {
			e.APIKey = l.APIKey
			e.KeyOrigin = l.origins["apiKey"]
			e.keyLevel = l
			e.ownKey = own
			return
		}
	}
}
