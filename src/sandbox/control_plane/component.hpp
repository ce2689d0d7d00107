// One program of a control plane.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "sandbox/control_plane/binaries.hpp"
#include "support/system.hpp"

namespace repool::sandbox {

// What all components of a supervisor share.
struct Runtime {
  Binaries binaries;
  Descriptor children_lock;
};

// Unlike a Process, it is killed by the kernel when the thread that started it ends, so it cannot outlive a
// supervisor that is killed. It gets none of our environment, where ETCD_* or a proxy would mislead it.
class Component {
 public:
  // It runs in `folder`, and logs there, to the program's name with `suffix` and ".log".
  Component(const Runtime& runtime, std::filesystem::path program, std::filesystem::path folder,
            std::string suffix = "");
  ~Component() { kill(); }
  Component(const Component&) = delete;
  Component& operator=(const Component&) = delete;

  void start(std::vector<std::string> arguments, std::vector<std::string> variables = {});
  void kill();
  bool running();
  // Throws, quoting its log, if it has ended.
  void require_running();

  std::filesystem::path log_file() const;

 private:
  const Runtime& runtime_;
  std::filesystem::path program_;
  std::filesystem::path folder_;
  std::string suffix_;
  pid_t id_ = 0;  // Set while it is our unreaped child, when the ID cannot be another's.
  int wait_status_ = 0;
};

}  // namespace repool::sandbox
