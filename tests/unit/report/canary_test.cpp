#include <nlohmann/json.hpp>

#include "model/error.hpp"
#include "model/text.hpp"
#include "report/notification.hpp"
#include "status/status_file.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

TEST_CASE("a status keeps its rollout and what was notified, and an unknown stage is damage") {
  const auto time = parse_time("2030-01-01T00:00:00Z");
  const CanaryRecord canary{CanaryStage::Halted, {{"a", false, true}}, time, time, "why", "ada"};
  const ClusterRecord record{.name = "prod",
                             .rollout = RolloutRecord{"t", "c", "b", "a", true, true, {"n"}, {"f"}, canary},
                             .notified = {"Started"}};
  const auto file = report::encode_record(record);
  CHECK((report::decode_record(file, "prod.json") == record));
  CHECK_THROWS_AS(report::decode_record(replace_all(file, "Halted", "Other"), "prod.json"), Error);
}

TEST_CASE("S30: a cluster's text mentions nobody and links nowhere in a chat") {
  const Notification notification{.cluster = "prod", .message = "`@all\n<!channel> &"};
  const auto body =
      nlohmann::json::parse(report::notification_body(notification, NotificationWebhook::Format::Slack));
  CHECK(body.at("text").get<std::string>().ends_with("\n`'@all\\n&lt;!channel&gt; &amp;`"));
}

}  // namespace repool::test
