#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "schema/model/text.h"
#include "tests/support/history_builder.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* kAwkwardWorkload = "it's \"$(echo a)\" `echo b` \\ #: x\nnext\x1b[2J";

class AdviseOutput : public testing::Test {
 protected:
  AdviseOutput() {
    HistoryBuilder builder(file_);
    for (const char* name : {"web-1", "web-2"}) {
      HistoryBuilder::Run& run = builder.Start(name, {{"container", "nginx"}});
      run.identity.workload = "shop/web";
      run.identity.cgroup = std::string("system.slice/") + name + ".service";
      run.limits = {.memory_bytes = Limit::Own(4 * kGiB), .cpu_cores = Limit::Own(1)};
      run.limits.requests.cpu_cores = 0.2;
      run.values = {{Metric::kMemory, 1000 * kMiB},
                    {Metric::kCpu, 0.25},
                    {Metric::kCpuPeriods, 100},
                    {Metric::kCpuThrottledPeriods, 20}};
    }
    builder.Start(kAwkwardWorkload);
    builder.TickFor(11 * kHourMs, kHourMs);
    builder.Start("newcomer");
    builder.Tick(kHourMs);
  }

  std::string Printed(const std::string& format, const std::string& name = "*") {
    const Finished finished =
        RunProcess(Headroom({"advise", name, "--db", file_, "--format", format}));
    EXPECT_EQ(finished.status, 0) << finished.err;
    return finished.out;
  }

  TempDir folder_;
  std::string file_ = folder_ / "history.db";
};

TEST_F(AdviseOutput, JsonHasTheAdviceOrNulls) {
  const Json document = HeadroomJson({"advise", "web-1", "newcomer", "--db", file_});
  EXPECT_EQ(document["policy"], "headroom");
  EXPECT_EQ(document["from"], "2026-02-15T12:00:00Z");
  const Json& newcomer = document["workloads"].at(0);
  for (const char* key :
       {"memory_limit_bytes", "memory_request_bytes", "cpu_request_cores", "backtest"}) {
    EXPECT_TRUE(newcomer.at(key).is_null()) << key;
  }
  const Json& web = document["workloads"].at(1);
  EXPECT_EQ(web["workload"], "shop/web");
  EXPECT_EQ(web["memory_limit_bytes"], 1150 * kMiB);
  EXPECT_EQ(web["current_memory_limit_bytes"], 4 * kGiB);
  EXPECT_EQ(web["replicas"], 2);
  EXPECT_EQ(web["backtest"]["judged_from"], "2026-03-01T08:00:00Z");
  EXPECT_EQ(web["backtest"]["memory_exceeded_days"], 0);
}

TEST_F(AdviseOutput, TheTableFitsAndGivesEachReason) {
  const std::string table = Printed("table");
  EXPECT_THAT(table, testing::ContainsRegex("shop/web x2 +4Gi -> 1.12Gi +- -> 1000Mi"));
  EXPECT_THAT(table, HasSubstr("\n  too little data: seen for 1h, and 3h are needed\n"));
  EXPECT_THAT(table, Not(HasSubstr("\x1b")));
  for (std::string_view lines = table; !lines.empty();) {
    EXPECT_LE(DisplayWidth(TakeUntil(lines, '\n')), 100);
  }
}

TEST_F(AdviseOutput, CsvSpreadsOutTheBacktest) {
  const std::string csv = Printed("csv", "web-1");
  EXPECT_THAT(csv,
              StartsWith("workload,memory_limit_bytes,memory_request_bytes,cpu_request_cores"));
  EXPECT_THAT(csv, HasSubstr(",memory_exceeded_days,"));
  EXPECT_THAT(csv, HasSubstr("\nshop/web,1205862400,1048576000,0.375,1.5,"));
}

TEST_F(AdviseOutput, PrintsTheChangeForEachTool) {
  EXPECT_THAT(Printed("kubernetes", "web-1"),
              EndsWith("\nname: \"nginx\"\nresources:\n  requests:\n    cpu: 375m\n"
                       "    memory: 1000Mi\n  limits:\n    cpu: 1500m\n    memory: 1150Mi\n"));
  EXPECT_THAT(Printed("docker", "web-1"),
              EndsWith("\ndocker update --memory 1150m --memory-swap 2300m --memory-reservation "
                       "1000m --cpu-shares 384 --cpus 1.5 -- 'web-1' 'web-2'\n"));
  EXPECT_THAT(Printed("systemd", "web-1"),
              EndsWith("\nsystemctl set-property -- 'web-2.service' MemoryMax=1150M "
                       "MemoryLow=1000M CPUWeight=38 CPUQuota=150%\n"));
  EXPECT_THAT(Printed("sbatch", "web-1"),
              EndsWith("\n#SBATCH --mem=1150M\n#SBATCH --cpus-per-task=1\n"));
}

// The last line of the change for one container that uses 2.5 cores, and is throttled.
std::string LastLineOfChange(const std::string& format, const Identity& identity, double cpus) {
  const TempDir folder;
  {
    HistoryBuilder builder(folder / "a.db");
    builder.capacity.total_cpu_cores = 4;
    HistoryBuilder::Run& run = builder.Start("app", identity.labels);
    run.identity.runtime = identity.runtime;
    run.identity.cgroup = identity.cgroup;
    run.limits.cpu_cores = Limit::Own(cpus);
    run.values.insert({{Metric::kCpuPeriods, 100}, {Metric::kCpuThrottledPeriods, 20}});
    run.values[Metric::kCpu] = 2.5;
    builder.TickFor(4 * kHourMs, kHourMs);
  }
  std::string text =
      RunProcess(Headroom({"advise", "--db", folder / "a.db", "--format", format})).out;
  text.pop_back();
  return text.substr(text.rfind('\n') + 1);
}

