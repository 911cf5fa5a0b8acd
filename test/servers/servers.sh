#!/usr/bin/env bash
# Real servers for the tests: installed once into a cache outside the checkout,
# started on loopback, stopped by process id.
#
#   servers.sh with SERVER... -- COMMAND...   start, run COMMAND, stop
#   servers.sh start|stop|kill SERVER         from inside COMMAND, to cause faults
#
# SERVER is kafka, opensearch, elasticsearch7, elasticsearch8, secure-engine, lyric or clickhouse.
# COMMAND finds them through the INDEXER_TEST_* variables (docs/testing.md).
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${INDEXER_TEST_CACHE:-/var/tmp/indexer-servers-$(id -u)}
first_port=${INDEXER_TEST_FIRST_PORT:-24100}
run=${INDEXER_TEST_RUN_DIR:-}
# A test is over before Java's optimising compiler pays off. Chaos and the benchmark ask for it, with 4.
jit_level=${INDEXER_TEST_JIT_LEVEL:-1}

# shellcheck source=test/servers/kafka.sh
. "$here/kafka.sh"
# shellcheck source=test/servers/engines.sh
. "$here/engines.sh"
# shellcheck source=test/servers/lyric.sh
. "$here/lyric.sh"
# shellcheck source=test/servers/clickhouse.sh
. "$here/clickhouse.sh"

fail() {
	echo "servers.sh: $*" >&2
	exit 1
}

need() {
	for program; do
		command -v "$program" >/dev/null || fail "$program is not installed; docs/testing.md lists what the real servers need"
	done
}

# cached NAME INSTALLER... calls INSTALLER with $cache/NAME, unless it has finished there before.
cached() {
	local dir=$cache/$1
	shift
	[ -e "$dir/.installed" ] && return
	echo "installing $dir" >&2
	mkdir -p "$cache"
	rm -rf "$dir"
	"$@" "$dir" >&2
	chmod -R a+rX "$dir"
	touch "$dir/.installed"
}

# The engines and PostgreSQL refuse to run as root.
unprivileged=()
if [ "$(id -u)" = 0 ]; then
	unprivileged=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
fi

own() {
	[ "$(id -u)" != 0 ] || chown -R nobody "$1"
}

listening() {
	(exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# launch SERVER PORT COMMAND... starts COMMAND in the background and records its process id.
launch() {
	local server=$1 port=$2
	shift 2
	! listening "$port" || fail "port $port is taken; choose another range with INDEXER_TEST_FIRST_PORT"
	own "$run/$server"
	(cd "$run/$server" && exec setsid "${unprivileged[@]}" "$@") </dev/null >>"$run/$server.log" 2>&1 &
	echo $! >"$run/$server.pid"
	disown
}

# alive looks at every thread, since a killed process keeps its ports until the last has gone.
alive() {
	local states
	states=$(ps -L -o stat= -p "$1") && grep -qv '^Z' <<<"$states"
}

# await SERVER CHECK... returns once CHECK succeeds.
await() {
	local server=$1
	shift
	for _ in $(seq 600); do
		"$@" >/dev/null 2>&1 && return
		alive "$(cat "$run/$server.pid")" || break
		sleep 0.25
	done
	tail -n 40 "$run/$server.log" >&2
	fail "$server did not start"
}

# signal SIGNAL SERVER signals the process group that launch made, and waits for its end.
signal() {
	local pid
	pid=$(cat "$run/$2.pid" 2>/dev/null) || return 0
	kill "-$1" -- "-$pid" 2>/dev/null || true
	while alive "$pid"; do sleep 0.1; done
	rm -f "$run/$2.pid"
}

# certificates makes a throwaway authority, and a server and a client certificate signed by it.
certificates() {
	local dir=$run/tls name
	export INDEXER_TEST_TLS_DIR=$dir
	[ ! -d "$dir" ] || return 0
	need openssl
	mkdir "$dir"
	local request=(openssl req -x509 -newkey rsa:2048 -nodes -days 2)
	"${request[@]}" -subj /CN=test-authority -keyout "$dir/ca.key" -out "$dir/ca.crt" 2>/dev/null
	for name in server client; do
		"${request[@]}" -subj "/CN=$name" -CA "$dir/ca.crt" -CAkey "$dir/ca.key" \
			-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
			-keyout "$dir/$name.key" -out "$dir/$name.crt" 2>/dev/null
	done
	chmod -R a+rX "$dir"
}

cleanup() {
	local file
	for file in "$run"/*.pid; do
		[ -e "$file" ] || continue
		# PostgreSQL frees its shared memory only when asked to stop.
		if [[ $file = */lyric.pid ]]; then signal INT lyric; else signal KILL "$(basename "$file" .pid)"; fi
	done
	rm -rf "$run"
}

with() {
	local servers=() server
	while [ "${1:---}" != -- ]; do
		servers+=("${1//-/_}")
		shift
	done
	[ $# -gt 1 ] || fail "usage: servers.sh with SERVER... -- COMMAND..."
	shift
	run=$(mktemp -d)
	chmod 755 "$run"
	trap cleanup EXIT
	export INDEXER_TEST_RUN_DIR=$run INDEXER_TEST_CONTROL=$here/servers.sh
	for server in "${servers[@]}"; do
		declare -F "prepare_$server" >/dev/null || fail "unknown server $server"
		"prepare_$server"
		"launch_$server"
	done
	for server in "${servers[@]}"; do "await_$server"; done
	"$@"
}

case ${1:-} in
with) shift && with "$@" ;;
start) "launch_$2" && "await_$2" ;;
stop) signal TERM "$2" ;;
kill) signal KILL "$2" ;;
*) fail "usage: servers.sh with SERVER... -- COMMAND..." ;;
esac
