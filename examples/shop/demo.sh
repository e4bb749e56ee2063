#!/usr/bin/env bash
# Deploys the shop, kills the run during its migration, and runs it again.
# "make demo" runs this from the repository's root, against a throwaway cluster.
set -euo pipefail

if [[ $(kubectl config current-context) != test ]] || ! kubectl get node stand-in >/dev/null; then
	echo 'This is not the throwaway cluster. Run "make demo".' >&2
	exit 1
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset "${!RECKON_@}"
export PATH=$PWD/bin:$PATH HOME=$scratch XDG_CONFIG_HOME=$scratch XDG_CACHE_HOME=$scratch RECKON_STATE=$scratch/state

say() { printf '\n# %s\n' "$*"; }
show() { printf '$ %s\n' "$*"; }
run() { show "$@" && "$@"; }

apply=(reckon apply -s shop -f examples/shop/manifests --yes)

say 'Deploy a database, a migration and a web server, and kill the run while the migration is under way.'
show "${apply[@]}"
"${apply[@]}" > >(cat) 2>&1 & # in a pipe it prints plain lines, so the kill leaves the terminal tidy
pid=$!
until kubectl get job migrate -n shop >/dev/null 2>&1; do
	kill -0 $pid
	sleep 0.2
done
disown
run kill -9 $pid

say 'The journal knows how far it got.'
run reckon status -s shop

say 'The same command finishes the job. There is nothing to unlock, and the migration does not run again.'
run "${apply[@]}"
run kubectl get pods -n shop

say 'Both runs are in the history.'
run reckon history -s shop
run reckon verify -s shop
