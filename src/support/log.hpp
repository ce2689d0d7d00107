// The log, on stderr. Each message is one line, with secrets taken out and control characters escaped.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace repool::log {

enum class Level { Debug, Info, Warning, Error };

void write(Level level, std::string_view message);
inline void debug(std::string_view message) { write(Level::Debug, message); }
inline void info(std::string_view message) { write(Level::Info, message); }
inline void warning(std::string_view message) { write(Level::Warning, message); }
inline void error(std::string_view message) { write(Level::Error, message); }

void set_level(Level lowest);
void set_colour(bool colour);
// Hands finished lines to `sink` instead of stderr, until it is called with an empty one.
void redirect(std::function<void(std::string_view line)> sink);

// From now on `redact` hides this value. Call it wherever a credential is first read.
void add_secret(std::string_view secret);
std::string redact(std::string_view text);

}  // namespace repool::log
