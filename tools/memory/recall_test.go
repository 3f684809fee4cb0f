package memory

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"
)

// The notes and the questions about them are model-written.
func planted() [][2]string {
	return [][2]string{
		{"Dana is allergic to peanuts, so order from the Thai place without satay",
			"Any allergies Dana has for lunch?"},
		{"The staging database password rotates on the first Monday", "When do we rotate staging passwords?"},
		{"Renewed the wildcard TLS certificate; it expires on 2027-09-14", "when does our certificate expire"},
		{"The boiler was serviced by Hale Heating, who left a spare valve", "Who did the boiler servicing last time?"},
		{"Invoices for Northwind must quote purchase order 88213", "What PO number goes on a Northwind invoice?"},
		{"Backups failed because the NFS mount was read-only after a reboot", "Why was the backup failing?"},
		{"Mum's birthday is 3 March and she likes orchids", "What should I get mum for her birthday?"},
		{"Parked the car on level 4, bay 112, at the airport", "where did I park at the airport?"},
		{"The café on Rue Verte closes at three on Sundays", "Is the cafe open on Sunday afternoon?"},
		{"Deploys to production are frozen during the last week of December",
			"Can I deploy between Christmas and New Year?"},
		{"The office wifi guest network is called Lantern", "How do visitors get on the wi-fi?"},
		{"Chose Postgres over MySQL because we need partial indexes", "Remind me why we picked postgres"},
		{"The cat takes half a thyroid tablet each morning", "What medication does the cat need?"},
		{"Flight to Lisbon is booked under reference QX7K2M", "booking reference for the Lisbon trip"},
		{"Gym membership can be cancelled with 30 days of notice", "How do I cancel the gym?"},
		{"王经理对海鲜过敏，聚餐不要点虾", "请王经理吃饭有什么要注意的过敏问题吗？"},
		{"生产环境的数据库每周三凌晨两点备份", "数据库什么时候备份？"},
		{"护照放在书房第二个抽屉里", "我的护照在哪里"},
		{"下个月十五号之前要交房租给李阿姨", "房租什么时候到期？"},
		{"猫每天早上吃半片药", "猫的药怎么吃"},
	}
}

// readPairs reads a model-written note and a question about it from each line of a file.
func readPairs(t *testing.T, name string) (pairs [][2]string) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		note, question, _ := strings.Cut(strings.TrimSpace(line), "\t")
		pairs = append(pairs, [2]string{note, question})
	}
	return pairs
}

// chineseWords returns each two neighbouring Chinese characters of the notes and the questions.
func chineseWords(pairs [][2]string) (words []string) {
	for _, pair := range pairs {
		letters := []rune(pair[0] + " " + pair[1])
		for i := range len(letters) - 1 {
			if unicode.Is(unicode.Han, letters[i]) && unicode.Is(unicode.Han, letters[i+1]) {
				words = append(words, string(letters[i:i+2]))
			}
		}
	}
	return words
}

