#include "forge/api.hpp"

#include <nlohmann/json.hpp>

#include <thread>

#include "model/backoff.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/log.hpp"
#include "support/strings.hpp"
#include "support/system.hpp"

namespace repool::forge {
namespace {

constexpr int most_tries = 5;
constexpr int most_pages = 200;
constexpr Duration longest_pause = 2min;

class Overloaded : public Unavailable {
 public:
  Overloaded(const std::string& message, Duration asked) : Unavailable(message), pause(asked) {}
  Duration pause;
};

std::string header_of(const http::Response& response, const std::string& name) {
  const auto found = response.headers.find(name);
  return found == response.headers.end() ? "" : found->second;
}

bool quota_is_spent(const http::Response& response) {
  return header_of(response, "x-ratelimit-remaining") == "0";
}

Duration pause_asked_by(const http::Response& response) {
  using std::chrono::seconds;
  if (const auto count = parse_count(header_of(response, "retry-after"))) return seconds(*count);
  const auto reset = parse_count(header_of(response, "x-ratelimit-reset"));
  if (!reset || !quota_is_spent(response)) return 0s;
  return std::chrono::ceil<seconds>(Time(seconds(*reset)) - system_now());
}

bool is_overloaded(const http::Response& response) {
  // GitHub's rate limits answer 403 too.
  if (response.status == 403) return response.headers.contains("retry-after") || quota_is_spent(response);
  return response.status == 408 || response.status == 429 || response.status >= 500;
}

std::string describe_answer(const http::Response& response) {
  const auto body = Json::parse(response.body, nullptr, false);
  std::string text;
  for (const char* key : {"message", "error", "errors"}) {
    if (!body.is_object() || !body.contains(key)) continue;
    const auto& part = body.at(key);
    text += ": " + (part.is_string() ? part.get<std::string>() : part.dump());
  }
  return "the forge answered " + std::to_string(response.status) +
         printable(log::redact(text).substr(0, 400));
}

http::Options tls_options(const std::string& ca_file) {
  return {.ca_pem = ca_file.empty() ? "" : read_file(ca_file)};
}

}  // namespace

Api::Api(const Settings& settings, std::string rights)
    : client_(tls_options(settings.ca_file)),
      token_(settings.token),
      rights_(std::move(rights)),
      first_retry_(settings.first_retry) {}

http::Response Api::send(const std::string& method, const std::string& url, const std::string& body) {
  http::Request request{.method = method,
                        .url = url,
                        .headers = {"Authorization: Bearer " + token_, "Accept: application/json"},
                        .body = body};
  if (!body.empty()) request.headers.emplace_back("Content-Type: application/json");
  auto response = client_.send(request);
  if (is_overloaded(response)) throw Overloaded(describe_answer(response), pause_asked_by(response));
  return response;
}

void Api::require_success(const http::Response& response) const {
  if (http::succeeded(response)) return;
  auto message = describe_answer(response);
  if (response.status == 401) message += "; the token is wrong or has expired";
  if (response.status == 403) message += "; " + rights_;
  if (response.status == 404) {
    message +=
        "; check --forge-url, --forge-project and --pull-request, and that the token may see the project";
  }
  if (response.status / 100 == 3) {
    message += "; redirects are not followed, so give today's --forge-url and --forge-project";
  }
  throw Error(message);
}

Json Api::get(const std::string& url) {
  const auto response = send("GET", url);
  require_success(response);
  return Json::parse(response.body);
}

void Api::each_page(const std::string& url, const std::function<void(const Json&)>& visit) {
  for (int page = 1; page <= most_pages; ++page) {
    const auto response = send("GET", url + "&page=" + std::to_string(page));
    require_success(response);
    visit(Json::parse(response.body));
    // A page's size tells nothing: Gitea gives all comments at once, whichever page is asked for.
    const bool linked = header_of(response, "link").find("rel=\"next\"") != std::string::npos;
    if (!linked && header_of(response, "x-next-page").empty()) return;
  }
  throw Error("the forge's list is longer than " + counted(most_pages, "page"));
}

void Api::retrying(const std::string& activity, const std::function<void()>& action) const {
  const auto failed = "cannot " + activity + ": ";
  Backoff backoff(first_retry_, Duration::max());
  for (int tries = 1;; ++tries) {
    try {
      return action();
    } catch (const Unavailable& error) {
      const auto* overloaded = dynamic_cast<const Overloaded*>(&error);
      const Duration asked = overloaded != nullptr ? std::max(overloaded->pause, Duration{}) : Duration{};
      const auto message = failed + error.what();
      if (asked > longest_pause) throw Unavailable(message + "; try again in " + format_duration(asked));
      if (tries == most_tries) throw Unavailable(message + " (tried " + counted(most_tries, "time") + ")");
      const auto pause = asked + backoff.next();
      log::info(message + "; trying again in " + format_duration(pause));
      std::this_thread::sleep_for(pause);
    } catch (const Error& error) {
      throw Error(failed + error.what());
    } catch (const Json::exception&) {
      throw Error(failed + "the answer is not what this forge's API gives; check --forge and --forge-url");
    }
  }
}

std::string clean_token(std::string_view token) {
  token = without_utf8_mark(token);
  log::add_secret(trim(token));
  return std::string(trim(token));
}

std::string text_at(const Json& value, const std::string& pointer) {
  const Json::json_pointer place(pointer);
  return value.contains(place) && value.at(place).is_string() ? value.at(place).get<std::string>() : "";
}

}  // namespace repool::forge
