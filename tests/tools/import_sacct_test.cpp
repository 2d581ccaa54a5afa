#include <fmt/core.h>

#include "recorder/naming/slurm_hosts.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tests/tools/import_fixture.h"

namespace headroom {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ImportSacctListing : public ImportFixture {
 protected:
  static constexpr const char* kHeader =
      "JobID|JobName|User|State|ExitCode|Start|End|NodeList|NTasks|AllocTRES|TotalCPU|MaxRSS\n";

  // A job of 4 CPUs and 8G that runs from 10:30 to 12:30, with its batch step.
  static std::string Job(const std::string& id, const std::string& state = "COMPLETED|0:0",
                         int day = 1) {
    const std::string life = fmt::format("2026-03-{0:02}T10:30:00|2026-03-{0:02}T12:30:00", day);
    return fmt::format(
        "{0}|align|alice|{1}|{2}|n1||billing=4,cpu=4,mem=8G,node=1|04:00:00|\n"
        "{0}.batch|batch||{1}|{2}|n1|1|cpu=4,mem=8G,node=1|04:00:00|2097152K\n",
        id, state, life);
  }
  std::string Load(const std::string& text, const std::string& db = "a.db",
                   const std::string& zone = "UTC") {
    return Import(db, {Saved(text), "--from", "sacct", "--zone", zone});
  }
  std::string Refusal(const std::string& text) {
    const Finished finished = TryImport("refused.db", {Saved(text), "--from", "sacct"});
    EXPECT_EQ(finished.status, 1);
    return finished.err;
  }
  Json Ask(Words words) {
    words.insert(words.end(), {"--db", dir_ / "a.db"});
    return HeadroomJson(words);
  }
};

TEST_F(ImportSacctListing, AJobHasItsMeanCpuAndItsPeakButNoMeanMemory) {
  Load(kHeader + Job("501"));
  const Json run = Ask({"efficiency"})["runs"].at(0);
  EXPECT_EQ(run["name"], "job_501");
  EXPECT_EQ(run["workload"], "alice/align");
  EXPECT_EQ(run["wall_s"], 7200);
  EXPECT_EQ(run["cpu_efficiency_ratio"], 0.5);
  EXPECT_EQ(run["memory_bytes_max"], 2 * kGiB);
  EXPECT_EQ(run["memory_efficiency_ratio"], 0.25);
  EXPECT_EQ(
      Sql("a.db", "SELECT time, cpu_core_seconds, memory_bytes_mean FROM samples_1h"),
      "2026-03-01 11:00:00|3600.0|\n2026-03-01 12:00:00|7200.0|\n2026-03-01 13:00:00|3600.0|");
  const Json held = Ask({"allocations", "--at", "2026-03-01T11:10:00Z"})["total"];
  EXPECT_EQ(held["allocated_vcores"], 4);
  EXPECT_EQ(held["allocated_memory_bytes"], 8 * kGiB);
  ExpectSound("a.db");
}

TEST_F(ImportSacctListing, AdviceSizesMemoryByThePeaksAndShowsNoMean) {
  Load(kHeader + Job("1") + Job("2", "COMPLETED|0:0", 2) + Job("3", "COMPLETED|0:0", 3));
  constexpr int64_t kPeakAndMarginBytes = 2356 * kMiB;  // 2Gi and 15%.
  EXPECT_EQ(Ask({"efficiency"})["runs"].at(0)["advised_memory_bytes"], kPeakAndMarginBytes);
  const Json advice = Ask({"advise"})["workloads"].at(0);
  EXPECT_EQ(advice["memory_limit_bytes"], kPeakAndMarginBytes);
  EXPECT_THAT(advice.dump(), HasSubstr(R"("memory_bytes_mean":null)"));
}

TEST_F(ImportSacctListing, ItsOtherFormsReadTheSame) {
  const std::string text = kHeader + Job("501") + Job("502");
  Load(text);
  for (const std::string& form : {ReplaceAll(text, "\n", "|\n"), ReplaceAll(text, "|", ";"),
                                  ReplaceAll(text, "JobName", "Job Name"),
                                  "March\r\n" + ReplaceAll(text + text, "\n", "\r\n")}) {
    const std::string db = fmt::format("form{}.db", inputs_);
    Load(form, db);
    EXPECT_EQ(StatusOf(db), StatusOf("a.db")) << form;
  }
  Load(ReplaceAll(text, "align", "\"a|b"), "odd.db");
  EXPECT_EQ(Sql("odd.db", "SELECT DISTINCT workload FROM containers"), "alice/\"a|b");
}

TEST_F(ImportSacctListing, StatesBecomeEndReasonsAndOutOfMemoryIsAKill) {
  Load(kHeader + Job("1", "OUT_OF_MEMORY|0:125") + Job("2", "CANCELLED by 1000|0:0") +
       Job("3", "TIMEOUT|0:0") + Job("4", "FAILED|3:0") + Job("5", "FAILED|1:0") +
       "5.0|a||OUT_OF_MEMORY|0:125|2026-03-01T11:00:00|2026-03-01T12:00:00|n1|1||00:01.5|8G\n");
  EXPECT_EQ(Sql("a.db", "SELECT name, end_reason, exit_code FROM containers ORDER BY 1"),
            "job_1|oom_killed|\njob_2|cancelled|\njob_3|timed_out|\njob_4|failed|3\n"
            "job_5|oom_killed|1");
  const Json killed = Ask({"efficiency", "1"})["runs"].at(0);
  EXPECT_EQ(killed["oom_kills"], 1);
  EXPECT_EQ(killed["advised_memory_bytes"], 12 * kGiB);
}

TEST_F(ImportSacctListing, ThePeakCountsEveryTaskOfANodeAndStepsThatRunTogether) {
  const auto peak_gib = [&](const std::string& nodes, const std::string& steps) {
    const std::string db = fmt::format("peak{}.db", inputs_);
    Load(fmt::format("JobID|State|Start|End|NodeList|NTasks|ReqMem|MaxRSS|TRESUsageInTot\n"
                     "1|COMPLETED|1000|2000|{}||16Gn||\n1.batch|COMPLETED|1000|2000|a|1||1G|\n{}",
                     nodes, steps),
         db);
    return Sql(db, "SELECT group_concat(memory_peak_bytes / 1073741824) FROM samples");
  };
  const std::string first = "1.0|COMPLETED|1000|1500|a|1||3G|\n";
  EXPECT_EQ(peak_gib("a", "1.0|COMPLETED|1000|2000|a|4||2G|\n"), "8.0");
  EXPECT_EQ(peak_gib("a", "1.0|COMPLETED|1000|2000|a|4||2G|cpu=00:01:00,mem=5G\n"), "5.0");
  EXPECT_EQ(peak_gib("a", "1.0|COMPLETED|1000|2000|a|4||9G|\n"), "16.0");
  EXPECT_EQ(peak_gib("a,b", "1.0|COMPLETED|1000|2000|a,b|4||5G|mem=8G\n"), "6.0,6.0");
  EXPECT_EQ(peak_gib("a", first + "1.1|COMPLETED|1500|2000|a|1||2G|\n"), "3.0");
  EXPECT_EQ(peak_gib("a", first + "1.1|COMPLETED|1400|2000|a|1||2G|\n"), "5.0");
}

TEST_F(ImportSacctListing, AJobIsSharedAmongItsNodesWhicheverWayItAskedForMemory) {
  std::string text = "JobID|State|End|Elapsed|NodeList|AllocCPUS|ReqMem|TotalCPU\n";
  int id = 0;
  for (const char* memory : {"1Gc", "4096Mn", "8G", "0?"}) {
    text += fmt::format("{}|COMPLETED|2026-03-01T00:00:00|40-00:00:00|n[09-10]|8|{}|80-00:00:00\n",
                        ++id, memory);
  }
  Load(text);
  EXPECT_EQ(Sql("a.db",
                "SELECT node, count(*), sum(allocated_vcores), sum(allocated_memory_bytes) >> 30"
                " FROM limits GROUP BY 1"),
            "n09|4|16.0|12\nn10|4|16.0|12");
  EXPECT_EQ(Sql("a.db", "SELECT DISTINCT cpu_cores FROM samples"), "1.0");
  EXPECT_THAT(RunProcess(Headroom({"efficiency", "1", "--db", dir_ / "a.db"})).out,
              HasSubstr("job_1 on n09"));
}

TEST_F(ImportSacctListing, ArrayTasksAreNamedAsTheRecorderNamesThem) {
  Load(
      "JobID|JobIDRaw|State|Start|End|NCPUS\n70_2|72|COMPLETED|1000|2000|1\n"
      "70_2.batch|72.batch|COMPLETED|1000|2000|1\n" +
      std::string("70_[3-9%2]|70|PENDING|Unknown|Unknown|1\n"));
  Load(kHeader + Job("80_1") + Job("90+1"));
  EXPECT_EQ(Sql("a.db", "SELECT name, labels ->> 'array_task' FROM containers ORDER BY 1"),
            "job_72|70_2\njob_80_1|80_1\njob_90+1|");
}

TEST_F(ImportSacctListing, AJobIsAddedOnceItHasEndedAndEachRequeueIsARun) {
  const std::string first = kHeader + Job("1", "REQUEUED|0:0");
  const std::string said =
      Load(first + "1|align|alice|RUNNING|0:0|2026-03-02T10:30:00|Unknown|n1||cpu=4|00:00:00|\n" +
           "2|align|alice|CANCELLED by 7|0:0|None|2026-03-02T10:30:00|None assigned|||00:00:00|\n");
  EXPECT_THAT(said, HasSubstr("have not ended (1 RUNNING)"));
  EXPECT_THAT(said, HasSubstr("1 job that never ran"));
  EXPECT_THAT(Load(first + Job("1", "COMPLETED|0:0", 2)), HasSubstr("3 already there"));
  EXPECT_EQ(Sql("a.db", "SELECT end_reason, cpu_core_seconds FROM containers ORDER BY started"),
            "cancelled|14400.0\ncompleted|14400.0");
}

TEST_F(ImportSacctListing, CpuThatWasNotMeasuredIsUnknown) {
  EXPECT_THAT(Load("JobID|State|Start|End|NCPUS|TotalCPU|MaxRSS\n1|COMPLETED|10|10|2|00:00:00|\n"),
              HasSubstr("no use is known of 1 job"));
  EXPECT_EQ(Sql("a.db", "SELECT cpu_cores, memory_peak_bytes, cpu_request_cores FROM samples"),
            "||2.0");
}

TEST_F(ImportSacctListing, TheElapsedTimeSettlesTheHourThatRepeats) {
  Load(
      "JobID|State|Start|End|Elapsed|NCPUS\n"
      "1|COMPLETED|2026-10-25T01:30:00|2026-10-25T02:30:00|01:00:00|1\n"
      "2|COMPLETED|2026-10-25T01:30:00|2026-10-25T02:30:00|02:00:00|1\n"
      "3|COMPLETED|2026-10-25T02:50:00|2026-10-25T02:10:00|00:20:00|1\n",
      "a.db", "Europe/Berlin");
  EXPECT_EQ(Sql("a.db", "SELECT time(started), time(ended) FROM containers ORDER BY name"),
            "23:30:00|00:30:00\n23:30:00|01:30:00\n00:50:00|01:10:00");
}

TEST_F(ImportSacctListing, ARefusalNamesWhatIsMissingAndTheCommand) {
  EXPECT_THAT(Refusal("JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n"),
              HasSubstr("lacks Start, End: save the output of sacct --allusers"));
  EXPECT_THAT(Refusal("JobID|State|Elapsed|MaxRSS\n"), HasSubstr("lacks End:"));
  EXPECT_THAT(Refusal("JobID      State\n------- ---------\n"), HasSubstr("needs --parsable2"));
  EXPECT_THAT(Refusal(kHeader + ReplaceAll(Job("1"), "2097152K", "lots")),
              HasSubstr("line 3: MaxRSS 'lots' is not"));
  EXPECT_THAT(Refusal(kHeader + ReplaceAll(Job("1"), "1.batch", "2.batch")),
              HasSubstr("line 3: the step 2.batch is not below"));
  EXPECT_THAT(Refusal(kHeader + Job("1") + "2|cut"), HasSubstr("line 4: 2 cells"));
  EXPECT_THAT(Load("JobID|State|Start|End|NCPUS\n1|COMPLETED|10|20|1\n"),
              HasSubstr("lacks TotalCPU (CPU use), MaxRSS (peak memory), ReqMem"));
}

TEST(SlurmHostList, ExpandsEveryRangeAndRefusesWhatIsMalformedOrTooLong) {
  EXPECT_THAT(ExpandHostList("r[1-2]n[09,10],gpu", 5),
              ElementsAre("r1n09", "r1n10", "r2n09", "r2n10", "gpu"));
  for (const char* bad : {"n[1-6]", "n[2-1]", "n[1", "n[]", "a,,b", "n[x]"}) {
    EXPECT_THAT(ExpandHostList(bad, 5), ElementsAre()) << bad;
  }
}

}  // namespace
}  // namespace headroom
