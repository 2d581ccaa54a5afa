// Imports from real engines, of series that are shaped like a kubelet's.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/history_builder.h"
#include "tests/support/simulated_cluster.h"

namespace headroom {
namespace {

using testing::HasSubstr;
using testing::Not;

class ClusterInEngine : public EachEngine {
 protected:
  using Words = std::vector<std::string>;

  [[nodiscard]] ClusterShape Shape(const std::string& name, int64_t scrape_s) const {
    return {.name = name,
            .window = window_,
            .scrape_ms = scrape_s * kSecondMs,
            .workloads_per_namespace = 3,
            .workloads_per_node = 4,
            .rollout_ms = 9 * kHourMs};
  }
  static Words During(const Window& window, Words words) {
    words.insert(words.end(),
                 {"--since", FormatUtc(window.from_ms), "--until", FormatUtc(window.to_ms)});
    return words;
  }
  std::string ImportInto(const std::string& file, const Engine& engine, const Window& window,
                         Words words) {
    words.insert(words.begin(), {"import", engine.url, "--db", folder / file});
    const Finished finished = RunProcess(Headroom(During(window, words)));
    EXPECT_EQ(finished.status, 0) << finished.err;
    return finished.err;
  }
  // Starts, ends, kills and memory peaks are the same, and so is CPU time. Without cAdvisor's start
  // times, a start is an estimate.
  void ExpectSameRuns(const std::string& file, const std::string& expected,
                      bool has_start_times = true) {
    const std::string sql = fmt::format(
        "SELECT container_id, name, workload, node, labels, {} ended, end_reason, exit_code,"
        " oom_kills, memory_bytes_max, round(cpu_core_seconds) FROM containers ORDER BY 1",
        has_start_times ? "started," : "");
    EXPECT_EQ(Sqlite(folder / file, sql), Sqlite(folder / expected, sql));
    EXPECT_THAT(RunProcess(Headroom({"check", "--db", folder / file})).out,
                testing::ContainsRegex("integrity +ok"));
  }

  [[nodiscard]] Engine Start(Words options = {}) const {
    if (GetParam() != "prometheus") options.emplace_back("-retentionPeriod=100y");
    return {*network, GetParam(), folder.path(), options};
  }

