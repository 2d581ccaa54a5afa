#include <fmt/core.h>

#include "schema/model/text.h"
#include "tests/support/history_builder.h"
#include "tests/tools/import_fixture.h"

namespace headroom {
namespace {

using testing::HasSubstr;

class ImportCsv : public ImportFixture {
 protected:
  static constexpr const char* kHeader = "time,name,interval_s,cpu_cores,memory_limit_bytes\n";

  // Twenty minutes apart, with a resize at row 50, and `b` only up to row 70.
  static std::string Rows(int first, int end, int stride = 1) {
    std::string text;
    for (int row = first; row != end; row += stride) {
      const int unix_s = 1700000000 + (row * 1200);
      text += fmt::format("{},a,1200,{},{}\n", unix_s, row % 7, row < 50 ? 4096 : 8192);
      if (row <= 70) text += fmt::format("{},b,1200,{},\n", unix_s, row % 3);
    }
    return text;
  }
  std::string History(const std::string& db) {
    return Sql(db,
               "SELECT name, started, ended, cpu_core_seconds FROM containers ORDER BY 1;"
               "SELECT name, valid_from, valid_to, memory_limit_bytes FROM limits ORDER BY 1, 2;"
               "SELECT name, time, kind FROM events ORDER BY 1, 2, 3;"
               "SELECT name, time, cpu_cores_mean FROM samples_1h ORDER BY 1, 2;"
               "SELECT name, time, cpu_cores_last FROM container_status");
  }
  void ExpectRefusal(const std::string& text, const std::string& message) {
    const Finished finished = TryImport("refused.db", {Saved(text)});
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.err, HasSubstr(message));
    for (const auto& entry : std::filesystem::directory_iterator(dir_.path())) {
      EXPECT_NE(entry.path().stem(), "refused");
    }
  }
};

TEST_F(ImportCsv, RowsBecomeSamplesVersionsAndRuns) {
  EXPECT_THAT(Import("a.db", {Saved(kHeader + Rows(0, 100))}),
              HasSubstr("imported 171 rows of 2 containers"));
  EXPECT_EQ(Sql("a.db", "SELECT name, ended IS NULL FROM containers ORDER BY 1"), "a|1\nb|0");
  EXPECT_EQ(Sql("a.db", "SELECT duration_s FROM limits WHERE name = 'a'"), "60000.0\n60000.0");
  EXPECT_EQ(Sql("a.db", "SELECT sum(cpu_core_seconds) FROM samples_1h WHERE name = 'a'"),
            "354000.0");
  ExpectSound("a.db");
}

TEST_F(ImportCsv, NeitherTheOrderOfRowsNorThatOfImportsMatters) {
  Import("whole.db", {Saved(kHeader + Rows(0, 100))});
  const std::vector<std::vector<std::string>> ways{{Rows(99, -1, -1)},
                                                   {Rows(0, 40), Rows(30, 80), Rows(80, 100)},
                                                   {Rows(60, 100), Rows(0, 65)},
                                                   {Rows(0, 100, 2), Rows(1, 101, 2)}};
  for (const std::vector<std::string>& parts : ways) {
    const std::string db = fmt::format("parts{}.db", inputs_);
    for (const std::string& part : parts) Import(db, {Saved(kHeader + part)});
    EXPECT_EQ(History(db), History("whole.db"));
    ExpectSameAnswer(StatusOf(db), StatusOf("whole.db"));
    ExpectSound(db);
  }
}

TEST_F(ImportCsv, RepeatingItChangesNoByteEvenAfterAPrune) {
  const std::string input = Saved(kHeader + Rows(0, 300));
  Import("a.db", {input});
  for (const char* packed_age : {"14d", "0", "0"}) {
    const std::string before = ReadFile(dir_ / "a.db");
    EXPECT_THAT(Import("a.db", {input}), HasSubstr("imported 0 rows; 371 already there"));
    EXPECT_TRUE(ReadFile(dir_ / "a.db") == before);
    ASSERT_EQ(RunProcess(Headroom({"prune", "--db", dir_ / "a.db", "--retain-packed", packed_age}))
                  .status,
              0);
  }
  EXPECT_THAT(TryImport("a.db", {Saved(std::string(kHeader) + "1600000000,a,1,1,\n")}).err,
              HasSubstr("are held only as rollups"));
}

TEST_F(ImportCsv, ABadRowInTheLastFileKeepsAllFilesOut) {
  Import("a.db", {Saved(kHeader + Rows(0, 10))});
  const Finished finished = TryImport(
      "a.db",
      {Saved(kHeader + Rows(10, 20)), Saved(kHeader + Rows(20, 21) + "1700099999,a,1,x,\n")});
  EXPECT_THAT(finished.err, HasSubstr("line 4: cpu_cores 'x' is not a number"));
  EXPECT_EQ(Sql("a.db", "SELECT count(*) FROM samples"), "20");
}

TEST_F(ImportCsv, AFileAsPeopleSaveItReadsLikeACleanOne) {
  const std::string clean =
      "time,name,cpu_cores,memory_bytes\n2024-02-01T10:00:00Z,web,1.125,2048\n"
      "2024-02-13T10:00:00Z,web,0.5,1048576\n";
  Import("clean.db", {Saved(clean)});
  for (const std::string& text :
       Words{"\xef\xbb\xbf" + ReplaceAll(clean, "\n", "\r\n"), ReplaceAll(clean, "\n", "\r"),
             ReplaceAll(clean, ",", "\t"), ReplaceAll(clean, "\n", ",\n,,,\n\n"), clean + clean,
             "Use, by \"container\n\n" + ReplaceAll(clean, ",", " , "),
             std::string(
                 "sep=;\nTime;Name;CPU Cores;Memory (bytes)\n01.02.2024 10:00;web;1,125;2.048\n"
                 "13.02.2024 10:00;web;0,5;1.048.576"),
             std::string(
                 "time,name,cpu_cores,memory_bytes\n2/1/2024 10:00 AM,\"web\",1125m,\"2,048\"\n"
                 "2/13/2024 10:00 AM,web,0.5,1Mi\n"),
             std::string("time;name;cpu_cores;memory_bytes\n2024-02-01 10:00;web;1125m;2,0Ki\n"
                         "2024-02-13 10:00;web;0,5;1,000 Mi\n")}) {
    SCOPED_TRACE(text);
    const std::string db = fmt::format("saved{}.db", inputs_);
    Import(db, {Saved(text)});
    EXPECT_EQ(StatusOf(db), StatusOf("clean.db"));
  }
}

TEST_F(ImportCsv, WhatIsAmbiguousNamesItsLineAndTheFlagThatSettlesIt) {
  const std::string text = "time;name;cpu_cores\n01/02/2024 10:00;a;1,250\n";
  ExpectRefusal(text, "line 2: time '01/02/2024 10:00' may have the day or the month first");
  ExpectRefusal("time;name;cpu_cores;pids\n1;a;2,5;1,000,000\n2;a;2,5;1,000\n",
                "line 3: pids '1,000' may");
  EXPECT_THAT(TryImport("a.db", {Saved(text), "--date-order", "dmy"}).err, HasSubstr("--decimal"));
  Import("a.db", {Saved(text), "--date-order", "dmy", "--decimal", "comma", "--zone", "+02:00",
                  "--interval", "30s"});
  EXPECT_EQ(Sql("a.db", "SELECT time, cpu_cores, interval_s FROM samples"),
            "2024-02-01 08:00:00|1.25|30.0");
}

TEST_F(ImportCsv, APointBeforeAUnitIsNotSettledByDecimalCommas) {
  const std::string text = "time;name;cpu_cores;memory_bytes\n1;a;0,5;1.024Ki\n";
  ExpectRefusal(text, "'1.024Ki' may have a decimal mark or a thousands mark");
  Import("comma.db", {Saved(text), "--decimal", "comma"});
  Import("point.db", {Saved(text), "--decimal", "point"});
  EXPECT_EQ(Sql("comma.db", "SELECT cpu_cores, memory_bytes FROM samples"), "0.5|1048576.0");
  EXPECT_EQ(Sql("point.db", "SELECT cpu_cores, memory_bytes FROM samples"), "0.5|1049.0");
}

TEST_F(ImportCsv, BadInputIsRefusedWithItsCauseAndLeavesNoFile) {
  const std::string header = "time,name,cpu_cores\n";
  ExpectRefusal("", "is empty");
  ExpectRefusal(header, "no rows");
  ExpectRefusal("when,name,cpu_cores\n1,a,1\n", "--column time=HEADER");
  ExpectRefusal(header + "1,a,1,5\n", "line 2: 4 cells, but the header has 3");
  ExpectRefusal(header + "1,\"a,1\n2,a,1\n", "line 2: a quotation mark is never closed");
  ExpectRefusal(header + "1,a,-1\n", "is negative");
  ExpectRefusal("time,name,cpu_throttled_ratio\n1,a,12\n", "is a share above 1");
  ExpectRefusal(header + "1,caf\xe9,1\n", "is not UTF-8");
  ExpectRefusal(std::string("\xff\xfet\0i\0", 6), "UTF-16");
  ExpectRefusal(header + std::string(2 * kMiB, 'x'), "line 2: longer than the limit of 1Mi");
  const std::string huge = Saved(header);
  std::filesystem::resize_file(huge, 65 * kGiB);  // Sparse.
  EXPECT_THAT(TryImport("a.db", {huge}).err, HasSubstr("larger than the limit of 64Gi"));
}

TEST_F(ImportCsv, ARowCoversTheTimeSinceTheOneBeforeButNotAHole) {
  Import("a.db", {Saved("time,name,pids\n1000,a,1\n1060,a,1\n1121,a,1\n1181,a,1\n9000,a,1\n")});
  EXPECT_EQ(Sql("a.db", "SELECT group_concat(interval_s) FROM samples"),
            "60.0,60.0,61.0,60.0,60.0");
}

TEST_F(ImportCsv, RowsThatCoverTheSameTimeAreTold) {
  const std::string input = Saved("time,name,pids\n1000,a,1\n1060,a,1\n1120,a,1\n");
  EXPECT_THAT(Import("a.db", {input, "--interval", "5m"}), HasSubstr("2 rows cover some"));
  EXPECT_THAT(Import("b.db", {input}), testing::Not(HasSubstr("cover")));
}

TEST_F(ImportCsv, ColumnsOfAnotherLayoutAreMappedAndScaled) {
  const std::string input = Saved("at,who,Used MB,team\n1700000000,a,3,web\n");
  Import("a.db", {input, "--column", "time=at", "--column", "name=who", "--column",
                  "memory_bytes=used mb*1048576", "--column", "label.team=team"});
  EXPECT_EQ(Sql("a.db", "SELECT memory_bytes = 3145728, labels FROM samples"),
            R"(1|{"team":"web"})");
  EXPECT_EQ(TryImport("a.db", {input, "--column", "memory=at"}).status, 2);
}

TEST_F(ImportCsv, ADivisorThatWouldMakeARatioInfiniteIsUnknown) {
  Import("a.db", {Saved("time,name,cpu_cores,cpu_limit_cores,cores_per_vcore,cpu_periods,"
                        "cpu_throttled_periods\n1700000000,a,1,1e-320,1e-320,1e-320,1\n"
                        "1700000010,a,1,4,2,10,1\n")});
  EXPECT_EQ(Sql("a.db", "SELECT cpu_used_ratio, vcores_used, cpu_throttled_ratio FROM samples"),
            "|1.0|\n0.25|0.5|0.1");
  EXPECT_EQ(Sql("a.db", "SELECT cpu_used_ratio_mean, vcores_used_max FROM samples_1h"), "0.25|1.0");
}

TEST_F(ImportCsv, ALineReadsTheSameWithAndWithoutQuotationMarks) {
  const std::string header = "time\tname\tcpu_cores\tpids\t\r\n";
  Import("a.db", {Saved(header + "1700000000\t a b \t\t 3\t\r\n1700000010\t\"a b\"\t\t 3\t\r\n")});
  EXPECT_EQ(Sql("a.db", "SELECT name, cpu_cores IS NULL, pids = 3 FROM samples"),
            "a b|1|1\na b|1|1");
}

TEST_F(ImportCsv, ARecordingIsNeverImportedInto) {
  HistoryBuilder(dir_ / "recorded.db").Tick();
  const std::string input = Saved(kHeader + Rows(0, 2));
  EXPECT_THAT(TryImport("recorded.db", {input}).err, HasSubstr("holds a recording"));
  EXPECT_EQ(RunProcess(Headroom({"import", input})).status, 2);
}

TEST_F(ImportCsv, AGwaMachineHoldsNothingWhileItIsSwitchedOff) {
  dir_.Write("trace/vm7.csv",
             "Timestamp [ms];\tCPU cores;\tCPU usage [%];\tMemory capacity provisioned [KB];\t"
             "Memory usage [KB]\n1700000000;\t4;\t50.0;\t2048.0;\t1024.0\n"
             "1700000300;\t0;\t0.0;\t0.0;\t0.0\n1700000600;\t4;\t110.0;\t2048.0;\t512.0\n");
  Import("a.db", {dir_ / "trace", "--from", "gwa"});
  EXPECT_EQ(
      Sql("a.db", "SELECT name, cpu_cores, memory_bytes / 1024, cpu_limit_cores FROM samples"),
      "vm7|2.0|1024.0|4.0\nvm7|4.4|512.0|4.0");
  EXPECT_EQ(Sql("a.db", "SELECT sum(duration_s) FROM limits"), "600.0");
}

TEST_F(ImportCsv, ASizeInACellIsBinaryAndTheOtherReadingIsOffered) {
  const std::string input =
      Saved("time,name,interval_s,memory_bytes,memory_limit_bytes\n1780272060,web,60,1G,1Gi\n");
  EXPECT_THAT(Import("a.db", {input}), HasSubstr("give --sizes decimal"));
  EXPECT_EQ(Sql("a.db", "SELECT memory_bytes FROM samples"), "1073741824.0");
  EXPECT_THAT(Import("b.db", {input, "--sizes", "decimal"}), testing::Not(HasSubstr("--sizes")));
  EXPECT_EQ(Sql("b.db", "SELECT memory_bytes, memory_limit_bytes FROM samples"),
            "1000000000.0|1073741824");
}

TEST_F(ImportCsv, MappedCellsOfDockerStatsMeanWhatDockerMeans) {
  const std::string input =
      Saved("time,name,CPU,Mem,Net\n1000,web,250.00%,3MiB / 1GiB,1MB / 2MB\n");
  EXPECT_THAT(Import("a.db", {input, "--column", "cpu_cores=CPU", "--column", "memory_bytes=Mem",
                              "--column", "memory_limit_bytes=Mem"}),
              HasSubstr("100% in CPU as one core"));
  EXPECT_EQ(Sql("a.db", "SELECT cpu_cores, memory_bytes, memory_limit_bytes FROM samples"),
            "2.5|3145728.0|1073741824");
  EXPECT_THAT(TryImport("b.db", {input, "--column", "net_rx_bytes=Net"}).err,
              HasSubstr("holds two totals"));
}

TEST_F(ImportCsv, MappedCellsOfSacctMeanWhatSlurmMeans) {
  Import("a.db",
         {Saved("time|name|ExitCode|interval_s|TotalCPU|MaxRSS\n"
                "200000|a|0:9|1-00:00:00|3-00:00:00|4K\n200000|b|2:0|00:01:00|00:30.000|\n"),
          "--column", "cpu_core_seconds=TotalCPU", "--column", "memory_peak_bytes=MaxRSS"});
  EXPECT_EQ(Sql("a.db", "SELECT cpu_cores, memory_peak_bytes FROM samples ORDER BY name"),
            "3.0|4096.0\n0.5|");
  EXPECT_EQ(Sql("a.db", "SELECT exit_code FROM containers ORDER BY name"), "137\n2");
  ExpectRefusal("time,name,interval_s,pids\n1000,a,01:30,1\n", "may be hours and minutes");
}

TEST_F(ImportCsv, ItStopsIfItWouldPassOverBothCpuAndMemory) {
  const std::string text = "time,name,Mem %,CPU used,Mem used,pids\n1000,a,1,1,1,1\n";
  ExpectRefusal(text, "give --column 'cpu_cores=CPU used' --column 'memory_bytes=Mem used'");
  ExpectRefusal("time,name,rss,cpu_limit_cores\n1000,a,1,1\n", "memory_bytes=rss");
  ExpectRefusal("time,Name,CPUPerc,MemUsage,PIDs\n1000,a,1%,1MiB / 1GiB,1\n",
                "--from docker-stats");
  ExpectRefusal("NAME   CPU %   MEM USAGE / LIMIT\na   1%   1MiB / 1GiB\n", "--from docker-stats");
  ExpectRefusal("JobID|State|MaxRSS\n1|COMPLETED|\n", "--from sacct");
  EXPECT_THAT(Import("a.db", {Saved(text), "--column", "pids=pids"}), HasSubstr("imported 1 row"));
}

TEST_F(ImportCsv, ARefusalIsAboutTheHeaderEvenIfARowSplitsIntoMoreCells) {
  const std::string row = "mem(pod=web,node=n,zone=a,up,);1000;1\n";
  ExpectRefusal("Series;Time;Value\n" + row, "line 1: no column is named name");
  ExpectRefusal("Use, by pod, in May, all, zones\nSeries;Time;Value\n" + row, "line 2: no column");
  ExpectRefusal("Series;When;Value\n" + row, "line 1: no column is named time");
}

}  // namespace
}  // namespace headroom
