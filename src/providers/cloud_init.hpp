// What lets repool into a new server, and tells it that the server is the right one.
#pragma once

#include <string>

#include "model/node_metadata.hpp"

namespace repool::providers {

struct CloudInit {
  std::string user_data;  // For cloud-init. It holds the private half of a host key that is made for it.
  StringMap labels;       // These hold the public half, so that any later run knows it.
};

// `public_key` ("TYPE BASE64") may log in as root.
CloudInit make_first_login(const std::string& public_key);

// "TYPE BASE64". Empty if the labels have none.
std::string host_key_in(const StringMap& labels);

}  // namespace repool::providers
