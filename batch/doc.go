// Package batch runs a manifest of tasks so that no finished work is lost or
// repeated, whatever stops it.
//
//	manifest, err := batch.ReadManifest("tasks.jsonl", data, batch.Source{})
//	…
//	summary, err := batch.Run(ctx, manifest, myAgent.Run, batch.Options{
//		Results: "tasks.results.jsonl", Concurrency: 8, Resume: true,
//	})
//
// A batch keeps two files. The results have a row for each task that ended. The
// journal beside them has each task's steps, so that an unfinished task goes on
// from its last one. Both name a task by its fingerprint, so a changed task
// finds nothing in either and starts afresh.
//
// A run goes through these steps:
//
//   - [ReadManifest] or [ReadTable] checks every task, and gives each its fingerprint.
//   - The plan (plan.go) decides which stored rows and records are still true.
//   - The store (store.go) moves the other rows away, and opens the files.
//   - The dispatcher (dispatch.go) runs each task as the schedule releases it. A
//     forEach line adds its tasks to the plan when its list is known.
//
// The order of writes follows from four rules:
//
//   - A step's intent is on disk before its effect.
//   - What a resume must not trust is removed before any task starts, so that a
//     second crash cannot bring it back.
//   - The results are only ever appended to, or replaced whole.
//   - A row is on disk in its new file before it leaves the old one. Only the archive
//     of earlier runs ever drops a completed row.
package batch
