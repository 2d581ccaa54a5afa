#include "tools/reports/export.h"

#include "schema/model/quantity.h"
#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

constexpr int64_t kExportAllMs = 100'000 * kDayMs;
constexpr size_t kExportBlockBytes = 64 * kKiB;

int RunExport(const Arguments& arguments) {
  ExportWriter writer(arguments.Choice("format", {"csv", "jsonl", "json"}) == "csv"
                          ? ExportFormat::kCsv
                          : ExportFormat::kJsonLines);
  const Selection selection = SelectionOf(arguments);
  const bool bounded = arguments.Has("at") || arguments.Has("until") || arguments.Has("window");
  std::string block = writer.Header();
  WithFleet(arguments, kExportAllMs, [&](Fleet& fleet, Window window) {
    // Other commands stop at the file that is furthest behind, but this one is to leave nothing
    // out.
    for (const Recording& recording : fleet.recordings) {
      if (!bounded) window.to_ms = std::max(window.to_ms, recording.newest_ms);
    }
    ExportSamples(fleet, window, selection, [&](const ExportedSample& sample) {
      writer.Append(sample, block);
      if (block.size() < kExportBlockBytes) return;
      Print(block);
      block.clear();
    });
  });
  Print(block);
  return 0;
}

}  // namespace

Command ExportCommand() {
  return {"export", "[NAME...]", "Write raw samples as CSV or JSON lines, which import reads back",
          Concatenate({QueryOptions("all"), {{"format", "FORMAT", "csv (default) or jsonl"}}}),
          RunExport};
}

}  // namespace headroom
