#include "support/http/url.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::http {

Url::Url(const std::string& text) {
  const auto code = text.find('\0') == std::string::npos
                        ? curl_url_set(url_.get(), CURLUPART_URL, text.c_str(), CURLU_PATH_AS_IS)
                        : CURLUE_MALFORMED_INPUT;
  if (code != CURLUE_OK) throw Error(fmt::format("not an http or https URL: {}", curl_url_strerror(code)));
  const auto scheme = part(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") throw Error("not an http or https URL: it is " + scheme);
}

std::string Url::part(CURLUPart which, unsigned flags) const {
  char* raw = nullptr;
  curl_url_get(url_.get(), which, &raw, flags);
  const std::unique_ptr<char, CurlDeleter<curl_free>> owned(raw);
  return owned ? owned.get() : "";
}

std::string Url::host() const { return lower_case(part(CURLUPART_HOST)); }

std::string Url::authority() const {
  const auto port = part(CURLUPART_PORT);
  return port.empty() ? host() : host() + ":" + port;
}

std::string Url::shown() const { return part(CURLUPART_SCHEME) + "://" + authority() + part(CURLUPART_PATH); }

bool Url::is_loopback() const {
  const auto name = host();
  in_addr address{};
  if (inet_pton(AF_INET, name.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24U == 127;
  return name == "localhost" || name.ends_with(".localhost") || name == "[::1]";
}

void Url::set_scheme(const char* scheme) {
  if (curl_url_set(url_.get(), CURLUPART_SCHEME, scheme, 0) != CURLUE_OK) throw std::bad_alloc();
}

void Url::set_host(const std::string& name) {
  const auto written = name.find(':') != std::string::npos ? "[" + name + "]" : name;
  if (curl_url_set(url_.get(), CURLUPART_HOST, written.c_str(), 0) != CURLUE_OK) {
    throw Error(fmt::format("the TLS server name \"{}\" is not a host name", printable(name)));
  }
}

}  // namespace repool::http
