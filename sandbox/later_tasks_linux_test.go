package sandbox

import (
	"testing"
	"time"
)

// A task takes over the folders of one that has ended, and under Landlock its rules too.
func TestConfinedALaterTaskSeesTheMachineAsItIsNow(t *testing.T) {
	confined(t, func(s *site) {
		s.config.AtOnce = true
		s.write(s.home+"/.config/editor/settings", "")
		box := s.sandbox()
		nextTask := func(check func(task)) {
			// Rules are not kept while a folder's time is as new as the clock's.
			time.Sleep(20 * time.Millisecond)
			k := s.open(box, Scope{})
			check(k)
			s.must(k.Close())
		}
		nextTask(func(k task) { k.succeeds("true") })
		nextTask(func(k task) { k.succeeds("true") })

		s.write(s.home+"/.config/gh/hosts.yml", "oauth_token: made-up")
		nextTask(func(k task) { k.fails("cat ~/.config/gh/hosts.yml", "--allow-read") })

		s.write(s.temp+"/new.txt", "new")
		nextTask(func(k task) { k.prints("cat "+s.temp+"/new.txt", "new") })

		s.write(s.home+"/.aws/credentials", "made-up")
		nextTask(func(k task) { k.fails("cat ~/.aws/credentials", "--allow-read") })
	})
}
