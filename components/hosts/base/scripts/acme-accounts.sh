#!/bin/bash
# Gives each of Caddy's ACME accounts one key, before Caddy starts.
#
# Left alone, Caddy 2.6 registers a key for each name that it asks for at once, and stores them over each other. It can
# end with one account's URL and another's key, and then no certificate is ever issued or renewed. With a key and a
# record that has no status, it registers that key, and the issuer answers with the same account each time. Its
# writes still overlap, so an issuer whose answers differ in length can garble the record until the next start.
#
# Inputs, from /etc/croft/acme-accounts.env: ACCOUNTS (their paths, with no ending) and UNREGISTERED (such a record)
set -euo pipefail
# shellcheck source=/dev/null
source /etc/croft/acme-accounts.env
umask 077

for account in "${ACCOUNTS[@]}"; do
  mkdir --parents "${account%/*}"
  if ! openssl pkey -in "$account.key" -noout 2>/dev/null; then
    openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out "$account.new"
    mv "$account.new" "$account.key"
  fi
  # Only the issuer knows whether a stored URL belongs to the key, so Caddy asks again before its next order.
  echo "$UNREGISTERED" >"$account.new"
  mv "$account.new" "$account.json"
done
