#include "model/cluster_step.hpp"

#include <fmt/format.h>

#include <array>

namespace repool {

const ClusterStepWords& words_of(const ClusterStep& step) {
  // In the order of ClusterChange.
  static constexpr std::array words{ClusterStepWords{"apply-addon", "add-on", "apply"},
                                    ClusterStepWords{"remove-addon", "add-on", "remove"},
                                    ClusterStepWords{"update-firewall", "firewall", "update"}};
  static_assert(words.size() == std::variant_size_v<ClusterChange>);
  return words.at(step.change.index());
}

Wait queued_until(const ClusterStep& step, const std::string& until) {
  return {.reason = wait_reasons::queued,
          .message = fmt::format("{} {} waits until {}", words_of(step).noun, step.name, until)};
}

}  // namespace repool
