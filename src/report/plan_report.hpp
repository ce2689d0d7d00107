// A plan, for people and for programs. Equal plans give equal bytes.
#pragma once

#include <string>

#include "model/plan.hpp"
#include "report/style.hpp"

namespace repool::report {

// "+ name", "^ name", "~ name" or "- name"
std::string signed_name(Action action, const std::string& name, Style style);

// Totals first, then each cluster's steps by pool, with their reasons.
std::string plan_text(const Plan& plan, Style style);
// The verdict, then for each cluster the change that was checked, its upgrade edges, and its risks with their
// remedies.
std::string preflight_text(const Plan& plan, Style style);
std::string plan_json(const Plan& plan);

}  // namespace repool::report
