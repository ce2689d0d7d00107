#!/bin/bash
# Prints what repool logs in to the API and to etcd with, as lines of "NAME BASE64".
source common.sh

sed -nE 's/^ *(certificate-authority|client-certificate|client-key)-data: /api-\1 /p' "$KUBERNETES/admin.conf"
echo "etcd-certificate-authority $(base64 -w0 "$PKI/etcd/ca.crt")"
echo "etcd-client-certificate $(base64 -w0 "$PKI/etcd/healthcheck-client.crt")"
echo "etcd-client-key $(base64 -w0 "$PKI/etcd/healthcheck-client.key")"
