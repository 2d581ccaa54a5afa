#include "tools/bench/trace.h"

#include <algorithm>
#include <cmath>

#include "tests/support/temp_dir.h"
#include "tools/bench/measure.h"

namespace headroom {

Trace LoadTrace(const std::filesystem::path& folder, const std::string& name) {
  Trace trace{folder / (name + ".db")};
  if (!std::filesystem::exists(trace.database)) {
    const std::string packed = "bitbrains/" + name + ".tar.xz";
    const std::string archive = OutsideTestData(packed);
    if (archive.empty()) throw Error("this needs $HEADROOM_TEST_DATA/" + packed);
    const TempDir files;
    MeasureCommand({"tar", "-xf", archive, "-C", files.path()});
    std::filesystem::create_directories(folder);
    MeasureCommand(
        {HEADROOM_BINARY, "import", files / "2013-8", "--from=gwa", "--db", trace.database});
  }
  Connection db = OpenForReading(trace.database);
  std::map<std::string, std::vector<Trace::Row>> by_name;
  for (Cursor row = db.Query(
           "SELECT name, unix_ms, cpu_cores, memory_bytes, disk_read_bytes_per_s,"
           " disk_write_bytes_per_s, net_rx_bytes_per_s, net_tx_bytes_per_s, cpu_limit_cores,"
           " memory_limit_bytes FROM samples ORDER BY unix_ms");
       row.Next();) {
    const auto real = [&](int column) { return row.Real(column); };
    std::vector<Trace::Row>& rows = by_name[row.Text(0)];
    const double peak_bytes = std::max(real(3), rows.empty() ? 0 : rows.back().activity.peak_bytes);
    rows.push_back({row.Int(1),
                    {real(2), real(3), peak_bytes, real(4), real(5), real(6), real(7)},
                    real(8),
                    real(9)});
  }
  for (auto& [machine, rows] : by_name) {
    trace.names.push_back(machine);
    trace.machines.push_back(std::move(rows));
  }
  return trace;
}

ActivityAt Trace::Replay(int64_t start_ms) const {
  return [this, start_ms](int container, int64_t unix_ms, int64_t /*interval_ms*/) {
    constexpr int64_t kStepMs = 5 * kMinuteMs;
    const std::vector<Row>& rows = machines[container % machines.size()];
    // Containers that follow the same machine are a week apart.
    const int64_t elapsed_ms = unix_ms - start_ms + container / std::ssize(machines) * 7 * kDayMs;
    Activity activity = rows[elapsed_ms / kStepMs % rows.size()].activity;
    const Activity& next = rows[(elapsed_ms / kStepMs + 1) % rows.size()].activity;
    const double share = static_cast<double>(elapsed_ms % kStepMs) / kStepMs;
    activity.cores =
        std::lerp(activity.cores, next.cores, share) * (0.5 + Noise(container, unix_ms, 0));
    activity.memory_bytes = std::lerp(activity.memory_bytes, next.memory_bytes, share);
    return activity;
  };
}

}  // namespace headroom
