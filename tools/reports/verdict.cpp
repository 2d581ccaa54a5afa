#include "tools/reports/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/processes.h"

namespace headroom {
namespace {

std::string DescribeRise(const MemoryShape& shape, double MemoryPoint::* part) {
  return fmt::format("from {} to {} {} {}", FormatBytes(shape.from.*part),
                     FormatBytes(shape.to.*part),
                     shape.kind == MemoryShape::Kind::kLeak ? "over" : "within",
                     FormatDuration(shape.to.unix_ms - shape.from.unix_ms));
}

std::string DescribeShape(const MemoryShape& shape) {
  using enum MemoryShape::Kind;
  const std::string from = FormatBytes(shape.from.bytes);
  const std::string to = FormatBytes(shape.to.bytes);
  switch (shape.kind) {
    case kLeak:
      return "grew steadily " + DescribeRise(shape, &MemoryPoint::bytes);
    case kSpike:
      return "rose " + DescribeRise(shape, &MemoryPoint::bytes);
    case kUnseenSpike:
      return fmt::format("rose between two samples, from a usual {} to the limit of {}", from, to);
    case kSteady:
      return "was level at about " + from;
    case kUnclear:
      return fmt::format("moved between {} and {}, with no clear trend", from, to);
    case kUnknown:
      break;
  }
  return "has too few samples to show a trend";
}

std::string DescribeThrashing(const Paging& paging) {
  std::vector<std::string> signs;
  if (paging.refault_bytes > paging.cache_bytes) {
    signs.push_back(fmt::format("had to read {} of dropped cache again, with room for {}",
                                FormatBytes(paging.refault_bytes),
                                FormatBytes(paging.cache_bytes)));
  }
  if (paging.major_faults > 0)
    signs.push_back("had " + Counted(paging.major_faults, "major fault"));
  if (paging.pressure_ratio >= 0.01)
    signs.push_back(fmt::format("waited for memory {} of the time",
                                FormatValue(paging.pressure_ratio, Unit::kRatio)));
  return fmt::format("It looks like thrashing: in its last {} it {}.",
                     FormatDuration(paging.duration_ms), Join(signs, ", and "));
}

}  // namespace

std::string VerdictFinding(const PostMortem& report, const ContainerStatus& status) {
  const MemoryShape& shape = report.symptoms.shape;
  // Where the parts are known, the shape is that of the memory without its cache.
  const std::string memory =
      status.usage.summary.Max(Metric::kMemoryAnon) ? "memory without cache " : "memory ";
  switch (report.verdict) {
    case Verdict::kHeapLeak:
      return fmt::format("It looks like a heap leak: anonymous memory grew steadily {}.",
                         DescribeRise(shape, &MemoryPoint::anon_bytes));
    case Verdict::kKernelLeak:
      return fmt::format(
          "It looks like a kernel leak, such as of pipes, sockets or files: the kernel's memory "
          "for it grew steadily {}.",
          DescribeRise(shape, &MemoryPoint::kernel_bytes));
    case Verdict::kFullTmpfs:
      return fmt::format(
          "It looks like a tmpfs filling up: tmpfs and shared memory {}. Files there hold memory "
          "until they are deleted.",
          shape.is_rise() ? "grew " + DescribeRise(shape, &MemoryPoint::shmem_bytes)
                          : "held " + FormatBytes(shape.to.shmem_bytes));
    case Verdict::kLeak:
      return fmt::format("It looks like a leak: {}{}.", memory, DescribeShape(shape));
    case Verdict::kSpike:
      return fmt::format("It looks like a spike: {}{}.", memory, DescribeShape(shape));
    case Verdict::kThrashing:
      return DescribeThrashing(report.symptoms.paging);
    case Verdict::kTaskLimit:
      return TaskLimitFinding(status);
    case Verdict::kNone:
      return fmt::format("Its {}{}.", memory, DescribeShape(shape));
    case Verdict::kUnclear:
      break;
  }
  const bool has_cause = report.abnormal || report.symptoms.was_oom_killed;
  return fmt::format("{} is unclear: {}{}.", has_cause ? "The cause" : "The picture", memory,
                     DescribeShape(shape));
}

std::string GrowerFinding(const PostMortem& report) {
  if (!report.grower) return "";
  const auto& [group, from_bytes, between] = *report.grower;
  const std::string to = FormatValue(group.memory_bytes, Unit::kBytes);
  return fmt::format("The process that grew is {}: {}.", DescribeProcessGroup(group),
                     from_bytes ? fmt::format("from {} to {}", FormatBytes(*from_bytes), to)
                                : "it was new among the largest, and reached " + to);
}

std::string CompositionFinding(const PostMortem& report) {
  using enum Metric;
  const History& history = report.history;
  // Of a spike that no sample saw, the samples cannot say what it was made of.
  if (history.runs.empty() || report.symptoms.shape.kind == MemoryShape::Kind::kUnseenSpike)
    return "";
  const HistoryPoint top =
      std::ranges::max(history.runs.front().points, {}, [&](const HistoryPoint& point) {
        return history.MeanOf(
            point, report.symptoms.shape.is_rise() || !history.MeanOf(point, kMemoryUsage)
                       ? kMemory
                       : kMemoryUsage);
      });
  const auto bytes_of = [&](Metric metric) { return history.MeanOf(top, metric); };
  if (!bytes_of(kMemoryAnon) || !bytes_of(kMemoryFile)) return "";
  const std::optional<double> shmem_bytes = bytes_of(kMemoryShmem);
  std::vector<std::pair<double, std::string_view>> parts{
      {bytes_of(kMemoryAnon).value_or(0), "anonymous memory"},
      {bytes_of(kMemoryFile).value_or(0) - shmem_bytes.value_or(0),
       shmem_bytes ? "cache that can be dropped" : "cache or tmpfs"},
      {shmem_bytes.value_or(0), "tmpfs or shared memory"},
      {bytes_of(kMemoryKernel).value_or(0), "kernel memory"}};
  std::ranges::stable_sort(parts, std::greater());
  std::vector<std::string> words;
  for (const auto& [bytes, kind] : parts) {
    if (bytes > parts.front().first / 100)
      words.push_back(fmt::format("{} of {}", FormatBytes(bytes), kind));
  }
  return words.empty() ? "" : fmt::format("At its highest it held {}.", Join(words, ", "));
}

std::string TaskLimitFinding(const ContainerStatus& status) {
  const Summary& summary = status.usage.summary;
  const std::optional<double> limit = status.limits.pids;
  const double refused = summary.Total(Metric::kForksRefused).value_or(0);
  if (refused == 0 && RatioIfKnown(summary.Max(Metric::kPids), limit).value_or(0) < 1) return "";
  return fmt::format("It reached {}{}.",
                     limit ? "its limit of " + Counted(*limit, "task") : "a limit on tasks",
                     refused > 0 ? ", and the kernel refused " + Counted(refused, "fork") : "");
}

}  // namespace headroom
