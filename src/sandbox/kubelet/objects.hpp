// Reading Kubernetes objects, for the stand-in kubelets.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "kube/client/client.hpp"
#include "kube/objects/fields.hpp"

namespace repool::sandbox {

// Null if the pod or Node has none of this type.
const nlohmann::json& condition_of(const nlohmann::json& object, const std::string& type);
// A condition for `object`. If it has one with this status already, the time of the transition is kept.
nlohmann::json make_condition(const nlohmann::json& object, const std::string& type,
                              const std::string& status, const std::string& reason = "");

// Merges `status` into that of the object at `path`. False, with nothing changed, if that is gone or has
// changed since it was `object`.
bool patch_status(kube::Client& client, const std::string& path, const nlohmann::json& object,
                  const nlohmann::json& status, const std::stop_token& stop);

}  // namespace repool::sandbox
