#include <fcntl.h>

#include <cstdlib>
#include <sstream>

#include "recorder/os/user_name.h"
#include "recorder/os/writer_lock.h"
#include "tests/system/run_scene.h"

namespace headroom {
namespace {

using testing::HasSubstr;

class RunAlone : public RunScene {};

TEST_F(RunAlone, CommandThatEndsBeforeTheFirstTickHasItsExitCodeAndPeak) {
  const Finished run = RunProcess(RunLine(
      {"--interval", "1h"},
      {"/bin/sh", "-c", "dd if=/dev/zero of=/dev/null bs=64M count=1 2>/dev/null; exit 3"}));
  EXPECT_EQ(run.status, 3);
  EXPECT_EQ(Sql("select name, runtime, state, exit_code, memory_basis, pid > 0, samples,"
                " memory_peak_bytes >= 64 << 20, cpu_core_seconds > 0 from containers"),
            "sh|process|exited|3|rss|1|1|1|1");
  EXPECT_EQ(Sql("select labels ->> 'user' from containers"), LoginNameOf(geteuid()));
  EXPECT_EQ(Sql("select count(*) from samples_5m"), "1");
  EXPECT_THAT(run.err, HasSubstr("shared pages once per process; --memory-basis pss"));
}

TEST_F(RunAlone, InputOutputAndArgumentsAreTheCommands) {
  Words words{"sh", "-c", R"(echo in | "$@")", "sh"};
  for (const std::string& word :
       RunLine({}, {"sh", "-c", R"(cat; printf '[%s]' "$@")", "sh", "", "--help", "--", "-x"})) {
    words.push_back(word);
  }
  EXPECT_EQ(RunProcess(words).out, "in\n[][--help][--][-x]");
}

TEST_F(RunAlone, CommandThatCannotStartGivesAShellsStatus) {
  EXPECT_EQ(RunProcess(RunLine({}, {folder / "absent"})).status, 127);
  folder.Write("plain", "");
  const Finished run = RunProcess(RunLine({}, {folder / "plain"}));
  EXPECT_EQ(run.status, 126);
  EXPECT_THAT(run.err, HasSubstr("Permission denied"));
}

TEST_F(RunAlone, WrongUsageStartsNothing) {
  EXPECT_EQ(RunProcess(RunLine({}, {})).status, 2);
  for (const Words& options : std::vector<Words>{{"--interval", "99ms"},
                                                 {"--label", "x"},
                                                 {"--label", "x=" + std::string(300, 'y')},
                                                 {"--memory-basis", "uss"},
                                                 {"--vmem-ratio", "0.5"}}) {
    const Finished run = RunProcess(RunLine(options, {"echo", "started"}));
    EXPECT_EQ(run.status, 2) << options[0];
    EXPECT_EQ(run.out, "");
  }
}

TEST_F(RunAlone, SignalsArePassedOn) {
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGUSR1}) {
    Process run(RunLine({}, Held("echo up >&2")));
    ASSERT_TRUE(Eventually([&] { return run.err().starts_with("up"); }));
    EXPECT_EQ(run.Stop(signal).status, 128 + signal);
  }
  EXPECT_EQ(Sql("select group_concat(exit_code) from containers"), "143,130,129,138");
}

TEST_F(RunAlone, TerminalsInterruptArrivesOnce) {
  if (!HasProgram("perl")) GTEST_SKIP() << "needs perl";
  const Descriptor terminal(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  ASSERT_TRUE(terminal && unlockpt(terminal.get()) == 0);
  Words words{
      "env", "LC_ALL=C", "setsid", "sh", "-c", R"(exec "$@" <"$0")", ptsname(terminal.get())};
  const std::string script = R"($SIG{INT} = sub { print STDERR "int;" }; $SIG{TERM} = sub { exit };
                                print STDERR "up;"; select(undef, undef, undef, 0.05) for 1..1200)";
  for (const std::string& word : RunLine({}, {"perl", "-e", script})) words.push_back(word);
  Process run(words);
  ASSERT_TRUE(Eventually([&] { return run.err() == "up;"; }));
  // Stopped, it cannot pass its copy on so early that the two would merge.
  run.Signal(SIGSTOP);
  ASSERT_EQ(write(terminal.get(), "\3", 1), 1);
  ASSERT_TRUE(Eventually([&] { return run.err() == "up;int;"; }));
  run.Signal(SIGCONT);
  EXPECT_THAT(run.Stop(SIGTERM).err, testing::StartsWith("up;int;headroom:"));
}

