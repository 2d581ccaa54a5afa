#include "schema/model/quantity.h"
#include "tests/tools/prometheus_fixture.h"

namespace headroom {
namespace {

using testing::HasSubstr;

TEST_F(ImportFromPrometheus, APodItsPauseContainerAndASecondScraperAddNothing) {
  const std::string traffic = "container_network_receive_bytes_total";
  const std::string use = ReplyJson(
      {SeriesJson(kCpu, InPod("app"), {0, 30}),
       SeriesJson(kCpu, InPod("app", {{"job", "b"}}), {0, 30}),
       SeriesJson(kCpu, InPod("proxy"), {0, 15}), SeriesJson(kCpu, InPod(""), {0, 45}),
       SeriesJson(kCpu, InPod("POD"), {0, 1}), SeriesJson(kCpu, {{"id", "/"}}, {0, 99}),
       SeriesJson(traffic, InPod(""), {0, 600}), SeriesJson(traffic, InPod("POD"), {0, 600}),
       SeriesJson("container_spec_cpu_quota", InPod("app"), {200000}),
       SeriesJson("container_spec_cpu_period", InPod("app"), {100000})});
  const std::string requests = ReplyJson({SeriesJson("kube_pod_container_resource_requests",
                                                     InPod("app", {{"resource", "cpu"}}), {0.1})});
  Import("a.db", {Saved(requests + "\n" + use), "--from", "prometheus"});
  EXPECT_EQ(Sql("a.db",
                "SELECT workload, node, cpu_cores, net_rx_bytes_per_s, cpu_limit_cores,"
                " cpu_request_cores FROM samples WHERE cpu_cores IS NOT NULL ORDER BY 1"),
            "shop/web/app|n1|0.5|10.0|2.0|0.1\nshop/web/proxy|n1|0.25|||");
}

TEST_F(ImportFromPrometheus, OurOwnScrapedRunEndsWithItsGaugesAndKeepsItsRuntime) {
  const auto own = [](const std::string& name) {
    return Json{{"container_id", StableHash(name)},
                {"name", name},
                {"workload", name},
                {"id", "/" + name},
                {"node", "n1"},
                {"runtime", "docker"}};
  };
  Import("a.db", {Saved(ReplyJson({SeriesJson(kCpu, own("job"), {0, 60, 60, 60, 60}),
                                   SeriesJson(kMemory, own("job"), {1, 1}),
                                   SeriesJson(kMemory, own("web"), {1, 1, 1, 1, 1})})),
                  "--from", "prometheus"});
  EXPECT_EQ(Sql("a.db", "SELECT name, runtime, state, samples FROM containers ORDER BY 1"),
            "job|docker|exited|2\nweb|docker|running|5");
}

TEST_F(ImportFromPrometheus, AQuotaOverNextToNoPeriodIsAnUnknownLimit) {
  Import("a.db",
         {Saved(ReplyJson({SeriesJson(kMemory, InPod("app"), {1}),
                           SeriesJson("container_spec_cpu_quota", InPod("app"), {200000}),
                           SeriesJson("container_spec_cpu_period", InPod("app"), {1e-305})})),
          "--from", "prometheus"});
  EXPECT_EQ(Sql("a.db", "SELECT cpu_limit_cores, cpu_limit_state FROM limits"), "|unknown");
}

TEST_F(ImportFromPrometheus, NoFallOfACounterMakesASpike) {
  Import("a.db", {Saved(ReplyJson(
                      {SeriesJson(kCpu, InPod("app"), {9000, 9060, 0, 9180, 9170, 9300, 30, 90})})),
                  "--from", "prometheus"});
  EXPECT_EQ(Sql("a.db", "SELECT group_concat(coalesce(cpu_cores, '?'), ' ') FROM samples"),
            "? 1.0 ? 1.0 ? 1.0 0.5 1.0");
}

TEST_F(ImportFromPrometheus, ARestartEndsTheRunThatPrometheusStillRepeats) {
  Import("a.db", {Saved(ReplyJson({SeriesJson(kMemory, InPod("app"), {1, 1, 1, 1}),
                                   SeriesJson(kMemory, InPod("app", {{"id", "/again"}}), {2, 2},
                                              kFirstPointS + 120)})),
                  "--from", "prometheus"});
  EXPECT_EQ(Sql("a.db", "SELECT count(*), count(DISTINCT container_id) FROM samples"), "4|2");
}

TEST_F(ImportFromPrometheus, RatesUseTheSamplesRealTimes) {
  Json series = Json::parse(SeriesJson(kCpu, InPod("app"), {}));
  for (const double second : {0.0, 11.25, 30.5, 41.0, 60.75}) {
    series["values"].push_back({kFirstPointS + second, std::to_string(100 + second)});
  }
  ImportSaved({series.dump(), SeriesJson(kMemory, InPod("app"), {7, 9}, kFirstPointS + 3)});
  EXPECT_EQ(Sql("a.db",
                "SELECT min(cpu_cores), max(cpu_cores), sum(cpu_core_seconds), max(memory_bytes) "
                "FROM samples"),
            "1.0|1.0|60.75|9.0");
}

TEST_F(ImportFromPrometheus, ANewContainerCountsFromZeroAndStaleReadingsStayUnderTheQuota) {
  ImportSaved({SeriesJson(kCpu, InPod("app"), {10, 30, 70, 95, 130}),
               SeriesJson("container_start_time_seconds", InPod("app"), {kFirstPointS - 20}),
               SeriesJson("container_spec_cpu_quota", InPod("app"), {50000}),
               SeriesJson("container_spec_cpu_period", InPod("app"), {100000})});
  EXPECT_EQ(Sql("a.db", "SELECT group_concat(cpu_core_seconds, ' ') FROM samples"),
            "10.0 20.0 30.0 30.0 30.0");
}

TEST_F(ImportFromPrometheus, EachLevelPathScraperAndLayerCountsOnce) {
  const std::string writes = "container_fs_writes_bytes_total";
  const std::string said =
      ImportSaved({SeriesJson(kCpu, InPod("app"), {0, 60, 120}),
                   SeriesJson(kCpu, InPod("app", {{"cpu", "cpu00"}}), {0, 60, 120}),
                   SeriesJson(kCpu, InPod("app", {{"id", "/pod/app/container"}}), {0, 60, 120}),
                   SeriesJson(kCpu, InPod("app", {{"id", ""}}), {5, 65, 125}, kFirstPointS + 5),
                   SeriesJson(kCpu, InPod("app", {{"replica", "b"}}), {0, 60}, kFirstPointS + 1),
                   SeriesJson(writes, InPod("app", {{"device", "/dev/dm-0"}}), {0, 600, 1200}),
                   SeriesJson(writes, InPod("app", {{"device", "/dev/sda"}}), {0, 420, 840}),
                   SeriesJson(writes, InPod("app", {{"device", "/dev/sdb"}}), {0, 180, 360})});
  EXPECT_EQ(Sql("a.db",
                "SELECT count(DISTINCT container_id), sum(cpu_core_seconds), "
                "max(disk_write_bytes_per_s) FROM samples"),
            "1|120.0|10.0");
  EXPECT_THAT(said, HasSubstr("3 series or cgroups repeat others"));
}

TEST_F(ImportFromPrometheus, PodsOfOneNameStayApartByClusterAndByUid) {
  std::vector<std::string> series;
  const auto add_pod = [&](const std::string& cluster, const std::string& uid,
                           const std::string& node, double limit_bytes, int64_t first_s) {
    const Json pod{
        {"cluster", cluster}, {"namespace", "shop"}, {"pod", "db-0"}, {"container", "db"}};
    const auto with = [&](Json more) {
      more.update(pod);
      return more;
    };
    series.push_back(
        SeriesJson(kCpu, with({{"id", "/kubepods/pod" + uid + "/1"}}), {0, 60, 120}, first_s));
    series.push_back(SeriesJson("kube_pod_container_resource_limits",
                                with({{"uid", uid}, {"node", node}, {"resource", "memory"}}),
                                {limit_bytes, limit_bytes, limit_bytes}, first_s + 5));
  };
  add_pod("prod", "a", "node-z", 12, kFirstPointS);
  add_pod("prod", "b", "node-a", 16, kFirstPointS + 180);
  add_pod("staging", "c", "node-z", 1, kFirstPointS + 60);
  ImportSaved(series);
  EXPECT_EQ(Sql("a.db",
                "SELECT labels ->> 'cluster', node, memory_limit_bytes, count(*) FROM samples "
                "GROUP BY 1, 2, 3"),
            "prod|node-a|16|3\nprod|prod/node-z|12|3\nstaging|staging/node-z|1|3");
}

TEST_F(ImportFromPrometheus, RestartsWithoutAnIdAreRunsAlsoAcrossImports) {
  const Json labels = InPod("app", {{"id", ""}});
  EXPECT_THAT(ImportSaved({SeriesJson(kCpu, labels, {20, 26, 32, 20, 26})}),
              HasSubstr("why 1 restarts"));
  ImportSaved({SeriesJson(kCpu, labels, {20, 26, 32, 20, 26}, kFirstPointS + 180)});
  EXPECT_EQ(Sql("a.db", "SELECT samples, cpu_core_seconds, state FROM containers ORDER BY started"),
            "3|12.0|exited\n3|32.0|exited\n2|26.0|running");
  EXPECT_EQ(
      Sql("a.db",
          "SELECT group_concat(detail ->> 'already_running') FROM events WHERE kind = 'start'"),
      "1,0,0");
}

TEST_F(ImportFromPrometheus, TheSameSeriesAtOtherTimesCountsOnceAndFillsAGap) {
  const auto one_core = [](int64_t first_s, size_t points) {
    std::vector<double> seconds(points);
    for (size_t index = 0; index < points; ++index)
      seconds[index] = static_cast<double>(first_s + (60 * index));
    return SeriesJson(kCpu, InPod("app"), seconds, kFirstPointS + first_s);
  };
  ImportSaved({one_core(0, 11), one_core(1800, 11)});
  ImportSaved({one_core(13, 40)});
  EXPECT_NEAR(SqliteNumber(dir_ / "a.db", "SELECT sum(cpu_core_seconds) FROM samples"), 2400, 60);
}

TEST_F(ImportFromPrometheus, AClusterThatIsImportedLaterKeepsApart) {
  for (const char* cluster : {"prod", "staging", "prod", "staging"}) {
    ImportSaved({SeriesJson(kMemory, InPod("app", {{"id", ""}, {"cluster", cluster}}), {1, 1})});
  }
  EXPECT_EQ(Sql("a.db", "SELECT node, samples FROM containers ORDER BY 1"), "n1|2\nstaging/n1|2");
}

TEST_F(ImportFromPrometheus, ACounterThatPassesItsOldValueLongAfterARestartLosesNothing) {
  ImportSaved({SeriesJson(kCpu, InPod("app", {{"id", ""}}), {100, 101, 0, 1, 2, 3, 4, 5, 6, 126})});
  EXPECT_EQ(Sql("a.db", "SELECT sum(cpu_core_seconds) FROM samples"), "127.0");
}

TEST_F(ImportFromPrometheus, APodThatHasOnlyItsOwnCgroupIsOneSandbox) {
  const std::string requests = "kube_pod_container_resource_requests";
  EXPECT_THAT(ImportSaved({SeriesJson(kMemory, InPod(""), {200}),
                           SeriesJson(requests, InPod("app", {{"resource", "memory"}}), {100}),
                           SeriesJson(requests, InPod("proxy", {{"resource", "memory"}}), {50})}),
              HasSubstr("lack the label container"));
  EXPECT_EQ(Sql("a.db", "SELECT workload, memory_bytes, memory_request_bytes FROM samples"),
            "shop/web/SANDBOX|200.0|150");
}

TEST_F(ImportFromPrometheus, NothingIsLeftOutInSilence) {
  Json reply = Json::parse(ReplyJson({SeriesJson(kMemory, InPod("app"), {1, -1, NAN}),
                                      SeriesJson(kMemory, {{"id", "/system.slice"}}, {1}),
                                      SeriesJson("up", Json::object(), {1})}));
  reply["warnings"] = {"store b is down"};
  reply["isPartial"] = true;
  const std::string said = Import("a.db", {Saved(reply.dump()), "--from", "prometheus"});
  for (const char* part :
       {"partial response", "store b is down", "left out 2 samples", "left out 1 cgroups",
        "does not use: up", "fatal OOM kills are unknown", "requests are unknown"}) {
    EXPECT_THAT(said, HasSubstr(part));
  }
}

TEST_F(ImportFromPrometheus, ARefusalNamesWhatIsMissing) {
  const auto refusal = [&](const std::string& series) {
    return TryImport("a.db", {Saved(ReplyJson({series})), "--from", "prometheus"}).err;
  };
  EXPECT_THAT(refusal(SeriesJson(kMemory, {{"id", "/a"}}, {1})),
              HasSubstr("labels container, pod and name"));
  EXPECT_THAT(refusal(SeriesJson("kube_pod_info", InPod(""), {1})), HasSubstr("/metrics/cadvisor"));
  EXPECT_THAT(refusal(R"({"metric":{"pod":"a"},"values":[[1,"1"]]})"), HasSubstr("no metric name"));
}

TEST_F(ImportFromPrometheus, WindowsAndLinuxMachinesGetCapacityAndUse) {
  std::vector<std::string> series;
  const auto add = [&](const char* host, const char* metric, Json labels, double first,
                       double per_second = 0) {
    labels["instance"] = std::string(host) + ":9100";
    series.push_back(
        SeriesJson(metric, labels, {first, first + (60 * per_second), first + (120 * per_second)}));
  };
  for (const char* core : {"0", "1"}) {
    for (const auto& [mode, share] :
         {std::pair("user", 0.25), {"privileged", 0.125}, {"dpc", 0.0625}, {"idle", 0.625}}) {
      add("win", "windows_cpu_time_total", {{"core", core}, {"mode", mode}}, 9, share);
    }
    for (const auto& [mode, share] :
         {std::pair("user", 0.25), {"softirq", 0.25}, {"iowait", 0.25}, {"steal", 0.25}}) {
      add("tux", "node_cpu_seconds_total", {{"cpu", core}, {"mode", mode}}, 9, share);
    }
  }
  const Json none = Json::object();
  add("win", "windows_cs_physical_memory_bytes", none, 8 * kGiB);
  add("win", "windows_memory_available_bytes", none, 5 * kGiB);
  add("win", "windows_os_physical_memory_free_bytes", none, 5 * kGiB);
  add("win", "windows_physical_disk_read_bytes_total", {{"disk", "0"}}, 9, 30);
  add("win", "windows_logical_disk_read_bytes_total", {{"volume", "C:"}}, 9, 30);
  add("win", "windows_net_bytes_sent_total", {{"nic", "Ethernet"}}, 9, 40);
  add("tux", "node_memory_MemTotal_bytes", none, 4 * kGiB);
  add("tux", "node_memory_MemAvailable_bytes", none, 3 * kGiB);
  for (const char* disk : {"nvme0n1", "md0"})
    add("tux", "node_disk_read_bytes_total", {{"device", disk}}, 9, 10);
  for (const char* link : {"eth0", "lo", "veth1", "eth0.7"})
    add("tux", "node_network_transmit_bytes_total", {{"device", link}}, 9, 20);
  ImportSaved(series);
  EXPECT_THAT(ImportSaved(series), HasSubstr("imported 0 rows"));
  std::string figures;
  const Json nodes = HeadroomJson({"node", "--db", dir_ / "a.db"})["nodes"];
  for (const Json& node : nodes) {
    const auto mean = [&](const char* metric) {
      return node["usage"][metric]["mean"].get<double>();
    };
    figures += fmt::format("{}: {} of {} cores, {} of {} GiB, {} read, {} sent\n",
                           node["node"].get<std::string>(), mean("cpu_cores"),
                           node["total_cpu_cores"].dump(), mean("memory_bytes") / kGiB,
                           node["total_memory_bytes"].get<double>() / kGiB,
                           mean("disk_read_bytes_per_s"), mean("net_tx_bytes_per_s"));
  }
  EXPECT_EQ(figures,
            "tux: 1 of 2 cores, 1 of 4 GiB, 10 read, 20 sent\nwin: 0.75 of 2 cores, 3 of 8 GiB, 30 "
            "read, 40 sent\n");
  EXPECT_THAT(RunProcess(Headroom({"report", "--db", dir_ / "a.db"})).out, HasSubstr("win"));
}

TEST_F(ImportFromPrometheus, AnExporterJoinsTheKnownNodeOfItsHostName) {
  std::vector<std::string> series;
  for (const char* node : {"n1.east.example", "n1.west.example", "n10"}) {
    const Json labels = InPod(node, {{"node", node}});
    series.push_back(SeriesJson(kCpu, labels, {0, 6, 12}));
    series.push_back(SeriesJson(kMemory, labels, {kMiB, kMiB, kMiB}));
  }
  const auto add_exporter = [&](const char* instance, const char* host_name, double bytes) {
    series.push_back(SeriesJson("node_uname_info",
                                {{"instance", instance}, {"nodename", host_name}}, {1, 1, 1}));
    for (const char* metric : {"node_memory_MemTotal_bytes", "node_memory_MemAvailable_bytes"})
      series.push_back(SeriesJson(metric, {{"instance", instance}}, {bytes, bytes, bytes}));
  };
  add_exporter("10.0.0.1:9100", "N1.west", kGiB);
  add_exporter("10.0.0.2:9100", "n10.example", 2 * kGiB);
  add_exporter("10.0.0.3:9100", "n1.north", 3 * kGiB);
  ImportSaved(series);
  std::map<std::string, double> gib_of_node;
  const Json nodes = HeadroomJson({"node", "--db", dir_ / "a.db"})["nodes"];
  for (const Json& node : nodes) {
    if (const Json& bytes = node["total_memory_bytes"]; bytes.is_number())
      gib_of_node[node["node"].get<std::string>()] = bytes.get<double>() / kGiB;
  }
  EXPECT_EQ(gib_of_node,
            (std::map<std::string, double>{{"n1.west.example", 1}, {"n10", 2}, {"10.0.0.3", 3}}));
}

}  // namespace
}  // namespace headroom
