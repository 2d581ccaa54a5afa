#include <gmock/gmock.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "schema/model/text.h"
#include "tests/support/fake_host.h"
#include "tests/support/history_builder.h"
#include "tests/support/process.h"
#include "tools/reports/endings.h"
#include "tools/reports/events.h"

namespace headroom {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Answers : public testing::Test {
 protected:
  Answers() {
    HistoryBuilder::Run& web = builder.Start("web", {{"team", "red"}});
    web.limits = {.memory_bytes = Limit::Own(128 * kMiB), .cpu_cores = Limit::Own(2)};
    web.values[Metric::kVmem] = 300.9 * kMiB;
    builder.TickFor(10 * kMinuteMs);
  }
  [[nodiscard]] Finished Ask(std::vector<std::string> words) const {
    words.insert(words.begin(), {"env", "TZ=CET-1", HEADROOM_BINARY});
    words.insert(words.end(), {"--db", file});
    return RunProcess(words);
  }

  TempDir folder;
  std::string file = folder / "answers.db";
  HistoryBuilder builder{file};
};

TEST_F(Answers, StatusJsonHasTheDocumentedShape) {
  const Json status = HeadroomJson({"status", "--db", file});
  EXPECT_EQ(status["from"], "2026-03-01T00:05:00Z");
  EXPECT_EQ(status["to"], "2026-03-01T00:10:00Z");
  EXPECT_EQ(status["resolution_s"], 5);
  const Json& web = status["containers"].at(0);
  for (const char* key : {"name", "container_id", "node", "runtime", "workload", "state", "pid"})
    EXPECT_TRUE(web.contains(key)) << key;
  EXPECT_EQ(web["labels"].dump(), R"({"team":"red"})");
  EXPECT_EQ(web["samples"], 60);
  EXPECT_EQ(web["coverage"], 1);
  EXPECT_EQ(web["limits"]["memory_limit_bytes"].dump(), "134217728");
  EXPECT_EQ(web["usage"]["cpu_cores"].dump(),
            R"({"last":0.5,"mean":0.5,"min":0.5,"max":0.5,"p50":0.5,"p95":0.5,"p99":0.5})");
  EXPECT_TRUE(web["usage"]["swap_bytes"]["mean"].is_null());
  EXPECT_EQ(web["totals"]["cpu_core_seconds"], 150);
}

TEST_F(Answers, StatusTableShowsUseBesideItsLimitAndTheWindowsZone) {
  const Finished finished = Ask({"status"});
  EXPECT_THAT(finished.out, AllOf(HasSubstr("2026-03-01 01:05:00 to 01:10:00 CET (5m)"),
                                  ContainsRegex("web +0.50 +0.50 +2 +- +100Mi +100Mi +128Mi +78%"),
                                  Not(HasSubstr("\x1b"))));
  EXPECT_THAT(finished.err, HasSubstr("the newest sample is"));
  EXPECT_THAT(Ask({"status", "--at", "2026-01-01"}).err,
              HasSubstr("try --at 2026-03-01T00:10:00Z"));
}

TEST_F(Answers, ColourIsOnlyForATerminal) {
  const auto on_terminal = [&](const std::string& settings) {
    return RunProcess({"script", "-qec", settings + " " HEADROOM_BINARY " status --db " + file,
                       "/dev/null"})
        .out;
  };
  EXPECT_THAT(on_terminal("TERM=xterm NO_COLOR="), HasSubstr("\x1b[1mNAME"));
  EXPECT_THAT(on_terminal("TERM=xterm NO_COLOR=1"),
              AllOf(HasSubstr("NAME"), Not(HasSubstr("\x1b"))));
}

TEST_F(Answers, HostileNamesStayTextAndTablesFitIn100Columns) {
  const std::string name = "=cmd|' /C x'!A0,\"\x1b[2J\n" + std::string(200, 'n');
  builder.Start(name).values[Metric::kOomKills] = 3;
  builder.TickFor(kMinuteMs);
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"status"},
                                             {"node"},
                                             {"events"},
                                             {"history", "=*"},
                                             {"allocations", "--by", "workload"}}) {
    const std::string table = Ask(words).out;
    EXPECT_NE(table, "");
    for (std::string_view lines = table; !lines.empty();) {
      const std::string_view line = TakeUntil(lines, '\n');
      EXPECT_LE(DisplayWidth(line), 100) << line;
      EXPECT_EQ(Printable(line), line);
    }
  }
  EXPECT_THAT(Ask({"status", "--format", "csv"}).out,
              HasSubstr("\n\"'=cmd|' /C x'!A0,\"\"\\x1b[2J\\x0annn"));
  EXPECT_EQ(HeadroomJson({"status", "--db", file})["containers"][0]["name"], name);
}

