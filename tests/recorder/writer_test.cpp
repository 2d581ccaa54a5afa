#include "recorder/service/writer.h"

#include <gmock/gmock.h>
#include <sqlite3.h>

#include <fstream>

#include "recorder/collect/schedule.h"
#include "tests/support/faulty_vfs.h"
#include "tests/support/history_builder.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class WriterThread : public testing::Test {
 protected:
  WriterThread() { source.Start("web"); }

  void PushTicks(int count) {
    for (int tick = 0; tick < count; ++tick) queue.Push(source.NextBatch());
  }
  bool HasSamples(int count) {
    return EventuallyTrue(file, "select count(*) = " + std::to_string(count) + " from samples");
  }

  FaultyVfs vfs;
  TempDir folder;
  std::string file = folder / "written.db";
  HistoryBuilder source{folder / "unused.db", "source"};
  BatchQueue queue{40};  // Ten ticks of one container.
};

TEST_F(WriterThread, ATickWhoseSamplesAreRejectedKeepsItsEvents) {
  Store(file).db().RunScript(
      "CREATE TRIGGER refuse BEFORE INSERT ON _container_sample WHEN new.pids = 13"
      " BEGIN SELECT raise(ABORT, 'refused'); END");
  const Writer writer(file, {}, queue);
  PushTicks(1);
  source["web"].values[Metric::kPids] = 13;
  Batch with_kill = source.NextBatch();
  with_kill.events.push_back({"oom_kill", source["web"].identity.container_id});
  queue.Push(with_kill);
  source["web"].values.erase(Metric::kPids);
  PushTicks(1);
  EXPECT_TRUE(HasSamples(2));
  EXPECT_EQ(Sqlite(file, "select group_concat(kind) from events where name = 'web'"),
            "start,oom_kill");
}

TEST_F(WriterThread, FullDiskLogsOnceBuffersWithinABoundResumesAndRecordsTheGap) {
  testing::internal::CaptureStderr();
  Writer writer(file, {}, queue);
  PushTicks(2);
  ASSERT_TRUE(HasSamples(2));
  FaultyVfs::FailAfter(0, SQLITE_FULL);
  PushTicks(1);
  ASSERT_TRUE(Eventually([&] { return queue.depth() == 0; }));
  Batch with_kill = source.NextBatch();
  with_kill.events.push_back({"oom_kill", source["web"].identity.container_id});
  queue.Push(with_kill);
  PushTicks(29);
  EXPECT_EQ(queue.depth(), 10);
  std::this_thread::sleep_for(std::chrono::milliseconds(600));  // Long enough for several tries.
  FaultyVfs::Heal();
  EXPECT_TRUE(HasSamples(13));
  writer.Finish();
  const std::string log = testing::internal::GetCapturedStderr();
  EXPECT_THAT(log, HasSubstr("disk is full"));
  EXPECT_EQ(std::ranges::count(log, '\n'), 2) << log;
  EXPECT_EQ(Sqlite(file,
                   "select detail ->> 'reason', detail ->> 'duration_s', detail ->> "
                   "'dropped_ticks' from events where kind = 'gap'"),
            "storage|100|20");
  EXPECT_EQ(Sqlite(file, "select time, name from events where kind = 'oom_kill'"),
            "2026-03-01 00:00:20|web");
  EXPECT_EQ(Sqlite(file, "select max(errors) > 0, max(queue_depth) from recorder_health"), "1|10");
}

TEST_F(WriterThread, StartsOnAFullDiskAndCreatesTheFileLater) {
  FaultyVfs::FailAfter(0, SQLITE_FULL);
  Writer writer(file, {}, queue);
  PushTicks(3);
  FaultyVfs::Heal();
  EXPECT_TRUE(HasSamples(3));
  writer.Finish();
}

TEST_F(WriterThread, SaysWhatWasLostIfTheDiskIsStillFullAtTheEnd) {
  Writer writer(file, {}, queue);
  FaultyVfs::FailAfter(0, SQLITE_FULL);
  PushTicks(3);
  EXPECT_THAT([&] { writer.Finish(); },
              testing::ThrowsMessage<Error>(HasSubstr("the last 3 ticks")));
}

