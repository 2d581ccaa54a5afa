#include "recorder/ingest/table/gwa.h"

namespace headroom {
namespace {

// `cpu_cores` arrives as a percentage of the machine's cores.
void FinishGwaRow(StagedRow& row) {
  const std::optional<double> cores = row.Get(Slot::kCpuLimit);
  const std::optional<double> percent = row.Get(SlotFor(Metric::kCpu));
  if (cores == 0 && row.Get(Slot::kMemoryLimit).value_or(0) == 0) {
    row.known = {Slot::kSwitchedOff};
    return;
  }
  row.Forget(SlotFor(Metric::kCpu));
  if (cores && percent) row.Set(SlotFor(Metric::kCpu), *cores * *percent / 100);
  if (!row.Has(Slot::kIntervalMs)) row.Set(Slot::kIntervalMs, double{5 * kMinuteMs});
}

}  // namespace

const ForeignLayout& GwaLayout() {
  static const ForeignLayout layout{
      .headers = {{"time", "Timestamp [ms]"},
                  {"time", "Timestamp"},
                  {"cpu_limit_cores", "CPU cores"},
                  {"cpu_cores", "CPU usage [%]"},
                  {"memory_limit_bytes", "Memory capacity provisioned [KB]", kKiB},
                  {"memory_bytes", "Memory usage [KB]", kKiB},
                  {"disk_read_bytes_per_s", "Disk read throughput [KB/s]", kKiB},
                  {"disk_write_bytes_per_s", "Disk write throughput [KB/s]", kKiB},
                  {"net_rx_bytes_per_s", "Network received throughput [KB/s]", kKiB},
                  {"net_tx_bytes_per_s", "Network transmitted throughput [KB/s]", kKiB}},
      .required = {"time", "cpu_limit_cores", "cpu_cores", "memory_bytes"},
      .header_fault =
          "a GWA header has Timestamp, CPU cores, CPU usage [%] and Memory usage [KB]: "
          "for another layout, give --from csv with --column",
      .finish_row = FinishGwaRow};
  return layout;
}

}  // namespace headroom
