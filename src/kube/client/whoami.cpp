#include "kube/client/whoami.hpp"

#include <nlohmann/json.hpp>

#include "kube/client/client.hpp"
#include "kube/objects/fields.hpp"
#include "model/error.hpp"
#include "support/log.hpp"

namespace repool::kube {

std::string whoami(const Connection& connection) {
  try {
    const auto review =
        Client(connection)
            .expect({.method = "POST",
                     .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews",
                     .body = R"({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"})",
                     .retry = false});
    return text_at(review, {"status", "userInfo", "username"});
  } catch (const Error& error) {
    log::debug(std::string("the login's name is not known: ") + error.what());
    return "";
  }
}

}  // namespace repool::kube
