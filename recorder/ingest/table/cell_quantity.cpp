#include "recorder/ingest/table/cell_quantity.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "recorder/ingest/table/cell_number.h"
#include "recorder/ingest/table/cell_text.h"
#include "recorder/ingest/table/cell_time.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

bool IsSlurmSizeHeader(const std::string& header) {
  constexpr std::array<std::string_view, 5> kKeys{"maxrss", "averss", "reqmem", "maxvmsize",
                                                  "avevmsize"};
  return std::ranges::count(kKeys, HeaderKey(header)) > 0;
}

// The side of "use / limit" that the column wants.
std::string_view SideOfPair(std::string_view cell, Slot slot) {
  if (cell.find('/') == std::string_view::npos || !cell.ends_with('B')) return cell;
  if (slot >= SlotForSumOf(Metric{}) && slot < Slot::kIntervalMs) {
    throw BadCell("holds two totals since the container's start: give --from docker-stats");
  }
  const std::string_view use = TakeUntil(cell, '/');
  return Trim(slot < Slot::kIntervalMs ? use : cell);
}

}  // namespace

QuantityReader::QuantityReader(const ImportOptions& options, bool keeps_percentages,
                               AskMark mark_of_number, AskMark mark_of_quantity,
                               std::vector<std::string>& notes)
    : options_(options),
      keeps_percentages_(keeps_percentages),
      mark_of_number_(std::move(mark_of_number)),
      mark_of_quantity_(std::move(mark_of_quantity)),
      notes_(notes) {}

std::optional<double> QuantityReader::Read(std::string_view cell, const BoundColumn& column,
                                           const std::string& header) {
  if (cell.ends_with('%')) return Percentage(cell, column, header);
  if (column.slot == Slot::kIntervalMs && column.factor == kSecondMs) return Seconds(cell);
  if (column.factor != 1) return std::nullopt;
  if (column.slot == SlotForSumOf(Metric::kCpu)) return Seconds(cell);
  if (column.unit == Unit::kCores) return ParseCores(WithPlainNumber(cell));
  if (column.unit == Unit::kBytes) return Bytes(SideOfPair(cell, column.slot), column, header);
  return std::nullopt;
}

std::optional<double> QuantityReader::Percentage(std::string_view cell, const BoundColumn& column,
                                                 const std::string& header) {
  const std::optional<double> percent =
      ParseCellNumber(Trim(cell.substr(0, cell.size() - 1)), mark_of_number_);
  if (!percent || keeps_percentages_ || column.factor != 1) return percent;
  if (column.unit != Unit::kRatio && column.unit != Unit::kCores) return std::nullopt;
  if (column.unit == Unit::kCores && !noted_.Has(column.slot)) {
    noted_.Set(column.slot);
    NoteOnce(notes_, fmt::format("read 100% in {0} as one core, as docker stats and top mean it: "
                                 "if it is all of 8 cores, give --column '{1}={0}*0.08'",
                                 Printable(header), column.name));
  }
  return *percent / 100;
}

std::optional<double> QuantityReader::Seconds(std::string_view cell) const {
  if (std::ranges::count(cell, ':') == 1 && cell.find('.') == std::string_view::npos) {
    throw BadCell("may be hours and minutes, or minutes and seconds: write it as HH:MM:SS");
  }
  if (cell.find(':') != std::string_view::npos) return ParseClockSeconds(cell);
  const std::optional<int64_t> length_ms = ParseDurationMs(WithPlainNumber(cell));
  return length_ms ? std::optional(ToSeconds(*length_ms)) : std::nullopt;
}

std::optional<double> QuantityReader::Bytes(std::string_view cell, const BoundColumn& column,
                                            const std::string& header) {
  const std::string plain = WithPlainNumber(cell);
  if (options_.size_prefixes) return ParseSizeBytes(plain, *options_.size_prefixes);
  const std::optional<int64_t> decimal_bytes = ParseSizeBytes(plain, SizePrefixes::kSi);
  const std::optional<int64_t> binary_bytes = ParseSizeBytes(plain, SizePrefixes::kBinary);
  if (decimal_bytes == binary_bytes) return decimal_bytes;
  if (!noted_.Has(column.slot)) {
    noted_.Set(column.slot);
    NoteOnce(notes_, IsSlurmSizeHeader(header)
                         ? "read sacct's K, M and G as powers of 1024; --from sacct also "
                           "knows that MaxRSS is the peak of one task"
                         : "read K, M and G without an i as powers of 1024, as Slurm, YARN "
                           "and Java mean them: give --sizes decimal if they are powers of "
                           "1000, as in Kubernetes and Podman");
  }
  return binary_bytes;
}

// The cell, with the number before its unit in no country's spelling.
std::string QuantityReader::WithPlainNumber(std::string_view cell) const {
  const std::string_view digits = WithoutUnit(cell);
  const std::optional<double> number = ParseCellNumber(digits, mark_of_quantity_);
  return number ? fmt::format("{:.9f}{}", *number, Trim(cell.substr(digits.size())))
                : ReplaceAll(std::string(cell), " ", "");
}

}  // namespace headroom
