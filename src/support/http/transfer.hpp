// One request and its answer, on libcurl handles that the caller keeps. For this folder's own use.
#pragma once

#include <curl/curl.h>

#include "support/http/client.hpp"

namespace repool::http {

// As Client::send. It leaves the handles fit for the next call, with the connection kept in `multi`.
Response transfer(CURLM* multi, CURL* easy, const Options& options, const Request& request);
// Only connects, as `transfer` would. It leaves `easy` in `multi`, ready for curl_easy_send and
// curl_easy_recv.
void connect_only(CURLM* multi, CURL* easy, const Options& options, const Request& request);
// As Client::upgrade.
Upgrade request_upgrade(const Options& options, const Request& request);

}  // namespace repool::http
