// Streams of bytes beside HTTP: a connection that was upgraded, and whatever else can carry a request.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "support/http/client.hpp"

namespace repool::http {

// For one thread. Its functions throw Unavailable once the call that opened it has timed out or is stopped.
class Duplex {
 public:
  virtual ~Duplex() = default;

  // What has come, without waiting: empty if nothing has, and nothing once the peer has ended the stream.
  virtual std::optional<std::string> read() = 0;
  // What a peer that has gone cannot take is dropped, so that its last words can still be read.
  virtual void write(std::string_view bytes) = 0;
  // After an empty read, there is no need for another until this is readable or a second has passed.
  virtual int descriptor() const = 0;
};

class Socket : public Duplex {
 public:
  // Returns when it is time for that next read.
  virtual void wait() = 0;
};

struct Upgrade {
  Response response;
  std::unique_ptr<Socket> socket;  // Null unless the status is 101.
};

}  // namespace repool::http
