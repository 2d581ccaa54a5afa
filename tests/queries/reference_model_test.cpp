#include "tests/support/reference_model.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "queries/history.h"
#include "tests/support/process.h"
#include "tests/support/query_helpers.h"

namespace headroom {
namespace {

class RandomHistory : public testing::TestWithParam<int> {
 protected:
  static constexpr int64_t kDurationMs = 4 * kDayMs;

  void Write(const RetentionPolicy& policy) {
    builder.store().SetPolicy(policy);
    WriteRandomHistory(builder, random, kDurationMs);
  }

  Window RandomWindow() {
    const int64_t length_ms = std::llround(std::exp(
        std::uniform_real_distribution(std::log(6e4), std::log(1.2 * kDurationMs))(random)));
    int64_t to_ms = kTestEpochMs + std::uniform_int_distribution<int64_t>(0, kDurationMs)(random);
    if (random() % 4 == 0) to_ms = builder.clock.now.unix_ms;
    if (random() % 4 == 0) to_ms = FloorTo(to_ms, kHourMs);
    return {to_ms - length_ms, to_ms};
  }

  TempDir folder;
  std::string file = folder / "history.db";
  std::mt19937_64 random{static_cast<uint64_t>(GetParam())};
  HistoryBuilder builder{file};
};

TEST_P(RandomHistory, RawSamplesAndRollupsBothEqualTheNaiveModel) {
  Write({.raw_ms = kForever});
  Fleet fleet = FleetOf({file});
  for (int round = 0; round < 12; ++round) {
    const Window window = RandomWindow();
    const Plan raw = PlanUsage(fleet, window, Subject::kContainer);
    const Plan tiered = PlanWindow(fleet, window, {.histograms = true});
    EXPECT_EQ(raw.window, window);
    EXPECT_EQ(tiered.window, window);
    ExpectUsageOfModel(builder.written(), fleet, raw, 1e-9, true);
    ExpectUsageOfModel(builder.written(), fleet, tiered, 0.01, false);
  }
}

TEST_P(RandomHistory, PackedSamplesEqualTheNaiveModel) {
  Write({.raw_ms = 5 * kHourMs});
  ASSERT_LT(SqliteNumber(file, "select count(*) from samples"), builder.written().size() / 4);
  Fleet fleet = FleetOf({file});
  for (int round = 0; round < 8; ++round) {
    const Window window = RandomWindow();
    const Plan plan = PlanUsage(fleet, window, Subject::kContainer);
    EXPECT_EQ(plan.window, window);
    ExpectUsageOfModel(builder.written(), fleet, plan, 1e-9, true);
  }
}

TEST_P(RandomHistory, AnswersStayTheSameAfterRawDataExpires) {
  Write({.raw_ms = 5 * kHourMs, .five_minutes_ms = 2 * kDayMs, .packed_ms = 0});
  ASSERT_LT(SqliteNumber(file, "select count(*) from samples"), builder.written().size() / 4);
  Fleet fleet = FleetOf({file});
  for (int round = 0; round < 20; ++round) {
    const Window asked = RandomWindow();
    const Plan plan = PlanUsage(fleet, asked, Subject::kContainer);
    EXPECT_LE(plan.window.from_ms, asked.from_ms);
    EXPECT_GE(plan.window.to_ms, asked.to_ms);
    EXPECT_LE(plan.window.length_ms(), asked.length_ms() + 2 * plan.resolution_ms);
    ExpectUsageOfModel(builder.written(), fleet, plan, 0.01, false);
  }
}

TEST_P(RandomHistory, StepsOfAHistoryEqualTheNaiveModel) {
  Write({.raw_ms = 5 * kHourMs, .five_minutes_ms = 2 * kDayMs, .packed_ms = 0});
  Fleet fleet = FleetOf({file});
  int compared = 0;
  for (const int64_t step_ms : {7 * kMinuteMs, kHourMs, 6 * kHourMs, kDayMs, 10 * kMinuteMs}) {
    const History history =
        QueryHistory(fleet, RandomWindow(), {.names = {"a"}}, {{Metric::kCpu}, step_ms});
    for (const RunHistory& run : history.runs) {
      for (const HistoryPoint& point : run.points) {
        const int64_t used_step_ms = history.plan.resolution_ms;
        const Window step{
            std::max(history.plan.window.from_ms, FloorTo(point.unix_ms - 1, used_step_ms)),
            point.unix_ms};
        const Reference expected = ReferenceFor(
            builder.written(), run.container.identity.container_id, Metric::kCpu, step);
        EXPECT_EQ(point.samples, expected.samples);
        EXPECT_TRUE(Agree(point.readings[0].mean, expected.statistics.mean));
        EXPECT_TRUE(Agree(point.readings[0].max, expected.statistics.max));
        ++compared;
      }
    }
  }
  EXPECT_GT(compared, 0);
}

TEST_P(RandomHistory, ViewsOfEveryTierAgree) {
  Write({.raw_ms = kForever});
  const std::string totals =
      "select sum(cpu_core_seconds) + sum(oom_kills) + sum(memory_byte_seconds) / 1e9 from ";
  const double expected_total = SqliteNumber(file, totals + "samples");
  EXPECT_TRUE(Agree(SqliteNumber(file, totals + "containers"), expected_total));
  builder.store().RollUpAll();
  for (const auto& [view, span_ms] :
       {std::pair("samples_5m", 300000), std::pair("samples_1h", 3600000)}) {
    EXPECT_TRUE(Agree(SqliteNumber(file, totals + view), expected_total));
    std::string columns;
    std::string differences = "0";
    for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
      if (info.name.empty()) continue;
      columns += fmt::format(
          ", sum({0} * interval_s) / sum(iif({0} is null, null, interval_s)) as {0}_mean,"
          " max({0}) as {0}_max",
          info.name);
      for (const char* part : {"mean", "max"}) {
        differences += fmt::format(
            " or coalesce(abs(r.{0}_{1} - s.{0}_{1}) > 1e-9 * s.{0}_{1},"
            " r.{0}_{1} is not s.{0}_{1})",
            info.name, part);
      }
    }
    EXPECT_EQ(
        Sqlite(file,
               fmt::format(
                   "with s as materialized (select container_id, (unix_ms + {0} - 1) / {0} * {0}"
                   " as end_ms {1} from samples group by 1, 2) select sum({2}), count(*) ="
                   " (select count(*) from {3}) from s cross join {3} r"
                   " on r.unix_ms = s.end_ms and r.container_id = s.container_id",
                   span_ms, columns, differences, view)),
        "0|1");
  }
}

TEST_P(RandomHistory, HistogramViewCoversAllTimeOnceAndGivesPercentiles) {
  Write({.raw_ms = 5 * kHourMs, .five_minutes_ms = 2 * kDayMs, .packed_ms = 0});
  builder.store().RollUpAll();
  EXPECT_EQ(Sqlite(file, "select distinct span_s from histograms order by 1"), "3600\n86400");
  const std::string id = builder.written().front().container_id;
  for (const Metric metric : kDistributedMetrics) {
    const Reference expected = ReferenceFor(builder.written(), id, metric, {0, kForever});
    const std::string bins =
        fmt::format("histograms where name = 'a' and metric = '{}'", Info(metric).name);
    EXPECT_TRUE(Agree(SqliteNumber(file, "select sum(weight_s) from " + bins),
                      expected.value_seconds.value_or(0) / expected.statistics.mean.value_or(1)));
    EXPECT_TRUE(Agree(
        SqliteNumber(
            file,
            fmt::format("select min(value) from (select value, sum(weight_s) over (order by value)"
                        " / sum(weight_s) over () as share from {}) where share >= 0.95",
                        bins)),
        expected.statistics.p95, 0.01));
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomHistory, testing::Range(1, 5));

}  // namespace
}  // namespace headroom
