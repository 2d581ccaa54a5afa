// OOM kills as the kernel's log tells of them.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/fake_kernel_log.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

using testing::HasSubstr;

class LoggedKills : public testing::Test, public FakeRecorder {
 protected:
  LoggedKills() { host.Cgroup("lab", {{"memory.events", "oom_kill 0\n"}}); }

  void AddLimited(const std::string& path, int64_t limit_mib = 64, int64_t used_mib = 1) {
    host.AddV2Cgroup(path, {{"memory.max", std::to_string(limit_mib * kMiB)},
                            {"memory.current", std::to_string(used_mib * kMiB)}});
  }
  void Count(const std::string& path, int kills) {
    host.Cgroup(path, {{"memory.events", fmt::format("oom_kill {}\n", kills)}});
  }
  // Counters that the log has not explained are given a tick more.
  void Settle() {
    for (int tick = 0; tick < 3; ++tick) Tick();
  }
  [[nodiscard]] std::string Kills() const {
    return Sql(
        "select name, detail ->> 'kills', detail ->> 'limit', detail ->> 'evidence',"
        " detail ->> '$.victim.name' from events where kind = 'oom_kill' order by unix_ms, name");
  }
  [[nodiscard]] std::string Endings() const {
    return Sql(
        "select name, end_reason, end_inferred, oom_kills from containers order by 1, started");
  }

  FakeKernelLog log{*this};
};

TEST_F(LoggedKills, TheNamedOneIsBlamedAndNotTheFullest) {
  AddLimited("lab/healthy", 50, 40);
  AddLimited("lab/greedy", 50, 1);
  Settle();
  log.Report({"lab/greedy", "lab/greedy", 50});
  Count("lab", 1);
  host.RemoveCgroup("lab/healthy");
  host.RemoveCgroup("lab/greedy");
  Settle();
  EXPECT_EQ(Kills(), "greedy|1|own|kernel_log|hog");
  EXPECT_EQ(Endings(), "greedy|oom_killed|0|1\nhealthy|unknown|0|0");
}

TEST_F(LoggedKills, APodsLimitIsItsOnlyContainersEvenIfThatOnesCouldNotBeRead) {
  const std::string pod = "kubepods/burstable/pod0b5e3f0c-6d1a-4c57-9a0e-3f6b1c2d4e5f";
  const std::string main = pod + "/" + std::string(64, 'a');
  AddLimited(pod, 32);
  host.AddV2Cgroup(main, {{"memory.max", "max"}});
  Settle();
  log.Report({main, pod, 32});
  Settle();
  AddLimited(pod + "/" + std::string(64, 'b'), 8);
  Settle();
  log.Report({main, pod, 32});
  Settle();
  EXPECT_EQ(Sql("select detail ->> 'limit' from events where kind = 'oom_kill' order by unix_ms"),
            "own\nparent");
}

TEST_F(LoggedKills, AGroupKillIsOneDeathWithItsVictimAndLargestTasks) {
  AddLimited("lab/a");
  Settle();
  log.Report({.cgroup = "lab/a",
              .limit_cgroup = "lab/a",
              .tasks = {{"resizer", 903, 48}, {"sh", 901, 1}, {"web, (v2)", 902, 15}},
              .takes_group = true});
  Count("lab", 4);
  Count("lab/a", 4);
  Tick();
  host.RemoveCgroup("lab/a");
  Settle();
  EXPECT_EQ(Sql("select detail ->> 'victim', detail ->> 'processes', detail ->> '$.tasks[1].name'"
                " from events where kind = 'oom_kill'"),
            R"({"name":"resizer","pid":903,"rss_bytes":50331648}|3|web, (v2))");
  EXPECT_EQ(Endings(), "a|oom_killed|0|1");
  const std::string why = RunProcess(Headroom({"why", "a", "--db", file()})).out;
  EXPECT_THAT(why, HasSubstr("resizer"));
  EXPECT_THAT(why, HasSubstr("The largest processes"));
}

TEST_F(LoggedKills, AParentsLimitIsItsOwnOnlyWhenTheyAreEqual) {
  for (const char* name : {"lab/equal", "lab/higher", "lab/on-full-host"}) AddLimited(name);
  Settle();
  log.Report({"lab/equal", "lab", 64});
  log.Report({"lab/higher", "lab", 48, {{"hog", 901, 40}}});
  log.Report({"lab/on-full-host", "", 0, {{"hog", 902, 40}}});
  Settle();
  EXPECT_EQ(Kills(),
            "equal|1|own|kernel_log|hog\nhigher|1|parent|kernel_log|hog\n"
            "on-full-host|1|host|kernel_log|hog");
}

