// An http or https URL, as libcurl reads it.
#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>

namespace repool::http {

template <auto Release>
struct CurlDeleter {
  void operator()(auto* handle) const { Release(handle); }
};

class Url {
 public:
  // Throws, without showing the text, which may hold a password.
  explicit Url(const std::string& text);

  std::string part(CURLUPart which, unsigned flags = 0) const;
  std::string host() const;
  std::string authority() const;
  // Without the login and the query, either of which may be a secret.
  std::string shown() const;
  bool is_loopback() const;

  void set_scheme(const char* scheme);
  void set_host(const std::string& name);

 private:
  std::unique_ptr<CURLU, CurlDeleter<curl_url_cleanup>> url_{curl_url()};
};

}  // namespace repool::http
