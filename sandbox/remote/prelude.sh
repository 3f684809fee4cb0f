# The start of each connection's script. It runs on the other side, in any POSIX shell.
# $job marks this connection's processes, and $token ends each answer.

exec 3<&0

# marked prints the ids of the processes that were started with AUTOCLAW_JOB=$1.
marked() {
	for file in $(grep -l "AUTOCLAW_JOB=$1" /proc/[0-9]*/environ 2>/dev/null); do
		file=${file#/proc/}
		echo "${file%/environ}"
	done
}

# stop asks the marked processes to end, and kills those that remain after two seconds.
stop() {
	kill -TERM $(marked "$1")
	for _ in 1 2 3 4 5 6 7 8 9 10; do
		[ -n "$(marked "$1")" ] || return 0
		sleep 0.2 || sleep 1
	done
	kill -KILL $(marked "$1")
} >/dev/null 2>&1

# leave ends all that the connection started. The process group covers systems with no /proc.
leave() {
	trap '' TERM
	[ -z "$draft" ] || rm -f "$draft"
	[ -n "$ran" ] || return 0
	kill -TERM -$$
	stop "$job"
	[ -d /proc/self ] || sleep 1
	kill -KILL -$$
} >/dev/null 2>&1

trap leave EXIT
trap exit HUP PIPE
trap : TERM

# answer ends an answer with a code and a word.
answer() {
	printf '%s%s %s\n' "$token" "$1" "$2"
}

# run runs the command $1 with the variables that follow. Nothing is sent meanwhile,
# so the watcher's read returns only if the connection is closed or lost.
run() {
	ran=1
	{ trap '' TERM; read -r _ <&3; leave; } >/dev/null 2>&1 &
	watcher=$!
	(
		line=$1
		shift
		export "$@" "AUTOCLAW_JOB=$job"
		cd "$folder" && exec "$shell" -c "$line"
	) </dev/null 2>&1 3<&-
	code=$?
	kill -KILL "$watcher"
	wait "$watcher"
	if [ -d /proc/self ] && [ -z "$(marked "$job")" ]; then answer "$code" idle; else answer "$code" busy; fi
}

# exists fails as opening $1 would.
exists() {
	[ -e "$1" ] && return 0
	if [ -d "${1%/*}/" ] && [ ! -x "${1%/*}/" ]; then answer 13; else answer 2; fi
	return 1
}

# describe prints the mode and the size of $1.
describe() {
	set -f
	set -- $(ls -Lldn "$1")
	set +f
	echo "$1 $5"
}

# list prints a letter for the kind of each entry of $1, its name and a zero byte.
list() {
	for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		if [ -L "$entry" ]; then kind=l
		elif [ -d "$entry" ]; then kind=d
		elif [ -f "$entry" ]; then kind=-
		elif [ -e "$entry" ]; then kind=p
		else continue
		fi
		printf '%s%s\000' "$kind" "${entry##*/}"
	done
}

# dotenvs prints the paths of the .env files in $1, and up to two folders below.
dotenvs() {
	for file in "$1"/.env* "$1"/*/.env* "$1"/*/*/.env*; do
		[ ! -f "$file" ] || printf '%s\000' "$file"
	done
	answer 0
}

# names prints the path of each file below $1, until $left entries have been seen.
names() {
	for entry in "$1"/* "$1"/.[!.]*; do
		left=$((left - 1))
		[ "$left" -gt 0 ] || return 0
		if [ -f "$entry" ]; then printf '%s\000' "$entry"; fi
		if [ -L "$entry" ] || [ ! -d "$entry" ] || [ -e "$entry/pyvenv.cfg" ] || [ -e "$entry/CACHEDIR.TAG" ]; then continue; fi
		case $entry in
		/proc | /sys | /dev | /run | /usr | /var | /etc | /boot | /bin | /sbin | /lib | /lib64 | /snap | /nix) continue ;;
		esac
		case ${entry##*/} in
		.ci | .cargo | .mvn) names "$entry" ;;
		.* | node_modules | site-packages | __pycache__ | target) ;;
		*) names "$entry" ;;
		esac
	done
}

all_names() {
	left=$2
	names "$1"
	[ "$left" -gt 0 ]
	answer $?
}

# read_files prints, for each file from $3 on, a letter for its mode, its first $2 bytes, and $1.
read_files() {
	separator=$1 size=$2
	shift 2
	for file; do
		if [ -f "$file" ] && [ -r "$file" ]; then
			if [ -x "$file" ]; then printf x; else printf f; fi
			head -c "$size" <"$file" || break
		fi
		printf %s "$separator"
	done
	answer 0
}

stat_file() {
	exists "$1" || return 0
	describe "$1"
	answer 0
}

open_file() {
	exists "$1" || return 0
	[ -r "$1" ] || { answer 13; return 0; }
	describe "$1"
	if [ -d "$1" ]; then list "$1"; elif [ -f "$1" ]; then cat "$1"; fi
	answer $?
}

# begin_write makes a draft beside $1, with its mode. Each part is then added to it.
begin_write() {
	failed=
	if [ -e "$1" ] && [ ! -f "$1" ]; then echo "it is not a regular file"; failed=1; return 0; fi
	if [ -e "$1" ] && [ ! -w "$1" ]; then failed=13; return 0; fi
	draft=${1%/*}/.autoclaw-$job
	mkdir -p "${1%/*}/" && { [ ! -e "$1" ] || cp -p "$1" "$draft"; } && true >"$draft" || failed=1
} 2>&1

part() {
	[ -n "$failed" ] || printf "$1" >>"$draft" || failed=1
} 2>&1

# end_write puts the draft in the place of $1. A link or a mount is written through.
end_write() {
	[ -n "$failed" ] || { [ ! -L "$1" ] && mv -f "$draft" "$1" 2>/dev/null; } || cat "$draft" >"$1" || failed=1
	[ -z "$draft" ] || rm -f "$draft"
	draft=
	answer "${failed:-0}"
} 2>&1

# enter moves to the task's folder $1, and prints what the task needs to know.
enter() {
	mkdir -p "$1" 2>&1 && cd "$1" 2>&1 || { answer 1; return 0; }
	folder=$(pwd -P)
	shell=$(command -v bash) || shell=sh
	printf '\000%s\000%s\000%s' "$folder" "$HOME" "${shell##*/}"
	answer 0
}