TEST_F(LoggedKills, EachDeathBeforeTheFirstSampleIsARun) {
  AddLimited("lab/other");
  Settle();
  for (const int pid : {900, 901}) log.Report({"lab/boom", "lab/boom", 32, {{"hog", pid, 31}}});
  Count("lab", 2);
  Settle();
  EXPECT_EQ(Kills(), "boom|1|own|kernel_log|hog\nboom|1|own|kernel_log|hog");
  EXPECT_EQ(Endings(), "boom|oom_killed|0|1\nboom|oom_killed|0|1\nother||0|0");
  EXPECT_THAT(RunProcess(Headroom({"status", "--db", file()})).out, HasSubstr("never sampled"));
  EXPECT_THAT(RunProcess(Headroom({"why", "boom", "--db", file()})).out,
              HasSubstr("It had 1 restart"));
  const Json advice = HeadroomJson({"advise", "boom", "--db", file()})["workloads"][0];
  EXPECT_EQ(advice["memory_limit_bytes"], 48 * kMiB) << advice;
}

TEST_F(LoggedKills, ARestartRepeatsNoKillAndPicksUpThoseItMissed) {
  AddLimited("lab/early");
  AddLimited("lab/late");
  Settle();
  log.Report({"lab/early", "lab/early"});
  host.RemoveCgroup("lab/early");
  Count("lab", 1);
  Settle();
  Restart();
  clock.Advance(kMinuteMs);
  log.Report({"lab/late", "lab/late", 64, {{"other", 901, 60}}});
  host.RemoveCgroup("lab/late");
  Count("lab", 2);
  for (int restart = 0; restart < 2; ++restart) {
    Settle();
    EXPECT_EQ(Kills(), "early|1|own|kernel_log|hog\nlate|1|own|kernel_log|other");
    EXPECT_EQ(Endings(), "early|oom_killed|0|1\nlate|oom_killed|0|1");
    Restart();
  }
}

TEST_F(LoggedKills, TheCounterStandsInForRateLimitedOrOverwrittenLines) {
  AddLimited("lab/a");
  Settle();
  log.Report({.cgroup = "lab/a", .limit_cgroup = "lab/a", .is_rate_limited = true});
  host.Cgroup("lab/a", {{"memory.events", "oom 1\noom_kill 1\n"}});
  Count("lab", 1);
  Settle();
  EXPECT_EQ(Kills(), "a|1|own|own_counter|hog");
  log.Overwrite();
  host.Cgroup("lab/a", {{"memory.events", "oom 2\noom_kill 2\n"}});
  Count("lab", 2);
  Settle();
  EXPECT_EQ(Kills(), "a|1|own|own_counter|hog\na|1|own|own_counter|");
  EXPECT_EQ(Sql("select oom_kills from containers"), "2");
}

TEST_F(LoggedKills, OnlyTheKernelIsBelievedAndOnlyKillsAreKept) {
  AddLimited("lab/a");
  Settle();
  log.Say("usb 1-1: SerialNumber: hunter2");
  log.Say(
      "oom-kill:constraint=CONSTRAINT_MEMCG,oom_memcg=/lab/a,task_memcg=/lab/a,task=x,pid=9,uid=0",
      14);
  log.Say("Memory cgroup out of memory: Killed process 9 (x) total-vm:1kB, anon-rss:1kB", 11);
  Settle();
  EXPECT_EQ(Kills(), "");
  EXPECT_EQ((ReadFile(file()) + ReadFile(file() + "-wal")).find("hunter2"), std::string::npos);
}

TEST_F(LoggedKills, WithoutTheLogAPickAmongSeveralIsCalledAGuessAndAdvisesNothing) {
  host.Remove("dev/kmsg");
  AddLimited("lab/healthy", 50, 40);
  AddLimited("lab/greedy", 50, 1);
  Settle();
  Count("lab", 1);
  host.RemoveCgroup("lab/healthy");
  host.RemoveCgroup("lab/greedy");
  Settle();
  for (const char* command : {"status", "events", "why", "report"}) {
    std::vector<std::string> words{command, "--db", file()};
    if (words.front() == "why") words.emplace_back("healthy");
    EXPECT_THAT(RunProcess(Headroom(words)).out, HasSubstr("guess")) << command;
  }
  EXPECT_EQ(HeadroomJson({"status", "healthy", "--db", file()})["containers"][0]["end_inferred"],
            true);
  const Json advice = HeadroomJson({"advise", "healthy", "--db", file()})["workloads"][0];
  EXPECT_EQ(advice.at("memory_limit_bytes"), nullptr) << advice;
}

}  // namespace
}  // namespace headroom
