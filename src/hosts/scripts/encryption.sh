# shellcheck shell=bash disable=SC2034
# The API servers' EncryptionConfiguration. Its first provider writes, and any of them reads.
source common.sh

ENCRYPTED=$PKI/encryption.complete # Every Secret has been written with the key.

encryption_key() { sed -n 's/.*"secret": "\([^"]*\)".*/\1/p' "$ENCRYPTION" 2>/dev/null || true; }

is_encrypting() { grep -qsF '"providers": [{"secretbox"' "$ENCRYPTION"; }

new_encryption_key() { head -c 32 /dev/urandom | base64; }

# write_encryption KEY read|write
write_encryption() {
  local secretbox="{\"secretbox\": {\"keys\": [{\"name\": \"repool-1\", \"secret\": \"$1\"}]}}" providers
  # `identity` stays, for a snapshot from before.
  providers="$secretbox, {\"identity\": {}}"
  [[ $2 == write ]] || providers="{\"identity\": {}}, $secretbox"
  put "$ENCRYPTION" 600 "{\"apiVersion\": \"apiserver.config.k8s.io/v1\", \"kind\": \"EncryptionConfiguration\",
 \"resources\": [{\"resources\": [\"secrets\"], \"providers\": [$providers]}]}"
}
