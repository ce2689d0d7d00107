// Lets libgit2 speak over a Channel. No exception may cross libgit2, so one is kept here and thrown later.
#pragma once

#include <git2/sys/transport.h>

#include <exception>
#include <memory>
#include <string>
#include <string_view>

#include "git/libgit.hpp"
#include "git/transport.hpp"

namespace repool::git {

class Subtransport {
 public:
  // Opens the channel and reads the remote's refs.
  Subtransport(Transport& transport, Service service, const Deadlines& deadlines);
  Subtransport(const Subtransport&) = delete;
  Subtransport& operator=(const Subtransport&) = delete;

  // For git_remote_callbacks::transport. This object must outlive the remote.
  int attach(git_transport** out, git_remote* owner);

  // Runs the body of a callback, and returns what libgit2 is to be told.
  template <typename Body>
  int guard(Body body) noexcept {
    try {
      body();
      return 0;
    } catch (...) {
      if (!thrown_) thrown_ = std::current_exception();
      return GIT_EUSER;
    }
  }
  // Takes the result of a libgit2 call. Throws what a callback threw, or else libgit2's own failure.
  void check(int result);

 private:
  template <typename Base>
  struct Owned : Base {
    Subtransport* owner = nullptr;
  };

  std::size_t read(char* buffer, std::size_t size);

  bool stateless_;
  std::unique_ptr<Channel> channel_;
  std::string advertisement_;
  std::string_view unread_ = advertisement_;
  Owned<git_smart_subtransport> subtransport_{};
  Owned<git_smart_subtransport_stream> stream_{};
  std::exception_ptr thrown_;
};

}  // namespace repool::git
