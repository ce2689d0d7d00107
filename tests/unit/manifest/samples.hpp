// Manifests for the tests, and short ways to edit and load them.
#pragma once

#include <string>
#include <string_view>

#include "manifest/load.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

// Cluster "prod", with the pools "control", "web" and "db".
extern const std::string small_manifest;
// Cluster "hybrid", with static and autoscaled pools, two load balancers and several providers.
extern const std::string full_manifest;

// A RolloutPolicy for the small manifest, as a further document. `spec` is a flow map.
std::string policy_document(std::string_view spec, std::string_view name = "shop");

// Replaces the first `from`, which has to be there.
std::string edited(std::string text, std::string_view from, std::string_view to);
std::string replaced_everywhere(std::string_view text, std::string_view from, std::string_view to);
std::string repeated(std::string_view text, std::size_t times);

// As the file "m.yaml".
manifest::Loaded load_text(const std::string& text);
std::string rendered(const manifest::Loaded& loaded);
// These throw, with the diagnostics, unless the outcome is the one that they name.
Desired accepted(const manifest::Loaded& loaded);
Desired accepted(const std::string& text);
std::string refusal(const std::string& text);
std::string only_error(const std::string& text);
std::string only_warning(const std::string& text);

}  // namespace repool::test
