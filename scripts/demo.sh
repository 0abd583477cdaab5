#!/usr/bin/env bash
# Simulates logs, fits them, and shows the real server at work. With --keep it stays up, behind the
# example ad server.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
PATH=${ADRANK_BUILD:-$root/build}/bin:$PATH

folder=$(mktemp -d)
server='' feed=
stop() {
  if [[ -n $feed ]]; then kill "$feed" 2>/dev/null || true; fi
  if [[ -n $server ]]; then kill -INT "$server" 2>/dev/null && wait "$server"; fi
  rm -rf "$folder"
}
trap stop EXIT
cd "$folder"

step() { printf '\n== %s\n' "$1"; }
money() { awk -v micros="$1" 'BEGIN { printf "$%.4f", micros / 1e6 }'; }

step "1. Fit a model on simulated logs"
adrank simulate --out logs >/dev/null
adrank fit --clicks logs/clicks.csv --feedback logs/feedback.csv --ads logs/ads.csv \
  --user-features age,interest,ad_clicks:log6 --ad-features category,format,spam:q10 \
  --model-version first --out model.bin | sed -n '/^Thresholds and/,/^Expected/p'
echo "The planted thresholds: $(awk -F, 'NR > 1 { printf "%s%s %.1f s", (NR > 2 ? ", " : ""), $1, $2 / 1000 }' logs/truth_apps.csv)."

step "2. Start the server"
ports=(--listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0)
if [[ ${1:-} == --keep ]]; then ports=(); fi
touch server.log
openssl rand -hex 32 >key
echo '{"default": {"floor_cpm_micros": 1000000}}' >policy.json
adrank-server --model model.bin --policy policy.json --billing-key-file key "${ports[@]}" 2>server.log &
server=$!
until [[ $(<server.log) =~ data=([^ ]+)\ admin=([^ ]+)\ metrics=([^ ]+) ]]; do
  kill -0 "$server" 2>/dev/null || { cat server.log >&2 && server= && exit 1; }
  sleep 0.05
done
data=${BASH_REMATCH[1]} admin=${BASH_REMATCH[2]} metrics=${BASH_REMATCH[3]}
echo "It answers on $data."

step "3. Rank: τ is the share of expected revenue that may go to an ad that is hidden less"
read -r calm loud < <(adrank model show model.bin --json |
  jq -r '.ads | sort_by(.hide_rate) | "\(.[100].ad_id) \(.[-100].ad_id)"')
echo "Ad $loud bids \$0.50 a click and ad $calm bids \$0.48. Both are clicked 2% of the time."
auction=(--app games --ad "$loud,500000,0.02" "$calm,480000,0.02")
ads=("$loud" "$calm")
for tau in 0 0.05; do
  read -r index price hides token < <(adrank call rank --server "$data" "${auction[@]}" --tau $tau |
    jq -r '.billing_token as $token | .winners[0] | "\(.index) \(.price_micros) \(.hide_rate * 1e5 | round) \($token)"')
  echo "With τ = $tau, ad ${ads[index]} wins at $(money "$price") a click. It is hidden $hides times in 100,000."
done

step "4. Bill: dwell time tells an accident from a visit"
bill() {
  read -r verdict charge version < <(adrank call bill --server "$data" --app games --cpc-micros "$price" "${@:2}" |
    jq -r '.charges[0] | "\(.verdict) \(.charge_micros) \(.model_version)"')
  echo "$1 is $verdict, and costs $(money "$charge") (model \"$version\")."
}
bill "A click that comes back after 0.9 s" --dwell-ms 900 --billing-token "$token"
bill "A click that stays for 40 s" --dwell-ms 40000 --billing-token "$token"

step "5. Refit on new clicks while the server runs"
adrank simulate --out later --seed 2 >/dev/null
adrank fit --clicks later/clicks.csv --previous model.bin --model-version second --out model.bin >/dev/null
for _ in {1..100}; do
  [[ $(adrank call status --server "$admin" | jq -r .model_version) == second ]] && break
  sleep 0.1
done
echo "The server noticed the new file by itself."
bill "A new 0.9 s click" --dwell-ms 900
bill "The earlier one, billed again with its token," --dwell-ms 900 --billing-token "$token"

step "6. Some of what Prometheus would scrape from http://$metrics/metrics"
curl --silent --noproxy '*' "http://$metrics/metrics" |
  grep -E '^adrank_(requests|clicks|discounted_micros|hides_avoided|ecpi_given_up_micros|reloads)_total' | grep -v ' 0$'

if [[ ${1:-} == --keep ]]; then
  step "The server stays up until Ctrl-C, with its files in $folder. Try:"
  echo "build/bin/adrank call rank ${auction[*]} --explain"
  echo "Or open the example ad server's feed, tap an ad, and come straight back."
  protoc -I "$root/proto" --python_out=. --grpc_python_out=. \
    --plugin=protoc-gen-grpc_python="$(command -v grpc_python_plugin)" "$root"/proto/adrank/v1/*.proto
  PYTHONPATH=. /usr/bin/python3 -B "$root/examples/python/ad_server.py" --adrank "$data" --ledger ledger.db --port 0 &
  feed=$!
  wait "$server"
fi
