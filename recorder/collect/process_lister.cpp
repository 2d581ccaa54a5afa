#include "recorder/collect/process_lister.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr double kNearLimitRatio = 0.8;
constexpr double kNotableGrowthRatio = 0.02;
constexpr double kNotableFallRatio = 0.1;
constexpr double kThrottledRatio = 0.25;
constexpr double kMemoryOrIoPressureRatio = 0.1;
constexpr double kCpuPressureRatio = 0.25;

constexpr size_t kLargestKept = 6;
constexpr size_t kMostApartOfOneName = 3;

bool IsStrained(const Sample& sample, const Limits& limits) {
  using enum Metric;
  const Amounts& amounts = sample.amounts;
  return RatioIfKnown(amounts.Get(kCpuThrottledPeriods), amounts.Get(kCpuPeriods)) >=
             kThrottledRatio ||
         std::max(sample.Value(kMemoryPressure), sample.Value(kIoPressure)) >=
             kMemoryOrIoPressureRatio ||
         sample.Value(kCpuPressure) >= kCpuPressureRatio || amounts.Get(kForksRefused) > 0 ||
         RatioIfKnown(amounts.Get(kPids), limits.pids) >= kNearLimitRatio;
}

// A sum with an unknown term would pass for the whole.
void AddToGroup(const ProcessGroup& more, ProcessGroup& group) {
  group.count += more.count;
  for (const auto figure : {&ProcessGroup::memory_bytes, &ProcessGroup::cpu_cores}) {
    const std::optional<double> term = more.*figure;
    const std::optional<double> sum = group.*figure;
    group.*figure = sum && term ? std::optional(*sum + *term) : std::nullopt;
  }
}

// `namesakes` come largest first.
void GroupNamesakes(const std::vector<ProcessGroup>& namesakes, std::vector<ProcessGroup>& groups) {
  constexpr double kLeastExcessBytes = 8 * kMiB;
  constexpr double kLeastExcessCores = 0.25;
  std::vector<double> cores;
  cores.reserve(namesakes.size());
  for (const ProcessGroup& each : namesakes) cores.push_back(each.cpu_cores.value_or(0));
  std::ranges::sort(cores, std::greater());
  const double usual_cores = cores[cores.size() / 2];
  const double usual_bytes = namesakes[namesakes.size() / 2].memory_bytes.value_or(0);
  std::optional<ProcessGroup> others;
  size_t apart = 0;
  for (const ProcessGroup& each : namesakes) {
    const bool stands_out =
        each.memory_bytes > usual_bytes + std::max(kLeastExcessBytes, usual_bytes / 4) ||
        each.cpu_cores > usual_cores + kLeastExcessCores;
    if (stands_out && ++apart <= kMostApartOfOneName) {
      groups.push_back(each);
    } else if (others) {
      AddToGroup(each, *others);
    } else {
      others = each;
    }
  }
  if (others) groups.push_back(*others);
}

}  // namespace

std::vector<ProcessGroup> LargestProcesses(std::vector<ProcessGroup> processes, int64_t unread) {
  std::ranges::stable_sort(processes, std::greater(), &ProcessGroup::memory_bytes);
  std::map<std::string, std::vector<ProcessGroup>> by_name;
  for (const ProcessGroup& each : processes) by_name[each.name].push_back(each);
  std::vector<ProcessGroup> groups;
  for (const auto& [name, namesakes] : by_name) GroupNamesakes(namesakes, groups);
  std::ranges::stable_sort(groups, std::greater(), &ProcessGroup::memory_bytes);

  ProcessGroup rest{.count = unread};
  if (unread == 0) rest.memory_bytes = rest.cpu_cores = 0;
  if (const size_t kept = kMostProcessGroups - 1; groups.size() > kept) {
    std::ranges::stable_sort(std::span(groups).subspan(kLargestKept), std::greater(),
                             &ProcessGroup::cpu_cores);
    for (const ProcessGroup& group : std::span(groups).subspan(kept)) AddToGroup(group, rest);
    groups.resize(kept);
    std::ranges::stable_sort(groups, std::greater(), &ProcessGroup::memory_bytes);
  }
  if (rest.count > 0) groups.push_back(rest);
  return groups;
}