TEST_F(RunAlone, CommandStartsWithTheSignalsLimitsAndFilesItWouldHaveHad) {
  const Words setup{"bash", "-c", R"(trap '' HUP CHLD; ulimit -Sn 200; exec "$@")", "bash"};
  for (const Words& probe : std::vector<Words>{
           {"grep", "-E", "^Sig(Blk|Ign)|^Max open", "/proc/self/status", "/proc/self/limits"},
           {"ls", "/proc/self/fd"}}) {
    Words plain = setup;
    Words wrapped = setup;
    plain.insert(plain.end(), probe.begin(), probe.end());
    for (const std::string& word : RunLine({}, probe)) wrapped.push_back(word);
    const Finished run = RunProcess(wrapped);
    EXPECT_EQ(run.status, 0);
    EXPECT_EQ(run.out, RunProcess(plain).out);
  }
}

TEST_F(RunAlone, CpuOfManyShortProcessesAndOrphansIsThatOfGetrusage) {
  // The shell's `times` is getrusage. It reports for the orphans too, whom it cannot wait for.
  const std::string script = R"sh(
    work() { for _ in $(seq 180); do awk 'BEGIN { for (i = 0; i < 200000; i++) n += i }'; done; }
    { ( (work; times) & ); (work & work & work & wait; times); } | cat)sh";
  const Finished run = RunProcess(RunLine({"--interval", "100ms"}, {"bash", "-c", script}));
  double expected_s = 0;
  std::istringstream times(run.out);
  for (std::string word; times >> word;) {
    expected_s += (std::stod(word) * 60) + std::stod(word.substr(word.find('m') + 1));
  }
  ASSERT_GT(expected_s, 0.3);
  EXPECT_NEAR(SqliteNumber(db, "select cpu_core_seconds from containers"), expected_s,
              0.02 * expected_s);
  EXPECT_EQ(Sql("select min(cpu_cores) >= 0, count(*) > 2 from samples"), "1|1");
  EXPECT_LE(SqliteNumber(db, "select max(cpu_cores) from samples"),
            SqliteNumber(db, "select total_cpu_cores from nodes"));
}

TEST_F(RunAlone, VmemLimitIsYarnsToTheByte) {
  for (const auto& [memory, vmem_bytes] : {std::pair("1024M", 2254857728),
                                           {"1536M", 3382286592},
                                           {"2048M", 4509715456},
                                           {"10240M", 22548578304}}) {
    RunProcess(RunLine({"--memory", memory, "--summary", summary_file}, {"true"}));
    EXPECT_EQ(SummaryJson()["limits"]["vmem_limit_bytes"], vmem_bytes);
  }
}

TEST_F(RunAlone, ASmallMemoryLimitWithoutAUnitGetsAWarning) {
  const auto said = [&](const char* size) {
    return RunProcess(RunLine({"--memory", size}, {"true"})).err;
  };
  EXPECT_THAT(said("512"), HasSubstr("--memory 512 means 512 bytes: for mebibytes, write 512Mi"));
  for (const char* size : {"512Ki", "536870912"})
    EXPECT_THAT(said(size), testing::Not(HasSubstr("means")));
}

