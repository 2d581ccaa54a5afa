#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "tests/support/history_builder.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

using testing::HasSubstr;

class Comparing : public testing::Test {
 protected:
  // Each replica is twice as busy from 12:00 to 18:00, and days differ by up to 5%.
  void Release(const std::string& tag, int replicas, int64_t hours, double memory_gib,
               double cores) {
    std::vector<HistoryBuilder::Run*> runs;
    for (int replica = 0; replica < replicas; ++replica) {
      runs.push_back(&builder_.Start(fmt::format("web-{}-{}", tag, replica)));
      runs.back()->identity.workload = "web";
      runs.back()->identity.image = "shop/web:" + tag;
    }
    for (int64_t hour = 0; hour < hours; hour += 3) {
      const int64_t hour_of_day = builder_.clock.now.unix_ms % kDayMs / kHourMs;
      if (hour_of_day == 0) day_ = std::uniform_real_distribution(0.95, 1.05)(random_);
      const bool is_weekend = builder_.clock.now.unix_ms / kDayMs % 7 < 2;
      const double load =
          day_ * (is_weekend ? weekend_ : 1) * (hour_of_day >= 12 && hour_of_day < 18 ? 2 : 1);
      for (HistoryBuilder::Run* run : runs) {
        run->values = {{Metric::kMemory, std::round(load * memory_gib * kGiB)},
                       {Metric::kCpu, load * cores}};
      }
      builder_.Tick(3 * kHourMs);
    }
    for (const HistoryBuilder::Run* run : runs) builder_.Stop(std::string(run->identity.name));
  }

  void Job(double memory_mib, const Ending& ending = {0}) {
    HistoryBuilder::Run& run = builder_.Start("web");
    run.identity.runtime = "process";
    run.values[Metric::kMemory] = memory_mib * kMiB;
    builder_.TickFor(20 * kSecondMs);
    run.ending = ending;
    builder_.Tick();
  }

  Finished Compare(std::vector<std::string> words) {
    words.insert(words.begin(), {"compare", "web", "--db", folder_ / "a.db"});
    return RunProcess(Headroom(words));
  }
  Json Answer(std::vector<std::string> words = {}) {
    words.emplace_back("--format=json");
    return Json::parse(Compare(words).out);
  }

  TempDir folder_;
  HistoryBuilder builder_{folder_ / "a.db"};
  std::mt19937 random_{1};  // NOLINT(*-random-generator-seed,cert-msc*)
  double day_ = 1;
  double weekend_ = 1;
};

TEST_F(Comparing, TheLastTwoImagesAreComparedForEachReplica) {
  Release("1", 2, 120, 3, 1);
  Release("2", 2, 168, 1, 1);
  Release("3", 4, 72, 1.3, 1);
  const Json answer = Answer();
  const Json& web = answer["workloads"].at(0);
  EXPECT_EQ(web["before"]["title"], "shop/web:2");
  EXPECT_EQ(web["after"]["replicas"], 4);
  EXPECT_EQ(web["verdict"], "more");
  EXPECT_NEAR(answer["differences"][0]["difference_ratio"].get<double>(), 0.3, 0.06);
  EXPECT_EQ(answer["differences"][2]["figure"], "cpu_cores_mean");
  EXPECT_EQ(answer["differences"][2]["verdict"], "within_spread");
  EXPECT_EQ(Compare({"--fail-above=10%"}).status, 3);
  EXPECT_EQ(Compare({"--fail-above=50"}).status, 0);
  EXPECT_EQ(Answer({"--before=1"})["workloads"][0]["verdict"], "less");
  EXPECT_THAT(Compare({"--before=0"}).err, HasSubstr("it has shop/web:3, shop/web:2, shop/web:1"));
}

TEST_F(Comparing, AReleaseThatHasSeenOnlyTheBusyHoursIsSetAgainstThose) {
  Release("1", 1, 180, 1, 1);
  Release("2", 1, 6, 1, 1);
  EXPECT_EQ(Answer()["workloads"][0]["verdict"], "within_spread");
  EXPECT_EQ(Compare({"--fail-above=0"}).status, 0);
}

TEST_F(Comparing, QuietWeekendsHideNoRise) {
  weekend_ = 0.25;
  Release("1", 1, 168, 1, 1);
  Release("2", 1, 168, 1, 1.4);
  const Json differences = Answer()["differences"];
  EXPECT_EQ(differences[0]["verdict"], "within_spread");
  EXPECT_EQ(differences[2]["verdict"], "more");
}

TEST_F(Comparing, ARestartOfTheOldImageDuringACanaryDoesNotSwapTheSides) {
  for (const char* image : {"old", "new", "old"}) {
    Identity& identity = builder_.Start(image).identity;
    identity.workload = "web";
    identity.image = image;
    builder_.Tick(kHourMs);
  }
  EXPECT_EQ(Answer()["workloads"][0]["after"]["title"], "new");
}

TEST_F(Comparing, TwoWindowsServeWhereTheImageStays) {
  Release("1", 1, 168, 1, 1);
  Release("1", 1, 72, 1, 2);
  EXPECT_THAT(Compare({}).err, HasSubstr("has only one image in this window"));
  for (const Json& answer : {Answer({"--split=2026-03-08T00:00Z"}),
                             Answer({"--window=3d", "--baseline-at=2026-03-06T00:00Z"})}) {
    EXPECT_EQ(answer["differences"][0]["verdict"], "within_spread");
    EXPECT_EQ(answer["differences"][2]["verdict"], "more");
  }
  EXPECT_EQ(Compare({"--split=2020-01-01"}).status, 2);
  EXPECT_EQ(Compare({"--split=1h", "--before=1"}).status, 2);
}

TEST_F(Comparing, ACommandsLastRunIsSetAgainstThoseBeforeIt) {
  Job(100);
  EXPECT_EQ(Compare({"--fail-above=10%"}).status, 1);
  Job(130);
  EXPECT_EQ(Answer()["workloads"][0]["verdict"], "unknown");
  EXPECT_EQ(Compare({"--fail-above=10%"}).status, 3);
  for (const double memory_mib : {90, 120, 110, 135}) Job(memory_mib);
  EXPECT_EQ(Compare({"--fail-above=10%"}).status, 0);
  Job(10, {1});
  Job(200);
  EXPECT_THAT(Compare({}).out, HasSubstr("beyond its own run-to-run spread: peak memory +75%"));
  Job(100, {137, true});
  EXPECT_THAT(Compare({"--fail-above=10%"}).err, HasSubstr("OOM-killed"));
}

}  // namespace

}  // namespace headroom