void ProcessLister::Note(const Sample& sample, const Limits& limits, bool is_turn,
                         int64_t boot_ms) {
  if (!std::exchange(has_noted_, true)) listed_boot_ms_ = boot_ms - sample.interval_ms;
  if (sample.amounts.Get(Metric::kCpu) != 0) {
    has_run_ = true;
    latest_bytes_ =
        UnreclaimableBytes([&](Metric metric) { return sample.amounts.Get(metric); }).value_or(0);
    const bool has_grown = latest_bytes_ - listed_bytes_ >=
                           std::max<double>(kMiB, kNotableGrowthRatio * listed_bytes_);
    is_memory_at_risk_ =
        has_grown || RatioIfKnown(latest_bytes_, limits.memory_bytes.in_effect) >= kNearLimitRatio;
    const bool has_shrunk =
        listed_bytes_ - latest_bytes_ >= std::max<double>(kMiB, kNotableFallRatio * listed_bytes_);
    is_due_ = is_due_ || is_memory_at_risk_ || has_shrunk || IsStrained(sample, limits);
  }
  has_just_lost_one_ = sample.amounts.Get(Metric::kOomKills) > 0;
  is_due_ = is_due_ || has_just_lost_one_ || (is_turn && has_run_);
}

int64_t ProcessLister::priority() const {
  return listed_boot_ms_ - (is_memory_at_risk_ ? kProcessListPeriodMs : 0);
}

std::optional<double> ProcessLister::CoresOf(const CpuMark& mark, int64_t interval_ms) const {
  const auto earlier = std::ranges::lower_bound(marks_, mark.pid, {}, &CpuMark::pid);
  const bool was_seen = earlier != marks_.end() && earlier->pid == mark.pid &&
                        earlier->start_ticks == mark.start_ticks;
  if (!was_seen && (mark.start_ticks + 1) * kClockTickMs < listed_boot_ms_) return std::nullopt;
  const int64_t gained_ticks = mark.cpu_ticks - (was_seen ? earlier->cpu_ticks : 0);
  if (gained_ticks < 0) return std::nullopt;
  return static_cast<double>(gained_ticks * kClockTickMs) / static_cast<double>(interval_ms);
}

std::shared_ptr<const ProcessList> ProcessLister::List(std::span<const ProcessReading> readings,
                                                       int64_t unread, int64_t boot_ms) {
  const int64_t interval_ms = std::max<int64_t>(1, boot_ms - listed_boot_ms_);
  std::vector<CpuMark> marks;
  std::vector<ProcessGroup> processes;
  for (const auto& [stat, memory_bytes] : readings) {
    const CpuMark& mark = marks.emplace_back(
        CpuMark{stat.pid, stat.start_ticks,
                Plausible(stat.user_ticks).value_or(0) + Plausible(stat.system_ticks).value_or(0)});
    // The kernel's names have 15 bytes, and those of its own threads 63.
    processes.push_back(
        {stat.comm.substr(0, 63), stat.pid, 1, memory_bytes, CoresOf(mark, interval_ms)});
  }
  std::ranges::sort(marks, {}, &CpuMark::pid);
  marks_ = std::move(marks);
  listed_boot_ms_ = boot_ms;
  listed_bytes_ = latest_bytes_;
  has_run_ = is_due_ = is_memory_at_risk_ = false;
  if (readings.empty()) return nullptr;

  auto list = std::make_shared<const ProcessList>(
      ProcessList{interval_ms, LargestProcesses(std::move(processes), unread)});
  named_pids_.clear();
  for (const ProcessGroup& group : list->groups) {
    if (group.pid) named_pids_.push_back(*group.pid);
  }
  return list;
}

}  // namespace headroom
