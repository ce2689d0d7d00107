// Kubernetes' quantities, such as "250m", "1.5Gi" and "2e3".
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace repool::kube {

// The value times 10 to the power of `scale`, rounded up, and cut off at 0 and at the largest that fits.
// Nothing if the text is no quantity.
std::optional<std::int64_t> parse_quantity(std::string_view text, int scale = 0);

}  // namespace repool::kube
