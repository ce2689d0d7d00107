// Parses only the fields that will be read. Building the others is most of what a large list would cost.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string_view>

namespace repool::kube {

// An outline is a JSON object with the fields to keep, each `true` for all of it or an outline itself. It
// applies to each item of an array.
//
// As `parse_or_null`, but it may leave out what the outline does not name.
nlohmann::json parse_outlined(std::string_view text, const nlohmann::json& outline);

}  // namespace repool::kube
