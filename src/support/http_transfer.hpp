// One request and its answer, on libcurl handles that the caller keeps. For this folder's own use.
#pragma once

#include <curl/curl.h>

#include "support/http.hpp"

namespace repool::http {

// As Client::send. It leaves the handles fit for the next call, with the connection kept in `multi`.
Response transfer(CURLM* multi, CURL* easy, const Options& options, const Request& request);

}  // namespace repool::http
