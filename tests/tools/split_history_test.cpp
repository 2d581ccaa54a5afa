#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "tests/tools/import_fixture.h"

namespace headroom {
namespace {

// Four days of two replicas in rows of 15 minutes, in one file and divided among several.
class SplitHistory : public ImportFixture {
 protected:
  static constexpr int64_t kStartS = 1'772'323'200;
  static constexpr int64_t kRowS = 900;
  static constexpr int64_t kRows = 384;
  using Ranges = std::vector<std::pair<int64_t, int64_t>>;  // Of rows, with both ends.

  SplitHistory() { Write("whole.db", {{1, kRows}}); }

  void Write(const std::string& db, const Ranges& ranges, int64_t row_that_b_lacks = 0) {
    std::string text =
        "time,name,container_id,workload,interval_s,cpu_cores,memory_bytes,memory_limit_bytes\n";
    for (const auto& [first, last] : ranges) {
      for (int64_t row = first; row <= last; ++row) {
        for (const char* name : {"a", "b"}) {
          if (*name == 'b' && row == row_that_b_lacks) continue;
          text += fmt::format("{0},{1},{1}1,web,{2},{3},{4}Mi,{5}Gi\n", kStartS + (row * kRowS),
                              name, kRowS, (row * *name % 16) + 1, 100 + (row * *name % 251),
                              row > 200 ? 2 : 1);
        }
      }
    }
    std::filesystem::create_directories(std::filesystem::path(dir_ / db).parent_path());
    Import(db, {Saved(text)});
  }

  Json Answer(const std::string& db, Words words) {
    words.insert(words.end(), {"--db", dir_ / db, "--since", std::to_string(kStartS + 1800)});
    return HeadroomJson(words);
  }

  void ExpectAnswersOfTheWhole(const std::string& folder) {
    const auto expect_same = [&](const Words& words, const char* pointer) {
      SCOPED_TRACE(words.front());
      const Json::json_pointer part(pointer);
      ExpectSameAnswer(Answer(folder, words).at(part), Answer("whole.db", words).at(part));
    };
    expect_same({"status"}, "/containers");
    expect_same({"allocations"}, "/total");
    expect_same({"history", "web", "--step", "6h"}, "/points");
    expect_same({"advise"}, "/workloads");
    expect_same({"events", "--kind", "exit"}, "/events");
    for (const char* figure : {"used_core_hours", "used_gib_hours", "allocated_gib_hours",
                               "peak_memory_bytes", "upper_bound_memory_bytes", "running"}) {
      expect_same({"report"}, fmt::format("/total/{}", figure).c_str());
    }
  }
};

TEST_F(SplitHistory, FilesThatFollowOverlapOrFillOneAnotherAnswerAsOne) {
  std::mt19937 random(11);
  const auto below = [&](int64_t bound) { return static_cast<int64_t>(random() % bound); };
  for (int round = 0; round < 6; ++round) {
    SCOPED_TRACE(round);
    const auto reach = [&] { return round % 2 == 0 ? 0 : below(30); };
    const int64_t gap_from = 40 + below(60);
    const int64_t gap_to = gap_from + below(60);
    const int64_t seam = 220 + below(100);
    std::array<Ranges, 3> files{Ranges{{1, gap_from - 1}, {gap_to + 1, seam}},
                                Ranges{{gap_from - reach(), gap_to + reach()}},
                                Ranges{{seam + 1 - reach(), kRows}}};
    std::ranges::shuffle(files, random);
    for (size_t file = 0; file < files.size(); ++file)
      Write(fmt::format("{}/{}.db", round, file), files[file]);
    ExpectAnswersOfTheWhole(std::to_string(round));
  }
}

TEST_F(SplitHistory, AnEndThatAnOlderImportInferredGivesWayToLaterSamples) {
  Write("both/old.db", {{1, 150}}, 150);
  ASSERT_EQ(Sql("both/old.db", "SELECT name FROM containers WHERE state = 'exited'"), "b");
  Write("both/new.db", {{100, kRows}});
  ExpectAnswersOfTheWhole("both");
}

TEST_F(SplitHistory, WithoutRawSamplesTheLedgerLosesNothingAtASeamBetweenItsBuckets) {
  Write("both/old.db", {{1, 250}});
  Write("both/new.db", {{150, kRows}});
  for (const char* db : {"both/old.db", "both/new.db"})
    ASSERT_EQ(RunProcess(Headroom({"prune", "--db", dir_ / db, "--retain-raw", "1h",
                                   "--retain-packed", "0"}))
                  .status,
              0);
  ExpectSameAnswer(Answer("both", {"allocations"})["total"],
                   Answer("whole.db", {"allocations"})["total"]);
}

TEST_F(SplitHistory, AnExportHasTheRawSamplesThatOnlyAnOldCopyKeeps) {
  Write("both/old.db", {{1, kRows - 2}});
  Write("both/new.db", {{1, kRows}});
  ASSERT_EQ(RunProcess(Headroom({"prune", "--db", dir_ / "both/new.db", "--retain-raw", "3h",
                                 "--retain-packed", "0"}))
                .status,
            0);
  const Finished exported =
      RunProcess(Headroom({"export", "--db", dir_ / "both", "--window", "5d"}));
  EXPECT_EQ(std::ranges::count(exported.out, '\n'), 1 + (2 * kRows));
}

}  // namespace
}  // namespace headroom
