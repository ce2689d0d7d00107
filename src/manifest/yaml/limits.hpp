// What is refused as too large. All are far above real use; docs/reference/manifest.md and
// docs/reference/policy.md list them.
#pragma once

#include <chrono>
#include <cstddef>

namespace repool::manifest::limits {

inline constexpr std::size_t depth = 64;
// In one file, with each alias counted as what it stands for.
inline constexpr std::size_t values = 100'000;
inline constexpr std::size_t expanded_text = std::size_t{16} * 1024 * 1024;
// In one string or run of comments, or between one outermost pair of brackets.
inline constexpr std::size_t punctuation = 300'000;
// Of labels, annotations and taints in memory, counted once for each use of a pool.
inline constexpr std::size_t node_metadata = std::size_t{64} * 1024 * 1024;

// Of a gate's command, body or patch.
inline constexpr std::size_t call_text = std::size_t{64} * 1024;
inline constexpr std::size_t headers = 32;
inline constexpr std::size_t header_name = 128;
inline constexpr std::chrono::minutes call_timeout{10};
inline constexpr std::chrono::minutes gate_interval{60};
// Of a known risk's message or remedy.
inline constexpr std::size_t risk_text = 2000;

}  // namespace repool::manifest::limits
