#include <gtest/gtest.h>

#include "tests/fuzz/targets.h"
#include "tests/support/temp_dir.h"

namespace headroom {
namespace {

// A seed that its parsers no longer understand would leave the fuzzer at their first check.
TEST(FuzzSeeds, EachIsUnderstoodAndNoPartOfOneIsAFault) {
  const std::filesystem::path seeds = HEADROOM_FUZZ_SEEDS;
  for (const FuzzTarget& target : kFuzzTargets) {
    ASSERT_FALSE(std::filesystem::is_empty(seeds / target.name)) << target.name;
    for (const auto& file : std::filesystem::directory_iterator(seeds / target.name)) {
      SCOPED_TRACE(file.path());
      const std::string seed = ReadFile(file.path());
      EXPECT_TRUE(target.run(seed));
      for (size_t eighths = 0; eighths < 8; ++eighths) {
        EXPECT_NO_THROW(target.run(seed.substr(0, seed.size() * eighths / 8)));
      }
    }
  }
}

}  // namespace
}  // namespace headroom
