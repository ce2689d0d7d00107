#include "tests/support/fakes/fake_addons.hpp"

#include "model/error.hpp"

namespace repool::test {

Addon fake_addon(const std::string& name, const std::string& version) {
  return {.name = name,
          .before_nodes = name == network_policy_addon,
          .summary = version,
          .digest = name + version};
}

AddonSurvey FakeAddons::survey(const std::vector<Addon>& /*wanted*/) {
  return timeline_.call("read-addons", [&] { return seen; });
}

void FakeAddons::store(const std::string& name, const std::optional<AddonState>& state) {
  timeline_.call("store-addon " + name, [&] {
    seen.states.erase(name);
    seen.taken_over.erase(name);
    if (state) seen.states[name] = *state;
  });
}

apply::AddonOutcome FakeAddons::apply(const apply::AddonRequest& request) {
  using Result = apply::AddonOutcome::Result;
  const Addon& addon = request.addon;
  if (refused.contains(addon.digest))
    return timeline_.call("read-dry-run " + addon.name, [] {
      return apply::AddonOutcome{Result::Refused, "unknown field"};
    });
  const auto before = installed[addon.name];
  timeline_.call("apply-addon " + addon.name, [&] {
    if (on_apply) on_apply(request);
    timeline_.effects.push_back("apply-addon " + addon.digest);
    installed[addon.name] = addon.digest;
    if (addon.is_built_in()) seen.agent = Agent::Ours;
  });
  if (!broken.contains(addon.digest)) return {};
  if (!request.may_go_on()) throw Unavailable("it was interrupted");
  timeline_.call("undo-addon " + addon.name, [&] {
    timeline_.effects.push_back("undo-addon " + addon.digest);
    installed[addon.name] = before;
  });
  return {Result::Undone, "its pod crashes"};
}

void FakeAddons::delete_agent() {
  timeline_.call("delete-agent", [&] {
    timeline_.effects.emplace_back("delete-agent");
    installed.erase(network_policy_addon);
    seen.agent = Agent::Absent;
  });
}

}  // namespace repool::test
