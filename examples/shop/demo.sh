#!/usr/bin/env bash
# Deploys the shop, kills the run during its migration, and has an agent finish it.
# "make demo" runs this from the repository's root, against a throwaway cluster.
set -euo pipefail

if [[ $(kubectl config current-context) != test ]] || ! kubectl get node stand-in >/dev/null; then
	echo 'This is not the throwaway cluster. Run "make demo".' >&2
	exit 1
fi

scratch=$(mktemp -d)
agent=
trap 'test -z "$agent" || kill "$agent"; rm -rf "$scratch"' EXIT
unset "${!RECKON_@}"
export PATH=$PWD/bin:$PATH HOME=$scratch XDG_CONFIG_HOME=$scratch XDG_CACHE_HOME=$scratch
export RECKON_STATE=kube://deployments

say() { printf '\n# %s\n' "$*"; }
show() { printf '$ %s\n' "$*"; }
run() { show "$@" && "$@"; }

for name in pipeline agent; do
	ssh-keygen -q -t ed25519 -N '' -C '' -f "$scratch/$name"
	echo "$name $(cat "$scratch/$name.pub")" >>"$scratch/signers"
done
cp -R examples/shop/manifests "$scratch"
cd "$scratch"

apply=(reckon apply -s shop -f manifests --sign-key pipeline --yes)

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

say 'The runner is gone, and so are its files. The journal is in the cluster, and knows how far it got.'
run rm -r manifests
run reckon log -s shop

say 'An agent waits out the dead lease, and finishes the job. The migration does not run again.'
watch=(reckon agent --stacks shop --signers signers --sign-key agent)
show "${watch[@]}" '&'
"${watch[@]}" > >(cat) 2>&1 &
agent=$!
reckon watch -s shop --from now --once >/dev/null 2>&1
kill $agent
wait $agent
agent=
run kubectl get pods -n shop

say 'Both runs are in the history, and each is signed.'
run reckon history -s shop
run reckon verify -s shop --signers signers
