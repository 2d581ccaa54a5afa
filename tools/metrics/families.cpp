#include "tools/metrics/families.h"

#include <cmath>
#include <vector>

namespace headroom {
namespace {

using Figure = std::optional<double>;

// Only the quota's share of the period is recorded, so the kernel's usual period stands in.
constexpr double kCpuPeriodUs = 100'000;
constexpr double kSharesPerCore = 1024;

Family OfContainer(std::string_view name, std::string_view help, Figure (*compute)(const Facts&)) {
  return {name, help, Family::Kind::kGauge, Holder::kContainer, {}, compute};
}

Family OfMachine(std::string_view name, std::string_view help, Figure (*compute)(const Facts&),
                 Family::Kind kind = Family::Kind::kGauge) {
  return {name, help, kind, Holder::kMachine, {}, compute};
}

Figure Scaled(Figure figure, double factor) {
  return figure ? Figure(std::round(*figure * factor)) : std::nullopt;
}

Figure Available(const Facts& facts, Figure capacity, Metric allocated) {
  const Figure taken = facts.use->sample.amounts.Get(allocated);
  return capacity && taken ? Figure(*capacity - *taken) : std::nullopt;
}

template <int64_t Health::* kField, int64_t kPerUnit = 1>
Figure HealthFigure(const Facts& facts) {
  const std::optional<Health>& health = facts.node->health;
  return health ? Figure(static_cast<double>((*health).*kField) / kPerUnit) : std::nullopt;
}

std::vector<Family> RecordedFamilies() {
  std::vector<Family> families;
  for (const MetricInfo& info : kMetrics) {
    if (info.series.name.empty()) continue;
    std::vector labels{info.series.part, info.series.selector[0], info.series.selector[1]};
    std::erase(labels, SeriesLabel());
    families.push_back({info.series.name, info.series.help,
                        info.accumulates() ? Family::Kind::kCounter : Family::Kind::kGauge,
                        info.of_containers ? Holder::kContainer : Holder::kMachine, info.metric,
                        nullptr, std::move(labels)});
  }
  return families;
}

std::vector<Family> CadvisorSpecs() {
  return {OfContainer("container_threads_max", "Limit on tasks",
                      [](const Facts& facts) { return facts.limits->pids; }),
          OfContainer("container_spec_memory_limit_bytes", "Its own memory limit, or 0 for none",
                      [](const Facts& facts) {
                        const Limit& limit = facts.limits->memory_bytes;
                        return limit.state == LimitState::kUnknown ? Figure()
                                                                   : limit.own.value_or(0);
                      }),
          OfContainer(
              "container_spec_cpu_quota", "Its own CPU limit in microseconds per period",
              [](const Facts& facts) { return Scaled(facts.limits->cpu_cores.own, kCpuPeriodUs); }),
          OfContainer("container_spec_cpu_period", "What the quota is a share of",
                      [](const Facts& facts) {
                        const bool known = facts.limits->cpu_cores.state != LimitState::kUnknown;
                        return known ? Figure(kCpuPeriodUs) : std::nullopt;
                      }),
          OfContainer("container_spec_cpu_shares", "Its CPU request, at 1024 for a core or vcore",
                      [](const Facts& facts) {
                        const Requests& requests = facts.limits->requests;
                        return Scaled(requests.vcores ? requests.vcores : requests.cpu_cores,
                                      kSharesPerCore);
                      }),
          OfContainer("container_start_time_seconds", "Unix time of its start",
                      [](const Facts& facts) -> Figure {
                        return ToSeconds(facts.container->identity.started_ms.value_or(0));
                      }),
          OfContainer("container_last_seen", "Unix time of its latest sample",
                      [](const Facts& facts) -> Figure { return ToSeconds(facts.use->unix_ms); }),
          OfMachine("machine_cpu_cores", "Logical CPUs",
                    [](const Facts& facts) { return facts.capacity->total_cpu_cores; }),
          OfMachine("machine_memory_bytes", "Memory",
                    [](const Facts& facts) { return facts.capacity->total_memory_bytes; })};
}

std::vector<Family> OurContainerFamilies() {
  return {OfContainer("headroom_container_vmem_limit_bytes", "Limit on the address space",
                      [](const Facts& facts) { return facts.limits->vmem_bytes; }),
          OfContainer("headroom_container_memory_limit_bytes",
                      "Memory limit in effect, maybe inherited",
                      [](const Facts& facts) { return facts.limits->memory_bytes.in_effect; }),
          OfContainer("headroom_container_cpu_limit_cores", "CPU limit in effect, maybe inherited",
                      [](const Facts& facts) { return facts.limits->cpu_cores.in_effect; }),
          OfContainer("headroom_container_cpu_weight", "cpu.weight on cgroup v2, cpu.shares on v1",
                      [](const Facts& facts) { return facts.limits->cpu_weight; }),
          OfContainer("headroom_container_memory_request_bytes", "Memory that a scheduler reserved",
                      [](const Facts& facts) { return facts.limits->requests.memory_bytes; }),
          OfContainer("headroom_container_cpu_request_cores", "CPU that a scheduler reserved",
                      [](const Facts& facts) { return facts.limits->requests.cpu_cores; }),
          OfContainer("headroom_container_vcores", "Vcores that a scheduler reserved",
                      [](const Facts& facts) { return facts.limits->requests.vcores; }),
          OfContainer("headroom_container_allocated_memory_bytes", "Memory that the ledger counts",
                      [](const Facts& facts) { return facts.allocation.memory_bytes; }),
          OfContainer("headroom_container_allocated_vcores", "Vcores that the ledger counts",
                      [](const Facts& facts) { return facts.allocation.vcores; })};
}

std::vector<Family> OurMachineFamilies() {
  using enum Metric;
  using enum Family::Kind;
  return {
      OfMachine("headroom_allocatable_memory_bytes", "Memory that a scheduler may hand out",
                [](const Facts& facts) { return facts.capacity->allocatable_memory_bytes; }),
      OfMachine("headroom_total_vcores", "Vcores that a scheduler may hand out",
                [](const Facts& facts) { return facts.capacity->total_vcores; }),
      OfMachine("headroom_available_memory_bytes", "Memory not allocated; may be negative",
                [](const Facts& facts) {
                  return Available(facts, facts.capacity->allocatable_memory_bytes,
                                   kAllocatedMemory);
                }),
      OfMachine("headroom_available_vcores", "Vcores not allocated; may be negative",
                [](const Facts& facts) {
                  return Available(facts, facts.capacity->total_vcores, kAllocatedVcores);
                }),
      OfMachine(
          "headroom_last_sample_timestamp_seconds", "Unix time of the recorder's newest sample",
          [](const Facts& facts) -> Figure { return ToSeconds(facts.node->beat.unix_ms); },
          kTimeless),
      OfMachine(
          "headroom_interval_seconds", "Time between samples",
          [](const Facts& facts) -> Figure { return ToSeconds(facts.node->beat.interval_ms); },
          kTimeless),
      OfMachine("headroom_tick_duration_seconds", "Time that the latest tick took",
                HealthFigure<&Health::tick_duration_us, 1'000'000>),
      OfMachine("headroom_skipped_ticks_total", "Ticks left out for being late",
                HealthFigure<&Health::skipped_ticks>, kCounter),
      OfMachine("headroom_dropped_ticks_total", "Ticks lost while the file could not be written",
                HealthFigure<&Health::dropped_ticks>, kCounter),
      OfMachine("headroom_write_errors_total", "Failed writes", HealthFigure<&Health::errors>,
                kCounter),
      OfMachine("headroom_queue_depth", "Ticks waiting to be written",
                HealthFigure<&Health::queue_depth>),
      OfMachine("headroom_file_bytes", "Size of the database", HealthFigure<&Health::file_bytes>),
      OfMachine("headroom_wal_bytes", "Size of its write-ahead log",
                HealthFigure<&Health::wal_bytes>)};
}

}  // namespace

std::optional<double> Family::ValueFor(Holder asking, const Facts& facts) const {
  const bool as_root = asking == Holder::kRootCgroup && metric && name.starts_with("container_");
  if (asking != holder && !as_root) return std::nullopt;
  if (facts.use->gone && metric != Metric::kOomKills) return std::nullopt;
  if (!metric) return compute(facts);
  if (kind != Kind::kCounter) return facts.use->sample.amounts.Get(*metric);
  // Whole microseconds and bytes, so that the order of the additions cannot show as a fall.
  const Figure total = Scaled(facts.use->totals.Get(*metric), 1);
  return total ? Figure(*total / Info(*metric).amounts_per_unit) : std::nullopt;
}

std::span<const Family> Families() {
  static const std::vector<Family> families = [] {
    std::vector<Family> all;
    for (const std::vector<Family>& some :
         {RecordedFamilies(), CadvisorSpecs(), OurContainerFamilies(), OurMachineFamilies()}) {
      all.insert(all.end(), some.begin(), some.end());
    }
    return all;
  }();
  return families;
}

}  // namespace headroom
