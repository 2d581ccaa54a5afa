#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <string>

#include "tests/fuzz/require.h"
#include "tests/fuzz/targets.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

// Changes to single bytes seldom take a number to the edge of its type, so one in four does that.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  static constexpr auto kEdges = std::to_array<std::string_view>(
      {"0", "-0", "-1", "0.0001", "1e-320", "1e14", "4e18", "1e19", "1e308", "NaN", "2147483648",
       "7258118399", "999999999999999", "4611686018427387903", "9223372036854775807",
       "18446744073709551615"});
  constexpr std::string_view kDigits = "0123456789.";
  std::minstd_rand random(seed);
  if (random() % 4 != 0) return LLVMFuzzerMutate(data, size, most);
  std::string text(reinterpret_cast<const char*>(data), size);
  const size_t digit = text.find_first_of(kDigits, random() % (size + 1));
  if (digit == std::string::npos) return LLVMFuzzerMutate(data, size, most);
  const size_t start = text.find_last_not_of(kDigits, digit) + 1;
  text.replace(start, text.find_first_not_of(kDigits, digit) - start,
               kEdges[random() % kEdges.size()]);
  return text.copy(reinterpret_cast<char*>(data), most);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using headroom::kFuzzTargets;
  static const auto* const target = [] {
    const char* name = std::getenv("HEADROOM_FUZZ_TARGET");
    return std::ranges::find(kFuzzTargets, name == nullptr ? "" : name,
                             &headroom::FuzzTarget::name);
  }();
  headroom::Require(target != kFuzzTargets.end(), "HEADROOM_FUZZ_TARGET names a target");
  target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
