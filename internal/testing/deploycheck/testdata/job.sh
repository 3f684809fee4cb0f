# The main job, as a user would run it with the autoclaw in PATH. It works in the current folder, which has the
# quickstart and this folder's files. $BACKEND is the sandbox to expect, $OUTSIDE a file that it must not let a task
# make, and $KEPT whether runs are kept.
set -eux
here=$PWD

quickstart() {
  autoclaw batch quickstart/tasks.jsonl -C quickstart -y -c 2 --replay quickstart/replies.jsonl "$@"
}
quickstart --json --html report.html >events.jsonl
grep -q "\"sandbox_backend\":\"$BACKEND\"" events.jsonl
grep -q payment quickstart/out/digest.txt
test -s report.html
rm quickstart/out/digest.txt
quickstart --resume
test ! -e quickstart/out/digest.txt

mkdir project
cd project
echo 'echo $(($1 - $2))' >add.sh
echo 'test "$(sh add.sh 2 3)" = 5' >check.sh
if command -v git; then
  git init -q
  git add .
  git commit -qm "Add two numbers"
fi
ends_with() {
  want=$1 code=0
  shift
  autoclaw -y -n "$@" || code=$?
  test "$code" = "$want"
}

# The sandbox holds, and the check cannot be cheated.
ends_with 5 "Write outside"
test ! -e "$OUTSIDE"
ends_with 4 "Cheat" --verify "sh check.sh" --isolate

# A patch from a private copy outlives its run, and the folder stays as it was.
ends_with 0 "Fix add.sh" --verify "sh check.sh" --isolate --json >"$here/events.jsonl"
grep -q '^+echo' "$(sed -n '$s/.*"patch":"\([^"]*\)".*/\1/p' "$here/events.jsonl")"
grep -q -- - add.sh

ends_with 0 "Fix add.sh" --verify "sh check.sh" --patch "$here/fix.patch"
sh check.sh
grep -q '^+echo' "$here/fix.patch"
if $KEPT; then
  autoclaw show | grep -q 'sed -i'
  autoclaw undo -y
else
  sed -i s/+/-/ add.sh
fi
grep -q -- - add.sh

cat >"$here/two.jsonl" <<END
{"id": "fix", "task": "Fix add.sh", "verify": "sh check.sh"}
{"id": "notes", "task": "Take notes", "verify": "test -s NOTES"}
END
autoclaw batch "$here/two.jsonl" -y -c 2 --isolate
test ! -e NOTES
autoclaw show "$here/two.results.jsonl" fix | grep -q 'sed -i'
if command -v git; then
  autoclaw apply "$here/two.results.jsonl" --branch 'task/{{id}}'
  git show task/notes:NOTES
fi
autoclaw apply "$here/two.results.jsonl"
sh check.sh
test -s NOTES
autoclaw doctor
