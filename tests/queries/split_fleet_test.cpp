#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "queries/capacity/capacity.h"
#include "queries/export.h"
#include "queries/ledger.h"
#include "queries/post_mortem.h"
#include "schema/db/file_health.h"
#include "tests/support/older_format.h"
#include "tests/support/process.h"
#include "tests/support/query_helpers.h"
#include "tests/support/reference_model.h"

namespace headroom {
namespace {

// A day of two nodes, recorded into files that follow, overlap and leave gaps at random, with
// different intervals and formats. The model applies the overlap rule minute by minute.
class SplitFleet : public testing::TestWithParam<int> {
 protected:
  static constexpr int64_t kGrainMs = 10 * kMinuteMs;  // Every interval divides it.
  static constexpr int64_t kGrains = 156;
  static constexpr Window kAll{kTestEpochMs, kTestEpochMs + (kGrains * kGrainMs)};

  struct TrueRun {
    std::string name;
    std::string node;
    Window life;
    int64_t resized_ms = 0;

    [[nodiscard]] double LimitBytesAt(int64_t at_ms) const {
      return at_ms > resized_ms ? 2 * kGiB : kGiB;
    }
  };
  struct File {
    std::string node;
    int64_t interval_ms = 0;
    Window sampled;
    std::vector<HistoryBuilder::Written> written;
  };

  SplitFleet() {
    std::filesystem::create_directory(folder / "fleet");
    for (const std::string node : {"one", "two"}) {
      runs.push_back({node + "-always", node, {kAll.from_ms, INT64_MAX}, SomeGrainMs()});
      for (int count = 0; count < 3; ++count) {
        const int64_t started_ms = SomeGrainMs();
        runs.push_back({fmt::format("{}-job{}", node, count),
                        node,
                        {started_ms, started_ms + (Between(1, 60) * kGrainMs)},
                        SomeGrainMs()});
      }
      for (int count = 0; count < 4; ++count) Record(node);
    }
    ApplyOverlapRule();
    EXPECT_EQ(RunProcess(Headroom({"import", "--from", "headroom", "--db", folder / "merged.db",
                                   folder / "fleet"}))
                  .status,
              0);
  }

  int64_t Between(int64_t least, int64_t most) {
    return std::uniform_int_distribution(least, most)(random);
  }
  int64_t SomeGrainMs() { return kAll.from_ms + (Between(0, kGrains - 1) * kGrainMs); }

  void Record(const std::string& node) {
    const int64_t interval_ms = std::array{2, 5, 5, 10}[Between(0, 3)] * kMinuteMs;
    const int64_t from_ms = SomeGrainMs() + (Between(0, 4) * interval_ms);
    // No two files have as many ticks, so the model needs no tie-break.
    const int64_t ticks = (Between(1, 12) * 8) + std::ssize(files);
    const std::string path = folder / fmt::format("fleet/{}.db", random());
    const bool is_format_1 = random() % 2 == 0;
    HistoryBuilder builder(path, node);
    builder.clock.Advance(from_ms - kTestEpochMs);
    std::set<std::string> running;
    for (int64_t tick = 1; tick <= ticks; ++tick) {
      const int64_t at_ms = from_ms + (tick * interval_ms);
      for (const TrueRun& run : runs) {
        if (run.node != node || !run.life.Holds(at_ms)) {
          if (running.erase(run.name) > 0) builder[run.name].ending = Ending{.exit_code = 0};
          continue;
        }
        if (running.insert(run.name).second) builder.Start(run.name);
        HistoryBuilder::Run& written = builder[run.name];
        written.identity.container_id = run.name;
        written.identity.started_ms = run.life.from_ms;
        written.limits.memory_bytes = Limit::Own(run.LimitBytesAt(at_ms));
        VaryUse(written, random);
        if (is_format_1)
          std::erase_if(written.values,
                        [](const auto& value) { return Info(value.first).is_appended(); });
      }
      builder.Tick(interval_ms);
    }
    builder.Close();
    if (is_format_1) RewriteAsFormat1(path);
    files.push_back({node, interval_ms, {from_ms, builder.clock.now.unix_ms}, builder.written()});
  }