TEST_F(Answers, CsvHasFlatColumnsAndAHeaderEvenWithoutRows) {
  folder.Write("status.csv", Ask({"status", "--format", "csv"}).out);
  EXPECT_EQ(RunProcess({"sqlite3", ":memory:", ".import --csv " + folder / "status.csv" + " t",
                        "select name, labels, memory_limit_bytes, cpu_cores_p95, swap_bytes_mean, "
                        "cpu_core_seconds from t"})
                .out,
            "web|{\"team\":\"red\"}|134217728|0.5||150\n");
  EXPECT_EQ(
      Ask({"events", "--kind", "gap", "--format", "csv"}).out,
      "time,unix_ms,kind,name,container_id,parent_id,node,runtime,workload,labels,detail,pause\n");
}

TEST_F(Answers, NodeHasCapacityAllocationAndUse) {
  const Json node = HeadroomJson({"node", "--db", file})["nodes"].at(0);
  EXPECT_EQ(node["total_memory_bytes"], 32 * kGiB);
  EXPECT_EQ(node["total_gb"], 32);
  EXPECT_EQ(node["total_vcores"], 8);
  EXPECT_EQ(node["allocated_vcores"], 2);
  EXPECT_EQ(node["usage"]["unattributed_cpu_cores"]["mean"], 3.5);
  EXPECT_THAT(Ask({"node", "nod1"}).err, HasSubstr("did you mean node1?"));
}

TEST_F(Answers, HistoryHasStepsAndAPlotWithTheLimit) {
  const Json history = HeadroomJson(
      {"history", "web", "--db", file, "--step", "4m", "--metric", "memory_used_ratio"});
  ASSERT_EQ(history["points"].size(), 3);
  EXPECT_EQ(history["resolution_s"], 240);
  EXPECT_EQ(history["points"][2]["time"], "2026-03-01T00:10:00Z");
  EXPECT_EQ(history["points"][2]["memory_used_ratio"], 100.0 / 128);
  EXPECT_THAT(Ask({"history", "web"}).out,
              AllOf(HasSubstr("last 100Mi, max 100Mi, limit 128Mi"), HasSubstr("128Mi ┤────")));
}

TEST_F(Answers, YarnFormatFillsAContainerStatus) {
  builder.Start("fresh").values.erase(Metric::kCpu);
  builder["web"].ending = Ending{143};
  builder.Tick();
  const Json containers = Json::parse(Ask({"status", "--format", "yarn"}).out)["containers"];
  EXPECT_EQ(containers[0]["state"], "RUNNING");
  EXPECT_EQ(containers[0]["exit_status"], -1000);
  EXPECT_FALSE(containers[0]["container_attributes"].contains("RESOURCE_UTILIZATION"));
  EXPECT_EQ(
      containers[1].dump(),
      R"({"container_id":"web","state":"COMPLETE","exit_status":143,"capability":{"memory":128,"vCores":2},)"
      R"("execution_type":"GUARANTEED","host":"node1",)"
      R"("container_attributes":{"HOST":"node1","RESOURCE_UTILIZATION":"100,300,50.00"}})");
}

TEST(EventWords, ATinyResizeShowsTwoDifferentFigures) {
  const auto words = [](const std::string& key, const Json& before, const Json& after) {
    const Json detail{{key, after}, {"previous_" + key, before}};
    return DescribeEvent({.kind = "resize", .detail_json = detail.dump()});
  };
  const std::string memory = "memory_limit_bytes";
  EXPECT_EQ(words(memory, kGiB, 2 * kGiB), "memory_limit_bytes 1Gi → 2Gi");
  EXPECT_EQ(words(memory, nullptr, kGiB), "memory_limit_bytes none → 1Gi");
  EXPECT_EQ(words(memory, 1300 * kMiB, 1301 * kMiB), "memory_limit_bytes 1300Mi → 1301Mi");
  EXPECT_EQ(words(memory, kGiB, kGiB - 4096), "memory_limit_bytes 1048576Ki → 1048572Ki");
  EXPECT_EQ(words(memory, kMiB, kMiB + 1), "memory_limit_bytes 1048576B → 1048577B");
  EXPECT_EQ(words("cpu_limit_cores", 1.271, 1.272), "cpu_limit_cores 1.271 → 1.272");
  EXPECT_EQ(words("cpu_limit_cores", 4.0 / 3, 1.334), "cpu_limit_cores 1.33333 → 1.334");
  EXPECT_EQ(words("cpu_limit_cores", 1.5, 1.5000001), "cpu_limit_cores 1.5 → 1.5000001");
}

TEST(EventWords, ACrossingOfALimitHasNoRawKeys) {
  const Json over{{"resource", "memory"},
                  {"used_bytes", 131 * kMiB},
                  {"limit_bytes", 128 * kMiB},
                  {"rule", "seen_twice"}};
  EXPECT_EQ(DescribeEvent({.kind = "over_limit", .detail_json = over.dump()}),
            "memory at 131Mi, of a limit of 128Mi");
  const Json within{{"resource", "memory"}, {"duration_s", 5}, {"peak_bytes", 140 * kMiB}};
  EXPECT_EQ(DescribeEvent({.kind = "within_limit", .detail_json = within.dump()}),
            "memory was over for 5s, and reached 140Mi");
}

