#!/bin/bash
# Succeeds if this control node's own API server is ready.
source control_plane.sh

own_api_server_is_ready
