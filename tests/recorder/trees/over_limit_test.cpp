#include "recorder/collect/over_limit.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "schema/model/json.h"
#include "tests/support/manual_clock.h"

namespace headroom {
namespace {

class OverLimit : public testing::Test {
 protected:
  // The events of a scan, one a line.
  std::string Judge(const AgedSum& vmem, const AgedSum& memory = {}) {
    clock.Advance(kSecondMs);
    std::string text;
    for (const Crossing& crossing : rule.Judge(memory, vmem, limits, clock.now)) {
      const Event event = crossing.ToEvent("id");
      text += event.kind;
      for (const Field& field : event.detail) {
        text += " " + field.name + "=" + DumpJson(ToJson(field.value));
      }
      text += "\n";
    }
    return text;
  }

  ManualClock clock;
  Limits limits{.memory_bytes = Limit::Own(1000), .vmem_bytes = 700000};
  OverLimitRule rule;
};

TEST_F(OverLimit, MoreThanTwiceTheLimitIsOverAtOnceAndSaidOnce) {
  EXPECT_EQ(Judge({1600000, 0}),
            "over_limit resource=\"vmem\" used_bytes=1600000 limit_bytes=700000"
            " rule=\"twice_the_limit\"\n");
  EXPECT_EQ(Judge({1600000, 1600000}), "");
}

TEST_F(OverLimit, LessThanTwiceTheLimitIsOverOnceItsProcessesAreAged) {
  EXPECT_EQ(Judge({900000, 0}), "");
  EXPECT_EQ(Judge({900000, 900000}),
            "over_limit resource=\"vmem\" used_bytes=900000 limit_bytes=700000"
            " rule=\"seen_twice\"\n");
}

TEST_F(OverLimit, BothBoundsAreStrict) {
  EXPECT_EQ(Judge({200000, 200000}), "");
  EXPECT_EQ(Judge({1400000, 700000}, {2000, 1000}), "");
}

TEST_F(OverLimit, VmemComesFirstAndEachKindHasItsOwnPeriod) {
  const std::string both = Judge({1500000, 0}, {2001, 0});
  EXPECT_LT(both.find("\"vmem\""), both.find("\"memory\""));
  EXPECT_EQ(Judge({1500000, 1500000}, {5000, 5000}), "");
  EXPECT_EQ(Judge({1500000, 1500000}, {900, 900}),
            "within_limit resource=\"memory\" duration_s=2 peak_bytes=5000\n");
  EXPECT_EQ(rule.Close(clock.now).size(), 1);
}

TEST_F(OverLimit, NothingIsOverALimitThatIsNotKnown) {
  limits = {};
  EXPECT_EQ(Judge({1e15, 1e15}, {1e15, 1e15}), "");
}

}  // namespace
}  // namespace headroom
