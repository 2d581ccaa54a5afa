#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/process.h"
#include "tests/tools/top_scene.h"
#include "tools/render/units.h"
#include "tools/top/columns.h"

namespace headroom::top {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using TopScreen = TopScene;

TEST_F(TopScreen, ShowsTheNodeAndEachContainerAgainstItsLimitsWorstFirst) {
  StartThree();
  history.TickFor(kMinuteMs);
  Open();
  EXPECT_EQ(Title(), "LIVE  2026-03-01 00:01:00 UTC  node1");
  EXPECT_THAT(Join(Words("CPU "), " "), HasSubstr("50% 4 of 8 allocated 6 of 8 containers 3"));
  EXPECT_THAT(Join(Words("MEM "), " "),
              HasSubstr("25% 8Gi of 32Gi allocated 8.12Gi of 32Gi containers 2.22Gi"));
  EXPECT_THAT(Names(), ElementsAre("web", "db", "batch"));
  EXPECT_THAT(Words("web"),
              ElementsAre("web", "0.50", "2", "25%", "-", "124Mi", "128Mi", "97%", "?", "?"));
  EXPECT_THAT(Words("batch"),
              ElementsAre("batch", "0.50", "-", "-", "-", "100Mi", "-", "-", "?", "?"));
  EXPECT_EQ(ToneOf("97%"), Tone::kAlarm);
}

TEST_F(TopScreen, FiguresAreThoseOfStatusAtTheSameTime) {
  using enum Metric;
  HistoryBuilder::Run& run = history.Start("web");
  run.limits = {.memory_bytes = Limit::Own(kGiB), .cpu_cores = Limit::Own(2)};
  for (int tick = 1; tick <= 90; ++tick) {
    int salt = 0;
    for (const auto& [metric, scale] : std::map<Metric, double>{{kCpu, 0.02},
                                                                {kMemory, 8 * kMiB},
                                                                {kPids, 1},
                                                                {kCpuPressure, 0.01},
                                                                {kMemoryPressure, 0.01},
                                                                {kIoPressure, 0.01},
                                                                {kDiskRead, 4096},
                                                                {kDiskWrite, 8192},
                                                                {kNetRx, 1000},
                                                                {kNetTx, 100},
                                                                {kCpuThrottledPeriods, 1}}) {
      run.values[metric] = scale * ((tick * (7 + ++salt)) % 89);
    }
    run.values[kCpuPeriods] = 100;
    history.Tick();
  }
  size.columns = 200;
  Open({.at_ms = kTestEpochMs + (6 * kMinuteMs)});
  const Json usage = HeadroomJson(
      {"status", "--db", file, "--at", "2026-03-01T00:06:00Z"})["containers"][0]["usage"];
  for (const char* statistic : {"last", "mean"}) {
    const std::vector<std::string> words = Words("web");
    ASSERT_EQ(words.size(), ListColumns().size() - 2) << "all but NODE and STATE";
    for (size_t index = 1; index < words.size(); ++index) {
      const ListColumn& column = ListColumns()[index + 1];
      if (column.kind != ListColumn::Kind::kUse || column.metric == kOomKills) continue;
      const MetricInfo& info = Info(column.metric);
      const double figure = usage.at(std::string(info.name)).at(statistic);
      EXPECT_EQ(words[index], ReplaceAll(FormatValue(figure, info.unit), "/s", ""))
          << info.name << " " << statistic;
    }
    Type("aa");
  }
}

TEST_F(TopScreen, SortsByAnyColumnWithTheUnknownLastAndTheSelectionKept) {
  StartThree();
  history.Tick();
  Open();
  Press({kDown, kDown});
  EXPECT_EQ(Highlighted(), "db");
  Type(">");
  EXPECT_THAT(Names(), ElementsAre("batch", "db", "web"));
  Type(">>>");
  EXPECT_THAT(Screen(), AllOf(HasSubstr("by CPU limit"), HasSubstr("LIMIT↓")));
  EXPECT_THAT(Names(), ElementsAre("db", "web", "batch"));
  Type("r");
  EXPECT_THAT(Names(), ElementsAre("web", "db", "batch"));
  history["db"].limits.cpu_cores = Limit::Own(1);
  history.Tick();
  Refresh();
  EXPECT_THAT(Names(), ElementsAre("db", "web", "batch"));
  EXPECT_EQ(Highlighted(), "db");
  EXPECT_THAT(Screen(), Not(HasSubstr("TX/s")));
  Type("<<<<<<");
  EXPECT_THAT(Screen(), HasSubstr("TX/s↓")) << "the sorted column is always given room";
}

TEST_F(TopScreen, FiltersByNameWorkloadOrLabel) {
  StartThree();
  history.Tick();
  Open();
  for (const auto& [typed, names] :
       std::map<std::string, std::vector<std::string>>{{"WE", {"web"}},
                                                       {"night", {"batch"}},
                                                       {"shop", {"web"}},
                                                       {"team=", {"web", "db"}},
                                                       {"team=d", {"db"}},
                                                       {"*b", {"web", "db"}},
                                                       {"b !db !shop", {"batch"}},
                                                       {"node=node1 db", {"db"}},
                                                       {"workload=night", {"batch"}},
                                                       {"!workload=night", {"web", "db"}},
                                                       {"dbé\x7f", {"db"}}}) {
    Type("/\x15" + typed + "\n");
    EXPECT_EQ(Names(), names) << typed;
  }
  Type("/\x15team\n");
  EXPECT_THAT(Screen(),
              AllOf(HasSubstr("0 of 3 containers match 'team'"), HasSubstr("Esc clears")));
  Type("/q\x1b");
  EXPECT_FALSE(view().quit);
  EXPECT_EQ(Names().size(), 3);

  Open({.selection = {.filters = {{"team", "data"}}}});
  EXPECT_THAT(Names(), ElementsAre("db"));
}

TEST_F(TopScreen, ScrollsThroughAThousandContainers) {
  for (int number = 0; number < 1200; ++number) history.Start(fmt::format("c{:04}", number));
  history.Tick();
  Open();
  Press({kEnd});
  EXPECT_EQ(Highlighted(), "c1199");
  EXPECT_THAT(Screen(), HasSubstr("1183-1200/1200"));
  Press({kPageUp, kUp});
  EXPECT_EQ(Highlighted(), "c1180");
  size.lines = 8;
  EXPECT_EQ(Highlighted(), "c1180");
  Press({kHome, kUp});
  EXPECT_EQ(Highlighted(), "c0000");
}

TEST_F(TopScreen, AKilledContainerStaysListedAndItsRestartTakesTheSelection) {
  StartThree();
  history.TickFor(kMinuteMs);
  Open();
  Press({kDown, kDown, kEnter});
  Batch batch = history.NextBatch();
  batch.events.push_back({"oom_kill", history["db"].identity.container_id, {{"kills", 2.0}}});
  history.store().Write(batch);
  history["db"].ending = Ending{137, true};
  history.TickFor(2 * kMinuteMs);
  Refresh();
  EXPECT_THAT(Names(), ElementsAre("db", "web", "batch"));
  EXPECT_THAT(Words("db"), AllOf(Contains("2"), Contains("OOM-killed")));
  EXPECT_EQ(ToneOf("OOM-killed"), Tone::kAlarm);

  history.TickFor(4 * kMinuteMs);
  Refresh();
  EXPECT_THAT(Names(), ElementsAre("web", "batch"));
  history.Start("db");
  history.Tick();
  Refresh();
  EXPECT_EQ(Highlighted(), "db");
  EXPECT_THAT(Screen(), AllOf(HasSubstr("memory_bytes  max 2Gi"), HasSubstr("exit code 137")))
      << "the detail has the earlier run too";
}

TEST_F(TopScreen, TheDetailPlotsUseAgainstTheLimitAndListsEvents) {
  StartThree();
  history.TickFor(10 * kMinuteMs);
  history["web"].limits.memory_bytes = Limit::Own(256 * kMiB);
  history.TickFor(5 * kMinuteMs);
  Open();
  Type("/web\n\n");
  EXPECT_THAT(Screen(), AllOf(HasSubstr("── web ── 15m "), HasSubstr("team=Shop"),
                              HasSubstr("cpu_cores  max 0.50, limit 2"),
                              HasSubstr("256Mi┤                    ──────────"), HasSubstr("█████"),
                              HasSubstr("00:10:05  resize    memory_limit_bytes 128Mi → 256Mi")));
  Type("+\t");
  EXPECT_THAT(Screen(), AllOf(HasSubstr("── 5m "), HasSubstr("cpu_throttled_ratio  not known")));
  Press({kEscape});
  EXPECT_THAT(Screen(), Not(HasSubstr("──")));
}

TEST_F(TopScreen, OtherPeoplesTextStaysTextAndEveryLineFitsAtAnySize) {
  history.Start("\x1b[2Jevil\r\n\xff", {{"note", "\x1b]0;title\x07"}});
  history.Start("日本語のとても長い名前のサービスです e\u0301");
  history.TickFor(kMinuteMs);
  Open();
  Type("/evil\n\n/\x15");
  size = {120, 40};
  EXPECT_THAT(Screen(),
              AllOf(HasSubstr(R"(\x1b[2Jevil\x0d\x0a)"), HasSubstr(R"(\x1b]0;title\x07)")));
  for (const char* keys : {"\xe6\x97", "\x1b", "\x1b", "?"}) {
    Type(keys);
    for (const size_t columns : {1, 2, 17, 28, 41, 57, 80, 133}) {
      for (const size_t height : {1, 2, 3, 5, 7, 10, 14, 24, 60}) {
        size = {columns, height};
        const Lines lines = ScreenLines();
        ASSERT_EQ(lines.size(), height);
        for (const Line& line : lines) {
          const std::string text = line.Text();
          ASSERT_EQ(DisplayWidth(text), columns) << text;
          ASSERT_EQ(Printable(text), text);
          ASSERT_EQ(ToAscii(text).size(), columns) << text;
        }
      }
    }
  }
}

TEST_F(TopScreen, ALeakShowsItsTimeLeftAndPItsProcesses) {
  HistoryBuilder::Run& web = history.Start("web");
  web.limits.memory_bytes = Limit::Own(100 * kMiB);
  for (int mib = 31; mib <= 90; ++mib) {
    web.values[Metric::kMemory] = static_cast<double>(mib * kMiB);
    web.processes = {{"java\x1b", 7, 1, (mib - 2) * kMiB, 0.5},
                     {.count = 3, .memory_bytes = 2 * kMiB}};
    history.Tick(kMinuteMs);
  }
  Open();
  EXPECT_THAT(Screen(), HasSubstr("full in 10m"));
  Type("p");
  EXPECT_THAT(Words("java"), ElementsAre("java\\x1b", "7", "1", "88Mi", "0.50"));
  EXPECT_THAT(Words("(the rest)"), ElementsAre("(the", "rest)", "3", "2Mi", "?"));
  Type("mm");
  EXPECT_THAT(Words("java"), testing::Contains("86Mi"));
  Press({kTab});
  EXPECT_THAT(Screen(), HasSubstr("memory_bytes  max"));
}

TEST_F(TopScreen, HelpFitsTheUsualTerminalAndScrollsInASmallerOne) {
  history.Tick();
  Open();
  Type("?");
  EXPECT_THAT(Screen(), AllOf(HasSubstr("One sample back"), HasSubstr("─ limit")));
  size.lines = 10;
  Press({kEnd});
  EXPECT_THAT(Screen(), AllOf(Not(HasSubstr("One sample back")), HasSubstr("─ limit")));
  Type("q");
  EXPECT_THAT(Title(), HasSubstr("LIVE"));
  EXPECT_FALSE(view().quit);
}

TEST_F(TopScreen, AnImportHasNoMachineSoItsContainersAreSummed) {
  folder.Write("trace.csv",
               "time,name,interval_s,cpu_cores,memory_bytes,memory_limit_bytes\n"
               "2026-02-01T00:05:00Z,a,300,1,1073741824,2147483648\n"
               "2026-02-01T00:05:00Z,b,300,2,1073741824,2147483648\n");
  const std::string imported = folder / "imported.db";
  ASSERT_EQ(RunProcess(Headroom({"import", folder / "trace.csv", "--db", imported})).status, 0);
  Open({.databases = {imported}});
  EXPECT_THAT(Title(), AllOf(HasSubstr("REPLAY"), HasSubstr("end of the imported data")));
  EXPECT_THAT(Join(Words("MEM "), " "), HasSubstr("- ? allocated 4Gi containers 2Gi"));
}

}  // namespace
}  // namespace headroom::top
