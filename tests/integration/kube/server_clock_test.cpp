#include "kube/api_cluster.hpp"
#include "tests/integration/kube/scripted_api.hpp"

namespace repool::test {
namespace {

TEST_CASE("S34: a cluster's time is that of its newest answer, however far this computer's is from it") {
  ScriptedApi api;
  const auto cluster = kube::open_cluster(api.connection(), {}, without_retries());
  for (const auto& [header, time] :
       StringMap{{"Date: Sat, 01 Jan 2000 12:00:00 GMT", "2000-01-01T12:00:00Z"},
                 {"Date: Tue, 01 Jan 2019 12:00:00 GMT", "2019-01-01T12:00:00Z"},
                 {"Date: Fri, 01 Jan 2100 12:00:00 GMT", "2100-01-01T12:00:00Z"}}) {
    api.on("GET /api/v1/nodes/n", {answer(200, api_object("n", "5"), {header})});
    const auto began = std::chrono::steady_clock::now();
    cluster->read_node("n");
    const auto since = cluster->now() - parse_time(time).value();
    CHECK(since >= 0s);
    CHECK(since <= 2s + (std::chrono::steady_clock::now() - began));
  }
}

}  // namespace
}  // namespace repool::test
