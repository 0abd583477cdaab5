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
  adrank call rank --tls-ca /etc/adrank/tls.crt --ad a1,500000,0.02 | grep "model_version.*$1"
}

# Writes a new certificate, as a renewal would. From then on the client trusts no other.
certify() {
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 \
    -out /tmp/tls.crt -keyout /tmp/tls.key 2>/dev/null
  install -o adrank -m 0400 /tmp/tls.crt /tmp/tls.key /etc/adrank/
}

mkdir -p /var/lib/adrank /etc/adrank
pack v1
certify
echo 'ADRANK_OPTIONS="--poll-seconds 3600 --decision-log /var/log/adrank --decision-log-sample 1 \
  --tls-cert /etc/adrank/tls.crt --tls-key /etc/adrank/tls.key"' >/etc/default/adrank-server
systemctl enable --now adrank-server
serves v1
pack v2
certify
systemctl reload adrank-server
serves v2
adrank call rollback --tls-ca /etc/adrank/tls.crt
systemctl restart adrank-server
serves v1
as_analyst() { setpriv --reuid nobody --regid nogroup --groups adrank "$@"; }
as_analyst sh -c 'grep v1 /var/log/adrank/*.csv'
if as_analyst cat /etc/adrank/tls.key; then exit 1; fi
systemctl stop adrank-server
systemctl show adrank-server --property Result | grep success
echo "The unit works."
