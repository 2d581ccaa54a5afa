#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <random>

#include "tests/queries/planning.h"

namespace headroom {
namespace {

Forecast ForecastOf(size_t days, const std::function<double(double day)>& amount, double noise = 0,
                    unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<double> scatter;
  Curve curve;
  for (size_t day = 0; day < days; ++day) {
    curve.emplace_back(amount(static_cast<double>(day) + 0.5) + (noise * scatter(random)));
  }
  return ForecastRunOut({0, kDayMs, days}, curve, 200);
}

Forecast ForecastOfDays(size_t days, double per_day, double noise, unsigned seed = 1) {
  return ForecastOf(days, [&](double day) { return 100 + (per_day * day); }, noise, seed);
}

TEST(RunOutForecast, FollowsAStraightLineToTheCeiling) {
  EXPECT_NEAR(ToSeconds(ForecastOfDays(30, 1, 0).runs_out_ms.value_or(0)), 100 * 86400, 60);
  EXPECT_EQ(ForecastOfDays(30, -1, 0).trend, Forecast::Trend::kFalling);
  EXPECT_EQ(ForecastOfDays(30, 0, 0).trend, Forecast::Trend::kNone);
  EXPECT_EQ(ForecastOfDays(6, 1, 0).trend, Forecast::Trend::kTooLittleData);
}

TEST(RunOutForecast, ItsRangeHoldsTheTruthAndNoiseIsRarelyATrend) {
  int dated = 0;
  int held = 0;
  int false_trends = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    const Forecast rising = ForecastOfDays(60, 1, 4, seed);
    dated += rising.runs_out_ms ? 1 : 0;
    held +=
        rising.runs_out_ms && rising.earliest_ms < 100 * kDayMs && rising.latest_ms > 100 * kDayMs
            ? 1
            : 0;
    false_trends += ForecastOfDays(30, 0, 4, seed).trend == Forecast::Trend::kNone ? 0 : 1;
  }
  EXPECT_GE(dated, 195);
  EXPECT_GE(held, 190);
  EXPECT_LE(false_trends, 14);
}

TEST(RunOutForecast, ABusyEndOfTheMonthGetsNoDateAndARampWithWeekendsKeepsIts) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const Forecast busy = ForecastOf(30, [](double day) { return day > 24 ? 150 : 100; }, 5, seed);
    EXPECT_FALSE(busy.runs_out_ms) << seed;
    const Forecast ramp = ForecastOf(
        90, [](double day) { return 100 + (day / 2) - (std::fmod(day, 7) > 5 ? 20 : 0); }, 3, seed);
    EXPECT_NEAR(static_cast<double>(ramp.runs_out_ms.value_or(0)) / kDayMs, 195, 25) << seed;
  }
}

TEST(RunOutForecast, LooksNoFurtherThanItsHistoryBearsAndSaysWhatThatTakes) {
  const Forecast slow = ForecastOfDays(30, 0.2, 0);
  EXPECT_TRUE(slow.is_proven);
  EXPECT_FALSE(slow.runs_out_ms);
  EXPECT_EQ(slow.needed_days, 118);
  const Forecast young = ForecastOfDays(10, 5, 0);
  EXPECT_FALSE(young.runs_out_ms);
  EXPECT_EQ(young.needed_days, 21);
}

TEST(RunOutForecast, ItsDailyPeakIsOneThatWasSeen) {
  const Forecast falling =
      ForecastOf(30, [](double day) { return std::max(10.0, 360 - (15 * day)); });
  EXPECT_EQ(falling.level, 0);
  EXPECT_EQ(falling.peak, 10);
}

// Ticks of 5 s for weeks would take minutes to write. So only the busiest minutes of the last two
// days have them, which is as long as raw samples are kept.
TEST_F(Planning, SeveralRecordedNodesAreForecastFromTheirSimultaneousPeakThoughOneIsNew) {
  HistoryBuilder second(folder / "b.db", "node2");
  HistoryBuilder late(folder / "c.db", "node3");
  late.capacity.total_memory_bytes = 7 * kGiB;
  builder.capacity.total_memory_bytes = second.capacity.total_memory_bytes = 28 * kGiB;
  for (int day = 0; day < 24; ++day) {
    const double usual_bytes = (4 + (day / 4.0)) * kGiB;
    if (day == 22) late.clock.now = builder.clock.now;
    for (HistoryBuilder* node : {&builder, &second, &late}) {
      if (node == &late && day < 22) continue;
      const auto use = [&](double bytes) {
        node->node_memory_bytes = node == &late ? 6 * kGiB : bytes;
      };
      use(usual_bytes);
      node->TickFor(12 * kHourMs, kHourMs);
      // The two peak together for five minutes, and then each by itself and higher.
      for (const double more_gib : {8, node == &builder ? 10 : 0, node == &builder ? 0 : 10}) {
        use(usual_bytes + (more_gib * kGiB));
        node->TickFor(5 * kMinuteMs, day >= 22 ? 5 * kSecondMs : kMinuteMs);
      }
      use(usual_bytes);
      node->Tick(45 * kMinuteMs);
      node->TickFor(11 * kHourMs, kHourMs);
    }
  }
  const Forecast forecast = Report().outlook.memory.use_forecast;
  EXPECT_NEAR(forecast.peak.value_or(0) / kGiB, (2 * (4 + (23 / 4.0) + 8)) + 6, 1e-6);
  EXPECT_NEAR(forecast.per_day.value_or(0) / kGiB, 0.5, 0.03);
  EXPECT_EQ(forecast.ceiling, 63 * kGiB);
  EXPECT_TRUE(forecast.is_proven);
  EXPECT_NEAR(
      static_cast<double>(forecast.runs_out_ms.value_or(0) - builder.clock.now.unix_ms) / kDayMs,
      43, 3);
}

TEST_F(Planning, NodesAheadFollowTheGrowthAsFarAsTheHistoryBears) {
  for (int day = 0; day < 48; ++day) {
    StartSized(std::to_string(day), 1, 0.5).values[Metric::kCpu] = 0.01;
    builder.capacity.total_memory_bytes = 64 * kGiB;
    builder.node_memory_bytes = (day + 1) * 0.5 * kGiB;
    builder.TickFor(kDayMs, 12 * kHourMs);
  }
  const NodesNeeded needed =
      Report({.node_size = {10 * kGiB, {}}}, {}, 90).nodes_needed.value_or(NodesNeeded{});
  EXPECT_EQ(needed.allocated.packing.nodes, 5);
  const std::vector<Placement::Later>& later = needed.allocated.later;
  ASSERT_EQ(later.size(), 3);
  EXPECT_THAT(later[0].nodes, testing::AnyOf(14, 15)) << "138 GiB";
  EXPECT_THAT(later[1].nodes, testing::AnyOf(23, 24)) << "228 GiB";
  EXPECT_FALSE(later[2].nodes);
  EXPECT_EQ(later[2].needed_days, 90);
}

}  // namespace

}  // namespace headroom
