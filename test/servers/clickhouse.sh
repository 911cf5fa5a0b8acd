# shellcheck shell=bash disable=SC2154
# ClickHouse's own chDB from PyPI, behind clickhouse.py, and Elasticsearch's Python client beside it.

chdb_version=26.9.0
python_client_version=9.5.1
clickhouse_port=$((first_port + 31))

install_clickhouse() {
	local install=(python3 -m pip install --quiet --disable-pip-version-check --no-warn-conflicts --root-user-action=ignore --target "$1")
	# chDB's dependencies serve only its data frames.
	"${install[@]}" --no-deps "chdb-core==$chdb_version"
	"${install[@]}" "elasticsearch==$python_client_version"
}

prepare_clickhouse() {
	need python3 curl
	local name=chdb-$chdb_version-client-$python_client_version
	cached "$name" install_clickhouse
	mkdir "$run/clickhouse"
	cp "$here/clickhouse.py" "$run/clickhouse"
	export INDEXER_TEST_CLICKHOUSE=http://127.0.0.1:$clickhouse_port INDEXER_TEST_PYTHONPATH=$cache/$name
}

# The server runs as another user, who can be sure to reach only the system's Python.
launch_clickhouse() {
	launch clickhouse "$clickhouse_port" env PYTHONPATH="$INDEXER_TEST_PYTHONPATH" HOME=. /usr/bin/python3 clickhouse.py "$clickhouse_port" data
}

await_clickhouse() { await clickhouse curl -fsS -d 'SELECT 1' "$INDEXER_TEST_CLICKHOUSE"; }