  // From 08:17 to 00:17, so that it starts and ends within an hour, and has two days.
  static constexpr int64_t kEndMs = 1'780'272'000'000 + (17 * kMinuteMs);
  const Window window_{kEndMs - (16 * kHourMs), kEndMs};
};
INSTANTIATE_TEST_SUITE_P(Engines, ClusterInEngine,
                         testing::Values("prometheus", "victoria-metrics"),
                         [](const auto& each) { return ReplaceAll(each.param, "-", "_"); });

// An engine's mean is not weighted by time. It is off by a thousandth or so, which can round the
// margin of a limit to the next MiB.
void ExpectSameAdvice(const Json& actual, const Json& expected, double limit_slack_bytes = 0) {
  ASSERT_EQ(actual.size(), 8);
  ASSERT_EQ(expected.size(), 8);
  for (size_t index = 0; index < expected.size(); ++index) {
    SCOPED_TRACE(expected[index].dump());
    for (const char* key : {"workload", "memory_request_bytes"}) {
      EXPECT_EQ(actual[index].at(key), expected[index].at(key)) << key;
    }
    const auto limit_bytes = [&](const Json& all) {
      const Json& limit = all[index].at("memory_limit_bytes");
      return limit.is_null() ? -static_cast<double>(kGiB) : limit.get<double>();
    };
    EXPECT_NEAR(limit_bytes(actual), limit_bytes(expected), limit_slack_bytes);
    const Json& cores = expected[index].at("cpu_request_cores");
    ASSERT_EQ(actual[index].at("cpu_request_cores").is_null(), cores.is_null());
    if (cores.is_null()) continue;
    EXPECT_NEAR(actual[index]["cpu_request_cores"].get<double>() / cores.get<double>(), 1, 0.05);
  }
}

TEST_P(ClusterInEngine, ASummaryGivesWhatTheSamplesGiveAtAnyScrapeInterval) {
  const Engine engine = Start();
  std::vector shapes{Shape("s10", 10), Shape("s30", 30), Shape("s60", 60), Shape("s120", 120),
                     Shape("bare", 30)};
  shapes[1].has_exit_times = shapes[3].has_exit_times = false;
  shapes[2].has_pod_cgroups = shapes[3].has_pod_cgroups = false;
  shapes[2].has_start_times = shapes[3].has_start_times = false;
  shapes[4].has_ids = shapes[4].has_pod_cgroups = false;
  shapes[2].has_more_use = true;
  const std::vector<ClusterFacts> facts = UploadClusters(engine, shapes);
  for (size_t cluster = 0; cluster < shapes.size(); ++cluster) {
    const std::string& name = shapes[cluster].name;
    SCOPED_TRACE(name);
    const std::string samples = name + "-samples.db";
    const std::string summary = name + "-summary.db";
    ImportInto(samples, engine, window_, {"--match", "cluster=" + name});
    ImportInto(summary, engine, window_, {"--match", "cluster=" + name, "--summarize"});
    ExpectSameRuns(summary, samples, shapes[cluster].has_start_times);
    const auto ask = [&](const std::string& file, Words words) {
      words.insert(words.end(), {"--db", folder / file, "--window", "1d"});
      return HeadroomJson(words);
    };
    for (const std::string& file : {samples, summary}) {
      SCOPED_TRACE(file);
      EXPECT_EQ(SqliteNumber(folder / file, "SELECT count(*) FROM events WHERE kind = 'oom_kill'"),
                facts[cluster].oom_kills);
      const Json steady = ask(file, {"status", "team-0/steady-0/app"})["containers"][0];
      EXPECT_NEAR(steady["usage"]["cpu_cores"]["p95"].get<double>(), 1, 0.02);
      EXPECT_EQ(steady["state"], "running");
      EXPECT_EQ(ask(file, {"advise", "team-0/leaky-2/app"})["workloads"][0]["memory_limit_bytes"],
                1536 * kMiB);
      const Json node = ask(file, {"node"})["nodes"][0];
      EXPECT_EQ(node["node"], name + "-node-0");
      EXPECT_EQ(node["allocatable_memory_bytes"], 60 * kGiB);
      EXPECT_NEAR(node["usage"]["cpu_cores"]["mean"].get<double>(), 2, 0.001);
      EXPECT_EQ(node["usage"]["memory_bytes"]["max"], 24 * kGiB);
      EXPECT_NEAR(node["usage"]["disk_write_bytes_per_s"]["mean"].get<double>(), 1000, 1);
    }
    EXPECT_EQ(ask(summary, {"advise"})["resolution_s"], 3600);
    ExpectSameAdvice(ask(summary, {"advise"})["workloads"], ask(samples, {"advise"})["workloads"]);
    for (const char* key : {"used_core_hours", "allocated_core_hours", "used_gib_hours"}) {
      EXPECT_NEAR(ask(summary, {"allocations"})["total"].at(key).get<double>() /
                      ask(samples, {"allocations"})["total"].at(key).get<double>(),
                  1, 0.005)
          << key;
    }
  }
}

TEST_P(ClusterInEngine, ALaterSummaryAddsOnlyWhatIsNew) {
  const Engine engine = Start();
  UploadClusters(engine, {Shape("prod", 30), Shape("staging", 60)});
  ImportInto("whole.db", engine, window_, {"--summarize"});
  for (const char* match : {"cluster=prod", "cluster=staging"}) {
    for (const int64_t hours_left : {11, 6, 0}) {
      ImportInto("parts.db", engine,
                 {window_.from_ms, window_.to_ms - (hours_left * 61 * kMinuteMs)},
                 {"--summarize", "--match", match});
    }
  }
  ExpectSameRuns("parts.db", "whole.db");
  EXPECT_THAT(ImportInto("whole.db", engine, window_, {"--summarize"}),
              HasSubstr("imported 0 rows"));
  EXPECT_THAT(ImportInto("whole.db", engine, window_, {}), HasSubstr("already there"));
  ExpectSameRuns("whole.db", "parts.db");

  ASSERT_EQ(RunProcess(Headroom({"import", folder / "parts.db", "--from", "headroom", "--db",
                                 folder / "merged.db"}))
                .status,
            0);
  for (const char* command : {"advise", "allocations", "node"}) {
    EXPECT_EQ(HeadroomJson({command, "--db", folder / "merged.db"}),
              HeadroomJson({command, "--db", folder / "parts.db"}));
  }
}

TEST_P(ClusterInEngine, WhatWasPushedIsSummarizedWithItsResize) {
  const Engine engine = Start();
  HistoryBuilder builder(folder / "recorded.db");
  builder.clock.now.unix_ms = kEndMs - (6 * kHourMs);
  builder.Start("web").limits.memory_bytes = Limit::Own(kGiB);
  builder.TickFor(3 * kHourMs, kMinuteMs);
  builder["web"].limits.memory_bytes = Limit::Own(2 * kGiB);
  builder.TickFor(3 * kHourMs, kMinuteMs);
  ASSERT_EQ(RunProcess(Headroom({"push", "--once", "--db", folder / "recorded.db", "--url",
                                 engine.write_url}))
                .status,
            0);
  engine.Flush();
  ImportInto("summary.db", engine, window_, {"--summarize"});
  const std::string sql =
      "SELECT container_id, samples, covered_s, round(cpu_core_seconds), memory_bytes_max FROM "
      "containers;"
      "SELECT valid_from, memory_limit_bytes FROM limits ORDER BY 1";
  EXPECT_EQ(Sqlite(folder / "summary.db", sql), Sqlite(folder / "recorded.db", sql));
}

TEST_P(ClusterInEngine, AdviseAndReportTakeTheUrlOfAnEngineThatRefusesLargeQueries) {
  const Engine engine = Start({GetParam() == "prometheus" ? "--query.max-samples=3000"
                                                          : "-search.maxPointsPerTimeseries=500"});
  UploadClusters(engine, {Shape("prod", 60)});
  const Window hours{FloorTo(window_.from_ms, kHourMs), window_.to_ms};
  const auto run = [&](const Words& words) {
    Words command = Headroom(During(hours, words));
    command.insert(command.begin(), {"env", "XDG_CACHE_HOME=" + folder / "cache"});
    return RunProcess(command);
  };
  const Finished advised = run({"advise", engine.url, "--format", "json"});
  ASSERT_EQ(advised.status, 0) << advised.err;
  EXPECT_THAT(advised.err, HasSubstr("asked again in halves"));
  ImportInto("samples.db", engine, hours, {});
  ExpectSameAdvice(
      Json::parse(advised.out)["workloads"],
      HeadroomJson(During(hours, {"advise", "--db", folder / "samples.db"}))["workloads"], kMiB);

  const Finished patched = run({"advise", engine.url, "team-0/leaky-2/app", "--format", "kubectl"});
  EXPECT_THAT(patched.out, testing::AllOf(HasSubstr("deployment"), HasSubstr("1536Mi"),
                                          Not(HasSubstr("steady"))))
      << patched.err;
  const Finished reported = run({"report", "--prometheus", engine.url});
  EXPECT_THAT(reported.out, testing::AllOf(HasSubstr("resolution 1h"), HasSubstr("prod-node-1")))
      << reported.err;
  EXPECT_TRUE(std::filesystem::is_empty(folder / "cache/headroom"));
}

}  // namespace
}  // namespace headroom
