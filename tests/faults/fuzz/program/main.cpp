// libFuzzer's entry points. FUZZ_READER names the reader, and its seeds are put into the folder FUZZ_CORPUS.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "support/system.hpp"
#include "tests/faults/fuzz/readers.hpp"

namespace {

const repool::fuzz::Reader* chosen = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  using namespace repool;
  for (const auto& reader : fuzz::readers()) {
    if (environment("FUZZ_READER") == reader.name) chosen = &reader;
  }
  if (chosen == nullptr) {
    std::fputs("FUZZ_READER must name one of the readers in tests/faults/fuzz/readers.cpp\n", stderr);
    std::exit(2);
  }
  if (const auto corpus = environment("FUZZ_CORPUS")) {
    std::filesystem::create_directories(*corpus);
    int serial = 0;
    for (const auto& seed : chosen->seeds()) write_file(*corpus + "/seed-" + std::to_string(++serial), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  repool::fuzz::accepts(*chosen, {reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
