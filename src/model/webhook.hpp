// Admission webhooks, and the Services by which they and others reach pods.
#pragma once

#include <optional>
#include <string>

#include "model/scheduling.hpp"

namespace repool {

struct Service {
  std::string ns;
  std::string name;
  std::optional<Selector> selector;  // Nothing matches no pod.
  bool is_load_balancer = false;
  bool operator==(const Service&) const = default;
};

struct Webhook {
  std::string name;
  std::string service_ns;  // Both are empty if it is called by URL.
  std::string service_name;
  bool fails_closed = true;  // While it does not answer, the requests that it matches are refused.
  bool sees_new_pods = false;
  bool sees_evictions = false;
  bool is_for_evictions = false;  // It asks for them by name, and not as a policy engine does, with all else.
  Selector namespace_selector;
  Selector object_selector;
  bool operator==(const Webhook&) const = default;
};

}  // namespace repool
