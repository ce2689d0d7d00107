// Calls to the Hetzner Cloud API: the token, retries and pages.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "providers/hetzner/hetzner.hpp"
#include "providers/hetzner/json.hpp"
#include "providers/hetzner/rate_limiter.hpp"
#include "support/http/client.hpp"

namespace repool::hetzner {

// Paths begin with "/", and their text is escaped already. No URL is taken from an answer. Error answers are
// thrown as ApiError.
class Api {
 public:
  // Throws if the token or the endpoint is unfit.
  explicit Api(const Options& options);

  // For what may safely happen twice. An answer with no body is null.
  Json call(const std::string& method, const std::string& path);
  // Null if the API itself says that there is no such thing; a proxy's 404 does not count.
  Json call_if_there(const std::string& method, const std::string& path);
  // Sent again only after the rate limit turned it away. No error repeats a part of `secret`.
  Json post_once(const std::string& path, const Json& body, std::string_view secret = {});
  // Runs `action` again after what may be over in seconds.
  void retrying(const std::function<void()>& action) const;

  // An array of the items under `key` on all pages, by ID. It lacks none that existed throughout the call.
  Json list(const std::string& path, const std::string& key, const std::string& query = {});
  // For what does not change, and cannot be sorted.
  Json list_unsorted(const std::string& path, const std::string& key);

  const RateLimiter& rate_limiter() const { return rate_limiter_; }

 private:
  Json send(const std::string& method, const std::string& path, const std::string& body,
            std::string_view secret);
  Json read_pages(const std::string& address, const std::string& key, bool sorted);

  std::string token_;
  std::string endpoint_;
  RateLimiter rate_limiter_;
  http::Client client_;
};

}  // namespace repool::hetzner
