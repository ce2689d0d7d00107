#include "hosts/kubeadm/serving_certificates.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "kube/objects/fields.hpp"
#include "support/base64.hpp"
#include "support/certificate.hpp"

namespace repool::hosts {
namespace {

constexpr const char* requests_path = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
constexpr const char* serving_signer = "kubernetes.io/kubelet-serving";

bool are_among(const std::vector<std::string>& given, const std::vector<std::string>& allowed) {
  return std::ranges::all_of(given,
                             [&](const std::string& one) { return std::ranges::count(allowed, one) > 0; });
}

bool is_undecided(const nlohmann::json& request) {
  return kube::array_at(request, {"status", "conditions"}).empty();
}

}  // namespace

bool is_own_serving_request(const nlohmann::json& request, const KubeletNames& names) {
  const auto user = "system:node:" + names.node;
  if (kube::text_at(request, {"spec", "username"}) != user || !is_undecided(request) ||
      kube::text_at(request, {"spec", "signerName"}) != serving_signer ||
      !are_among(kube::texts_at(request, {"spec", "usages"}),
                 {"digital signature", "key encipherment", "server auth"}))
    return false;
  const auto asked =
      parse_certificate_request(decode_base64(kube::text_at(request, {"spec", "request"})).value_or(""));
  return asked && asked->subject == std::vector<std::string>{"CN=" + user, "O=system:nodes"} &&
         !asked->has_other_names && !(asked->dns_names.empty() && asked->addresses.empty()) &&
         are_among(asked->dns_names, {names.node}) && are_among(asked->addresses, names.addresses);
}

ServingRequests::ServingRequests(kube::Client& client, std::stop_token stop)
    : client_(client), stop_(std::move(stop)) {
  client_.list(
      kube::with_query(requests_path, "fieldSelector", fmt::format("spec.signerName={}", serving_signer)),
      [&](const nlohmann::json& request) {
        if (is_undecided(request)) requests_.push_back(request);
      },
      {.stop = stop_});
}

ServingRequests::~ServingRequests() = default;

bool ServingRequests::has_own(const KubeletNames& names) const {
  return std::ranges::any_of(
      requests_, [&](const nlohmann::json& request) { return is_own_serving_request(request, names); });
}

void ServingRequests::approve_own(const KubeletNames& names) {
  for (auto request : requests_) {
    if (!is_own_serving_request(request, names)) continue;
    request["status"]["conditions"] = {{{"type", "Approved"},
                                        {"status", "True"},
                                        {"reason", "RepoolApproved"},
                                        {"message", "It names only this node and its addresses."}}};
    const kube::Call call{
        .method = "PUT",
        .path = fmt::format("{}/{}/approval", requests_path,
                            kube::path_segment(kube::text_at(request, {"metadata", "name"}))),
        .body = kube::to_json_text(request),
        .stop = stop_};
    // By its resource version, the request is the one that was checked. Another has decided, or it has gone.
    if (const auto response = client_.send(call); response.status != 409 && response.status != 404)
      client_.body_of(call, response);
  }
}

}  // namespace repool::hosts
