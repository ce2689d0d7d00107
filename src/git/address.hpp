// Where a repository is: the forms of URL that Git users write, taken apart.
#pragma once

#include <string>
#include <string_view>

namespace repool::git {

struct Address {
  enum class Kind { Local, Http, Ssh };

  Kind kind = Kind::Local;
  std::string shown;   // As it was written, but without an HTTP login.
  std::string origin;  // HTTP only: "https://host:port", in lower case and without a default port.
  std::string host;
  std::string port;
  std::string user;
  std::string password;
  std::string path;  // Absolute if local. For HTTP it is still percent-encoded, and ends in no slash.
};

// Throws if it is of no known form, or if a part could pass for an option. Errors never show a login.
Address parse_address(std::string_view url);

}  // namespace repool::git
