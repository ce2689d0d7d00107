#include "hosts/kubeadm/serving_certificates.hpp"

#include <nlohmann/json.hpp>

#include "support/base64.hpp"
#include "support/process/process.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

constexpr const char* own_subject = "/O=system:nodes/CN=system:node:web-1";

nlohmann::json request_for(const std::string& names, const std::string& subject = own_subject) {
  const auto made = run_process(
      {{"openssl", "req", "-new", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout",
        "/dev/null", "-subj", subject, "-addext", "subjectAltName=" + names}},
      90s);
  REQUIRE_MESSAGE(made.exit_code == 0, made.errors);
  return {{"spec",
           {{"username", "system:node:web-1"},
            {"signerName", "kubernetes.io/kubelet-serving"},
            {"usages", nlohmann::json::array({"digital signature", "server auth"})},
            {"request", encode_base64(made.output)}}}};
}

bool is_approved(const nlohmann::json& request) {
  return hosts::is_own_serving_request(request, {"web-1", {"192.168.2.5", "2001:db8::5"}});
}

}  // namespace

TEST_CASE("a serving certificate may name its node and that node's addresses, and nothing else") {
  CHECK(is_approved(request_for("DNS:web-1,IP:192.168.2.5")));
  CHECK(is_approved(request_for("IP:2001:db8:0::5")));
  for (const std::string more : {"DNS:web-2", "DNS:kubernetes", "DNS:*", "IP:192.168.2.6", "IP:10.96.0.1",
                                 "URI:spiffe://a", "email:a@example.com"}) {
    CAPTURE(more);
    CHECK_FALSE(is_approved(request_for("DNS:web-1," + more)));
  }
  for (const std::string subject :
       {"/O=system:nodes/CN=system:node:web-2", "/O=system:nodes/O=system:masters/CN=system:node:web-1"}) {
    CAPTURE(subject);
    CHECK_FALSE(is_approved(request_for("DNS:web-1", subject)));
  }
}

TEST_CASE("a request counts only if that node made it, for serving, and nobody has decided on it") {
  auto request = request_for("DNS:web-1");
  REQUIRE(is_approved(request));
  SUBCASE("another user") { request["spec"]["username"] = "system:node:web-2"; }
  SUBCASE("another signer") { request["spec"]["signerName"] = "kubernetes.io/kube-apiserver-client"; }
  SUBCASE("another usage") { request["spec"]["usages"].push_back("client auth"); }
  SUBCASE("denied") { request["status"]["conditions"].push_back({{"type", "Denied"}}); }
  SUBCASE("damaged") { request["spec"]["request"] = encode_base64("nonsense"); }
  CHECK_FALSE(is_approved(request));
}

}  // namespace repool::test