TEST(AdviseChange, FitsTheHostTheUsersManagerAndSlurmsTasks) {
  EXPECT_THAT(LastLineOfChange("docker", {}, 3), EndsWith(" --cpus 4 -- 'app'"));
  EXPECT_THAT(LastLineOfChange("docker", {.labels = {{"cpu_option", "cpu-quota"}}}, 3),
              EndsWith(" --cpu-period 100000 --cpu-quota 400000 -- 'app'"));
  EXPECT_THAT(
      LastLineOfChange(
          "systemd",
          {.cgroup = "user.slice/user-1000.slice/user@1000.service/session.slice/dbus.service",
           .labels = {{"user", "alice"}}},
          3),
      StartsWith("systemctl --user --machine 'alice@' set-property -- 'dbus.service' "));
  EXPECT_EQ(LastLineOfChange("sbatch", {.runtime = "slurm", .labels = {{"cpus_per_task", "1"}}}, 4),
            "#SBATCH --cpus-per-task=1");
  EXPECT_EQ(LastLineOfChange("sbatch", {.runtime = "slurm", .labels = {{"cpus_per_task", "4"}}}, 4),
            "#SBATCH --cpus-per-task=3");
  EXPECT_EQ(LastLineOfChange("sbatch", {.runtime = "slurm"}, 4), "##SBATCH --cpus-per-task=3");
}

TEST(AdviseChange, WithoutTheApiServerAnOwnersKindIsAGuessAndOldContainersAreLeftOut) {
  const TempDir folder;
  {
    HistoryBuilder builder(folder / "a.db");
    const auto start = [&](const std::string& owner, const std::string& pod,
                           const std::string& container) {
      builder
          .Start(pod + container, {{"namespace", "shop"},
                                   {"pod", pod},
                                   {"container", container},
                                   {"cluster", "prod"},
                                   {"qos", "Burstable"}})
          .identity.workload = fmt::format("shop/{}/{}", owner, container);
    };
    start("api", "api-5f6b7c8d9-bcdfg", "removed");
    builder.TickFor(4 * kHourMs, kHourMs);
    builder.Stop("api-5f6b7c8d9-bcdfgremoved");
    start("api", "api-7d9c5b6f4-x2k8p", "app");
    start("db", "db-0", "app");
    start("agent", "agent-x2k8p", "app");
    start("backup", "backup-29512345-x2k8p", "app");
    start("etcd", "etcd-node1", "app");
    builder.TickFor(4 * kHourMs, kHourMs);
  }
  const std::string text =
      RunProcess(Headroom({"advise", "--db", folder / "a.db", "--format=kubectl"})).out;
  for (const char* owner :
       {"deployment/api", "statefulset/db", "daemonset/agent", "cronjob/backup"}) {
    EXPECT_THAT(text,
                HasSubstr(fmt::format(
                    "name.\nkubectl patch '{}' --context='prod' --namespace='shop' ", owner)));
  }
  EXPECT_THAT(text, HasSubstr("it is a static pod"));
  EXPECT_THAT(text, Not(HasSubstr(R"("name":"removed")")));
}

TEST_F(AdviseOutput, TooLittleDataIsOnlyAComment) {
  for (const char* format : {"kubernetes", "docker", "systemd", "sbatch"}) {
    EXPECT_EQ(Printed(format, "newcomer"),
              "# newcomer: too little data: seen for 1h, and 3h are needed\n");
  }
}

TEST_F(AdviseOutput, ANameStaysOneWordInTheShellAndOneScalarInYaml) {
  // Shell functions stand in for the tools, and print the argument after "--".
  const std::string stand_ins =
      R"(name() { while [ "$1" != -- ]; do shift; done; printf '%s' "$2"; })"
      "\ndocker() { name \"$@\"; }\nsystemctl() { name \"$@\"; }\n";
  for (const char* format : {"docker", "systemd"}) {
    const Finished shell = RunProcess({"sh", "-c", stand_ins + Printed(format, "it*")});
    EXPECT_EQ(shell.out, Printable(kAwkwardWorkload));
    EXPECT_EQ(shell.err, "");
  }
  EXPECT_THAT(Printed("kubernetes", "it*"),
              HasSubstr(R"(name: "it's \"$(echo a)\" `echo b` \\ #: x\\x0anext\\x1b[2J")"));
}

TEST_F(AdviseOutput, AnUnknownPolicyOrFormatIsWrongUsageThatListsTheChoices) {
  const Finished policy = RunProcess(Headroom({"advise", "--db", file_, "--policy", "best"}));
  EXPECT_EQ(policy.status, 2);
  EXPECT_THAT(policy.err, HasSubstr("krr"));
  const Finished format = RunProcess(Headroom({"advise", "--db", file_, "--format", "helm"}));
  EXPECT_EQ(format.status, 2);
  EXPECT_THAT(format.err, HasSubstr("sbatch"));
}

}  // namespace
}  // namespace headroom
