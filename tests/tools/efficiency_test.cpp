#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "schema/model/text.h"
#include "tests/support/history_builder.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class EfficiencyOfJobs : public testing::Test {
 protected:
  EfficiencyOfJobs() {
    HistoryBuilder builder(file_);
    const auto submit = [&](const char* name, const char* user, double cpus, double cores,
                            double used_gib) {
      HistoryBuilder::Run& run = builder.Start(name, {{"user", user}});
      run.identity.runtime = "slurm";
      run.limits = {.memory_bytes = Limit::Own(8 * kGiB), .requests = {8 * kGiB, cpus}};
      run.values = {{Metric::kCpu, cores}, {Metric::kMemory, used_gib * kGiB}};
    };
    submit("serial", "alice", 4, 1, 2);
    builder.TickFor(kHourMs, 10 * kMinuteMs);
    builder["serial"].values[Metric::kMemory] = kGiB;
    submit("greedy", "bob", 2, 2, 7);
    submit("broken", "bob", 2, 1, 1);
    submit("running", "bob", 1, 1, 1);
    builder.TickFor(kHourMs, 10 * kMinuteMs);
    builder["serial"].ending = Ending{0};
    builder["greedy"].ending = Ending{137, true};
    builder["broken"].ending = Ending{1};
    builder.TickFor(20 * kMinuteMs, 10 * kMinuteMs);
  }

  Json RunNamed(const std::string& name, const std::string& window = "30d") {
    return HeadroomJson({"efficiency", name, "--db", file_, "--window", window})["runs"].at(0);
  }

  TempDir folder_;
  std::string file_ = folder_ / "a.db";
};

TEST_F(EfficiencyOfJobs, ARunIsJudgedOverItsWholeLifeWhateverTheWindow) {
  for (const char* window : {"30d", "30m"}) {
    const Json run = RunNamed("serial", window);
    EXPECT_EQ(run["end_reason"], "completed");
    EXPECT_EQ(run["wall_s"], 7200);
    EXPECT_EQ(run["cpu_core_seconds"], 7200);
    EXPECT_EQ(run["cpu_efficiency_ratio"], 0.25);
    EXPECT_EQ(run["memory_efficiency_ratio"], 0.25);
    EXPECT_EQ(run["advised_cpu_cores"], 1);
    EXPECT_EQ(run["advised_memory_bytes"], 3 * kGiB);
  }
}

TEST_F(EfficiencyOfJobs, AKilledRunIsToldToAskForMoreAndAFailedOneNothing) {
  EXPECT_EQ(RunNamed("greedy")["advised_memory_bytes"], 12 * kGiB);
  EXPECT_EQ(RunNamed("broken")["advised_memory_bytes"], nullptr);
  EXPECT_EQ(RunNamed("broken")["advice_reason"], "it did not complete");
  EXPECT_THAT(RunProcess(Headroom({"efficiency", "--db", file_})).out,
              ContainsRegex("serial +completed +2h +1 of 4 +25% +2Gi of 8Gi +25% +1 CPU, 3Gi"));
  EXPECT_THAT(RunProcess(Headroom({"efficiency", "running", "--db", file_})).err,
              HasSubstr("still run"));
}

TEST(EfficiencyOfAKilledRun, ItsPeakIsTheVictimsMemoryButNeverAboveItsLimit) {
  const TempDir folder;
  HistoryBuilder builder(folder / "a.db");
  // The builder's victim has 100Mi.
  const std::map<std::string, double> limits_mib{{"roomy", 128}, {"tight", 64}};
  for (const auto& [name, limit_mib] : limits_mib) {
    HistoryBuilder::Run& run = builder.Start(name);
    run.limits.memory_bytes = Limit::Own(limit_mib * kMiB);
    run.values[Metric::kMemory] = 32 * kMiB;
    builder.TickFor(kMinuteMs);
    builder.TickWithOomKill(name, true);
  }
  const auto peak_bytes = [&](const char* name) {
    return HeadroomJson(
        {"efficiency", name, "--db", folder / "a.db"})["runs"][0]["memory_bytes_max"];
  };
  EXPECT_EQ(peak_bytes("roomy"), 100 * kMiB);
  EXPECT_EQ(peak_bytes("tight"), 64 * kMiB);
}

TEST_F(EfficiencyOfJobs, UsersComeInOrderOfIdleCoreHours) {
  const Json answer = HeadroomJson({"efficiency", "--by", "user", "--db", file_});
  EXPECT_EQ(answer["groups"][0]["key"], "alice");
  const Json& bob = answer["groups"][1];
  EXPECT_EQ(Json({bob["runs"], bob["oom_killed_runs"], bob["cpu_efficiency_ratio"],
                  bob["memory_efficiency_ratio"]}),
            Json({2, 1, 0.75, 0.5}));
  EXPECT_EQ(answer["total"]["allocated_core_hours"], 12);
  EXPECT_THAT(RunProcess(Headroom({"efficiency", "--by=user", "--format=csv", "--db", file_})).out,
              HasSubstr("\nalice,1,0,0,7200,8,2,0.25,"));
}

}  // namespace

}  // namespace headroom