  void ApplyOverlapRule() {
    std::ranges::sort(files, {}, [](const File& file) {
      return std::pair(file.interval_ms, -file.sampled.length_ms());
    });
    std::set<std::pair<std::string, int64_t>> taken;  // Minutes of runs, by their ends.
    for (const File& file : files) {
      for (HistoryBuilder::Written sample : file.written) {
        int64_t owned_ms = 0;
        while (owned_ms < sample.interval_ms &&
               !taken.contains({sample.container_id, sample.unix_ms - owned_ms})) {
          owned_ms += kMinuteMs;
        }
        for (int64_t back_ms = 0; back_ms < sample.interval_ms; back_ms += kMinuteMs) {
          taken.emplace(sample.container_id, sample.unix_ms - back_ms);
        }
        sample.interval_ms = owned_ms;
        if (owned_ms > 0) model.push_back(sample);
      }
    }
    std::ranges::stable_sort(model, {}, &HistoryBuilder::Written::unix_ms);
  }

  Window SomeWindow() {
    const int64_t from_ms = Between(kAll.from_ms - kHourMs, kAll.to_ms - (6 * kHourMs));
    return {from_ms, from_ms + Between(3 * kHourMs, 2 * kDayMs)};
  }

  double ModelCoreHours(const Window& window) {
    double core_seconds = 0;
    for (const TrueRun& run : runs) {
      core_seconds += ReferenceFor(model, run.name, Metric::kCpu, window).value_seconds.value_or(0);
    }
    return core_seconds / 3600;
  }

