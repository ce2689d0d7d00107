// The Addons port in memory.
#pragma once

#include <set>

#include "apply/ports/addons.hpp"
#include "tests/support/fakes/timeline.hpp"

namespace repool::test {

// Its digest is its name and this version.
Addon fake_addon(const std::string& name, const std::string& version = "1");

class FakeAddons : public apply::Addons {
 public:
  explicit FakeAddons(Timeline& timeline) : timeline_(timeline) {}

  AddonSurvey survey(const std::vector<Addon>& wanted) override;
  void store(const std::string& name, const std::optional<AddonState>& state) override;
  // Its effects are "apply-addon DIGEST" and "undo-addon DIGEST".
  apply::AddonOutcome apply(const apply::AddonRequest& request) override;
  void delete_agent() override;

  AddonSurvey seen;
  StringMap installed;            // The digest of what really is in the cluster, by name.
  std::set<std::string> refused;  // The digests that fail their dry run,
  std::set<std::string> broken;   // and those whose pods never become Ready.
  std::function<void(const apply::AddonRequest&)> on_apply;

 private:
  Timeline& timeline_;
};

}  // namespace repool::test
