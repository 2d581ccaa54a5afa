#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <random>
#include <thread>

#include "schema/db/file_health.h"
#include "tests/support/fake_host.h"
#include "tests/support/history_builder.h"
#include "tests/support/older_format.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class Endurance : public testing::Test {
 protected:
  void AddCgroups(int count) const {
    for (int number = 0; number < count; ++number) host.AddV2Cgroup(fmt::format("lab/c{}", number));
  }
  [[nodiscard]] std::vector<std::string> Record(std::vector<std::string> before,
                                                std::initializer_list<std::string> after) const {
    before.insert(before.end(), {HEADROOM_BINARY, "record", "--db", file, "--host-root",
                                 host.path(), "--interval", "100ms", "--cgroup", "lab/*"});
    before.insert(before.end(), after);
    return before;
  }

  FakeHost host;
  TempDir folder;
  std::string file = folder / "endured.db";
};

class KilledRecorder : public Endurance, public testing::WithParamInterface<int> {};

// With raw samples kept for a second, rollups and packing run between most ticks. Most kills are
// aimed at the milliseconds after a tick, when it writes.
TEST_P(KilledRecorder, FiftyKillsLeaveWholeTicksThatCountOnce) {
  constexpr int kCgroups = 40;
  AddCgroups(kCgroups);
  std::mt19937_64 random(GetParam());
  const auto up_to_us = [&](int64_t most) { return std::chrono::microseconds(random() % most); };
  int64_t ticks_before = 0;
  for (int kill = 0; kill < 50; ++kill) {
    Process recorder(Record({}, {"--retain-raw", "1s"}));
    if (kill % 5 == 0) {
      std::this_thread::sleep_for(up_to_us(30'000));
    } else {
      while (recorder.err().empty()) std::this_thread::sleep_for(std::chrono::microseconds(200));
      std::this_thread::sleep_for(std::chrono::milliseconds(100 * (random() % 3)) + up_to_us(8000));
    }
    const Finished killed = recorder.Stop(SIGKILL);
    ASSERT_EQ(killed.status, 128 + SIGKILL) << killed.err;
    ASSERT_THAT(killed.err, testing::Not(HasSubstr("corrupt")));
    if (kill == 0) continue;  // The first may have died while it made the file.
    const FileHealth health = ExamineFile(file);
    ASSERT_THAT(health.faults, IsEmpty());
    Connection db = OpenForReading(file);
    const int64_t ticks = db.Int("SELECT max(id) FROM _tick").value_or(0);
    ASSERT_GE(ticks, std::exchange(ticks_before, ticks));
    ASSERT_EQ(db.Int("SELECT total(samples) FROM containers"), ticks * kCgroups);
    ASSERT_EQ(health.tiers.at(0).rows + health.packed.rows, ticks * (kCgroups + 1));
    for (const std::string view : {"samples_5m", "samples_1h"}) {
      ASSERT_EQ(db.Int("SELECT total(samples) FROM " + view),
                db.Int("SELECT rolled_tick * ? FROM _file_state", kCgroups));
    }
  }
  EXPECT_GT(ticks_before, 10);
  EXPECT_GT(ExamineFile(file).packed.rows, 0);
}

// `prune` migrates the file, and then packs it. Like a backup, the file is not in WAL mode at
// first.
TEST_F(Endurance, KillsWhileFormat1IsMigratedAndPackedLoseNoSample) {
  const std::string original = folder / "original.db";
  {
    HistoryBuilder builder(original);
    for (int number = 0; number < 20; ++number) builder.Start(fmt::format("c{}", number));
    builder.TickFor(kHourMs);
  }
  RewriteAsFormat1(original);
  const std::vector<std::string> prune = Headroom({"prune", "--db", file, "--retain-raw", "1m"});
  std::filesystem::copy_file(original, file);
  const auto began = std::chrono::steady_clock::now();
  ASSERT_EQ(RunProcess(prune).status, 0);
  const auto whole_time = std::chrono::steady_clock::now() - began;
  constexpr int kKills = 12;
  for (int kill = 0; kill < kKills; ++kill) {
    for (const char* ending : {"", "-wal", "-shm", "-journal"})
      std::filesystem::remove(file + ending);
    std::filesystem::copy_file(original, file);
    Process pruning(prune);
    std::this_thread::sleep_for(whole_time * kill / kKills);
    pruning.Stop(SIGKILL);
    ASSERT_THAT(ExamineFile(file).faults, IsEmpty()) << kill;
    const Finished again = RunProcess(prune);
    ASSERT_EQ(again.status, 0) << again.err;
    const FileHealth health = ExamineFile(file);
    ASSERT_THAT(health.faults, IsEmpty()) << kill;
    EXPECT_EQ(health.tiers.at(0).rows, 21 * 12) << kill;
    EXPECT_EQ(health.packed.rows, 21 * 708) << kill;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, KilledRecorder, testing::Range(1, 5));

TEST_F(Endurance, KillLosesNoTickThatWasReadable) {
  AddCgroups(1);
  Process recorder(Record({}, {}));
  ASSERT_TRUE(EventuallyTrue(file, "select count(*) >= 5 from samples"));
  const double seen = SqliteNumber(file, "select count(*) from samples");
  recorder.Stop(SIGKILL);
  EXPECT_GE(SqliteNumber(file, "select count(*) from samples"), seen);
}

TEST_F(Endurance, ClockAYearAheadAtStartUpPurgesNothing) {
  if (!HasProgram("faketime")) GTEST_SKIP() << "needs faketime";
  AddCgroups(1);
  ASSERT_EQ(RunProcess(Record({}, {"--duration", "300ms"})).status, 0);
  const std::string before = Sqlite(file, "select unix_ms from samples");
  const Finished ahead =
      RunProcess(Record({"env", "FAKETIME_DONT_FAKE_MONOTONIC=1",
                         "ASAN_OPTIONS=verify_asan_link_order=0", "faketime", "-m", "-f", "+500d"},
                        {"--duration", "300ms"}));
  ASSERT_EQ(ahead.status, 0) << ahead.err;
  EXPECT_EQ(Sqlite(file, "select unix_ms from samples where time < datetime('now', '+1 day')"),
            before);
  EXPECT_EQ(Sqlite(file, "select count(*) > 0 from samples where time > datetime('now', '+1 day')"),
            "1");
}

TEST_F(Endurance, DiskThatFillsUpKeepsAFloorAndRecordingResumes) {
  if (RunProcess({"unshare", "--mount", "mount", "-t", "tmpfs", "none", folder.path()}).status !=
      0) {
    GTEST_SKIP() << "needs root, to mount a small file system";
  }
  AddCgroups(5);
  const TempDir kept;
  const std::string script = R"sh(
    folder=$1 kept=$2; shift 2
    wait_for() { for _ in $(seq 300); do "$@" && return; sleep 0.1; done; exit 9; }
    has_samples() { sqlite3 -readonly "$folder/endured.db" 'select 1 from samples' | grep -q 1; }
    mount -t tmpfs -o size=16m none "$folder"
    "$@" 2>"$kept/log" &
    trap 'kill $!' EXIT
    wait_for has_samples
    head -c 16m /dev/zero >"$folder/filler"
    wait_for grep -q 'disk is full' "$kept/log"
    sleep 1
    rm "$folder/filler"
    wait_for grep -q again "$kept/log"
    trap - EXIT
    kill $! && wait $! && cp "$folder/endured.db" "$kept")sh";
  const Finished finished = RunProcess(
      Record({"unshare", "--mount", "sh", "-c", script, "sh", folder.path(), kept.path()}, {}));
  ASSERT_EQ(finished.status, 0) << finished.err << ReadFile(kept / "log");
  const std::string log = ReadFile(kept / "log");
  EXPECT_EQ(log.find("cannot write"), log.rfind("cannot write")) << log;
  EXPECT_THAT(ExamineFile(kept / "endured.db").faults, IsEmpty());
  EXPECT_EQ(Sqlite(kept / "endured.db",
                   "select sum(dropped_ticks), max(queue_depth) > 3 from recorder_health"),
            "0|1");
}

TEST_F(Endurance, MoreCgroupsThanDescriptorsAreAllSampled) {
  AddCgroups(400);
  const Finished finished =
      RunProcess(Record({"prlimit", "--nofile=300:300"}, {"--duration", "1s"}));
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(
      Sqlite(file, "select count(distinct name), count(*) - count(memory_bytes) from samples"),
      "400|0");
}

}  // namespace
}  // namespace headroom
