// For calls to real servers, which may meet an election or a restart whenever the machine is busy.
#pragma once

#include <chrono>
#include <thread>

#include "model/error.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

// What `action` returns, once it no longer throws Unavailable. The limit only ends a hung test.
template <typename Action>
auto persist(const Action& action) {
  const auto deadline = std::chrono::steady_clock::now() + 90s;
  while (true) {
    try {
      return action();
    } catch (const Unavailable&) {
      if (std::chrono::steady_clock::now() > deadline) throw;
    }
    std::this_thread::sleep_for(20ms);
  }
}

// Whether `action` comes to throw `expected`. Only Unavailable with another message is tried again, so an
// action that succeeds even once has not been refused.
template <typename Action>
bool is_refused_with(const Containing& expected, const Action& action) {
  return persist([&] {
    try {
      action();
      return false;
    } catch (const Error& error) {
      if (error.what() != expected) throw;
      return true;
    }
  });
}

}  // namespace repool::test
