// TCP ports on 127.0.0.1.
#pragma once

#include <string>

namespace repool::sandbox {

// `wanted` if that is free, else another free port. 0 wants none in particular. Someone else may still take
// it first; then the program that was to listen there exits, and is started again with another.
int free_port(int wanted = 0);
std::string loopback_url(int port);

}  // namespace repool::sandbox
