#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "queries/read/selection.h"

namespace headroom::top {

inline constexpr std::array<int64_t, 4> kAveragesMs{0, kMinuteMs, 5 * kMinuteMs, kHourMs};
inline constexpr std::array kPlotSpansMs{kMinuteMs,   5 * kMinuteMs, 15 * kMinuteMs, kHourMs,
                                         6 * kHourMs, kDayMs,        7 * kDayMs,     30 * kDayMs};
inline constexpr std::array<std::array<Metric, 2>, 6> kPlotPairs{
    {{Metric::kCpu, Metric::kMemory},
     {Metric::kCpuThrottledRatio, Metric::kCpuPressure},
     {Metric::kMemoryPressure, Metric::kIoPressure},
     {Metric::kDiskRead, Metric::kDiskWrite},
     {Metric::kNetRx, Metric::kNetTx},
     {Metric::kPids, Metric::kSwap}}};

enum class Prompt : uint8_t { kNone, kFilter, kTime };

// All that the user has chosen.
struct View {
  std::optional<int64_t> at_ms;  // Absent while following the newest sample.
  size_t average = 0;            // Index into kAveragesMs.

  std::optional<size_t> sort_column;  // Worst first when absent.
  std::string filter;

  // It stays selected while it is not listed, so that it can be followed through time.
  std::optional<Container> selected;
  size_t cursor_row = 0;  // Where it was last listed.
  size_t first_row = 0;

  size_t plot_span = 0;  // Index into kPlotSpansMs.
  size_t plot_pair = 0;  // Index into kPlotPairs.

  std::optional<size_t> help_line;  // The first that is shown, while the help is open.
  std::string message;              // Until the next key.
  std::string typed_time;
  Prompt prompt = Prompt::kNone;

  bool playing = false;
  bool reversed = false;
  bool detail_open = false;
  bool shows_processes = false;  // In the detail, in place of the plots.
  bool quit = false;
};

}  // namespace headroom::top
