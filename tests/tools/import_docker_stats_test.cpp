#include <fmt/core.h>

#include "schema/model/text.h"
#include "tests/tools/import_fixture.h"

namespace headroom {
namespace {

using testing::HasSubstr;
using testing::Not;

class ImportDockerStats : public ImportFixture {
 protected:
  static constexpr const char* kCsvHeader = "time,Name,CPUPerc,MemUsage,NetIO\n";
  static constexpr const char* kTableHeader =
      "CONTAINER ID   NAME   CPU %    MEM USAGE / LIMIT   MEM %    NET I/O     BLOCK I/O   PIDS\n";

  std::string Load(const std::string& text, Words flags = {}, const std::string& db = "a.db") {
    flags.insert(flags.end(), {Saved(text), "--from", "docker-stats"});
    return Import(db, flags);
  }
  std::string Refusal(const std::string& text) {
    const Finished finished = TryImport("refused.db", {Saved(text), "--from", "docker-stats"});
    EXPECT_EQ(finished.status, 1);
    return finished.err;
  }
  static std::string TableRow(const std::string& received) {
    return fmt::format(
        "0123456789ab   web    150.25%  889MiB / 2GiB       43.41%   {} / 0B   0B / 8.19kB   7\n",
        received);
  }
  static std::string JsonRow(const std::string& received, const std::string& more = "") {
    return fmt::format(R"({{{}"BlockIO":"0B / 8.19kB","CPUPerc":"150.25%","Container":"0123",)"
                       R"("ID":"0123456789ab","MemPerc":"43.41%","MemUsage":"889MiB / 2GiB",)"
                       R"("Name":"web","NetIO":"{} / 0B","PIDs":"7"}})"
                       "\n",
                       more, received);
  }
};

TEST_F(ImportDockerStats, EveryUsualLogGivesTheSameSamples) {
  // Docker prints three digits, and so 999.6kB as 1e+03kB.
  const std::vector<std::pair<std::string, std::string>> snapshots{{"12:00:00", "1e+03kB"},
                                                                   {"12:01:00", "1.6MB"}};
  std::array<std::string, 10> logs;
  logs[4] = "TimeStamp,Name,CPUPerc,MemUsage,NetIO,PIDs\n";
  logs[5] = "Date;Time;Container;cpu_percent;mem_usage;mem_limit;net_in;pids\r\n";
  for (const auto& [clock, received] : snapshots) {
    const std::string iso = fmt::format("2026-03-01T{}Z", clock);
    const std::string date = fmt::format("Sun Mar  1 {} UTC 2026", clock);
    logs[0] += fmt::format("{}\n{}{}", date, kTableHeader, TableRow(received));
    logs[1] += fmt::format("[2026-03-01 {0}] \x1b[2J\x1b[H{1}[2026-03-01 {0}] {2}", clock,
                           kTableHeader, TableRow(received));
    logs[2] += JsonRow(received, fmt::format(R"("timestamp":"{}",)", iso));
    logs[3] += fmt::format("=== {} ===\n\x1b[H{}\x1b[K", date, JsonRow(received));
    logs[4] += fmt::format("{},web,150.25%,\"889MiB / 2GiB\",{} / 0B,7\n", iso, received);
    logs[5] += fmt::format("2026-03-01;{};web;150,25;889MiB;2GiB;{};7\r\n", clock, received);
    logs[6] += fmt::format("{},web,150.25%,889MiB / 2GiB,{} / 0B,0B / 0B,7\n", date, received);
    logs[7] += fmt::format("2026-03-01 {} {}", clock, TableRow(received));
    logs[8] += fmt::format("{} {}", iso, JsonRow(received));
    logs[9] += fmt::format(
        "{}\n[\n {{\n  \"name\": \"web\",\n  \"cpu_percent\": \"150.25%\",\n  \"mem_usage\": "
        "\"889MiB / 2GiB\",\n  \"net_io\": \"{} / 0B\",\n  \"pids\": \"7\"\n }}\n]\n",
        iso, received);
  }
  for (const std::string& log : logs) {
    SCOPED_TRACE(log);
    const std::string db = fmt::format("log{}.db", inputs_);
    EXPECT_THAT(Load(log, {}, db), Not(HasSubstr("skipped")));
    EXPECT_EQ(Sql(db,
                  "SELECT time, name, cpu_cores, memory_bytes / 1048576, memory_limit_bytes,"
                  " net_rx_bytes_per_s, pids = 7 FROM samples"),
              "2026-03-01 12:00:00|web|1.5025|889.0|2147483648||1\n"
              "2026-03-01 12:01:00|web|1.5025|889.0|2147483648|10000.0|1");
  }
}

TEST_F(ImportDockerStats, PodmansUnitsAreDecimal) {
  Load(
      "1772366400\nID            NAME  CPU %  MEM USAGE / LIMIT  MEM %  NET IO   BLOCK IO  PIDS  "
      "CPU TIME  AVG CPU %\n"
      "0123456789ab  web   2.00%  250MB / 536.9MB    46.6%  -- / --  0B / 0B   1     1m3.5s    "
      "9.00%\n");
  EXPECT_EQ(Sql("a.db", "SELECT cpu_cores, memory_bytes, memory_limit_bytes FROM samples"),
            "0.02|250000000.0|536900000");
}

TEST_F(ImportDockerStats, AFallOfATotalStartsANewRunHoweverTheLogIsCutUp) {
  const std::string before = "1000,web,1%,1MiB / 1GiB,5MB / 0B\n1010,web,1%,1MiB / 1GiB,6MB / 0B\n";
  const std::string after = "1030,web,1%,1MiB / 1GiB,50kB / 0B\n1020,web,1%,1MiB / 1GiB,2kB / 0B\n";
  Load(kCsvHeader + after + before);
  EXPECT_EQ(Sql("a.db", "SELECT net_rx_bytes_per_s FROM samples ORDER BY time"),
            "\n100000.0\n200.0\n4800.0");
  EXPECT_THAT(Load(kCsvHeader + after), HasSubstr("imported 0 rows; 2 already there"));
  Load(std::string(kCsvHeader) + "1040,web,1%,1MiB / 1GiB,60kB / 0B\n");
  EXPECT_EQ(Sql("a.db", "SELECT ended IS NULL FROM containers ORDER BY started"), "0\n1");
  Load(kCsvHeader + after, {}, "b.db");
  EXPECT_THAT(Load(kCsvHeader + before + after, {}, "b.db"), HasSubstr("2 already there"));
  ExpectSound("a.db");
}

TEST_F(ImportDockerStats, DashesAreUnknownAndZerosAreAStoppedContainer) {
  Load(std::string(kCsvHeader) +
       "1000,web,50%,1MiB / 1GiB,1kB / 0B\n1010,web,--,-- / --,--\n"
       "1020,web,50%,1MiB / 1GiB,3kB / 0B\n1030,web,0.00%,0B / 0B,0B / 0B\n"
       "1030,old,0.00%,0B / 0B,0B / 0B\n1020,pi,50%,0B / 0B,1kB / 0B\n");
  EXPECT_EQ(Sql("a.db",
                "SELECT name, count(*), min(cpu_cores), min(memory_bytes), max(net_rx_bytes_per_s)"
                " FROM samples GROUP BY 1"),
            "pi|1|0.5||\nweb|2|0.5|1048576.0|100.0");
  EXPECT_EQ(Sql("a.db", "SELECT ended FROM containers WHERE name = 'web'"), "1970-01-01 00:17:00");
}

TEST_F(ImportDockerStats, TheHostsMemoryIsNoLimit) {
  const auto states = [&](const std::string& largest, const Words& flags = {}) {
    const std::string db = fmt::format("host{}.db", inputs_);
    const std::string said = Load(
        fmt::format("{}1000,a,1%,1MiB / 777MiB,--\n1000,b,1%,1MiB / {},--\n", kCsvHeader, largest),
        flags, db);
    return Sql(db, "SELECT memory_limit_state FROM limits ORDER BY name") +
           (said.find("guessed") == std::string::npos ? "" : " guessed");
  };
  for (const char* host : {"15.54GiB", "7.653GiB", "1.944GiB", "16.69GB", "62.79GiB"}) {
    EXPECT_EQ(states(host), "set\nunlimited guessed") << host;
  }
  for (const char* limit : {"2GiB", "1.465GiB", "1.5GiB", "2.147GB", "50GiB", "900MiB"}) {
    EXPECT_EQ(states(limit), "set\nset") << limit;
  }
  EXPECT_EQ(states("15.54GiB", {"--node-memory", "16G"}), "set\nunlimited");
  EXPECT_EQ(states("15.54GiB", {"--node-memory", "64G"}), "set\nset");
  EXPECT_EQ(states("31GiB", {"--node-memory", "31G"}), "set\nunlimited");
}

TEST_F(ImportDockerStats, ALogWithoutTimesNeedsAnInterval) {
  const std::string frame = std::string("\x1b[2J\x1b[H") + kTableHeader + TableRow("1kB");
  EXPECT_THAT(Refusal(frame), HasSubstr("line 2: the row has no time: give --interval"));
  EXPECT_THAT(Refusal("1772366400\n" + frame + frame),
              HasSubstr("line 5: the container is listed"));
  EXPECT_THAT(Load(frame + frame + frame, {"--interval", "500ms"}), HasSubstr("has no times"));
  EXPECT_EQ(Sql("a.db",
                "SELECT max(unix_ms) - min(unix_ms), sum(interval_s),"
                " abs(max(unix_ms) / 1000 - unixepoch()) < 600 FROM samples"),
            "1000|1.5|1");
  Load("1772366400\n" + JsonRow("1kB") + JsonRow("2kB"), {"--interval", "10s"}, "b.db");
  EXPECT_EQ(Sql("b.db", "SELECT time, net_rx_bytes_per_s FROM samples"),
            "2026-03-01 12:00:00|\n2026-03-01 12:00:10|100.0");
}

TEST_F(ImportDockerStats, ATimeBeforeASnapshotsFirstRowHoldsForItsOthers) {
  const std::string rows = "1772366400,a,1%,1MiB / 1GiB\nb,2%,1MiB / 1GiB\n";
  EXPECT_THAT(Load(rows), HasSubstr("read as NAME, CPU %, MEM USAGE / LIMIT"));
  Load("time,name,cpu,memory\n" + rows, {}, "b.db");
  for (const char* db : {"a.db", "b.db"}) {
    EXPECT_EQ(Sql(db, "SELECT time, name, cpu_cores FROM samples ORDER BY 2"),
              "2026-03-01 12:00:00|a|0.01\n2026-03-01 12:00:00|b|0.02");
  }
}

TEST_F(ImportDockerStats, WhatItCannotReadIsNamed) {
  const std::string header = kCsvHeader;
  EXPECT_THAT(Refusal(header + "1000,web,1%,512,--\n"), HasSubstr("line 2: MemUsage '512' is not"));
  EXPECT_THAT(Refusal(header + "1000,web,1%\n"), HasSubstr("3 cells, but the header has 5"));
  EXPECT_THAT(Refusal(header + "soon,web,1%,1MiB / 1GiB,--\n"), HasSubstr("'soon' is not a time"));
  EXPECT_THAT(Refusal("1772366400,web,1MiB / 1GiB,1%\n"), HasSubstr("there is no header"));
  EXPECT_THAT(Refusal("time,name,load,pids\n1,a,1,1\n"), HasSubstr("these are unknown: load"));
  EXPECT_THAT(Refusal("hello\n"), HasSubstr("no row of a running container"));
  EXPECT_THAT(Load(header + "Error response from daemon\n1000,web,1%,1MiB / 1GiB,--\n"),
              HasSubstr("skipped 1 of its lines"));
}

}  // namespace
}  // namespace headroom
