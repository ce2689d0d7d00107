// Random numbers that are the same with every compiler and standard library, so that a seed replays anywhere.
// C++ leaves the order of arguments and operands open, so no expression may roll twice.
#pragma once

#include <cstdint>
#include <vector>

#include "model/time.hpp"

namespace repool::test {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) { state_ = next(); }

  // Both ends are included.
  int between(int lowest, int highest) {
    return lowest + static_cast<int>(next() % static_cast<std::uint64_t>(highest - lowest + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }
  Duration up_to(Duration longest) { return Duration(between(1, static_cast<int>(longest.count()))); }

  template <typename Item>
  Item pick(const std::vector<Item>& items) {
    return items.at(next() % items.size());
  }

 private:
  // SplitMix64
  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_;
};

}  // namespace repool::test
