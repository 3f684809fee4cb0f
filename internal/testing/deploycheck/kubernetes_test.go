//go:build slow && linux

package deploycheck

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"autoclaw/internal/testing/fakemodel"
	"autoclaw/internal/testing/testenv"
)

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func daemon(t *testing.T, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, program), args...)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for ", what)
		}
	}
}

// startCluster runs an API server and the Job controller on loopback, and returns kubectl for them.
func startCluster(t *testing.T) func(args ...string) string {
	dir := t.TempDir()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	keyFile := write(t, dir+"/key.pem", string(pem.EncodeToMemory(block)))
	tokens := write(t, dir+"/tokens", "made-up,admin,1,system:masters\n")
	etcd := "http://127.0.0.1:" + freePort(t)
	peer := "http://127.0.0.1:" + freePort(t)
	port := freePort(t)
	kubeconfig := "--kubeconfig=" + write(t, dir+"/config", `{"apiVersion":"v1","kind":"Config","current-context":"c",
		"clusters":[{"name":"c","cluster":{"server":"https://127.0.0.1:`+port+`","insecure-skip-tls-verify":true}}],
		"users":[{"name":"u","user":{"token":"made-up"}}],
		"contexts":[{"name":"c","context":{"cluster":"c","user":"u"}}]}`)
	daemon(t, "etcd", "--data-dir="+dir+"/etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	daemon(t, "kube-apiserver", "--etcd-servers="+etcd, "--cert-dir="+dir, "--secure-port="+port,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24", "--token-auth-file="+tokens,
		"--disable-admission-plugins=ServiceAccount", "--service-account-issuer=local",
		"--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile)
	kubectl := testenv.Program(t, "kubectl")
	flags := []string{kubeconfig, "--cache-dir=" + dir + "/cache"}
	eventually(t, "the API server", func() bool {
		return exec.Command(kubectl, append(flags, "get", "namespace", "default")...).Run() == nil
	})
	daemon(t, "kube-controller-manager", kubeconfig, "--controllers=job", "--leader-elect=false", "--secure-port=0")
	return func(args ...string) string { return output(t, kubectl, append(flags, args...)...) }
}

// There is no kubelet, so the test runs each pod's command and reports its status.
func TestTheIndexedJobCompletesWithOneIndexRetried(t *testing.T) {
	root, dir := testenv.Root(t), t.TempDir()
	binary := dir + "/autoclaw"
	output(t, "go", "build", "-C", root, "-o", binary, ".")
	var outage atomic.Bool
	model := fakemodel.Start(t, func(req *fakemodel.Request) fakemodel.Reply {
		switch {
		case req.Step == 1:
			return fakemodel.Shell("echo ran >> commands.log")
		case strings.Contains(req.Task, "French") && outage.CompareAndSwap(false, true):
			return fakemodel.Reply{Status: 400, Text: "a passing fault"}
		}
		return fakemodel.Say("Done.")
	})

	kubectl := startCluster(t)
	kubectl("label", "namespace", "default",
		"pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
	kubectl("apply", "--warnings-as-errors", "-f", root+"/examples/kubernetes")
	for _, folder := range []string{"/tasks", "/workspace"} {
		must(t, os.Mkdir(dir+folder, 0o755))
	}
	manifest := kubectl("get", "configmap", "autoclaw-tasks", `-o=jsonpath={.data.tasks\.jsonl}`)
	write(t, dir+"/tasks/tasks.jsonl", manifest)

	var phases []string
	runPod := func(pod gjson.Result) {
		labels := pod.Get("metadata.labels").Map()
		expand := strings.NewReplacer("/tasks/", dir+"/tasks/", "/workspace/", dir+"/workspace/",
			"$(JOB_NAME)", labels["batch.kubernetes.io/job-name"].Str)
		cmd := exec.Command(binary)
		for _, arg := range pod.Get("spec.containers.0.args").Array() {
			cmd.Args = append(cmd.Args, expand.Replace(arg.Str))
		}
		cmd.Dir = dir + "/workspace"
		cmd.Env = []string{
			"PATH=/usr/bin:/bin",
			"AUTOCLAW_SANDBOX=best-effort",
			"OPENAI_API_KEY=made-up-key",
			"OPENAI_BASE_URL=" + model.URL,
			"JOB_COMPLETION_INDEX=" + labels["batch.kubernetes.io/job-completion-index"].Str,
		}
		text, err := cmd.CombinedOutput()
		phase := "Succeeded"
		if err != nil {
			phase = "Failed"
		}
		t.Logf("%s: %s\n%s", pod.Get("metadata.name"), phase, text)
		phases = append(phases, phase)
		kubectl("patch", "pod", pod.Get("metadata.name").Str, "--subresource=status", "--type=merge",
			"-p", `{"status":{"phase":"`+phase+`"}}`)
	}
	eventually(t, "the Job", func() bool {
		pending := kubectl("get", "pods", "-o=json", "--field-selector=status.phase=Pending")
		for _, pod := range gjson.Get(pending, "items").Array() {
			runPod(pod)
		}
		conditions := kubectl("get", "job", "notes", "-o=jsonpath={.status.conditions[*].type}")
		if strings.Contains(conditions, "Failed") {
			t.Fatal("the Job failed")
		}
		return strings.Contains(conditions, "Complete")
	})

	shards, _ := filepath.Glob(dir + "/workspace/results/notes.shard-?.jsonl")
	output(t, binary, append([]string{"report", "-o", dir + "/all.jsonl"}, shards...)...)
	rows, _ := os.ReadFile(dir + "/all.jsonl")
	commands, _ := os.ReadFile(dir + "/workspace/commands.log")
	if len(phases) != 4 || strings.Count(string(rows), `"status":"completed"`) != 6 ||
		strings.Count(string(commands), "ran") != 6 {
		t.Errorf("pods %v ran %q, with the rows\n%s", phases, commands, rows)
	}
}