TEST_F(RunAlone, TreeOverItsLimitGetsEventsAndLivesOn) {
  Process run(RunLine({"--interval", "100ms", "--memory", "4Ki", "--cpus", "500m", "--vcores", "2",
                       "--name", "job", "--label", "queue=a", "--label", "b=c=d", "--memory-basis",
                       "pss", "--summary", summary_file},
                      Held()));
  ASSERT_TRUE(AwaitSamples(2));
  Release();
  const Finished finished = run.Wait();
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.err, HasSubstr("not enforced"));
  EXPECT_EQ(Sql("select group_concat(kind || coalesce(' ' || (detail ->> 'resource'), ''))"
                " from events"),
            "start,over_limit vmem,over_limit memory,within_limit vmem,within_limit memory,exit");
  EXPECT_EQ(Sql("select name, labels ->> 'b', cpu_limit_cores, vcores = 2 from limits"),
            "job|c=d|0.5|1");
  const Json summary = SummaryJson();
  EXPECT_EQ(summary["container_id"], Sql("select container_id from containers"));
  EXPECT_EQ(summary["memory_basis"], "pss");
  EXPECT_EQ(summary["exit_code"], 0);
  EXPECT_EQ(summary["over_limit_spells"], 2);
  EXPECT_EQ(summary["usage"]["memory_bytes"]["max"],
            SqliteNumber(db, "select memory_bytes_max from containers"));
}

TEST_F(RunAlone, NeitherArgumentsNorEnvironmentAreStored) {
  Words words = RunLine({"--summary", summary_file}, {"true", "hunter2"});
  words.insert(words.begin(), {"env", "TOKEN=hunter2"});
  RunProcess(words);
  EXPECT_EQ(Sql("select name from containers"), "true");
  EXPECT_EQ((ReadFile(db) + ReadFile(db + "-wal") + ReadFile(summary_file)).find("hunter2"),
            std::string::npos);
}

TEST_F(RunAlone, FailureToRecordIsOneLineAndNoFailure) {
  folder.Write("notes.txt", "not a database, and long enough to be taken for none");
  for (const std::string& file : {folder / "absent/test.db", folder / "notes.txt"}) {
    db = file;
    const Finished run = RunProcess(RunLine({}, {"sh", "-c", "echo done; exit 5"}));
    EXPECT_EQ(run.status, 5);
    EXPECT_EQ(run.out, "done\n");
    EXPECT_THAT(run.err, testing::ContainsRegex("^headroom: cannot record[^\n]*\nheadroom: sh "));
    EXPECT_FALSE(std::filesystem::exists(file + ".lock"));
  }
}

TEST_F(RunAlone, SamplesWaitWhileTheLockIsBusy) {
  auto lock = std::make_unique<WriterLock>(db, WriterLock::Holder::kBrief, 0);
  Process run(
      RunLine({"--interval", "100ms", "--summary", summary_file}, Held("sleep 0.5; echo up >&2")));
  ASSERT_TRUE(Eventually([&] { return run.err().starts_with("up"); }));
  lock.reset();
  Release();
  EXPECT_EQ(run.Wait().status, 0);
  EXPECT_EQ(SummaryJson()["samples"], SqliteNumber(db, "select count(*) from samples"));
}

TEST_F(RunAlone, LockThatStaysBusyDoesNotKeepTheExitStatusBack) {
  const WriterLock lock(db, WriterLock::Holder::kBrief, 0);
  const Finished run = RunProcess(RunLine({}, {"false"}));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("cannot record"));
}

TEST_F(RunAlone, SeveralAtOnceCreateTheFileAndAreAllRecorded) {
  std::vector<std::unique_ptr<Process>> runs(8);
  for (auto& run : runs) run = std::make_unique<Process>(Unprivileged(RunLine({}, {"true"})));
  for (const auto& run : runs) EXPECT_THAT(run->Wait().err, HasSubstr("Recorded in"));
  EXPECT_EQ(Sql("select count(*), sum(exit_code = 0) from containers"), "8|8");
}

}  // namespace
}  // namespace headroom
