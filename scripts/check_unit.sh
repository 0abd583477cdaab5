#!/bin/sh
# Starts, reloads and stops the installed unit, inside the container that check_install.sh boots.
exec >/check_unit.log 2>&1
set -eu

pack() {
  echo '{"version": "'"$1"'", "default_threshold_ms": 2100, "default_hide_rate": 0.001}' |
    adrank model pack - --out /var/lib/adrank/model.bin
}

serves() {
  sleep 2
  adrank call rank --ad a1,500000,0.02 | grep "model_version.*$1"
}

mkdir -p /var/lib/adrank
pack v1
echo 'ADRANK_OPTIONS="--poll-seconds 3600 --decision-log /var/log/adrank"' >/etc/default/adrank-server
systemctl enable --now adrank-server
serves v1
pack v2
systemctl reload adrank-server
serves v2
systemctl stop adrank-server
systemctl show adrank-server --property Result | grep success
echo "The unit works."