TEST_F(WriterThread, ShellThatHoldsTheWriteLockOnlyDelaysTheTicks) {
  Writer writer(file, {}, queue);
  Connection shell(file, SQLITE_OPEN_READWRITE);
  shell.Run("BEGIN IMMEDIATE");
  PushTicks(5);
  std::this_thread::sleep_for(std::chrono::milliseconds(600));  // Past the writer's busy timeout.
  shell.Run("ROLLBACK");
  EXPECT_TRUE(HasSamples(5));
  writer.Finish();
  EXPECT_EQ(Sqlite(file, "select count(*) from events where kind = 'gap'"), "0");
}

TEST_F(WriterThread, FileThatIsMovedAwayIsCompletedAndANewOneBegun) {
  Writer writer(file, {}, queue);
  PushTicks(2);
  ASSERT_TRUE(HasSamples(2));
  fs::rename(file, folder / "moved.db");
  PushTicks(3);
  writer.Finish();
  EXPECT_EQ(Sqlite(folder / "moved.db", "select count(*) from samples"), "2");
  EXPECT_EQ(Sqlite(file, "select count(*) from samples"), "3");
}

TEST_F(WriterThread, OddValueCostsAtMostItsTick) {
  Writer writer(file, {}, queue);
  source["web"].limits.cores_per_vcore = NAN;
  PushTicks(1);
  source["web"].limits.cores_per_vcore = 1;
  source["web"].limits.pids = 0.5;
  source["web"].limits.requests.memory_bytes = 1.5;
  PushTicks(2);
  writer.Finish();
  EXPECT_EQ(Sqlite(file, "select pids_limit, memory_request_bytes, count(*) from samples"),
            "1|2|2");
}

TEST_F(WriterThread, CorruptionThatRetentionMeetsSetsTheFileAside) {
  int64_t page = 0;
  {
    HistoryBuilder old(file);
    for (int number = 0; number < 20; ++number) old.Start("old" + std::to_string(number));
    old.TickFor(10 * kMinuteMs);
    page =
        old.store()
            .db()
            .Int("SELECT pageno FROM dbstat WHERE name = '_container_sample' AND pagetype = 'leaf'")
            .value_or(0);
    source.clock = old.clock;
  }
  std::fstream(file, std::ios::in | std::ios::out | std::ios::binary).seekp((page - 1) * 4096)
      << std::string(4096, '\0');
  testing::internal::CaptureStderr();
  Writer writer(file, {.raw_ms = kMinuteMs}, queue);
  EXPECT_TRUE(Eventually([&] {
    PushTicks(1);
    return RunProcess({"sqlite3", "-readonly", file,
                       "select count(*) from events where kind = 'corrupt_file'"})
               .out == "1\n";
  }));
  writer.Finish();
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("is corrupt"));
  const std::string kept =
      Sqlite(file, "select detail ->> 'kept_as' from events where kind = 'corrupt_file'");
  EXPECT_EQ(Sqlite(kept, "select count(*) from samples_5m where name like 'old%'"), "40");
}

TEST(BatchQueueThread, EveryTickIsDeliveredOrCountedAsDropped) {
  BatchQueue queue(30);
  std::thread producer([&] {
    for (int64_t tick = 1; tick <= 5000; ++tick) queue.Push({.time = {tick}});
    queue.Close();
  });
  int64_t accounted = 0;
  while (const std::optional<Batch> batch = queue.Pop(kMinuteMs)) {
    accounted += 1 + batch->health.dropped_ticks;
    EXPECT_EQ(batch->time.unix_ms, accounted);
  }
  producer.join();
  EXPECT_EQ(accounted, 5000);
}

TEST(TickSchedule, KeepsToItsGridAndSkipsWhatIsLate) {
  Schedule schedule(0, 1000);
  EXPECT_TRUE(schedule.ShouldTick(300));
  EXPECT_EQ(schedule.Advance(), 0);
  EXPECT_EQ(schedule.due_us(), 1000);
  // That tick took until 2700: the ticks at 1000 and 2000 are passed over, with no burst.
  EXPECT_FALSE(schedule.ShouldTick(2700));
  EXPECT_TRUE(schedule.ShouldTick(3000));
  EXPECT_EQ(schedule.Advance(), 2);
  EXPECT_FALSE(schedule.ShouldTick(3100));
}

}  // namespace
}  // namespace headroom
