#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "recorder/agent/delivery.h"
#include "recorder/agent/outbox.h"
#include "recorder/agent/pacer.h"
#include "recorder/agent/request_handler.h"
#include "recorder/agent/wire.h"
#include "recorder/store/store.h"
#include "tests/recorder/trees/stated_process.h"
#include "tests/support/manual_clock.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

AgentTick AgentTickAt(int64_t unix_ms, double cpu_us = 1e6, int64_t interval_ms = 1000) {
  AgentTick tick{.spec = {.name = "job"},
                 .pid = 100,
                 .start_ticks = 1,
                 .started_ms = kTestEpochMs - kMinuteMs,
                 .unix_ms = unix_ms,
                 .previous_ms = unix_ms - interval_ms};
  Sample sample{interval_ms, {}};
  sample.amounts.Set(Metric::kCpu, cpu_us);
  tick.sample = sample;
  return tick;
}

class AgentMessages : public testing::Test {
 protected:
  static constexpr Peer kOwner{54321, 90};
  static constexpr Peer kOther{54322, 91};

  AgentMessages() { Restart(); }
  void Restart() {
    const Store creates(file);
    handler = std::make_unique<AgentRequestHandler>(
        file,
        AgentRequestHandler::Recorder{
            [this] { return AgentHost{Directory(host / "proc"), "node1"}; },
            [](int64_t, std::string_view text) { return std::string(text); }},
        queue, clock);
  }
  std::string Send(const AgentTick& tick, const Peer& peer = kOwner) {
    return handler->Answer(EncodeAgentTick(tick), peer);
  }
  std::string Stored(const std::string& sql) {
    Store store(file);
    while (const std::optional<Batch> batch = queue.Pop(0)) store.Write(*batch);
    store.RollUpAll();
    return Sqlite(file, sql);
  }

