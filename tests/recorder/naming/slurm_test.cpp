#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "recorder/naming/slurm_hosts.h"
#include "recorder/naming/slurm_job.h"
#include "schema/model/error.h"
#include "schema/model/text.h"
#include "tests/support/naming_recorder.h"

namespace headroom {
namespace {

constexpr const char* kSacctHeader =
    "JobID|JobIDRaw|JobName|User|Account|Partition|State|ExitCode|NodeList|AllocTRES\n";

TEST(SlurmListings, EverySourceGivesTheSameJob) {
  const std::string sacct = std::string(kSacctHeader) +
                            "12_2|14|a b|c=d|alice|physics|long|FAILED|3:0|n1|cpu=2\n"
                            "12_2.batch|14.batch|batch||physics||FAILED|3:0|n1|cpu=2\n";
  const std::string log =
      "JobId=14 UserId=alice(1000) GroupId=alice(1000) Name=a b|c=d JobState=FAILED Partition=long"
      " NodeList=n1 Tres=cpu=2 Account=physics ArrayJobId=12 ArrayTaskId=2 ExitCode=3:0\n";
  const std::string scontrol =
      "JobId=14 ArrayJobId=12 ArrayTaskId=2 JobName=a b|c=d\n   UserId=alice(1000) "
      "Account=physics\n"
      "   JobState=FAILED ExitCode=3:0\n   Partition=long\n   NodeList=n1\n   TRES=cpu=2\n";
  const std::vector<SlurmRecord> expected{{"14", "", "a b|c=d", "alice", "physics", "long", "12",
                                           "2", "FAILED", "3:0", "", "", "n1", "cpu=2"}};
  for (const std::string& text : {sacct, log, scontrol}) {
    EXPECT_EQ(ParseSlurmListing(text), expected) << text;
    EXPECT_EQ(ParseSlurmListing("\xEF\xBB\xBF" + ReplaceAll(text, "\n", "\r\n")), expected) << text;
  }
}

TEST(SlurmListings, ScontrolTellsTheCpusOfEachTask) {
  const std::vector<SlurmRecord> jobs =
      ParseSlurmListing("JobId=14 JobName=a\n   NumNodes=1 NumCPUs=8 NumTasks=2 CPUs/Task=4\n");
  EXPECT_EQ(LabelsOfSlurmJob(jobs.at(0)).at("cpus_per_task"), "4");
}

TEST(SlurmListings, TheOrderOfColumnsMakesNoDifference) {
  const std::vector<SlurmRecord> jobs =
      ParseSlurmListing("User|JobName|JobIDRaw|JobID\nalice|sweep|1240|1235_2\n");
  EXPECT_EQ(jobs, ParseSlurmListing("JobID|JobIDRaw|JobName|User\n1235_2|1240|sweep|alice\n"));
  EXPECT_EQ(jobs.at(0).array_task_id, "2");
}

TEST(SlurmListings, WhatCannotBeReadIsRefusedWithItsCause) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"JOBID PARTITION NAME\n14 long a\n", "no | between columns"},
           {"JobID|State\n14|FAILED\n", "no column JobName"},
           {"JobID|JobName|User\n12_2|a|alice\n", "add JobIDRaw"},
           {std::string("\xFF\xFEJ\0o\0", 6), "not UTF-8"}}) {
    const auto parse = [&listing = text] { ParseSlurmListing(listing); };
    EXPECT_THAT(parse, testing::ThrowsMessage<Error>(testing::HasSubstr(cause)));
  }
}

TEST(SlurmListings, AHostListKeepsItsPadding) {
  for (const char* host : {"n01", "n04", "n07", "gpu", "r2n10"}) {
    EXPECT_TRUE(HostListHas("n[01-04,07],gpu,r[1-2]n[9-10]", host)) << host;
  }
  for (const char* host : {"n1", "n05", "n010", "gpu1", "r3n9", ""}) {
    EXPECT_FALSE(HostListHas("n[01-04,07],gpu,r[1-2]n[9-10]", host)) << host;
  }
}

class SlurmThread : public NamingRecorder {
 protected:
  SlurmThread() {
    options.naming.slurm_jobs = host / "jobs";
    host.Write("jobs", kSacctHeader);
  }
  static std::string JobCgroup(int job) {
    return fmt::format("system.slice/slurmstepd.scope/job_{}", job);
  }
};

TEST_F(SlurmThread, AnEndingThatComesLateIsFilledInAndItsTaskIsFound) {
  for (const int job : {14, 15, 16, 17}) host.AddV2Cgroup(JobCgroup(job));
  Tick();
  for (const int job : {14, 15, 16, 17}) host.RemoveCgroup(JobCgroup(job));
  for (int minute = 0; minute < 5; ++minute) Tick(kMinuteMs);
  host.Write("jobs", std::string(kSacctHeader) +
                         "12_2|14|sweep|alice|physics|long|FAILED|3:0||\n"
                         "12_3|15|sweep|alice|physics|long|COMPLETED|0:0||\n"
                         "16|16|train|alice|physics|long|TIMEOUT|0:0||\n"
                         "17|17|train|bob|physics|long|CANCELLED by 1000|0:15||\n");
  ASSERT_TRUE(Becomes("select name, workload, exit_code, end_reason from containers order by 1",
                      "job_14|alice/sweep|3|failed\njob_15|alice/sweep|0|completed\n"
                      "job_16|alice/train||timed_out\njob_17|bob/train|143|cancelled"));
  EXPECT_EQ(HeadroomJson({"why", "12_2", "--db", file()})["container"]["name"], "job_14");
  EXPECT_THAT(RunProcess(Headroom({"why", "16", "--db", file()})).out,
              testing::HasSubstr("timed out"));
}

}  // namespace
}  // namespace headroom
