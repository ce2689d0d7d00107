#include "providers/hetzner/api.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "model/text.hpp"
#include "model/url.hpp"
#include "providers/hetzner/api_error.hpp"
#include "support/log.hpp"
#include "support/strings.hpp"

namespace repool::hetzner {
namespace {

constexpr int most_tries = 5;
constexpr int most_tries_while_busy = 14;  // About a minute.
constexpr int most_rate_limited_tries = 20;
constexpr int most_pages = 400;

std::string checked_token(std::string_view token) {
  token = without_utf8_mark(token);
  token = trim(token);
  log::add_secret(token);
  if (token.empty()) throw Error("the Hetzner token is empty");
  // It may be another cloud's key, which Hetzner must not see.
  if (token.size() > 128 || !is_made_of(token, "-._~+/=")) {
    throw Error(
        "the Hetzner token does not look like a token, so it was not sent; \"credentials\" in the provider's "
        "Secret must hold the project's API token and nothing else");
  }
  return std::string(token);
}

std::string checked_endpoint(std::string_view endpoint) {
  endpoint = trim(endpoint);
  if (endpoint.empty()) return "https://api.hetzner.cloud/v1";
  while (endpoint.ends_with('/')) endpoint.remove_suffix(1);
  const bool is_http = UrlParts(endpoint).is_web();
  if (!is_http || !is_made_of(endpoint, "-._~:/[]%")) {
    throw Error("HCLOUD_ENDPOINT must be an http or https URL with no login or query, such as " +
                checked_endpoint(""));
  }
  return std::string(endpoint);
}

int tries_allowed(const Error& error) {
  // `send` has been patient with the rate limit already.
  if (!is_worth_retrying(error) || has_code(error, "rate_limit_exceeded")) return 1;
  return has_code(error, "locked") || has_code(error, "resource_in_use") ? most_tries_while_busy : most_tries;
}

// Throws unless the page is what it says of itself. Returns whether another follows.
bool check_page(const Json& answer, const std::string& key, int page, bool sorted) {
  const auto require = [&](bool condition, const char* fault) {
    if (!condition) throw_malformed("page " + std::to_string(page) + " of the " + key + " " + fault);
  };
  const auto& items = field(answer, key);
  const auto& paging = field(answer, "meta/pagination");
  const auto size = number_at(paging, "per_page").value_or(0);
  require(items.is_array() && size > 0 && size <= 1000, "is no page of a list");
  require(number_at(paging, "page") == page, "is another page");

  const auto next = number_at(paging, "next_page");
  const auto last = number_at(paging, "last_page");
  const auto count = std::ssize(items);
  require(!next || (*next == page + 1 && count == size), "skips entries");
  require(!last || next.has_value() == (page < *last), "contradicts its last page");
  if (const auto total = number_at(paging, "total_entries")) {
    const auto seen = (page - 1) * size + count;
    require(next ? seen < *total : seen == *total || (count == 0 && seen > *total), "contradicts its total");
  }

  Id previous = 0;
  for (const auto& item : items) {
    const auto id = number_at(item, "id").value_or(0);
    require(id > 0, "has an entry with no ID");
    require(!sorted || id > previous, "is out of order");
    previous = id;
  }
  return next.has_value();
}

}  // namespace

Api::Api(const Options& options)
    : token_(checked_token(options.token)),
      endpoint_(checked_endpoint(options.endpoint)),
      rate_limiter_(options.stop, options.pause) {}

Json Api::send(const std::string& method, const std::string& path, const std::string& body,
               std::string_view secret) {
  http::Request request{.method = method,
                        .url = endpoint_ + path,
                        .headers = {"Authorization: Bearer " + token_, "Accept: application/json"},
                        .body = body,
                        .stop = rate_limiter_.stop()};
  if (method == "POST") request.headers.emplace_back("Content-Type: application/json");
  for (int tries = 1;; ++tries) {
    const auto response = rate_limiter_.in_turn([&] { return client_.send(request); });
    if (response.status == 429 && tries < most_rate_limited_tries) {
      rate_limiter_.back_off(tries - 1);
      continue;
    }
    if (!http::succeeded(response)) throw ApiError::of_answer(response, secret);
    if (response.status == 204) return nullptr;
    auto answer = Json::parse(response.body, nullptr, false);
    if (!answer.is_object()) throw_malformed("it is not a JSON object");
    return answer;
  }
}

void Api::retrying(const std::function<void()>& action) const {
  for (int tries = 1;; ++tries) {
    try {
      return action();
    } catch (const Error& error) {
      if (tries >= tries_allowed(error)) throw;
      log::debug(std::string(error.what()) + "; trying again");
    }
    rate_limiter_.back_off(tries - 1);
  }
}

Json Api::call(const std::string& method, const std::string& path) {
  Json answer;
  retrying([&] { answer = send(method, path, method == "POST" ? "{}" : "", {}); });
  return answer;
}

Json Api::call_if_there(const std::string& method, const std::string& path) {
  try {
    return call(method, path);
  } catch (const ApiError& refusal) {
    if (refusal.code() != "not_found") throw;
    return nullptr;
  }
}

Json Api::post_once(const std::string& path, const Json& body, std::string_view secret) {
  return send("POST", path, body.dump(-1, ' ', false, Json::error_handler_t::replace), secret);
}

Json Api::list(const std::string& path, const std::string& key, const std::string& query) {
  return read_pages(path + '?' + query + (query.empty() ? "" : "&") + "sort=id:asc&", key, true);
}

Json Api::list_unsorted(const std::string& path, const std::string& key) {
  return read_pages(path + '?', key, false);
}

Json Api::read_pages(const std::string& address, const std::string& key, bool sorted) {
  std::map<Id, Json> by_id;
  const auto read = [&](int page) {
    bool more = false;
    retrying([&] {
      auto answer = send("GET", address + "per_page=50&page=" + std::to_string(page), "", {});
      more = check_page(answer, key, page, sorted);
      for (auto& item : answer.at(key)) {
        const auto id = item.at("id").get<Id>();
        by_id[id] = std::move(item);
      }
    });
    return more;
  };
  int page = 1;
  while (read(page)) {
    if (++page > most_pages) throw Error("the list is longer than " + counted(most_pages, "page"));
  }
  // A deletion moves later entries to earlier pages, and a creation can hide that from the totals. Read
  // backwards, an entry can only move to a page that is still to come.
  while (sorted && --page > 0) read(page);

  auto items = Json::array();
  for (auto& entry : by_id) items.push_back(std::move(entry.second));
  return items;
}

}  // namespace repool::hetzner
