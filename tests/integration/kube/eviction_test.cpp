#include "kube/api_cluster.hpp"
#include "tests/integration/kube/scripted_api.hpp"

namespace repool::test {
namespace {

const std::string eviction_route = "POST /api/v1/namespaces/shop/pods/web-0/eviction";
const Pod evictee{.ns = "shop", .name = "web-0", .uid = "uid-1"};

// The outcome in words, or the failure. It also checks that the call was not retried.
std::string eviction_after(const Handler& reply) {
  ScriptedApi api;
  api.on(eviction_route, {reply, answer(201, {})});
  apply::Eviction eviction;
  auto failure =
      failure_of([&] { eviction = kube::open_cluster(api.connection(), {}, brisk())->evict(evictee); });
  CHECK(api.server().requests().size() == 1);
  if (failure != "(nothing was thrown)") return failure;
  if (eviction.outcome == apply::Eviction::Outcome::Accepted) return "accepted";
  if (eviction.outcome == apply::Eviction::Outcome::Gone) return "gone";
  return "refused for " + format_duration(eviction.retry_after) + ": " + eviction.message;
}

json with_cause(const std::string& reason, const std::string& message) {
  return {{"causes", json::array({{{"reason", reason}, {"message", message}}})}};
}

TEST_CASE("S13: a pod leaves by one Eviction, with its UID and no grace period of ours") {
  ScriptedApi api;
  api.on(eviction_route, {answer(201, {})});
  const auto cluster = kube::open_cluster(api.connection(), {});
  CHECK(cluster->evict(evictee).outcome == apply::Eviction::Outcome::Accepted);
  CHECK(failure_of([&] { cluster->evict({.ns = "shop", .name = "web-0"}); }) == Naming{"shop/web-0", "UID"});
  REQUIRE(api.server().requests().size() == 1);
  CHECK(api.calls(eviction_route).at(0).query("gracePeriodSeconds").empty());
  CHECK(api.calls(eviction_route).at(0).body ==
        R"({"apiVersion":"policy/v1","deleteOptions":{"preconditions":{"uid":"uid-1"}},"kind":"Eviction",)"
        R"("metadata":{"name":"web-0","namespace":"shop"}})");
}

TEST_CASE("S12: an evicted pod is gone only if the API says so of that pod") {
  CHECK(eviction_after(answer_not_found("pods", "web-0")) == "gone");
  CHECK(eviction_after(answer_not_found("namespaces", "shop")) == "gone");
  CHECK(eviction_after(answer_status(
            409, "Conflict", "Precondition failed: UID in precondition: uid-1, UID in object meta: uid-2")) ==
        "gone");

  CHECK(eviction_after(answer_status(409, "Conflict", "the object has been modified")) ==
        "refused for 0s: the object has been modified");
  CHECK(eviction_after(answer_not_found("poddisruptionbudgets", "web")) == Containing{"refused"});
  CHECK(eviction_after(answer_text(404, "no such route")) == Naming{"Error:", "POST", "HTTP 404"});
}

TEST_CASE("a budget's refusal carries its causes, and asks for no pause") {
  auto details = with_cause("DisruptionBudget", "The budget web is still being processed.");
  details["retryAfterSeconds"] = 10;
  CHECK(eviction_after(answer(429, status_object(429, "TooManyRequests", "Cannot evict.", details),
                              {"Retry-After: 10"})) ==
        "refused for 0s: Cannot evict. The budget web is still being processed.");
  CHECK(eviction_after(
            answer_status(403, "Forbidden", "allowed is negative", {{"kind", "poddisruptionbudget"}})) ==
        "refused for 0s: allowed is negative");
  CHECK(eviction_after(answer_status(500, "", "This pod has more than one PodDisruptionBudget")) ==
        "refused for 0s: This pod has more than one PodDisruptionBudget");
}

TEST_CASE("an eviction that is shed asks for a pause") {
  CHECK(eviction_after(answer_text(429, "Too many requests\n", {"Retry-After: 4"})) ==
        "refused for 4s: Too many requests");
  CHECK(eviction_after(answer_text(429, "")) == "refused for 1s: HTTP 429");
}

TEST_CASE("admission may refuse an eviction with any code") {
  const std::string denial = R"(admission webhook "guard.example" denied the request: moving first)";
  for (const int code : {400, 403, 404, 429, 500}) {
    CHECK(eviction_after(answer_status(code, "", denial)) == "refused for 0s: " + denial);
  }
  CHECK(eviction_after(answer_status(403, "Forbidden", "being terminated",
                                     with_cause("NamespaceTerminating", "terminated"))) ==
        "refused for 0s: being terminated");
}

TEST_CASE("an eviction without the right, the login or the server is a failure") {
  const std::string missing = R"(User "ci" cannot create resource "pods/eviction")";
  const auto forbidden =
      eviction_after(answer_status(403, "Forbidden", missing, {{"kind", "pods"}, {"name", "web-0"}}));
  CHECK(forbidden == Naming{"Error:", "POST", "HTTP 403"});
  CHECK(forbidden == Containing{missing});
  CHECK(eviction_after(answer_status(401, "Unauthorized", "Unauthorized")) ==
        Naming{"Error:", "POST", "HTTP 401"});
  CHECK(eviction_after(answer_status(500, "InternalError", "etcd is down")) == Containing{"Unavailable: "});
  CHECK(eviction_after(hang_up) == Containing{"Unavailable: "});
}

}  // namespace
}  // namespace repool::test