// fill writes 10,000 notes over 400 days.
// The others are made of common words, but one word in decoyEvery is from a planted note or its question,
// or in a Chinese note from chineseDecoys, if there are any.
func fill(t testing.TB, pairs [][2]string, chineseDecoys []string, decoyEvery int) Memory {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields(`team meeting review project customer report plan update call email week budget draft task
		server release ticket issue notes design test agreed discussed sent fixed moved asked
		checked new last next time`)
	chinese := strings.Fields("会议 项目 客户 报告 计划 今天 时候 问题 注意 讨论 完成 数据 经理 吃饭 早上 环境 之前")
	var topical []string
	for _, pair := range pairs {
		if !strings.ContainsFunc(pair[0], isUnspaced) {
			topical = append(topical, strings.Fields(pair[0]+" "+pair[1])...)
		}
	}
	notes := make([]string, 10_000)
	for i := range notes {
		for range 8 + random.IntN(10) {
			switch {
			case i%5 == 0 && len(chineseDecoys) > 0 && random.IntN(decoyEvery) == 0:
				notes[i] += chineseDecoys[random.IntN(len(chineseDecoys))]
			case i%5 == 0:
				notes[i] += chinese[random.IntN(len(chinese))]
			case random.IntN(decoyEvery) == 0:
				notes[i] += topical[random.IntN(len(topical))] + " "
			default:
				notes[i] += words[random.IntN(len(words))] + " "
			}
		}
	}
	for i, pair := range pairs {
		notes[i*(len(notes)/len(pairs)-1)+7] = pair[0]
	}
	dir := t.TempDir()
	for day := range 400 {
		name := time.Date(2025, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) + ".md"
		write(t, filepath.Join(dir, notesFolder, name), "- "+strings.Join(notes[day*25:][:25], "\n- ")+"\n")
	}
	return Memory{&Index{}, func() []Source { return Folder(dir) }}
}

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Each word of a plain question is then in about 3 other notes, or in about 25. Among so many,
// a question that shares only one word with its note cannot single that out.
// The held-out pairs measure the ranking: do not fit it to their misses.
func TestThePlantedNoteIsAmongTheFiveGiven(t *testing.T) {
	tuning := readPairs(t, "tuning.tsv")
	heldOut := readPairs(t, "heldout.tsv")
	for _, c := range []struct {
		name              string
		pairs             [][2]string
		chineseDecoys     []string
		decoyEvery, least int
	}{
		{"plain", planted(), nil, 100, 19},
		{"plain", planted(), nil, 12, 18},
		{"tuning", tuning, chineseWords(tuning), 100, 28},
		{"tuning", tuning, chineseWords(tuning), 12, 27},
		{"heldout", heldOut, chineseWords(heldOut), 100, 30},
		{"heldout", heldOut, chineseWords(heldOut), 12, 27},
	} {
		t.Run(fmt.Sprintf("%s with a decoy in %d words", c.name, c.decoyEvery), func(t *testing.T) {
			m := fill(t, c.pairs, c.chineseDecoys, c.decoyEvery)
			found := 0
			for _, pair := range c.pairs {
				recalled := m.Recall(pair[1])
				if given := strings.Count(recalled, ".md: "); given > recalledNotes {
					t.Errorf("%d notes were given", given)
				}
				if strings.Contains(recalled, pair[0]) {
					found++
				} else {
					t.Logf("missed: %s", pair[1])
				}
			}
			t.Logf("found %d of %d", found, len(c.pairs))
			if found < c.least {
				t.Errorf("want at least %d", c.least)
			}
		})
	}
}

func TestRecallFollowsTheFiles(t *testing.T) {
	dir := t.TempDir()
	m := Memory{&Index{}, func() []Source { return Folder(dir) }}
	var lasting string
	for i := range MaxLines {
		lasting += fmt.Sprintf("- The printer has tray %d\n", i)
	}
	write(t, filepath.Join(dir, File), lasting+"## Office\r\n- The printer\r\n  is on floor 2\r\n")
	const want = ">\nMEMORY.md (Office): - The printer\r\n  is on floor 2\n<"
	if got := m.Recall("Where are the printers?"); !strings.Contains(got, want) {
		t.Errorf("got %q", got)
	}
	write(t, filepath.Join(dir, File), lasting+"## Office\r\n- The printer\r\n  is on floor 3\r\n")
	if got := m.Recall("printer"); !strings.Contains(got, "floor 3") {
		t.Errorf("after a change, got %q", got)
	}
	if got := m.Recall("What is the weather?"); got != "" {
		t.Errorf("for another matter, got %q", got)
	}
}

func BenchmarkRecall(b *testing.B) {
	m := fill(b, planted(), nil, 12)
	const question = "When does the team rotate the staging database passwords?"
	b.Run("first in a process", func(b *testing.B) {
		for b.Loop() {
			Memory{&Index{}, m.Sources}.Recall(question)
		}
	})
	b.Run("later", func(b *testing.B) {
		for b.Loop() {
			m.Recall(question)
		}
	})
}

func TestNotesOfOneKindLeaveRoomForOneThatDiffers(t *testing.T) {
	dir := t.TempDir()
	var notes string
	for i := range 20 {
		notes += fmt.Sprintf("- Backup %d finished without errors\n- Watered plant %d\n", i, i)
	}
	const other = "- The key for backups is in the safe behind the reception desk"
	write(t, filepath.Join(dir, notesFolder, "2027-01-04.md"), other+"\n"+notes)
	got := Memory{&Index{}, func() []Source { return Folder(dir) }}.Recall("backup")
	if !strings.Contains(got, other) || !strings.Contains(got, "Backup 19") {
		t.Errorf("got %q", got)
	}
}
