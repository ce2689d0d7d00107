#include "apply/creation.hpp"

#include <fmt/format.h>

#include "diff/metadata.hpp"

namespace repool::apply {

void create_nodes(Pass& pass, Machines& machines, Hosts& hosts, const std::vector<Job>& jobs) {
  Tasks tasks;
  for (const auto& job : jobs) {
    tasks.emplace_back([&] {
      const Step& step = *job.step;
      const auto machine = job.machine != nullptr ? *job.machine : machines.create(step.node, step.machine);
      if (job.machine == nullptr) pass.did(fmt::format("created machine {}: {}", job.name(), step.reason));
      if (!pass.has_api()) {
        if (!pass.may_go_on()) return;
        hosts.initialise(machine, step.version);
        pass.did(fmt::format("started the control plane on {}", job.name()));
      }
      if (!pass.may_go_on()) return;
      NodeMetadata theirs;
      if (step.was_locked) theirs.labels[keys::lock] = "true";
      hosts.join(machine, step.version, diff::with_managed(theirs, step.metadata));
      // The view may not show it yet, and the next pass would take it for missing.
      if (pass.has_api()) pass.api().read_node(job.name());
      pass.did(fmt::format("joined node {}{}", job.name(),
                           step.was_locked ? ", with the lock that its deleted Node had" : ""));
    });
  }
  pass.change(tasks);
}

}  // namespace repool::apply
