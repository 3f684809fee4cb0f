package providers

import (
	"encoding/json"
	"net"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"autoclaw/internal/testing/fakemodel"
)

func TestOnlyALocalServerIsAskedToEnforceAList(t *testing.T) {
	for provider, want := range map[string]string{"llamacpp": "array", "ollama": "array", "deepseek": ""} {
		model, server := start(t, Config{Provider: provider}, fakemodel.Say("[]"))
		req := ask("task")
		req.Tools = nil
		req.Schema = json.RawMessage(`{"type":"array","items":{"type":"string"}}`)
		stream(t, model, req)
		equal(t, provider, gjson.Get(server.Requests()[0].Body, "response_format.json_schema.schema.type").Str, want)
	}
}

func TestAPresetsClosedAddressSaysHowToNameAnother(t *testing.T) {
	refused := &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	for address, want := range map[string]string{"": "AUTOCLAW_PROVIDER=llamacpp", "http://box:1/v1": "check baseUrl"} {
		e, err := Config{Provider: "llamacpp", BaseURL: address}.endpoint()
		if err != nil {
			t.Fatal(err)
		}
		contains(t, e.explain(refused).Remedy, want)
	}
}
