#include "support/http/headers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <new>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/strings.hpp"

namespace repool::http {

void append_line(CurlList& list, const std::string& line) {
  auto* head = curl_slist_append(list.get(), line.c_str());
  if (head == nullptr) throw std::bad_alloc();
  if (!list) list.reset(head);
}

CurlList header_list(const Request& request) {
  CurlList list;
  bool typed = false;
  for (const auto& header : request.headers) {
    const auto colon = header.find(':');
    const auto name = header.substr(0, colon);
    const auto breaks = [](unsigned char byte) { return std::iscntrl(byte) != 0 && byte != '\t'; };
    if (colon == std::string::npos || name.empty() || mentions(name, {" "}) ||
        std::ranges::any_of(name, breaks)) {
      throw Error("cannot send a header that is not written \"Name: value\"");
    }
    if (std::ranges::any_of(header, breaks)) {
      throw Error(fmt::format(
          "cannot send the header {}: its value holds a line break or a control character", printable(name)));
    }
    typed = typed || lower_case(name) == "content-type";
    append_line(list, header);
  }
  // An empty value takes out a header that libcurl would add.
  append_line(list, "Expect:");
  if (!typed) append_line(list, "Content-Type:");
  return list;
}

void add_header(Response& response, std::string_view line) {
  const auto colon = line.find(':');
  if (colon == std::string_view::npos) return;
  auto& value = response.headers[lower_case(line.substr(0, colon))];
  if (!value.empty()) value += ", ";
  value += trim(line.substr(colon + 1));
}

std::optional<Time> date_of(const Response& response) {
  const auto header = response.headers.find("date");
  const auto seconds = header == response.headers.end() ? -1 : curl_getdate(header->second.c_str(), nullptr);
  return seconds < 0 ? std::nullopt : std::optional(Time(std::chrono::seconds(seconds)));
}

}  // namespace repool::http
