#!/bin/bash
# A task: waits for this control node's own API server, after a boot.
source control_plane.sh

await_own_api_server
