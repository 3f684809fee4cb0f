//go:build slow

package queue

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"autoclaw/internal/testing/testenv"
)

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return "nats://" + listener.Addr().String()
}

// eventually calls try until it succeeds.
func eventually(t *testing.T, try func(context.Context) error) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(retryPause) {
		ctx, cancel := context.WithTimeout(t.Context(), requestTimeout)
		err := try(ctx)
		cancel()
		if err == nil {
			return
		}
		if time.Since(began) > 5*time.Minute {
			t.Fatal(err)
		}
	}
}

// A stream with one replica is offline while its node is down, and the rest of the cluster says so.
func TestAStreamThatIsOfflineIsWaitedFor(t *testing.T) {
	var clients, routes []string
	for range 3 {
		clients = append(clients, freeAddress(t))
		routes = append(routes, freeAddress(t))
	}
	starts := map[string]func(){}
	stops := map[string]func(){}
	for i, client := range clients {
		name := fmt.Sprint("node", i)
		args := []string{
			"-js", "-sd", t.TempDir(), "-n", name, "-a", "127.0.0.1", "-p", client[strings.LastIndex(client, ":")+1:],
			"--cluster_name", "test", "--cluster", routes[i], "--routes", strings.Join(routes, ","),
		}
		starts[name] = func() {
			server := exec.Command(testenv.Program(t, "nats-server"), args...)
			if err := server.Start(); err != nil {
				t.Fatal(err)
			}
			stops[name] = func() {
				_ = server.Process.Signal(os.Interrupt) // After a kill, the others take minutes to call it offline.
				_ = server.Wait()
			}
			t.Cleanup(stops[name])
		}
		starts[name]()
	}
	var q *Queue
	eventually(t, func(ctx context.Context) (err error) {
		q, err = Connect(ctx, Server{URL: strings.Join(clients, ",")})
		return err
	})
	defer q.Close()
	var stream jetstream.Stream
	eventually(t, func(ctx context.Context) (err error) {
		config := jetstream.StreamConfig{Name: batchStream + "B", Subjects: []string{logSubject + "B.*"}}
		stream, err = q.js.CreateStream(ctx, config)
		return err
	})

	node := stream.CachedInfo().Cluster.Leader
	stops[node]()
	eventually(t, func(ctx context.Context) error {
		const streamOffline = 10118
		_, err := q.js.Stream(ctx, batchStream+"B")
		if failure, ok := errors.AsType[*jetstream.APIError](err); ok && failure.ErrorCode == streamOffline {
			return nil
		}
		return errors.Join(errors.New("the stream is not said to be offline"), err)
	})
	appended := make(chan error, 1)
	go func() { appended <- q.openLog(stream, "B.T").append(t.Context(), &entry{Claim: "one"}) }()
	select {
	case err := <-appended:
		t.Fatalf("the step did not wait: %v", err)
	case <-time.After(2 * time.Second):
	}
	starts[node]()
	if err := <-appended; err != nil {
		t.Fatal(err)
	}
	if entries, err := q.openLog(stream, "B.T").read(t.Context()); err != nil || len(entries) != 1 {
		t.Errorf("%d entries, %v", len(entries), err)
	}
}
