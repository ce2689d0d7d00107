#include "apply/nodes/restart.hpp"

#include <fmt/format.h>

#include "apply/nodes/etcd_membership.hpp"
#include "diff/state/node_markers.hpp"
#include "model/error.hpp"

namespace repool::apply {
namespace {

class Restarter {
 public:
  Restarter(Pass& pass, const Plant& plant, const Job& job) : pass_(pass), plant_(plant), job_(job) {}

  void run() {
    const bool reboots = job_.step->restart == Restart::Reboot;
    if (!may_restart()) return;
    if (reboots) return reboot();
    // A host that is too broken for this goes on to its reboot.
    on_host([&] { plant_.hosts().restart_kubelet(*job_.machine); }, event_reasons::kubelet_restarted,
            "restarted the kubelet of");
    note(Restart::Kubelet);
  }

 private:
  bool may_restart() {
    if (job_.step->restart == Restart::Reboot && !may_take_down(pass_, plant_, job_)) return false;
    const auto fresh = pass_.read_unlocked(*job_.node);
    if (fresh && fresh->readiness != Readiness::Ready) return true;
    pass_.look_again_by(pass_.now() + 100ms);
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
    if (job_.host == nullptr || job_.host->contact == Contact::Answers) {
      if (on_host([&] { plant_.hosts().request_reboot(*job_.machine); }, event_reasons::rebooting,
                  "rebooted"))
        return note(Restart::Reboot);
      if (!may_restart()) return;
    }
    if (!plant_.machines().power_cycle(*job_.machine, pass_.only_while([&] { return may_restart(); }))) {
      pass_.warn(fmt::format("the machine of node {} cannot be power-cycled", job_.name()));
      return note(Restart::None);
    }
    tell(event_reasons::rebooting, "power-cycled the machine of");
    note(Restart::Reboot);
  }

  void tell(const char* reason, std::string_view what) {
    pass_.did(job_.node, reason, fmt::format("{} the dead node {}", what, job_.name()));
  }

  // Afterwards, so that a run which is killed in between tries again rather than skips it.
  void note(Restart restart) {
    pass_.amend(job_.name(), [&](Node node) {
      return diff::marked_repair_attempt(std::move(node), {restart, pass_.now()});
    });
  }

  Pass& pass_;
  const Plant& plant_;
  const Job& job_;
};

}  // namespace

void restart_nodes(Pass& pass, const Plant& plant, const std::vector<Job>& jobs) {
  Tasks tasks;
  for (const auto& job : jobs) tasks.emplace_back([&] { Restarter(pass, plant, job).run(); });
  pass.change(tasks);
}

}  // namespace repool::apply
