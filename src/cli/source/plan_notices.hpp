// What a plan says beside its steps: whose cluster it is, which guards are lifted, and which settings change.
#pragma once

#include "cli/source/source.hpp"
#include "model/plan.hpp"

namespace repool::cli {

// For clusters that follow another branch or path, or have applied a newer commit.
void add_source_risks(Plan& plan, const Checkout& checkout);
// Lifted guards come before all other warnings but a loss of capacity.
void compare_with_base(Plan& plan, const Desired& before, const Desired& after);
void compare_with_applied(Plan& plan, const Checkout& checkout);

}  // namespace repool::cli
