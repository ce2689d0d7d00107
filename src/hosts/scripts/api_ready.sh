#!/bin/bash
# Succeeds if this control node's own API server is ready.
source control_plane.sh

admin --server "$(own_api_server)" get --raw /readyz
