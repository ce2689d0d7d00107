// The port to a cluster's add-ons. Calls throw if the cluster cannot be asked.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/addon.hpp"

namespace repool::apply {

struct AddonRequest {
  const Addon& addon;
  bool is_new = true;
  bool awaits_pods = true;
  bool runs_hooks = true;       // Not where no container runs.
  bool was_unfinished = false;  // What is in the cluster is an earlier run's half-done work.
  // Called often. Once it says no or throws, the call ends with Unavailable or that, and undoes nothing.
  std::function<bool()> may_go_on = [] { return true; };
};

struct AddonOutcome {
  enum class Result {
    Applied,
    Refused,  // Nothing was changed.
    Undone,   // The cluster is as it was before the call.
    Stuck,    // It could not be put back.
  };
  Result result = Result::Applied;
  std::string cause;
};

class Addons {
 public:
  virtual ~Addons() = default;

  virtual AddonSurvey survey(const std::vector<Addon>& wanted) = 0;
  // With no state, the add-on is forgotten.
  virtual void store(const std::string& name, const std::optional<AddonState>& state) = 0;
  // Returns once its pods are Ready, or it has failed and has been undone as far as is safe.
  virtual AddonOutcome apply(const AddonRequest& request) = 0;
  // The objects of repool's own add-on.
  virtual void delete_agent() = 0;
};

}  // namespace repool::apply
