#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <thread>

#include "recorder/os/clock.h"
#include "recorder/os/descriptor.h"
#include "recorder/os/kept_file.h"
#include "recorder/os/log.h"
#include "schema/db/open.h"
#include "schema/model/quantity.h"
#include "schema/model/time.h"
#include "tests/support/engine.h"
#include "tests/support/mock_server.h"
#include "tests/support/process.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/collect_lab.h"

namespace headroom {
namespace {

constexpr int64_t kLabCgroups = 1000;
constexpr int kCollectorRounds = 3;
constexpr int64_t kMeasuredTicks = 8;
constexpr int64_t kFootprintTicks = 120;
// A container is read in full for its first ticks, however idle.
constexpr int64_t kRecorderWarmUpMs = 7 * kSecondMs;
constexpr int64_t kPeerWarmUpMs = 2 * kSecondMs;

double MedianFigure(std::vector<double> figures) {
  std::ranges::sort(figures);
  return figures[figures.size() / 2];
}

void PrintVerdict(std::string_view name, double figure, double at_most) {
  fmt::print("  {:<44}{:>8.2f}   target {:<5g} {}\n", name, figure, at_most,
             figure <= at_most ? "met" : "MISSED");
  std::ignore = std::fflush(stdout);
}

// Returns the median.
double PrintRuns(std::string_view name, const std::vector<double>& runs_us) {
  const auto [least_us, most_us] = std::ranges::minmax(runs_us);
  fmt::print("  {:<44}{:>8.1f}   µs, from {:.1f} to {:.1f}\n", name, MedianFigure(runs_us),
             least_us, most_us);
  return MedianFigure(runs_us);
}

// CPU per container and tick. A whole number of seconds holds as many ticks, wherever it starts.
double SteadyCostUs(const Contender& collector, const CgroupLab& lab, int64_t warm_up_ms) {
  PauseMs(warm_up_ms);
  const double before_us = collector.CpuUs();
  PauseMs(kMeasuredTicks * kSecondMs);
  return (collector.CpuUs() - before_us) / static_cast<double>(kMeasuredTicks * lab.size());
}

double FigureOf(const CgroupLab& lab, std::string_view sql) {
  return static_cast<double>(OpenForReading(lab.database()).Int(sql).value_or(0));
}

std::vector<std::string> RecordingWithAlerts(const CgroupLab& lab, MockServer& webhook) {
  webhook.Serve("*", "ok");
  return lab.RecordCommand({"--interval", "1s", "--alert-url", webhook.url()});
}

struct RecorderRun {
  double cost_us = 0;  // For each sample that it took, so that a skipped tick is no saving.
  double active_ratio = 0;
  double skipped_at_start = 0;
  double skipped_later = 0;
  double first_tick_after_ms = 0;
};

// `launcher` stands before the command.
RecorderRun RunRecorder(const CgroupLab& lab, int64_t warm_up_ms, rlim_t descriptors,
                        const std::vector<std::string>& launcher = {}) {
  MockServer webhook;
  std::vector<std::string> command = RecordingWithAlerts(lab, webhook);
  command.insert(command.begin(), launcher.begin(), launcher.end());
  const int64_t started_ms = SystemClock().Now().unix_ms;
  Contender recorder([&] {
    const rlimit limit{descriptors, descriptors};
    setrlimit(RLIMIT_NOFILE, &limit);
    BecomeCommand(command);
  });
  if (!EventuallyTrue(lab.database(), "SELECT count(*) > 0 FROM recorder_health", 120)) {
    throw Error("the recorder took no tick");
  }
  const double cost_us = SteadyCostUs(recorder, lab, warm_up_ms);
  recorder.Stop();
  const auto measured = [&](std::string_view figure, std::string_view view) {
    return FigureOf(lab, fmt::format("SELECT {} FROM {} WHERE unix_ms >"
                                     " (SELECT max(unix_ms) FROM recorder_health) - {}",
                                     figure, view, kMeasuredTicks * kSecondMs - kSecondMs / 2));
  };
  const double samples = measured("count(*)", "samples");
  const double skipped = measured("sum(skipped_ticks)", "recorder_health");
  return {cost_us * static_cast<double>(kMeasuredTicks * lab.size()) / samples,
          measured("sum(cpu_cores > 0)", "samples") / samples,
          FigureOf(lab, "SELECT sum(skipped_ticks) FROM recorder_health") - skipped, skipped,
          FigureOf(lab, fmt::format("SELECT min(unix_ms) - {} FROM recorder_health", started_ms))};
}

double ReadLoopCostUs(const CgroupLab& lab, const std::vector<std::string>& paths) {
  const Contender loop([&] {
    std::vector<Descriptor> files;
    files.reserve(paths.size());
    for (const std::string& path : paths)
      files.emplace_back(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 16 * kKiB> text{};
    for (auto due = std::chrono::steady_clock::now();; due += std::chrono::seconds(1)) {
      std::this_thread::sleep_until(due);
      for (const Descriptor& file : files) {
        if (pread(file.get(), text.data(), text.size(), 0) < 0) {
          throw Error("the read loop failed: " + LastSystemError());
        }
      }
    }
  });
  return SteadyCostUs(loop, lab, kPeerWarmUpMs);
}

// It gets no network, and an empty ATOPACCT keeps it from turning on the host's process accounting.
double AtopCostUs(const CgroupLab& lab) {
  const std::string log = lab.ScratchFile("atop.raw");
  std::filesystem::remove(log);
  const Contender atop(
      [&] { BecomeCommand({"unshare", "-n", "env", "ATOPACCT=", "atop", "-w", log, "1"}); });
  return SteadyCostUs(atop, lab, kPeerWarmUpMs);
}

struct RecorderFootprint {
  std::vector<std::string> files;  // Of use: what the recorder keeps open, and net/dev.
  double rollup_us = 0;            // For each sample. Short runs do no rollup, so it is added.
};

RecorderFootprint MeasureFootprint(const CgroupLab& lab) {
  MockServer webhook;
  const std::vector<std::string> command = RecordingWithAlerts(lab, webhook);
  // Ticks that straddle a five-minute mark would be rolled up in two parts.
  const int64_t to_mark_ms = 5 * kMinuteMs - time(nullptr) * kSecondMs % (5 * kMinuteMs);
  if (to_mark_ms < (kFootprintTicks + 5) * kSecondMs) PauseMs(to_mark_ms);
  Contender recorder([&] {
    lab.EnterMeter();
    BecomeCommand(command);
  });
  PauseMs(kFootprintTicks * kSecondMs - kSecondMs / 2);
  RecorderFootprint footprint{recorder.OpenFiles()};
  std::erase_if(footprint.files, [&](const std::string& file) { return !lab.Holds(file); });
  const size_t kept = footprint.files.size();
  for (const int64_t pid : lab.Pids())
    footprint.files.push_back(fmt::format("/proc/{}/net/dev", pid));
  const auto mebibytes = [](int64_t bytes) { return static_cast<double>(bytes) / kMiB; };
  const double kernel_mib = mebibytes(lab.MeteredKernelBytes());
  const double sampling_mib = mebibytes(recorder.RssBytes());
  const double sampling_us = recorder.CpuUs();
  const Cost cost = recorder.Stop();
  const double samples = FigureOf(lab, "SELECT count(*) FROM samples");
  const FileSizes sizes = SizesOf(lab.database());
  footprint.rollup_us = (cost.cpu_ms * 1000 - sampling_us) / samples;

  fmt::print("{} active cgroups, one run of {} ticks\n", lab.size(), kFootprintTicks);
  fmt::print("  {:<44}{:>8.1f}   µs, of which {:.1f} to roll up and stop\n",
             "CPU per sample, from start to exit", cost.cpu_ms * 1000 / samples,
             footprint.rollup_us);
  fmt::print("  {:<44}{:>8.1f}   MiB, with {} kept descriptors\n", "kernel memory charged to it",
             kernel_mib, kept);
  fmt::print("  {:<44}{:>8.1f}   MiB\n", "RSS before the rollup", sampling_mib);
  PrintVerdict("peak RSS, MiB", mebibytes(cost.peak_rss_bytes), 22);
  PrintVerdict("bytes on disk per sample, rollups and all",
               static_cast<double>(sizes.file_bytes + sizes.wal_bytes) / samples, 70);
  PrintVerdict("bytes written per sample", static_cast<double>(cost.written_bytes) / samples, 250);
  return footprint;
}

// They take turns, so that a change in the machine's load falls on all alike.
void CompareCollectors(const CgroupLab& lab, const RecorderFootprint& footprint, bool all_active) {
  std::vector<double> recorder_us;
  std::vector<double> apart_us;
  std::vector<std::string> all_files = lab.LimitFiles();
  all_files.insert(all_files.end(), footprint.files.begin(), footprint.files.end());
  std::vector<double> full_loop_us;
  std::vector<double> use_loop_us;
  std::vector<double> atop_us;
  std::vector<double> active_ratios;
  for (int round = 0; round < kCollectorRounds; ++round) {
    const RecorderRun run = RunRecorder(lab, kRecorderWarmUpMs, RaiseDescriptorLimit());
    recorder_us.push_back(run.cost_us + footprint.rollup_us);
    active_ratios.push_back(run.active_ratio);
    atop_us.push_back(AtopCostUs(lab));
    if (!all_active) continue;
    apart_us.push_back(
        RunRecorder(lab, kRecorderWarmUpMs, RaiseDescriptorLimit(), {"unshare", "-n"}).cost_us +
        footprint.rollup_us);
    full_loop_us.push_back(ReadLoopCostUs(lab, all_files));
    use_loop_us.push_back(ReadLoopCostUs(lab, footprint.files));
  }
  fmt::print("{} cgroups, {:.0f}% active: CPU per container and tick, medians of {} runs\n",
             lab.size(), MedianFigure(active_ratios) * 100, kCollectorRounds);
  const double ours_us = PrintRuns("headroom, with the rollup's share", recorder_us);
  PrintVerdict("headroom / atop", ours_us / PrintRuns("atop", atop_us), all_active ? 0.6 : 0.25);
  if (!all_active) return;
  PrintRuns("headroom where it cannot see the veths", apart_us);
  const auto compare = [&](std::string_view which, size_t files,
                           const std::vector<double>& runs_us) {
    const std::string name = fmt::format("pread of {} files: {}", files / lab.size(), which);
    PrintVerdict("headroom / that loop", ours_us / PrintRuns(name, runs_us), 1.5);
  };
  compare("use and limits", all_files.size(), full_loop_us);
  compare("use alone", footprint.files.size(), use_loop_us);
}

// Returns the median cost.
double MeasureAtScale(const CgroupLab& lab, int64_t warm_up_ms, int64_t kept_descriptors) {
  std::vector<double> costs_us;
  std::vector<double> active_ratios;
  RecorderRun worst;
  for (int round = 0; round < kCollectorRounds; ++round) {
    const RecorderRun run = RunRecorder(lab, warm_up_ms, kept_descriptors + kReservedDescriptors);
    costs_us.push_back(run.cost_us);
    active_ratios.push_back(run.active_ratio);
    worst.skipped_at_start = std::max(worst.skipped_at_start, run.skipped_at_start);
    worst.skipped_later = std::max(worst.skipped_later, run.skipped_later);
    worst.first_tick_after_ms = std::max(worst.first_tick_after_ms, run.first_tick_after_ms);
  }
  fmt::print("{} cgroups, {:.0f}% active, at most {} kept descriptors, {} runs\n", lab.size(),
             MedianFigure(active_ratios) * 100, kept_descriptors, kCollectorRounds);
  const double cost_us = PrintRuns("CPU per container and tick", costs_us);
  fmt::print("  {:<44}{:>8.0f}   ms\n", "longest wait for the first tick",
             worst.first_tick_after_ms);
  PrintVerdict("most ticks skipped while starting", worst.skipped_at_start, 0);
  PrintVerdict("most ticks skipped after that", worst.skipped_later, 0);
  return cost_us;
}

}  // namespace

void BenchCollectCost() {
  if (!HasProgram("atop")) throw Error("it needs atop on PATH, as tools/bench/run provides it");
  const PrivateNetwork network;
  CgroupLab lab(kSecondMs);
  lab.GrowTo(kLabCgroups);
  lab.AddVeths();
  const RecorderFootprint footprint = MeasureFootprint(lab);
  CompareCollectors(lab, footprint, true);
  lab.IdleMost();
  CompareCollectors(lab, footprint, false);
}

void BenchCollectScale() {
  constexpr int64_t kFactor = 10;
  const int64_t kept_descriptors = RaiseDescriptorLimit() - kReservedDescriptors;
  const PrivateNetwork network;
  CgroupLab lab(kSecondMs);
  lab.GrowTo(kLabCgroups);
  lab.AddVeths();
  const double small_us = MeasureAtScale(lab, kRecorderWarmUpMs, kept_descriptors / kFactor);
  lab.GrowTo(kFactor * kLabCgroups);
  lab.AddVeths();
  const double large_us = MeasureAtScale(lab, 2 * kRecorderWarmUpMs, kept_descriptors);
  PrintVerdict("cost per container / that of the fewer", large_us / small_us, 1.5);
  lab.IdleMost();
  MeasureAtScale(lab, 2 * kRecorderWarmUpMs, kept_descriptors);
}

}  // namespace headroom
