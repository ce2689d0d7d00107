#include "manifest/yaml/size_check.hpp"

#include "manifest/yaml/limits.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

TEST_CASE("the quick look finds too many values and brackets, but none in strings, blocks or comments") {
  std::string items;
  for (std::size_t count = 0; count <= manifest::limits::values; ++count) items += "  - a\n";
  const std::string brackets(manifest::limits::depth + 1, '[');
  CHECK(manifest::find_excess("a:\n" + items)->what == manifest::Excess::Of::Values);
  CHECK(manifest::find_excess("a: |\n  x\n\nb: &b " + brackets)->what == manifest::Excess::Of::Depth);
  for (const auto& text :
       {"a: |\n" + items, "a: !!str >-\n\n" + items, "a: \"\\\"\n" + items + "\"", "a: '''\n" + items + "'",
        "a: x" + brackets, "# " + brackets, "{\"a\":\"" + brackets + "\"}", "a: " + brackets.substr(1)}) {
    CHECK_FALSE(manifest::find_excess(text));
  }
}

}  // namespace repool::test
