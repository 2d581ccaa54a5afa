// A thrifty collector beside one that reads everything, over random histories of one host.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "tests/support/fake_host.h"

namespace headroom {
namespace {

constexpr int64_t kFloodBytesPerTick = 1000;

// Containers whose files change as the kernel's do, with long rests between bursts of work.
class RandomHost : public FakeHost {
 public:
  explicit RandomHost(int seed) : random_(seed) {
    for (int number = 0; number < 4; ++number) Start(containers_.emplace_back());
    Publish();
  }

  void Step() {
    for (Container& each : containers_) {
      if (OneIn(each.works ? 3 : 25)) each.works = !each.works;
      if (OneIn(each.is_flooded ? 6 : 40)) each.is_flooded = !each.is_flooded;
      each.stalls = (each.works || each.stalls) && !OneIn(4);
      if (each.works) Work(each);
      if (each.stalls) Stall(each.io_stall_us, io_stall_us_);
      ActFromOutside(each);
    }
    if (OneIn(100)) Start(containers_.emplace_back());
    Publish();
  }

 private:
  struct Container {
    int pid = 0;
    bool works = false;
    bool stalls = false;
    bool is_flooded = false;
    int64_t cpu_us = 0, periods = 0, usage_bytes = kGiB, inactive_bytes = 0, tasks = 1, kills = 0;
    int64_t cpu_stall_us = 0, io_stall_us = 0, written_bytes = 0, received_bytes = 0;
    int64_t sent_bytes = 0;

    [[nodiscard]] std::string path() const { return fmt::format("lab/c{}", pid); }
  };

  static std::string Line(int64_t number) { return fmt::format("{}\n", number); }
  static std::string Pressure(int64_t stall_us) { return "some total=" + Line(stall_us); }
  int64_t Below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }
  bool OneIn(int64_t chances) { return Below(chances) == 0; }

