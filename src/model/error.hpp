// Failures. Outcomes that are expected, such as waiting or a refusal, are values instead.
#pragma once

#include <stdexcept>

namespace repool {

// Its message names the activity, the object and the cause, and holds no secret.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A failure that may pass by itself: a refused connection, a deadline, an overloaded server.
class Unavailable : public Error {
 public:
  using Error::Error;
};

}  // namespace repool
