//go:build slow && linux

package interop

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"autoclaw/agent"
	"autoclaw/providers"
)

// awkwardHistory has a call of a tool with an invalid name, another vendor's id,
// and a user's message after a tool's result and after another.
func awkwardHistory() *agent.Request {
	call := agent.Call{ID: "functions.read:0", Name: "files.read", Args: `{"path":"a"}`}
	parameters := `{"type":"object","properties":{"path":{"type":"string"}}}`
	return &agent.Request{
		System: "Be brief.",
		Tools:  []agent.ToolSpec{{Name: "read", Description: "Read.", Parameters: json.RawMessage(parameters)}},
		Messages: []agent.Message{
			{Role: agent.RoleUser, Text: "Read a."},
			{Role: agent.RoleAssistant, Calls: []agent.Call{call}},
			{Role: agent.RoleTool, CallID: call.ID, Text: "No such tool."},
			{Role: agent.RoleUser, Text: "One step is left.", Note: true},
			{Role: agent.RoleUser, Text: "Never mind."},
			{Role: agent.RoleUser, Text: "Say hello."},
		},
	}
}

// The model is SmolLM2 under each template, since it is the template that decides what the server takes.
func TestLlamaCppTakesAnAwkwardHistory(t *testing.T) {
	for _, template := range []string{
		"mistralai-Mistral-Nemo-Instruct-2407", "unsloth-mistral-Devstral-Small-2507", "Qwen-Qwen2.5-7B-Instruct",
	} {
		t.Run(template, func(t *testing.T) {
			port := freePort(t)
			newUser(t).start(installed(t, "llama-server-native"), "--model", installed(t, "smollm2-q4_0.gguf"),
				"--jinja", "--chat-template-file", installed(t, "templates/"+template+".jinja"),
				"--host", "127.0.0.1", "--port", port, "--ctx-size", "1024", "--parallel", "1", "--threads",
				"1", "--no-warmup")
			address := "http://127.0.0.1:" + port
			awaitReady(t, address+"/health")
			model, err := providers.New(providers.Config{
				Provider: "llamacpp", BaseURL: address, MaxRetries: -1,
				RequestOptions: providers.RequestOptions{MaxOutputTokens: 3, Temperature: new(0.0)},
			})
			must(t, err)

			req := awkwardHistory()
			req.OnRetry = func(retry agent.Retry) { t.Log(retry.Reason) }
			reply, err := model.Stream(t.Context(), req)
			if err != nil || reply.Usage.CompletionTokens == 0 || reply.Usage.CompletionTokens > 3 {
				t.Fatalf("%+v, %v", reply, err)
			}

			req.OnRetry = func(retry agent.Retry) { t.Errorf("the change did not last: %s", retry.Reason) }
			req.Messages[5].Text = strings.Repeat("word ", 2000)
			_, err = model.Stream(t.Context(), req)
			if failure, ok := errors.AsType[*agent.ModelError](err); !ok || failure.Cause != agent.CauseOverflow {
				t.Errorf("a request beyond the window gave %v", err)
			}
		})
	}
}