  void Start(Container& container) {
    container.pid = 10 + static_cast<int>(containers_.size());
    AddV2Cgroup(container.path(), {{"cgroup.procs", Line(container.pid)}});
    AddProcess(container.pid, "", fmt::format("net:[{}]", container.pid));
  }
  void Work(Container& container) {
    container.cpu_us += 1 + Below(900'000);
    container.periods += Below(10);
    container.usage_bytes = kGiB + Below(kGiB);
    container.inactive_bytes = Below(kMiB);
    container.tasks = 1 + Below(9);
    container.sent_bytes += Below(kMiB);
  }
  // None of this needs the container to run.
  void ActFromOutside(Container& each) {
    if (each.is_flooded) each.received_bytes += kFloodBytesPerTick;
    if (OneIn(40)) Stall(each.cpu_stall_us, cpu_stall_us_);
    if (OneIn(40)) each.written_bytes += Below(kMiB);
    if (OneIn(40)) each.usage_bytes -= Below(each.usage_bytes / 2);
    if (OneIn(60)) ++each.periods;
    if (OneIn(60)) Cgroup(OneIn(3) ? "lab" : each.path(), {{"memory.max", Line(Below(kGiB))}});
    if (OneIn(150)) {
      ++each.kills;
      ++kills_;
    }
  }
  void Stall(int64_t& own_us, int64_t& hosts_us) {
    own_us += 1 + Below(999'999);
    ++hosts_us;
  }

  void Publish() {
    Write("proc", {{"vmstat", "oom_kill " + Line(kills_)},
                   {"pressure/cpu", Pressure(cpu_stall_us_)},
                   {"pressure/io", Pressure(io_stall_us_)}});
    for (const Container& each : containers_) {
      const auto publish = [&](const std::string& file, const std::string& text) {
        std::string& known = published_[file];
        if (std::exchange(known, text) != text) Write(file, text);
      };
      const std::string folder = "sys/fs/cgroup/" + each.path();
      publish(folder + "/cpu.stat",
              fmt::format("usage_usec {}\nnr_periods {}\n", each.cpu_us, each.periods));
      publish(folder + "/memory.current", Line(each.usage_bytes));
      publish(folder + "/memory.stat", "inactive_file " + Line(each.inactive_bytes));
      publish(folder + "/memory.events", fmt::format("oom {0}\noom_kill {0}\n", each.kills));
      publish(folder + "/pids.current", Line(each.tasks));
      publish(folder + "/cpu.pressure", Pressure(each.cpu_stall_us));
      publish(folder + "/io.pressure", Pressure(each.io_stall_us));
      publish(folder + "/io.stat", "8:0 rbytes=0 wbytes=" + Line(each.written_bytes));
      publish(fmt::format("proc/{}/net/dev", each.pid),
              NetDev({{"eth0", each.received_bytes, each.sent_bytes}}));
    }
  }

  std::mt19937_64 random_;
  std::vector<Container> containers_;
  std::map<std::string, std::string> published_;
  int64_t kills_ = 0, cpu_stall_us_ = 0, io_stall_us_ = 0;
};

class LazyReadsProperty : public testing::TestWithParam<int> {
 protected:
  void Compare(const Observation& lazy, const Observation& full) {
    using enum Metric;
    ASSERT_EQ(*lazy.identity, *full.identity);
    EXPECT_EQ(*lazy.limits, *full.limits);
    ASSERT_TRUE(lazy.sample && full.sample);
    const Sample our_sample = lazy.sample.value_or(Sample{});
    const Amounts ours = our_sample.amounts;
    const Amounts truth = full.sample.value_or(Sample{}).amounts;
    for (const Metric metric :
         {kCpu, kMemory, kMemoryUsage, kPids, kOomKills, kDiskWrite, kIoPressure, kNetTx}) {
      EXPECT_EQ(ours.Get(metric), truth.Get(metric)) << Info(metric).column;
    }
    for (const Metric metric : {kCpuPeriods, kCpuPressure, kNetRx}) {
      ASSERT_EQ(ours.Get(metric).has_value(), truth.Get(metric).has_value());
      double& behind = behind_[{full.identity->name, metric}];
      behind += truth.Get(metric).value_or(0) - ours.Get(metric).value_or(0);
      EXPECT_GE(behind, 0) << Info(metric).column;
      late_samples_ += behind > 0 ? 1 : 0;
    }
    EXPECT_LE(our_sample.Value(kCpuPressure), 1);
    // Only a waking container is given all that came since the last reading.
    const double most_ticks = truth.Get(kCpu) > 0 ? ToSeconds(kShortTurnMs) : 1.1;
    EXPECT_LE(ours.Get(kNetRx), most_ticks * kFloodBytesPerTick);
  }

  std::map<std::pair<std::string, Metric>, double> behind_;
  int64_t late_samples_ = 0;
};
INSTANTIATE_TEST_SUITE_P(, LazyReadsProperty, testing::Range(1, 6));

TEST_P(LazyReadsProperty, TotalsEqualThoseOfFullReadsAndMostSamplesDoToo) {
  constexpr int kLivelyTicks = 300;
  constexpr int kQuietTicks = 70;
  RandomHost host(GetParam());
  ManualClock clock;
  CollectorOptions options{
      .host_root = host.path(), .interval_ms = kSecondMs, .cgroups = {"lab/*"}};
  Collector full(options, clock);
  options.lazy = true;
  Collector lazy(options, clock);
  for (int tick = 0; tick < kLivelyTicks + kQuietTicks && !HasFailure(); ++tick) {
    SCOPED_TRACE(tick);
    if (tick < kLivelyTicks) host.Step();
    clock.Advance(kSecondMs);
    const Batch ours = lazy.TakeTick();
    const Batch truth = full.TakeTick();
    ASSERT_EQ(ours.containers.size(), truth.containers.size());
    EXPECT_EQ(ours.events.size(), truth.events.size());
    for (size_t index = 0; index < truth.containers.size(); ++index) {
      Compare(ours.containers[index], truth.containers[index]);
    }
  }
  for (const auto& [series, behind] : behind_) {
    EXPECT_EQ(behind, 0) << series.first << " " << Info(series.second).column;
  }
  EXPECT_GT(late_samples_, 0) << "nothing was left unread";
}

}  // namespace
}  // namespace headroom
