#!/usr/bin/env bash
# Checks the last commit on systems that have nothing installed: the README's two commands, and the
# main job from the .deb and under systemd, on each Debian release; then from the image, and from
# CMake projects that find or fetch adrank. It needs root, and builds everything once for each.
#
#   scripts/check_install.sh [RELEASE...]     The default is bookworm and trixie; the image is on the last.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
(($#)) || set -- bookworm trixie
micromamba=$(command -v micromamba) || { echo "Building the image needs micromamba." >&2 && exit 1; }
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

export BUILDAH_ISOLATION=chroot
# The compiler's cache is the one thing that is not bare. It goes by the compiler, the source and
# every header, so it hides no missing package, and it saves building again for the image.
cache=$(ccache --get-config cache_dir)
mkdir -p "$cache"
with_cache=(--volume "$cache:/root/.cache/ccache")
buildah() { command buildah --storage-driver vfs --root "$folder/images" --runroot "$folder/run" "$@"; }

# Runs inside a container, with nothing but adrank installed.
cat >job.sh <<'JOB'
set -e
cd "$(mktemp -d)"
adrank simulate --out logs >/dev/null
adrank fit --clicks logs/clicks.csv --feedback logs/feedback.csv --out model.bin >/dev/null
adrank-server --model model.bin --listen 127.0.0.1:50061 --admin-listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0 &
sleep 2
adrank call rank --server 127.0.0.1:50061 --ad 1001,500000,0.02 | grep KNOWN_AD
adrank call bill --server 127.0.0.1:50061 --app games --cpc-micros 1000 --dwell-ms 900 | grep ACCIDENTAL
kill $!
wait $!
JOB

git -c safe.directory='*' clone --quiet "$checkout" source
apt-config dump --no-empty Acquire | grep -i proxy >apt.conf || true

# Makes the image "base".
bootstrap() {
  echo "== A bare Debian $1"
  mmdebstrap --quiet --variant=apt --include=ca-certificates --aptopt=apt.conf "$1" base.tar
  container=$(buildah from scratch)
  buildah add --quiet "$container" base.tar /
  buildah config --env DEBIAN_FRONTEND=noninteractive --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
  # A network with a proxy or a package cache of its own may need the authorities that were added to this machine.
  buildah copy --quiet "$container" /usr/local/share/ca-certificates /usr/local/share/ca-certificates
  buildah run "$container" update-ca-certificates >/dev/null
  buildah commit --quiet --rm "$container" base
}

# Leaves the package in adrank.deb.
check_source() {
  echo "== ./dev demo, ./dev test and ./dev package"
  # A test opens 5,000 connections, and buildah would allow 1,024 open files.
  container=$(buildah from --ulimit "nofile=$(ulimit -Hn):$(ulimit -Hn)" base)
  buildah copy --quiet "$container" source /src
  buildah run "${with_cache[@]}" "$container" sh -c '/src/dev demo && /src/dev test && /src/dev package'
  cp "$(buildah mount "$container")"/src/build/adrank_*.deb adrank.deb
  buildah rm "$container" >/dev/null
}

check_package() {
  echo "== The .deb"
  container=$(buildah from base)
  buildah copy --quiet "$container" adrank.deb /tmp/
  buildah run "$container" sh -c 'apt-get update -qq && apt-get install -y -qq /tmp/*.deb >/dev/null'
  buildah run "$container" sh -c "$(<job.sh)"

  echo "== The systemd unit"
  buildah run "$container" sh -c 'apt-get install -y -qq --no-install-recommends systemd dbus openssl >/dev/null'
  root=$(buildah mount "$container")
  cp source/scripts/check_unit.sh "$root/"
  timeout 120 systemd-nspawn --quiet --directory "$root" --private-network --register=no --keep-unit --console=pipe \
    --boot -- systemd.run=/check_unit.sh systemd.run_success_action=poweroff systemd.run_failure_action=poweroff </dev/null
  cat "$root/check_unit.log"
  grep -qx "The unit works." "$root/check_unit.log"
  buildah rm "$container" >/dev/null
}

for release; do
  bootstrap "$release"
  check_source
  check_package
done

echo "== The image"
# This machine's micromamba stands in for the published image.
container=$(buildah from base)
buildah copy --quiet "$container" "$micromamba" /usr/local/bin/micromamba
buildah commit --quiet --rm "$container" micromamba
buildah build --quiet "${with_cache[@]}" --build-arg BASE=base --build-arg BUILDER=base --build-arg MICROMAMBA=micromamba \
  --tag adrank source
container=$(buildah from adrank)
[[ $(buildah run "$container" id -u) != 0 ]]
buildah run "$container" sh -c "$(<job.sh)"'
  duckdb -c "COPY (FROM \"logs/clicks.csv\") TO \"clicks.parquet\""
  adrank fit --clicks clicks.parquet --out parquet.bin >/dev/null
  ls /usr/share/adrank/notices/libjs-chart.js /opt/duckdb/notices/*'

echo "== CMake projects"
cmake --install "$checkout/build" --prefix installed >/dev/null
installed/bin/adrank model pack - --out model.bin <<<'{"default_threshold_ms": 2100, "default_hide_rate": 0.001,
  "ads": [{"ad_id": "a1", "hide_rate": 0.0004}]}'
for option in "-DCMAKE_PREFIX_PATH=$folder/installed" "-DADRANK_GIT_URL=file://$folder/source"; do
  cmake --fresh -S source/examples/cpp -B project -G Ninja --log-level=WARNING "$option" >/dev/null
  ninja -C project --quiet
  project/adrank-embedded model.bin | grep "Showing a1 at 484500"
done
echo "All of them ran."
