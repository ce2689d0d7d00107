// Standard Base64, with padding.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace repool {

std::string encode_base64(std::string_view data);
// White space is passed over.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace repool
