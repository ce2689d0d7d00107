// How the bytes of Git's smart protocol reach a remote. libgit2's own transports have no deadlines.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "git/address.hpp"
#include "git/deadline.hpp"
#include "git/repository.hpp"

namespace repool::git {

enum class Service { Fetch, Push };

inline std::string program_of(Service service) {
  return service == Service::Fetch ? "upload-pack" : "receive-pack";
}

// One conversation with a service. The remote speaks first, with its refs.
class Channel {
 public:
  virtual ~Channel() = default;

  // Returns 0 at the end of an answer.
  virtual std::size_t read(char* buffer, std::size_t size) = 0;
  virtual void write(std::string_view data) = 0;
};

// May be used from several threads. Its errors give the cause alone.
class Transport {
 public:
  virtual ~Transport() = default;

  // Whether the remote forgets each request once it has answered.
  virtual bool stateless() const = 0;
  virtual std::unique_ptr<Channel> open(Service service, const Deadlines& deadlines) = 0;
};

// Large answers wait in `spool_folder` rather than in memory.
std::unique_ptr<Transport> http_transport(const Address& address, const RemoteOptions& options,
                                          const std::filesystem::path& spool_folder);
std::unique_ptr<Transport> ssh_transport(const Address& address, const RemoteOptions& options);
std::unique_ptr<Transport> local_transport(const Address& address);

}  // namespace repool::git