  TempDir folder;
  std::mt19937_64 random{static_cast<uint64_t>(GetParam())};
  std::vector<TrueRun> runs;
  std::vector<File> files;
  std::vector<HistoryBuilder::Written> model;
};

TEST_P(SplitFleet, EveryAnswerEqualsTheModelFromTheFolderAndFromItsMerge) {
  EXPECT_THAT(ExamineFile(folder / "merged.db").faults, testing::IsEmpty());
  for (const Window& window :
       {Window{kAll.from_ms - kDayMs, kAll.to_ms + (2 * kDayMs)}, SomeWindow(), SomeWindow()}) {
    for (const char* source : {"fleet", "merged.db"}) {
      SCOPED_TRACE(source);
      Fleet fleet = FleetOf({folder / source});
      ExpectUsageOfModel(model, fleet, PlanUsage(fleet, window, Subject::kContainer), 1e-9, true);
      ExpectUsageOfModel(model, fleet, PlanWindow(fleet, window, {.histograms = true}), 0.01, true);
      const double core_hours = ModelCoreHours(window);
      EXPECT_TRUE(Agree(QueryLedger(fleet, window, {}, "").total.charge.used_core_hours.value_or(0),
                        core_hours));
      EXPECT_TRUE(Agree(QueryCapacity(fleet, window, {}, {}).total.spend.cpu.used_hours.value_or(0),
                        core_hours));
      double exported_core_hours = 0;
      ExportSamples(fleet, window, {}, [&](const ExportedSample& each) {
        exported_core_hours += each.sample->amounts.Get(Metric::kCpu).value_or(0) / 3.6e9;
      });
      EXPECT_TRUE(Agree(exported_core_hours, core_hours));
      for (const WorkloadAdvice& advice :
           QueryAdvice(fleet, window, {}, AdvicePolicy::kHeadroom).workloads) {
        const Statistics memory =
            ReferenceFor(model, advice.workload.name, Metric::kMemory, window).statistics;
        EXPECT_TRUE(Agree(advice.memory_max_bytes, memory.max));
        EXPECT_TRUE(Agree(advice.memory_mean_bytes, memory.mean));
      }
      for (const RunHistory& run :
           QueryHistory(fleet, window, {}, {{Metric::kNetRx}, kHourMs}).runs) {
        for (const HistoryPoint& point : run.points) {
          const Window step{std::max(window.from_ms, FloorTo(point.unix_ms - 1, kHourMs)),
                            point.unix_ms};
          const Reference expected =
              ReferenceFor(model, run.container.identity.name, Metric::kNetRx, step);
          EXPECT_EQ(point.samples, expected.samples);
          EXPECT_TRUE(Agree(point.readings[0].mean, expected.statistics.mean));
        }
      }
    }
  }
}

std::map<std::string, std::set<std::string>> RunningByCommand(Fleet& fleet, const Window& window,
                                                              const Selection& node) {
  std::map<std::string, std::set<std::string>> running;
  for (const ContainerStatus& each : QueryStatus(fleet, window, node).containers) {
    const std::string& name = each.container.identity.name;
    if (each.running()) running["status"].insert(name);
    if (QueryPostMortem(fleet, window, {.names = {name}}).state == RunState::kRunning)
      running["why"].insert(name);
  }
  const Ledger ledger = QueryLedger(fleet, {window.to_ms, window.to_ms}, node, "name");
  for (const LedgerLine& line : ledger.groups) running["allocations"].insert(line.key);
  const CapacityReport report = QueryCapacity(fleet, window, node, {});
  for (const CapacityWorkload& each : report.workloads) {
    if (each.line.running > 0) running["report"].insert(each.line.key);
  }
  for (const WorkloadAdvice& each :
       QueryAdvice(fleet, window, node, AdvicePolicy::kHeadroom).workloads) {
    if (each.running) running["advise"].insert(each.workload.name);
  }
  return running;
}

TEST_P(SplitFleet, AllCommandsAgreeOnWhoIsRunning) {
  for (const File& file : files) {
    // At or just after a tick of the file, so that all who run then have a sample before it.
    const int64_t tick = Between(1, (file.sampled.length_ms() / file.interval_ms) - 1);
    int64_t at_ms = file.sampled.from_ms + (tick * file.interval_ms);
    if (at_ms % kGrainMs != 0) at_ms += Between(0, kMinuteMs);
    const Selection node{.filters = {{"node", file.node}}};
    std::set<std::string> expected;
    double allocated_bytes = 0;
    for (const TrueRun& run : runs) {
      if (run.node != file.node || !run.life.Holds(at_ms)) continue;
      expected.insert(run.name);
      allocated_bytes += run.LimitBytesAt(at_ms);
    }
    for (const char* source : {"fleet", "merged.db"}) {
      SCOPED_TRACE(fmt::format("{} at {}", source, FormatUtc(at_ms)));
      Fleet fleet = FleetOf({folder / source});
      const Window window{kAll.from_ms, at_ms};
      std::map<std::string, std::set<std::string>> running = RunningByCommand(fleet, window, node);
      for (const char* command : {"status", "why", "allocations", "report", "advise"}) {
        EXPECT_EQ(running[command], expected) << command;
      }
      EXPECT_EQ(QueryLedger(fleet, {at_ms, at_ms}, node, "").total.allocated.memory_bytes,
                allocated_bytes);
      EXPECT_EQ(QueryCapacity(fleet, window, node, {}).outlook.memory.commitment.allocated,
                allocated_bytes);
    }
  }
}

TEST_P(SplitFleet, TheFolderAndItsMergeHaveTheSameEvents) {
  const auto events_of = [&](const char* source) {
    Fleet fleet = FleetOf({folder / source});
    std::multiset<std::tuple<std::string, std::string, int64_t>> events;
    for (const RecordedEvent& event : QueryEvents(fleet, kAllTime, {}, {"start", "resize"})) {
      events.emplace(event.container->identity.name, event.kind,
                     event.kind == "start" ? 0 : event.unix_ms);
    }
    return events;
  };
  EXPECT_EQ(events_of("merged.db"), events_of("fleet"));
  EXPECT_EQ(events_of("fleet").count({"one-always", "start", 0}), 1);
}

INSTANTIATE_TEST_SUITE_P(Seeds, SplitFleet, testing::Range(1, 7));

}  // namespace
}  // namespace headroom
