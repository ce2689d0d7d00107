#include "report/notification.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>

#include "model/text.hpp"
#include "status/shared_json.hpp"

namespace repool::report {
namespace {

struct EventWords {
  const char* name;
  const char* sentence;
};

// In the order of Notification::Event.
constexpr std::array<EventWords, 4> event_words{{{"Started", "the rollout has started"},
                                                 {"NeedsPerson", "a person is needed"},
                                                 {"Halted", "the rollout has halted"},
                                                 {"Finished", "the rollout has finished"}}};

// Code in both Slack and Mattermost, so that text from a cluster mentions nobody and links nowhere.
std::string chat_code(std::string_view text) {
  auto plain = replace_all(printable(text), "`", "'");
  return "`" +
         replace_all(replace_all(replace_all(std::move(plain), "&", "&amp;"), "<", "&lt;"), ">", "&gt;") +
         "`";
}

}  // namespace

std::string notification_body(const Notification& notification, NotificationWebhook::Format format) {
  const auto& words = event_words.at(static_cast<std::size_t>(notification.event));
  if (format == NotificationWebhook::Format::Slack) {
    auto text =
        fmt::format("repool, cluster {}{} at {}: {}.\n{}", chat_code(notification.cluster),
                    notification.is_sandbox ? " (sandbox)" : "", chat_code(notification.commit.substr(0, 7)),
                    words.sentence, chat_code(notification.message));
    if (!notification.command.empty()) text += "\nTo go on: " + chat_code(notification.command);
    return document({{"text", text}});
  }
  Json json{{"event", words.name},
            {"cluster", notification.cluster},
            {"commit", notification.commit},
            {"sandbox", notification.is_sandbox},
            {"message", notification.message}};
  if (!notification.reason.empty()) json["reason"] = notification.reason;
  if (!notification.command.empty()) json["command"] = notification.command;
  return versioned_document(std::move(json));
}

}  // namespace repool::report
