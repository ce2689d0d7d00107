#include "cli/common/stop_signals.hpp"

#include <unistd.h>

#include <csignal>
#include <thread>

#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::cli {

std::stop_token stop_on_signals() {
  // A reader of the log that goes away must not end a rollout.
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::stop_source source;
  std::thread([signals, source]() mutable {
    int number = 0;
    sigwait(&signals, &number);
    log::info("stopping; a second signal ends it at once");
    source.request_stop();
    // `timeout` and some CI runners send one signal twice: to us, and to our process group.
    for (const Time first = system_now(); system_now() < first + 500ms;) sigwait(&signals, &number);
    _exit(128 + number);
  }).detach();
  return source.get_token();
}

}  // namespace repool::cli
