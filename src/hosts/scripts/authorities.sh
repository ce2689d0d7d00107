#!/bin/bash
# Prints the keys that all control nodes share, as a tar archive in Base64.
source common.sh

tar -c -C "$PKI" {ca,front-proxy-ca,etcd/ca}.{crt,key} sa.{key,pub} | base64 -w0
