package serve

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
)

func TestEditsThatWaitTogetherAreEachSavedBeforeTheyReturn(t *testing.T) {
	c := &conversation{Server: &Server{}, dir: t.TempDir()}
	paused, pause := context.WithCancel(t.Context())
	pause()
	var editors sync.WaitGroup
	for range 200 {
		editors.Go(func() {
			var own int
			err := c.update(paused, func() {
				c.ledger.Tokens++
				own = c.ledger.Tokens
			})
			if saved, again := readLedger(c.dir); err != nil || again != nil || own == 0 || saved.Tokens < own {
				t.Errorf("edit %d returned with %d saved: %v, %v", own, saved.Tokens, err, again)
			}
		})
	}
	editors.Wait()
	if c.ledger.Tokens != 200 {
		t.Errorf("%d edits were made", c.ledger.Tokens)
	}
}

func TestTheBriefingsOfManyJobsLeaveRoomForTheTask(t *testing.T) {
	var l ledger
	for i := range 1000 {
		name := fmt.Sprint("job-", i)
		l.addBriefing(&job{id: name, name: name}, "Report", strings.Repeat("long ", 1000))
	}
	if task := withBriefings(l.Briefings, "Hello"); len(task) > 2*maxBriefings || !strings.Contains(task, "job-999") {
		t.Errorf("the task has %d bytes, and %d briefings", len(task), len(l.Briefings))
	}
}
