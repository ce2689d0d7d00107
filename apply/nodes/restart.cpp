#include "apply/nodes/restart.hpp"

#include <fmt/format.h>

#include "apply/nodes/etcd_membership.hpp"
#include "diff/state/node_markers.hpp"
#include "model/error.hpp"

namespace repool::apply {
namespace {

class Restarter {
 public:
  Restarter(Pass& pass, const ActionContext& context, const NodeAction& action)
      : pass_(pass), context_(context), action_(action) {}

  void run() {
    const bool reboots = restart_of(*action_.step) == Restart::Reboot;
    if (!may_restart()) return;
    if (reboots) return reboot();
    // A host that is too broken for this goes on to its reboot.
    on_host([&] { context_.hosts().restarts.restart_kubelet(*action_.machine); },
            event_reasons::kubelet_restarted, "restarted the kubelet of");
    note(Restart::Kubelet);
  }

 private:
  bool may_restart() {
    if (restart_of(*action_.step) == Restart::Reboot && !may_take_down(pass_, context_, action_))
      return false;
    const auto fresh = pass_.read_unlocked(*action_.node);
    if (fresh && fresh->readiness != Readiness::Ready) return true;
    pass_.observe_again_by(pass_.now() + 100ms);
    return false;
  }

  bool on_host(const std::function<void()>& call, const char* reason, std::string_view what) {
    try {
      call();
    } catch (const Error& error) {
      pass_.warn(error.what());
      return false;
    }
    tell(reason, what);
    return true;
  }

  void reboot() {
    if (action_.host == nullptr || action_.host->contact == Contact::Answers) {
      if (on_host([&] { context_.hosts().restarts.request_reboot(*action_.machine); },
                  event_reasons::rebooting, "rebooted"))
        return note(Restart::Reboot);
      if (!may_restart()) return;
    }
    if (!context_.machines().power_cycle(*action_.machine, pass_.only_while([&] { return may_restart(); }))) {
      pass_.warn(fmt::format("the machine of node {} cannot be power-cycled", action_.name()));
      return note(Restart::None);
    }
    tell(event_reasons::rebooting, "power-cycled the machine of");
    note(Restart::Reboot);
  }

  void tell(const char* reason, std::string_view what) {
    pass_.did(action_.node, reason, fmt::format("{} the dead node {}", what, action_.name()));
  }

  // Afterwards, so that a run which is killed in between tries again rather than skips it.
  void note(Restart restart) {
    pass_.amend(action_.name(), [&](Node node) {
      return diff::marked_repair_attempt(std::move(node), {restart, pass_.now()});
    });
  }

  Pass& pass_;
  const ActionContext& context_;
  const NodeAction& action_;
};

}  // namespace

void restart_nodes(Pass& pass, const ActionContext& context, const std::vector<NodeAction>& actions) {
  Tasks tasks;
  for (const auto& action : actions) tasks.emplace_back([&] { Restarter(pass, context, action).run(); });
  pass.change(tasks);
}

}  // namespace repool::apply
