// Carries libcurl's side of one connection over a Duplex. For this folder's own use.
#pragma once

#include <curl/curl.h>

#include <exception>
#include <string>
#include <vector>

#include "support/http/socket.hpp"
#include "support/system.hpp"

namespace repool::http {

// libcurl connects to an abstract Unix socket, since 7.88 cannot be given one end of a socket pair: it calls
// connect even after CURL_SOCKOPT_ALREADY_CONNECTED.
class Relay {
 public:
  explicit Relay(Duplex& far_end);

  const std::string& socket_name() const { return name_; }
  // Moves some bytes, without waiting for any. False if there were none to move.
  bool step();
  // What to wait for after that.
  std::vector<curl_waitfd> awaited() const;
  // Throws what the far end threw, if it did. libcurl saw only the end of the stream, and so could first take
  // in a whole answer that came before the failure.
  void rethrow_failure() const;

 private:
  bool accept_libcurl();
  bool pass_request();
  bool pass_answer();

  Duplex& far_end_;
  std::string name_ = "repool-" + random_hex(16);
  Descriptor listener_;
  Descriptor near_end_;
  bool asked_ = false;
  bool ended_ = false;
  std::string undelivered_;
  std::exception_ptr failure_;
};

}  // namespace repool::http
