// A request's headers as libcurl takes them, and an answer's as it gives them. For this folder's own use.
#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>
#include <string_view>

#include "support/http/client.hpp"
#include "support/http/url.hpp"

namespace repool::http {

using CurlList = std::unique_ptr<curl_slist, CurlDeleter<curl_slist_free_all>>;

void append_line(CurlList& list, const std::string& line);

// Throws for a header that is malformed, or could pass for two.
CurlList header_list(const Request& request);

// Passes over a line that is not "Name: value".
void add_header(Response& response, std::string_view line);

}  // namespace repool::http
