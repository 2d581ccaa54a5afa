#include "recorder/ingest/table/header_hints.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "recorder/ingest/table/cell_text.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

bool HoldsAnyOf(const std::string& key, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return key.find(word) != std::string::npos; });
}

// The likeliest header of a resource's use: one that names no limit, and no share of memory.
std::string HeaderLike(std::span<const std::string> headers,
                       std::initializer_list<std::string_view> words,
                       std::initializer_list<std::string_view> lesser_words) {
  std::string found;
  for (const std::string& header : headers) {
    const std::string key = HeaderKey(header);
    if (!HoldsAnyOf(key, words) || HoldsAnyOf(key, {"member", "score"})) continue;
    if (!HoldsAnyOf(key, lesser_words)) return header;
    if (found.empty()) found = header;
  }
  return found;
}

}  // namespace

std::string UnreadUseFault(const TableColumns& columns, const ImportOptions& options) {
  for (const BoundColumn& column : columns.bound) {
    if (column.kind != BoundColumn::Kind::kNumber || column.slot == Slot::kIntervalMs) continue;
    const bool is_use = column.slot < Slot::kIntervalMs;
    if (is_use && (column.name.starts_with("cpu_") || column.name.starts_with("memory_")))
      return "";
    if (is_use && std::ranges::count(options.columns, column.name, &ColumnMapping::name) > 0) {
      return "";
    }
  }
  const std::string cpu = HeaderLike(columns.unknown, {"cpu", "cores"}, {"lim", "req", "alloc"});
  const std::string memory = HeaderLike(columns.unknown, {"mem", "rss", "workingset"},
                                        {"lim", "req", "alloc", "perc", "%"});
  std::vector<std::string> flags;
  for (const auto& [name, header] : {std::pair("cpu_cores", cpu), {"memory_bytes", memory}}) {
    if (header.empty()) continue;
    flags.push_back("--column " + QuoteForShell(fmt::format("{}={}", name, Printable(header))));
  }
  if (flags.empty()) return "";
  return fmt::format(
      "no column is read as CPU or memory use: give {}, with *FACTOR after a header whose numbers "
      "are not cores or bytes",
      Join(flags, " "));
}

std::string OtherFormatHint(std::span<const std::string> header) {
  const std::string keys = HeaderKey(Join(header, ""));
  if (HoldsAnyOf(keys, {"cpuperc", "memusagelimit", "cpu%memusage", "netio", "blockio"})) {
    return "; or, for the output of docker stats, give --from docker-stats";
  }
  if (HoldsAnyOf(keys, {"jobid"}) &&
      HoldsAnyOf(keys, {"maxrss", "totalcpu", "alloc", "elapsed", "exitcode"})) {
    return "; or, for the output of sacct, give --from sacct";
  }
  return "";
}

}  // namespace headroom
