#include "providers/hetzner/api_error.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "model/text.hpp"
#include "support/activity.hpp"
#include "support/log.hpp"

namespace repool::hetzner {
namespace {

using Retryable = ApiError::Retryable;

struct Meaning {
  std::string_view code;
  Retryable retryable;
  std::string_view advice;
};

constexpr auto meanings = std::to_array<Meaning>({
    {"conflict", Retryable::Retry, ""},
    {"bad_gateway", Retryable::Retry, ""},
    {"timeout", Retryable::Retry, ""},
    {"rate_limit_exceeded", Retryable::Retry,
     "the project's requests for this hour are used up; see what else uses its API"},
    {"locked", Retryable::Retry, "another action is running on it"},
    {"resource_in_use", Retryable::Retry, "something still uses it"},
    {"maintenance", Retryable::Later, "Hetzner is doing maintenance; try again later"},
    {"resource_unavailable", Retryable::Later,
     "Hetzner is out of stock there for now; wait, or use another serverType or region"},
    {"placement_error", Retryable::Later,
     "Hetzner found no host for it, and control nodes need a host each; wait, or use another serverType or "
     "region"},
    {"no_space_left_in_location", Retryable::Later,
     "that location has no room for volumes for now; wait, use another region, or set storageDiskSize: 0"},
    {"unauthorized", Retryable::Final,
     "the token is wrong or was revoked; put the project's API token under \"credentials\" in the provider's "
     "Secret"},
    {"token_readonly", Retryable::Final, "the token can only read; make one with Read & Write permission"},
    {"forbidden", Retryable::Final, "the token's project or account is not allowed to do this"},
    {"resource_limit_exceeded", Retryable::Final,
     "the account's quota is used up; ask for more under Limits in the Hetzner Console. A replacement needs "
     "room for old and new machines at once"},
    {"invalid_input", Retryable::Final,
     "check the pool's serverType, image, region and storageDiskSize; `repool plan` with the token does so"},
    {"invalid_server_type", Retryable::Final, "the serverType is retired or does not fit; use another"},
    {"protected", Retryable::Final,
     "somebody has protected it, and repool never lifts that; disable the protection in the Hetzner Console"},
    {"resource_locked", Retryable::Final, "Hetzner has locked it; ask their support"},
    {"deprecated_api_endpoint", Retryable::Final, "Hetzner's API has changed; a newer repool is needed"},
});

Meaning meaning_of(std::string_view code, Retryable otherwise) {
  const auto* found = std::ranges::find(meanings, code, &Meaning::code);
  return found != meanings.end() ? *found : Meaning{code, otherwise, ""};
}

// Codes and the names of fields and limits are lower-case words. Anything else in their place is not shown.
std::string keyword(const std::string& text) {
  const bool plain = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_.") == std::string::npos;
  return plain && text.size() <= 48 ? log::redact(text) : "";
}

// An echo may be cut short, escaped or encoded, so a short run of the secret counts, and so does a long word.
bool may_echo(std::string_view text, std::string_view secret) {
  constexpr std::size_t run = 8;
  if (secret.empty()) return false;
  for (std::size_t at = 0; at + run <= text.size(); ++at) {
    if (secret.find(text.substr(at, run)) != std::string_view::npos) return true;
  }
  return std::ranges::any_of(split(text, ' '), [](const std::string& word) { return word.size() > 32; });
}

std::string quotation(const Json& said, std::string_view secret) {
  if (!said.is_string()) return "";
  const auto text = log::redact(said.get<std::string>()).substr(0, 200);
  return text.empty() || may_echo(text, secret) ? "" : " \"" + printable(text) + '"';
}

std::string details_of(const Json& error, std::string_view secret) {
  std::vector<std::string> parts;
  for (const auto& limit : field(error, "details/limits")) {
    parts.push_back("limit " + keyword(text_at(limit, "name")));
  }
  for (const auto& input : field(error, "details/fields")) {
    parts.push_back("field " + keyword(text_at(input, "name")));
    const auto& messages = field(input, "messages");
    if (!messages.empty()) parts.back() += quotation(messages.front(), secret);
  }
  return parts.empty() ? "" : " (" + list_some(parts) + ")";
}

std::string advised(const std::string& text, std::string_view advice) {
  return advice.empty() ? text : text + ": " + std::string(advice);
}

}  // namespace

ApiError ApiError::of_answer(const http::Response& response, std::string_view secret) {
  const auto body = Json::parse(response.body, nullptr, false);
  const auto& error = field(body, "error");
  auto code = keyword(text_at(error, "code"));
  if (code.empty() && response.status == 429) code = "rate_limit_exceeded";
  const bool overloaded = response.status >= 500 || response.status == 408;
  auto meaning = meaning_of(code, overloaded ? Retryable::Retry : Retryable::Final);
  if (code.empty() && !overloaded) meaning.advice = "that is not its API's answer; check HCLOUD_ENDPOINT";
  const auto text = "Hetzner answered " + (code.empty() ? std::to_string(response.status) : code) +
                    quotation(field(error, "message"), secret) + details_of(error, secret);
  return {advised(text, meaning.advice), code, meaning.retryable, false};
}

// An action's message is never shown: which user data it might repeat is not known in a later run.
ApiError ApiError::of_action(const std::string& command, Id id, const std::string& code) {
  const auto meaning = meaning_of(code, Retryable::Later);
  auto text = "Hetzner's action " + keyword(command) + " (" + std::to_string(id) + ") failed";
  if (!keyword(code).empty()) text += " with " + keyword(code);
  return {advised(text, meaning.advice), code, std::max(meaning.retryable, Retryable::Later), true};
}

bool has_code(const Error& error, std::string_view code) {
  const auto* refusal = dynamic_cast<const ApiError*>(&error);
  return refusal != nullptr && refusal->code() == code;
}

bool is_worth_retrying(const Error& error) {
  const auto* refusal = dynamic_cast<const ApiError*>(&error);
  if (refusal != nullptr) return refusal->retryable() == Retryable::Retry;
  return dynamic_cast<const Unavailable*>(&error) != nullptr;
}

void throw_malformed(const std::string& what) { throw Unavailable("Hetzner's answer is malformed: " + what); }

void as_activity(const std::string& activity, const std::function<void()>& action) {
  repool::as_activity(printable(activity), [&] {
    try {
      action();
    } catch (const ApiError& refusal) {
      if (refusal.retryable() == Retryable::Final) throw;
      throw Unavailable(refusal.what());
    }
  });
}

}  // namespace repool::hetzner