TEST(EndingWords, AnExitCodeNamesItsSignalAsGlibcDoes) {
  for (int signal = 1; signal < 32; ++signal) {
    EXPECT_EQ(DescribeEnding({.exit_code = 128 + signal}),
              "exit code " + std::to_string(128 + signal) + " (SIG" + sigabbrev_np(signal) + ")");
  }
  EXPECT_EQ(DescribeEnding({.exit_code = 128}), "exit code 128");
  EXPECT_EQ(DescribeEnding({.exit_code = 160}), "exit code 160");
}

TEST(PostMortemWords, ThePeakIsSetAgainstTheLimitOfItsOwnTime) {
  const TempDir folder;
  HistoryBuilder builder(folder / "a.db");
  builder.Start("web").limits.memory_bytes = Limit::Own(101 * kMiB);
  builder.TickFor(kMinuteMs);
  builder["web"].limits.memory_bytes = Limit::Own(kGiB);
  builder["web"].values[Metric::kMemory] = 50 * kMiB;
  builder.TickFor(kMinuteMs);
  EXPECT_THAT(HeadroomJson({"why", "web", "--db", folder / "a.db"})["findings"].dump(),
              HasSubstr("Memory reached 100Mi of a limit of 101Mi"));
}

TEST_F(Answers, PruneRemovesWhatItsDryRunAnnounced) {
  builder.Close();
  const std::string before = ReadFile(file);
  const Json announced = HeadroomJson({"prune", "--db", file, "--retain-raw", "1m", "--dry-run"});
  EXPECT_EQ(ReadFile(file), before);
  EXPECT_EQ(announced["tiers"][0].dump(), R"({"tier":"raw","rows_removed":216,"rows_kept":24})");
  EXPECT_EQ(announced["tiers"][4].dump(), R"({"tier":"packed","rows_removed":0,"rows_kept":216})");
  const Json done = HeadroomJson({"prune", "--db", file, "--retain-raw", "1m"});
  EXPECT_EQ(done["tiers"][0], announced["tiers"][0]);
  EXPECT_EQ(done["tiers"][4], announced["tiers"][4]);
  const std::string expired = R"({"tier":"packed","rows_removed":120,"rows_kept":96})";
  std::vector<std::string> words{"prune",    "--db", file, "--retain-raw=1m", "--retain-packed=5m",
                                 "--dry-run"};
  EXPECT_EQ(HeadroomJson(words)["tiers"][4].dump(), expired);
  words.pop_back();
  EXPECT_EQ(HeadroomJson(words)["tiers"][4].dump(), expired);
  EXPECT_EQ(HeadroomJson({"status", "--db", file, "--window",
                          "1h"})["containers"][0]["totals"]["cpu_core_seconds"],
            300);
}

TEST_F(Answers, CheckSaysWhenTheKernelKeepsNoMemoryPeak) {
  const FakeHost host;
  host.Cgroup("", {{"cgroup.controllers", "cpu memory\n"}});
  host.Cgroup("system.slice/a.service", {{"cpu.stat", "usage_usec 1\n"},
                                         {"cgroup.procs", "5\n"},
                                         {"memory.current", "4096\n"},
                                         {"memory.stat", "inactive_file 0\n"}});
  EXPECT_THAT(Ask({"check", "--host-root", host.path()}).out, HasSubstr("from Linux 5.19"));
  host.Cgroup("system.slice/a.service", {{"memory.peak", "8192\n"}});
  EXPECT_THAT(Ask({"check", "--host-root", host.path()}).out, Not(HasSubstr("from Linux 5.19")));
}

TEST_F(Answers, CheckSaysWhatIsFoundWhatIsMissingAndWhatIsDamaged) {
  const FakeHost host;
  host.Cgroup("", {{"cgroup.controllers", "cpu pids\n"}, {"cgroup.type", "domain\n"}});
  host.Cgroup("system.slice/a.service", {{"cpu.stat", "usage_usec 1\n"}, {"cgroup.procs", "5\n"}});
  host.Cgroup("stray", {{"cgroup.procs", "6\n"}});
  host.Cgroup("empty", {{"cgroup.procs", ""}});
  const Finished sound = Ask({"check", "--host-root", host.path()});
  EXPECT_EQ(sound.status, 0);
  EXPECT_THAT(sound.out,
              AllOf(HasSubstr("no memory controller"), HasSubstr("no pressure files"),
                    HasSubstr("own cgroups are visible"), ContainsRegex("a.service +systemd"),
                    HasSubstr("/stray"), Not(HasSubstr("/empty")),
                    HasSubstr("120 in its last day, 0 skipped")));
  builder.store().db().Run("DELETE FROM _tick WHERE id = 3");
  const Finished damaged = Ask({"check", "--host-root", host.path()});
  EXPECT_EQ(damaged.status, 1);
  EXPECT_THAT(damaged.err, HasSubstr("samples lack their tick"));
}

TEST_F(Answers, CheckNamesAFileThatIsNoRecordingOnce) {
  folder.Write("notes.db", "some notes\n");
  const std::string notes = folder / "notes.db";
  EXPECT_THAT(RunProcess(Headroom({"check", "--db", notes})).err,
              HasSubstr("headroom: " + notes + " is not a headroom database"));
}

}  // namespace
}  // namespace headroom
