// The sizes and deadlines of calls to an API server. docs/how-to/get-a-kubeconfig.md states the defaults.
#pragma once

#include "model/time.hpp"

namespace repool::kube {

struct Limits {
  int page_size = 500;

  Duration connect = 10s;
  Duration silence = 30s;
  Duration call = 60s;
  Duration exec_plugin = 60s;
  Duration ping = 15s;  // On a WebSocket, so that a load balancer does not take it for idle.

  // No retry begins later than this after the first try. It is short because callers retry Unavailable too.
  Duration retry_for = 5s;
  Duration first_pause = 100ms;
  Duration longest_pause = 2s;

  // The server is asked to end each watch after this long. One that outlasts it by the grace is taken for
  // dead.
  std::chrono::seconds watch_for = 30s;
  Duration watch_grace = 5s;
  Duration first_list = 2min;
  Duration stale_after = 5s;
};

}  // namespace repool::kube
