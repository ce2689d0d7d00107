// What tests of clients need beside a server: the environment, and the kind of a failure.
#pragma once

#include <cstdlib>
#include <functional>
#include <optional>
#include <string>

#include "model/error.hpp"
#include "support/system.hpp"

namespace repool::test {

// Sets or unsets an environment variable until it goes out of scope. Make it before any thread starts.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value) : name_(name) { set(value); }
  ~ScopedVariable() { set(earlier_); }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  void set(const std::optional<std::string>& value) {
    value ? setenv(name_, value->c_str(), 1) : unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> earlier_ = environment(name_);
};

// "Unavailable: MESSAGE", "Error: MESSAGE" or "(nothing was thrown)".
inline std::string failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Unavailable& error) {
    return std::string("Unavailable: ") + error.what();
  } catch (const Error& error) {
    return std::string("Error: ") + error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace repool::test
