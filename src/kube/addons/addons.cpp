#include "kube/addons/addons.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "kube/addons/attempt.hpp"
#include "kube/addons/helm.hpp"
#include "kube/addons/helm_release.hpp"
#include "kube/addons/manifests.hpp"
#include "kube/addons/state.hpp"
#include "kube/objects/fields.hpp"
#include "model/text.hpp"
#include "support/log.hpp"

namespace repool::kube {
namespace {

constexpr const char* daemon_sets_path = "/apis/apps/v1/namespaces/kube-system/daemonsets";

// The API server and Helm quote whole objects and mistyped values in braces, and those may be a Secret's.
std::string fit_for_status(std::string cause) {
  constexpr std::size_t longest_part = 500;
  if (const auto open = cause.find('{'); open != std::string::npos) {
    const auto close = cause.rfind('}');
    cause.replace(open, close == std::string::npos || close < open ? std::string::npos : close - open + 1,
                  "{...}");
  }
  cause = log::redact(cause);
  if (cause.size() > 2 * longest_part) cause.replace(longest_part, cause.size() - 2 * longest_part, " ... ");
  if (cause.find("immutable") != std::string::npos)
    cause += " (delete that object, and repool creates it anew)";
  return printable(cause);
}

class ApiAddons final : public apply::Addons {
 public:
  ApiAddons(Client& client, Connection connection, std::stop_token stop)
      : client_(client), connection_(std::move(connection)), stop_(std::move(stop)) {}

  AddonSurvey survey(const std::vector<Addon>& wanted) override {
    AddonSurvey survey{.states = read_addon_states(client_, stop_)};
    for (const auto& addon : wanted) {
      const auto state = survey.state_of(addon.name);
      if (!addon.content->helm || !state.digest.empty() || state.unfinished) continue;
      const apply::AddonRequest request{addon};
      const AddonAttempt attempt{client_, request, stop_};
      if (!HelmRelease(attempt).revisions().empty()) survey.taken_over.insert(addon.name);
    }
    const auto agent =
        read_object(client_, fmt::format("{}/{}", daemon_sets_path, network_policy_agent), stop_);
    if (agent.is_null()) {
      const auto some =
          client_.expect({.path = "/apis/networking.k8s.io/v1/networkpolicies?limit=1", .stop = stop_});
      survey.has_network_policies = !array_at(some, {"items"}).empty();
    } else {
      survey.agent =
          text_at(agent, {"metadata", "labels", addon_label}).empty() ? Agent::Foreign : Agent::Ours;
    }
    return survey;
  }

  void store(const std::string& name, const std::optional<AddonState>& state) override {
    store_addon_state(client_, name, state, stop_);
  }

  apply::AddonOutcome apply(const apply::AddonRequest& request) override {
    const AddonAttempt attempt{client_, request, stop_};
    auto outcome =
        request.addon.content->helm ? install_chart(attempt, connection_) : apply_manifests(attempt);
    outcome.cause = fit_for_status(outcome.cause);
    return outcome;
  }

  void delete_agent() override {
    const auto selector = fmt::format("{}={}", addon_label, network_policy_addon);
    for (const auto* path : {daemon_sets_path, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
                             "/apis/rbac.authorization.k8s.io/v1/clusterroles",
                             "/api/v1/namespaces/kube-system/serviceaccounts"})
      client_.expect(
          {.method = "DELETE", .path = with_query(path, "labelSelector", selector), .stop = stop_});
  }

 private:
  Client& client_;
  Connection connection_;
  std::stop_token stop_;
};

}  // namespace

std::unique_ptr<apply::Addons> open_addons(Client& client, Connection connection, std::stop_token stop) {
  return std::make_unique<ApiAddons>(client, std::move(connection), std::move(stop));
}

}  // namespace repool::kube
