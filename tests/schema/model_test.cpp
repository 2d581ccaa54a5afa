#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "schema/model/histogram.h"
#include "schema/model/identity.h"
#include "schema/model/metric.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "schema/model/tier.h"

namespace headroom {
namespace {

TEST(Quantities, SizesArePowersOf1024HoweverTheyAreSpelt) {
  for (const char* text : {"4G", "4Gi", "4096MB", "4 GiB", "4g", "4294967296"}) {
    EXPECT_EQ(ParseSizeBytes(text), 4 * kGiB) << text;
  }
  EXPECT_EQ(ParseSizeBytes("1.5Ki"), 1536);
  for (const char* text : {"", "-1", "G", "4X", "4GG", "1,5G", "9999999P", "1e3"}) {
    EXPECT_EQ(ParseSizeBytes(text), std::nullopt) << text;
  }
}

TEST(Quantities, Durations) {
  EXPECT_EQ(ParseDurationMs("100ms"), 100);
  EXPECT_EQ(ParseDurationMs("1h30m"), 90 * kMinuteMs);
  EXPECT_EQ(ParseDurationMs("1.5 days"), 36 * kHourMs);
  EXPECT_EQ(ParseDurationMs("10"), 10 * kSecondMs);
  for (const char* text : {"", "-5s", "5x", "1h30", "3M", "h", "99999999y"}) {
    EXPECT_EQ(ParseDurationMs(text), std::nullopt) << text;
  }
}

TEST(Quantities, Cores) {
  EXPECT_EQ(ParseCores("500m"), 0.5);
  EXPECT_EQ(ParseCores("1.5"), 1.5);
  EXPECT_EQ(ParseCores("nan"), std::nullopt);
}

TEST(Quantities, ReadWellWhenPrinted) {
  EXPECT_EQ(FormatBytes(512 * kMiB), "512Mi");
  EXPECT_EQ(FormatBytes(1536 * kMiB), "1.5Gi");
  EXPECT_EQ(FormatBytes(1000 * kMiB), "1000Mi");
  EXPECT_EQ(FormatBytes(kGiB - 1), "1Gi");
  EXPECT_EQ(FormatBytes(-8 * kGiB), "-8Gi");
  EXPECT_EQ(FormatDuration(26 * kHourMs + 5), "1d2h");
  EXPECT_EQ(FormatDuration(2500), "2.5s");
  EXPECT_EQ(FormatUtc(1772323200250), "2026-03-01T00:00:00.250Z");
}

TEST(Buckets, HoldTheirEndButNotTheirStart) {
  EXPECT_EQ(BucketOf(Tier::kHour, kHourMs), 1);
  EXPECT_EQ(BucketOf(Tier::kHour, kHourMs + 1), 2);
  EXPECT_EQ(FloorTo(-1, kHourMs), -kHourMs);
}

TEST(PathGlobs, OneStarStaysInAFolderAndTwoCrossThem) {
  EXPECT_TRUE(MatchesPathGlob("lab/*", "lab/a"));
  EXPECT_FALSE(MatchesPathGlob("lab/*", "lab/a/b"));
  EXPECT_FALSE(MatchesPathGlob("lab/**", "lab"));
  EXPECT_TRUE(MatchesPathGlob("**/lab/*", "lab/a"));
  EXPECT_TRUE(MatchesPathGlob("**/lab/*", "x/y/lab/a"));
  EXPECT_TRUE(MatchesPathGlob("a.slice/b\\x2dc*", "a.slice/b\\x2dc.service"));
}

TEST(OtherPeoplesText, CannotDriveATerminal) {
  EXPECT_EQ(Printable("a\x1b[2J\n\xff\xc2\x9b é日"), "a\\x1b[2J\\x0a\\xff\\xc2\\x9b é日");
  EXPECT_EQ(DisplayWidth("é日"), 3);
  EXPECT_EQ(Shorten("frontend-7fb679674b-hpcn5", 11), "front…hpcn5");
}

TEST(ContainerIds, NeverChange) {
  EXPECT_EQ(StableHash("boot-1 cgroup 42 lab/a"), "89837b3f5a925d31");
}

TEST(Histograms, KeepAnyValueWithinOnePercent) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const double value = std::pow(10, std::uniform_real_distribution(-9.0, 16.0)(random));
    Histogram histogram;
    histogram.Add(value, 5000);
    EXPECT_NEAR(Histogram::Decode(histogram.Encode()).Percentile(50).value_or(0), value,
                value / 100);
  }
}

TEST(Histograms, CloseBinsTakeOnlyTheirWeights) {
  Histogram histogram;
  for (const double value : {1.0, 1.01, 1.05}) histogram.Add(value, 5000);
  EXPECT_EQ(histogram.Encode().size(), 4 + 4 * 2);
  const Histogram decoded = Histogram::Decode(histogram.Encode());
  EXPECT_EQ(decoded.bins().size(), 3);
  EXPECT_EQ(decoded.Percentile(99), histogram.Percentile(99));
}

TEST(Histograms, ADamagedBlobLosesOnlyTheBinsThatCannotExist) {
  const Histogram sparse = Histogram::Decode({"\2\1\5\xdc\5\xdc\7\xe8\5\11", 10});
  EXPECT_EQ(sparse.Percentile(100), Histogram::ValueOf(1500));
  const Histogram dense = Histogram::Decode({"\0\1\x0f\xff\7\11", 6});
  EXPECT_EQ(dense.Percentile(100), Histogram::ValueOf(4095));
}

TEST(Histograms, KeepZeroAndLargeWeightsExactly) {
  Histogram histogram;
  histogram.Add(0, 10 * kDayMs);
  histogram.Add(3, 1);
  const Histogram decoded = Histogram::Decode(histogram.Encode());
  EXPECT_EQ(decoded.Percentile(99), 0);
  EXPECT_EQ(decoded.bins()[0].weight_ms, 10 * kDayMs);
  EXPECT_EQ(Histogram().Percentile(50), std::nullopt);
}

TEST(MetricTable, ARateOfEventsIsNotCountedInMicroseconds) {
  EXPECT_EQ(AmountsPerUnit(MetricKind::kRate, Unit::kPerSecond), 1);
  EXPECT_EQ(AmountsPerUnit(MetricKind::kRate, Unit::kCores), 1e6);
}

TEST(MetricTable, ASetHoldsMoreThan64) {
  EnumSet<int, 200> set{199, 3, 64, 63};
  set.Set(63, false);
  std::vector<int> members;
  for (const int member : set) members.push_back(member);
  EXPECT_EQ(members, (std::vector{3, 64, 199}));
  EXPECT_EQ(set.size(), 3);
}

}  // namespace
}  // namespace headroom
