#!/bin/bash
# Prints the keys that all control nodes share, as a tar archive in Base64.
source common.sh

cd "$PKI"
shopt -s nullglob
tar -c {ca,front-proxy-ca,etcd/ca}.{crt,key} sa.{key,pub} encryption.* | base64 -w0
