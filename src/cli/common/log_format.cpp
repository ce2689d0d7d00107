#include "cli/common/log_format.hpp"

#include <string_view>

#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::cli {

void set_log_format(const std::string& given) { log::set_json(given == "json"); }

void anticipate_log_format(int argc, const char* const* argv) {
  constexpr std::string_view joined = "--log-format=";
  auto format = environment("REPOOL_LOG_FORMAT").value_or("text");
  for (int index = 1; index < argc; ++index) {
    const std::string_view word = argv[index];
    if (word == "--") break;
    if (word == "--log-format" && index + 1 < argc) format = argv[index + 1];
    if (word.starts_with(joined)) format = word.substr(joined.size());
  }
  log::set_json(format == "json");
}

}  // namespace repool::cli
