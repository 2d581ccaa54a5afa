#include "tests/system/run_scene.h"

namespace headroom {
namespace {

class WatchAlone : public RunScene {};

TEST_F(WatchAlone, RecordsATreeUntilItsRootEnds) {
  const Process job(Unprivileged(Held()));
  ASSERT_TRUE(Eventually(
      [&] { return ReadFile("/proc/" + std::to_string(job.pid()) + "/comm") == "sh\n"; }));
  Process watch(Unprivileged(WatchLine(job.pid())));
  ASSERT_TRUE(AwaitSamples(2));
  Release();
  EXPECT_EQ(watch.Wait().status, 0);
  EXPECT_EQ(Sql("select name, pid, state, quote(exit_code), memory_peak_bytes > 0 from containers"),
            "sh|" + std::to_string(job.pid()) + "|exited|NULL|1");
  EXPECT_EQ(Sql("select cpu_cores is null, memory_bytes > 0 from samples order by unix_ms limit 2"),
            "1|1\n0|1");
}

TEST_F(WatchAlone, InterruptLeavesTheProcessRunning) {
  Process job(Held());
  Process watch(WatchLine(job.pid()));
  ASSERT_TRUE(AwaitSamples(0));
  const Finished finished = watch.Stop(SIGINT);
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.err, testing::HasSubstr("still runs"));
  EXPECT_EQ(Sql("select state from containers"), "running");
  Release();
  EXPECT_EQ(job.Wait().status, 0);
}

TEST_F(WatchAlone, NeedsAProcessThatExists) {
  EXPECT_EQ(RunProcess(Headroom({"watch", "--db", db})).status, 2);
  EXPECT_EQ(RunProcess(WatchLine(-5)).status, 2);
  const Finished finished = RunProcess(WatchLine(99'999'999));
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, testing::HasSubstr("no process 99999999"));
}

TEST_F(WatchAlone, TreeThatIsRunAndWatchedIsOneContainerCountedOnce) {
  Process run(RunLine({"--interval", "100ms"}, Held()));
  ASSERT_TRUE(AwaitSamples(0));
  Process watch(WatchLine(std::stoi(Sql("select pid from containers"))));
  ASSERT_TRUE(Eventually([&] {
    return ReadFile("/proc/" + std::to_string(watch.pid()) + "/status").find("Threads:\t1\n") ==
           std::string::npos;
  }));
  ASSERT_TRUE(AwaitSamples(10));
  Release();
  run.Wait();
  EXPECT_THAT(watch.Wait().err, testing::HasSubstr("Recorded in"));
  EXPECT_EQ(Sql("select exit_code, covered_s <= duration_s + 0.05 from containers"), "0|1");
}

}  // namespace
}  // namespace headroom
