#include "tests/support/engine.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <list>
#include <nlohmann/json.hpp>
#include <set>

#include "recorder/os/clock.h"
#include "schema/model/text.h"
#include "tests/support/busy_host.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/history_builder.h"
#include "tests/support/web.h"

namespace headroom {
namespace {

int64_t WallMs() { return SystemClock().Now().unix_ms; }

void AwaitMoreTicks(const std::string& file, int ticks) {
  ASSERT_TRUE(EventuallyTrue(
      file,
      fmt::format("SELECT count(*) >= {} FROM node_samples WHERE unix_ms > {}", ticks, WallMs()),
      60));
}

INSTANTIATE_TEST_SUITE_P(Engines, EachEngine, testing::Values("prometheus", "victoria-metrics"),
                         [](const auto& each) { return ReplaceAll(each.param, "-", "_"); });

TEST_F(Engines, PromtoolPassesAndAScrapedRateAgreesWithStatus) {
  const BusyHost host;
  const std::string file = folder / "a.db";
  const Process recorder(host.RecordCommand(file, {"--listen", "9738"}));
  folder.Write("prometheus.yml", R"(scrape_configs:
- {job_name: cadvisor, scrape_interval: 1s, static_configs: [{targets: ["127.0.0.1:9738"]}]})");
  const Engine engine(*network, "prometheus", folder.path());
  const std::string counter = R"(container_cpu_usage_seconds_total{name="web",image!=""})";
  Json points;
  ASSERT_TRUE(Eventually(
      [&] {
        const Json found = engine.Query(counter + "[1h]", WallMs());
        points = found.empty() ? Json() : found[0]["values"];
        return points.size() >= 6;
      },
      90));

  folder.Write("scrape.txt", Fetch(ListeningUrl(recorder) + "/metrics").body);
  const Finished lint =
      RunProcess({"sh", "-c", "promtool check metrics <$0", folder / "scrape.txt"});
  EXPECT_EQ(lint.status, 0) << lint.err;
  EXPECT_EQ(engine.Query("min_over_time(up[1h]) == 1", WallMs()).size(), 1);

  const int64_t from_ms = std::llround(points.front()[0].get<double>() * 1000);
  const int64_t to_ms = std::llround(points.back()[0].get<double>() * 1000);
  const double rate = std::stod(
      engine
          .Query(fmt::format("rate({}[{}ms])", counter, to_ms - from_ms + 1), to_ms)[0]["value"][1]
          .get<std::string>());
  const double mean =
      HeadroomJson({"status", "web", "--db", file, "--since", FormatUtc(from_ms), "--until",
                    FormatUtc(to_ms)})["containers"][0]["usage"]["cpu_cores"]["mean"];
  EXPECT_NEAR(rate, mean, mean / 100);
}

void ExpectEverySample(const Engine& engine, const std::string& file, const std::string& node) {
  for (const auto& [family, column] :
       {std::pair("container_memory_working_set_bytes", "memory_bytes"),
        std::pair("container_cpu_usage_seconds_total", "cpu_cores")}) {
    const Json found =
        engine.Query(fmt::format(R"({}{{node="{}",name="web"}}[1h])", family, node), WallMs());
    std::set<int64_t> arrived_ms;
    for (const Json& point : found.at(0)["values"]) {
      arrived_ms.insert(std::llround(point[0].get<double>() * 1000));
    }
    const Json recorded_ms =
        Json::parse(Sqlite(file, fmt::format("SELECT json_group_array(unix_ms) FROM samples"
                                             " WHERE name = 'web' AND {} IS NOT NULL",
                                             column)));
    EXPECT_GT(recorded_ms.size(), 20);
    for (const Json& unix_ms : recorded_ms) {
      EXPECT_TRUE(arrived_ms.contains(unix_ms)) << family << " of " << node << " at " << unix_ms;
    }
  }
}

TEST_P(EachEngine, ThreeRecordersLoseNothingToAnOutageOrAKillAndImportBack) {
  Engine engine(*network, GetParam(), folder.path());
  const std::array hosts{BusyHost(0.2), BusyHost(0.7), BusyHost(1.3)};
  std::array<std::unique_ptr<Process>, 3> recorders;
  const auto file = [&](size_t index) { return folder / fmt::format("n{}.db", index); };
  const auto start = [&](size_t index) {
    recorders[index] = std::make_unique<Process>(hosts[index].RecordCommand(
        file(index), {"--node-name", fmt::format("n{}", index), "--push-url", engine.write_url}));
  };
  for (size_t index = 0; index < hosts.size(); ++index) start(index);
  AwaitMoreTicks(file(2), 12);
  engine.Stop();
  AwaitMoreTicks(file(2), 12);
  recorders[0]->Stop(SIGKILL);
  AwaitMoreTicks(file(2), 5);
  start(0);
  engine.Start();
  AwaitMoreTicks(file(0), 10);
  for (std::unique_ptr<Process>& recorder : recorders) {
    const Finished finished = recorder->Stop(SIGTERM);
    EXPECT_EQ(finished.status, 0);
    EXPECT_THAT(finished.err, testing::Not(testing::HasSubstr("rejected")));
  }
  engine.Flush();

  const Finished import = RunProcess(Headroom(
      {"import", engine.url, "--from", "prometheus", "--since", "1h", "--db", folder / "all.db"}));
  ASSERT_EQ(import.status, 0) << import.err;
  for (size_t index = 0; index < hosts.size(); ++index) {
    ExpectEverySample(engine, file(index), fmt::format("n{}", index));
    const Json recorded = HeadroomJson({"status", "--window=1h", "--db", file(index)});
    ASSERT_EQ(recorded["containers"].size(), 2);
    for (const Json& original : recorded["containers"]) {
      const Json copy = HeadroomJson({"status", original["container_id"], "--window=1h", "--db",
                                      folder / "all.db"})["containers"]
                            .at(0);
      EXPECT_EQ(copy["node"], original["node"]);
      EXPECT_EQ(copy["limits"]["cpu_limit_cores"], 2);
      for (const char* metric : {"cpu_cores", "memory_bytes"}) {
        const double mean = original["usage"][metric]["mean"];
        EXPECT_NEAR(copy["usage"][metric]["mean"], mean, mean / 100) << metric << index;
      }
    }
  }
}

TEST_P(EachEngine, AnImportOfWhatWasPushedHasTheSameSamplesAndLimits) {
  const Engine engine(*network, GetParam(), folder.path());
  HistoryBuilder builder(folder / "a.db");
  builder.clock.now.unix_ms = FloorTo(WallMs(), kSecondMs) - 10 * kMinuteMs;
  builder.Start("lifted").limits.cpu_cores = Limit::Own(1);
  builder.Start("heir").limits.memory_bytes = {LimitState::kInherited, kGiB};
  builder.Start("yarn").limits.requests = {256 * kMiB, std::nullopt, 2};
  builder.Start("spare").limits.requests = {256 * kMiB, std::nullopt, 1, true};
  builder.TickFor(20 * kSecondMs);
  builder["lifted"].limits.cpu_cores = Limit::Unlimited();
  builder.Tick();
  // A recorder that restarts at once does not know the first gains.
  Batch restarted = builder.NextBatch(2 * kSecondMs);
  for (Observation& each : restarted.containers) {
    if (each.sample) each.sample->amounts.Set(Metric::kCpu, std::optional<double>());
  }
  builder.store().Write(restarted);
  builder.Start("brief");
  builder.Tick(600);
  builder.Stop("brief");
  builder.TickFor(10 * kSecondMs);
  ASSERT_EQ(
      RunProcess(Headroom({"push", "--once", "--db", folder / "a.db", "--url", engine.write_url}))
          .status,
      0);
  engine.Flush();
  ASSERT_EQ(
      RunProcess(Headroom({"import", engine.url, "--from", "prometheus", "--db", folder / "b.db"}))
          .status,
      0);
  const std::string sql =
      "SELECT container_id, name, unix_ms, round(cpu_core_seconds, 6), memory_bytes, "
      "cpu_limit_cores,"
      " cpu_limit_state, memory_limit_bytes, memory_limit_state, memory_request_bytes, vcores,"
      " allocated_memory_bytes, allocated_vcores FROM samples ORDER BY 1, 3";
  EXPECT_EQ(Sqlite(folder / "b.db", sql), Sqlite(folder / "a.db", sql));
}

TEST_P(EachEngine, EveryQueryOfTheDashboardGivesFigures) {
  const Engine engine(*network, GetParam(), folder.path());
  const int64_t end_ms = WallMs() - kMinuteMs;
  for (const std::string node : {"n1", "n2"}) {
    HistoryBuilder builder(folder / (node + ".db"), node);
    builder.clock.now.unix_ms = end_ms - 10 * kMinuteMs;
    HistoryBuilder::Run& run = builder.Start("web");
    run.limits = {Limit::Own(kGiB), Limit::Own(2)};
    for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
      if (info.in_samples()) run.values.try_emplace(info.metric, 1);
    }
    builder.TickFor(10 * kMinuteMs, 30 * kSecondMs);
    const Finished pushed = RunProcess(
        Headroom({"push", "--once", "--db", folder / (node + ".db"), "--url", engine.write_url}));
    ASSERT_EQ(pushed.status, 0) << pushed.err;
  }
  engine.Flush();
  const Json dashboard =
      Json::parse(ReadFile(HEADROOM_SOURCE_DIR "/tools/packaging/grafana-dashboard.json"));
  std::map<std::string, double> first_figures;
  for (const Json& panel : dashboard["panels"]) {
    for (const Json& target : panel["targets"]) {
      std::string promql = target["expr"];
      for (const auto& [variable, value] : Labels{{"$node", ".+"},
                                                  {"$workload", ".+"},
                                                  {"$__rate_interval", "2m"},
                                                  {"$__range", "1h"}}) {
        promql = ReplaceAll(promql, variable, value);
      }
      const Json result = engine.Query(promql, end_ms);
      ASSERT_FALSE(result.empty()) << promql;
      const double figure = std::stod(result[0]["value"][1].get<std::string>());
      EXPECT_TRUE(std::isfinite(figure)) << promql;
      first_figures[fmt::format("{}: {}", panel.value("title", ""),
                                target.value("legendFormat", ""))] = figure;
    }
  }
  EXPECT_NEAR(first_figures.at("CPU: Used by containers"), 1, 0.001);
  EXPECT_NEAR(first_figures.at("CPU: Used by machines"), 8, 0.008);
  EXPECT_EQ(first_figures.at("Memory: Allocated"), 2 * kGiB);
  EXPECT_EQ(first_figures.at("Containers: "), 2);
  EXPECT_EQ(first_figures.at("OOM kills: "), 40) << "one in each sample, the first included";
}

TEST_F(Engines, NoTickIsSkippedUnderLoad) {
  const FakeHost host;
  for (int number = 0; number < 100; ++number) host.AddV2Cgroup(fmt::format("lab/c{}", number));
  const std::string file = folder / "a.db";
  const Process recorder(
      Headroom({"record", "--db", file, "--host-root", host.path(), "--cgroup", "lab/*",
                "--interval", "1s", "--duration", "5m", "--listen", "0"}));
  const std::string url = ListeningUrl(recorder);
  AwaitMoreTicks(file, 1);
  std::list<Process> loads;
  for (const char* route : {"/metrics", "/api/v1/status"}) {
    loads.emplace_back(std::vector<std::string>{"wrk", "-t1", "-c16", "-d4s", url + route});
  }
  for (Process& load : loads) EXPECT_THAT(load.Wait().out, testing::HasSubstr("requests in"));
  AwaitMoreTicks(file, 1);
  EXPECT_EQ(Sqlite(file, "SELECT sum(skipped_ticks + dropped_ticks) FROM recorder_health"), "0");
}

TEST_F(Engines, APushOverTlsTrustsOnlyTheGivenCertificate) {
  for (const std::string name : {"server", "other"}) {
    ASSERT_EQ(RunProcess({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                          "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=" + name, "-addext",
                          "subjectAltName=IP:127.0.0.1", "-keyout", folder / (name + ".key"),
                          "-out", folder / (name + ".pem")})
                  .status,
              0);
  }
  const Process engine({"victoria-metrics", "-httpListenAddr=127.0.0.1:8428", "-tls",
                        "-storageDataPath=" + folder / "data",
                        "-tlsCertFile=" + folder / "server.pem",
                        "-tlsKeyFile=" + folder / "server.key"});
  HistoryBuilder(folder / "a.db").Tick();
  const auto push = [&](const std::string& certificate) {
    return Headroom({"push", "--once", "--db", folder / "a.db", "--ca-file", folder / certificate,
                     "--url", "https://127.0.0.1:8428/api/v1/write"});
  };

  {
    const Process doubting(push("other.pem"));
    EXPECT_TRUE(
        Eventually([&] { return doubting.err().find("certificate") != std::string::npos; }));
  }
  EXPECT_THAT(RunProcess(push("server.pem")).err, testing::HasSubstr("sent 1 tick"));
}

}  // namespace
}  // namespace headroom
