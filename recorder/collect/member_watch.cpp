#include "recorder/collect/member_watch.h"

#include <algorithm>

namespace headroom {

void MemberWatch::Measure(const CgroupContext& context, const FoundCgroup& cgroup, Sample& sample) {
  constexpr size_t kMostMeasured = 32'768;
  const auto seen_before = std::exchange(seen_, {});
  AgedSum rss;
  vmem_ = {};
  const Directory& root = context.mounts.hierarchies()[cgroup.anchor].root;
  for (const int64_t pid : MembersOf(root, cgroup.path, kMostMeasured)) {
    const std::optional<ProcessStat> process = ReadProcessStat(context.proc, pid);
    if (!process || !seen_.emplace(pid, process->start_ticks).second) continue;
    const bool aged = seen_before.contains({pid, process->start_ticks});
    rss.Add(process->rss_bytes(), aged);
    vmem_.Add(static_cast<double>(process->vmem_bytes.value_or(0)), aged);
  }
  if (!seen_.empty()) sample.amounts.Set(Metric::kVmem, vmem_.total_bytes);
  // The rule judges the figure that is recorded, less what newcomers hold. Without the memory
  // controller there is only RSS.
  const double used_bytes = sample.amounts.Get(Metric::kMemory).value_or(rss.total_bytes);
  const double aged_bytes = std::max(0.0, used_bytes - (rss.total_bytes - rss.aged_bytes));
  memory_ = {used_bytes, std::exchange(measured_, true) ? aged_bytes : 0};
}

}  // namespace headroom