  TempDir host;
  std::string file = host / "test.db";
  ManualClock clock;
  BatchQueue queue{100'000};
  std::unique_ptr<AgentRequestHandler> handler;
};

TEST_F(AgentMessages, OwnerComesFromTheSocketAndLimitsReadBackUnchanged) {
  AgentTick tick = AgentTickAt(kTestEpochMs);
  tick.spec = {"job", {{"user", "root"}, {"a", "b"}}, false, 1000, 1024, 2048, 1.5, 10};
  tick.pid = 1234;
  EXPECT_EQ(Send(tick), "ok");
  EXPECT_EQ(Stored("select labels, pid, runtime, node from containers"),
            R"({"a":"b","user":"54321"}|1234|process|node1)");
  EXPECT_EQ(Stored("select memory_limit_bytes = 1024, vmem_limit_bytes = 2048,"
                   " cpu_limit_cores = 1.5, vcores = 10 from limits"),
            "1|1|1|1");
}

TEST_F(AgentMessages, AnotherUserCannotTouchAContainerEvenAfterARestart) {
  EXPECT_EQ(Send(AgentTickAt(kTestEpochMs - 1000)), "ok");
  AgentTick ending = AgentTickAt(kTestEpochMs);
  ending.ended = true;
  EXPECT_THAT(Send(ending, kOther), testing::HasSubstr("another user"));
  EXPECT_EQ(Stored("select state, samples from containers"), "running|1");
  Restart();
  EXPECT_THAT(Send(ending, kOther), testing::HasSubstr("another user"));
  ending.bystander = true;
  EXPECT_EQ(Send(ending, kOther), "ok");
  EXPECT_EQ(Stored("select labels ->> 'user', state from containers order by 1"),
            "54321|running\n54322|exited");
}

TEST_F(AgentMessages, ALivingProcessCanBeClaimedOnlyByItsUserOrItsParent) {
  StatedProcess{100, kOwner.pid}.WriteTo(host);
  host.Write("proc/100", {{"status", "Uid:\t0\t0\t0\t0\n"}, {"cgroup", "holder"}});
  EXPECT_THAT(Send(AgentTickAt(kTestEpochMs), kOther), testing::HasSubstr("another user"));
  EXPECT_EQ(Send(AgentTickAt(kTestEpochMs - 1000)), "ok");
  host.Remove("proc/100");
  EXPECT_EQ(Send(AgentTickAt(kTestEpochMs)), "ok");
  EXPECT_EQ(Stored("select parent_id, samples from containers"), "holder|2");
}

TEST_F(AgentMessages, TwoAgentsOnOneTreeCoverNoMomentTwice) {
  for (const int64_t ago_ms : {9000, 8600, 8000, 8000, 7600, 7000, 6600, 5600, 4600}) {
    EXPECT_EQ(Send(AgentTickAt(kTestEpochMs - ago_ms)), "ok");
  }
  EXPECT_EQ(Stored(fmt::format("select group_concat({} - unix_ms) from samples", kTestEpochMs)),
            "9000,8000,7000,5600,4600");
}

TEST_F(AgentMessages, SamplesGoOnWhenTheClockIsSetBack) {
  Send(AgentTickAt(kTestEpochMs));
  clock.now.unix_ms -= kHourMs;
  AgentTick tick = AgentTickAt(clock.now.unix_ms);
  tick.previous_ms = kTestEpochMs;
  EXPECT_EQ(Send(tick), "ok");
  EXPECT_EQ(Stored("select cpu_core_seconds from containers"), "2.0");
}

TEST_F(AgentMessages, AWatchersEndingKeepsTheExitCode) {
  AgentTick tick = AgentTickAt(kTestEpochMs);
  tick.ended = true;
  tick.exit_code = 7;
  Send(tick);
  tick.sample.reset();
  tick.exit_code.reset();
  EXPECT_EQ(Send(tick), "ok");
  EXPECT_EQ(Stored("select exit_code from containers"), "7");
}

TEST_F(AgentMessages, ATickSentBothWaysCountsOnce) {
  const AgentSetting own = OwnAgentSetting();
  std::deque ticks{AgentTickAt(kTestEpochMs - 2000), AgentTickAt(kTestEpochMs - 1000)};
  EXPECT_EQ(Send(ticks.front(), {own.uid, 90}), "ok");
  EXPECT_EQ(Stored("select samples from containers"), "1");
  EXPECT_EQ(DeliverAgentTicks(file, own, ticks, true).trouble, "");
  EXPECT_EQ(Stored("select samples from containers"), "2");
}

TEST_F(AgentMessages, AnythingMalformedOrOutOfRangeIsRefused) {
  const auto good = nlohmann::json::parse(EncodeAgentTick(AgentTickAt(kTestEpochMs)));
  std::vector<std::string> messages{"",
                                    "[]",
                                    "{}",
                                    "\xff",
                                    std::string(60'000, '['),
                                    good.dump() + std::string(kLongestAgentMessageBytes, ' ')};
  const std::vector<std::pair<std::string, nlohmann::json>> faults{
      {"/version", 2},
      {"/pid", -1},
      {"/pid", "100"},
      {"/start_ticks", 1e18},
      {"/name", ""},
      {"/name", std::string(2000, 'n')},
      {"/labels/key", std::string(300, 'v')},
      {"/labels/key", 1},
      {"/unix_ms", kTestEpochMs + kMinuteMs},
      {"/unix_ms", kTestEpochMs - kMinuteMs},
      {"/interval_ms", 1e300},
      {"/memory_bytes", 0},
      {"/vcores", 1e9},
      {"/exit_code", 256},
      {"/sample", 5},
      {"/sample/interval_ms", 0},
      {"/sample/interval_ms", kDayMs},
      {"/sample/cpu_us", -1},
      {"/sample/cpu_us", 1e15},
      {"/sample/memory_pages", 1e30},
      {"/crossings/0", "oom_kill"}};
  for (const auto& [path, value] : faults) {
    nlohmann::json bad = good;
    bad[nlohmann::json::json_pointer(path)] = value;
    messages.push_back(bad.dump());
  }
  for (const std::string& message : messages) {
    EXPECT_THAT(handler->Answer(message, kOwner), testing::StartsWith("it"))
        << message.substr(0, 500);
  }
  EXPECT_EQ(queue.depth(), 0);
}

TEST_F(AgentMessages, TheLargestTickThatIsAllowedCanBeStoredAndRolledUp) {
  AgentTick tick = AgentTickAt(kTestEpochMs);
  tick.spec.name.assign(kLongestAgentNameBytes, '\1');
  for (size_t index = 0; index < kMostAgentLabels; ++index) {
    tick.spec.labels[fmt::format("{:2}", index)].assign(kLongestAgentLabelBytes - 2, '\1');
  }
  tick.spec.memory_bytes = 1;
  tick.crossings.assign(kMostAgentCrossings,
                        {true, true, true, kMostAgentBytes, kMostAgentBytes, 0, kTestEpochMs});
  Sample sample{kHourMs, {}};
  for (const Metric metric : {Metric::kMemory, Metric::kVmem, Metric::kDiskRead}) {
    sample.amounts.Set(metric, kMostAgentBytes);
  }
  tick.sample = sample;
  EXPECT_EQ(Send(tick), "ok");
  EXPECT_EQ(Stored("select memory_bytes_max > 1e18 from samples_1h"), "1");
}

TEST_F(AgentMessages, OneUsersFloodHoldsUpOnlyThatUser) {
  int accepted = 0;
  while (accepted < 1000 && Send(AgentTickAt(kTestEpochMs)) == "ok") ++accepted;
  EXPECT_EQ(accepted, 300);
  AgentTick other = AgentTickAt(kTestEpochMs);
  other.pid = 200;
  EXPECT_EQ(Send(other, kOther), "ok");
  clock.Advance(kSecondMs);
  EXPECT_EQ(Send(AgentTickAt(kTestEpochMs)), "ok");
}

TEST_F(AgentMessages, AgentsWaitWhileTheWriterIsFarBehind) {
  for (int count = 0; count < 1000; ++count) queue.Push({});
  EXPECT_EQ(Send(AgentTickAt(kTestEpochMs)), "busy");
}

TEST(AgentBacklog, StaysShortAndFreshAndKeepsItsTotals) {
  for (const int64_t interval_ms : {10, 1000}) {
    std::deque<AgentTick> ticks;
    for (int64_t count = 1; count <= 1000; ++count) {
      ticks.push_back(AgentTickAt(count * interval_ms, 5, interval_ms));
    }
    CompactAgentTicks(ticks, 1000 * interval_ms);
    EXPECT_EQ(ticks.size(), interval_ms == 10 ? 300 : 31);
    const Sample merged = ticks.front().sample.value_or(Sample{});
    EXPECT_EQ(merged.amounts.Get(Metric::kCpu), 5 * (1001 - ticks.size()));
    EXPECT_EQ(merged.interval_ms, ticks.front().unix_ms);
  }
}

TEST(AgentPacing, ALastSampleOfAMomentJoinsTheOneBefore) {
  AgentPacer pacer(4);
  EXPECT_THAT(pacer.Add(AgentTickAt(1000, 980'000), 1'000'000), testing::IsEmpty());
  AgentTick last = AgentTickAt(1002, 22'000, 2);
  last.ended = true;
  const std::vector<AgentTick> ticks = pacer.Add(last, 1'002'000);
  ASSERT_EQ(ticks.size(), 1);
  EXPECT_TRUE(ticks[0].ended);
  EXPECT_DOUBLE_EQ(ticks[0].sample.value_or(Sample{}).Value(Metric::kCpu).value_or(0), 1);
}

TEST(AgentPacing, NoSampleExceedsTheMachineAndNoCpuTimeIsLost) {
  AgentPacer pacer(2);
  pacer.Add(AgentTickAt(1000, 2'100'000), 1'000'000);
  const std::vector<AgentTick> first = pacer.Release(pacer.due_us());
  ASSERT_EQ(first.size(), 1);
  EXPECT_EQ(first[0].sample.value_or(Sample{}).Value(Metric::kCpu), 2);
  AgentTick last = AgentTickAt(1300, 600'000, 300);
  last.ended = true;
  const std::vector<AgentTick> second = pacer.Add(last, 1'300'000);
  ASSERT_EQ(second.size(), 1);
  const Sample sample = second[0].sample.value_or(Sample{});
  EXPECT_EQ(sample.amounts.Get(Metric::kCpu), 700'000);
  EXPECT_EQ(sample.interval_ms, 350);
}

}  // namespace
}  // namespace headroom
