// The JSON forms that the plan and the status share. For this folder only.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "model/record.hpp"

namespace repool::report {

using Json = nlohmann::ordered_json;

inline constexpr int format_version = 1;

// "accepted", "forced", "awaited"; empty for none.
std::string waiver_name(Waiver waiver);
// The policy's field: "acceptRisks" or "force".
std::string accepted_by(const Acceptance& acceptance);

Json risks_json(const std::vector<Risk>& risks);
Json updates_json(const std::vector<ConditionalUpdate>& updates);
Json gates_json(const std::vector<GateRecord>& gates);
Json wait_json(const Wait& wait);
Json waits_json(const std::vector<Wait>& waits);
Json record_json(const ClusterRecord& record);

// Indented ASCII, with a final newline.
std::string document(const Json& json);
// An object of `formatVersion` and then these fields.
std::string versioned_document(Json fields);

}  // namespace repool::report
