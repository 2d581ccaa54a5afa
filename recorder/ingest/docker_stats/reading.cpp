#include "recorder/ingest/docker_stats/reading.h"

#include <fmt/core.h>

#include <cmath>

#include "recorder/ingest/table/cell_number.h"
#include "recorder/ingest/table/cell_text.h"
#include "recorder/ingest/table/cell_time.h"
#include "schema/model/known.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// Docker prints -- when it could not read a container.
bool IsUnreadByDocker(std::string_view cell) { return cell == "--" || IsBlankCell(cell); }

// Docker groups no digits, so any mark is a decimal one. It writes 999.6kB as 1e+03kB.
std::optional<double> DockerNumber(std::string_view cell) {
  const char mark = cell.find('.') == std::string_view::npos ? ',' : '.';
  const std::optional<double> number = ParseCellNumber(Trim(cell), [=] { return mark; });
  return number >= 0 && number < 1e15 ? ScaledIfKnown(number, 1) : std::nullopt;
}

// kB and MB are powers of 1000, and KiB and MiB of 1024.
std::optional<double> DockerBytes(std::string_view cell) {
  if (IsUnreadByDocker(cell)) return std::nullopt;
  const std::string_view digits = WithoutUnit(cell);
  const std::string unit(Trim(cell.substr(digits.size())));
  const std::optional<double> number = DockerNumber(digits);
  // Only "no limit" is ever written in exabytes.
  if (number && (unit == "EB" || unit == "EiB")) return 0;
  const std::optional<int64_t> unit_bytes = ParseSizeBytes("1" + unit, SizePrefixes::kSi);
  if (!number || !unit_bytes || (unit.empty() && *number != 0) ||
      *number * static_cast<double>(*unit_bytes) > 1e18) {
    throw BadCell(
        "is not a size such as 889MiB: correct it, or give --from csv with --column and a factor");
  }
  return std::round(*number * static_cast<double>(*unit_bytes));
}

void SetDockerPair(std::string_view cell, Slot first, Slot second, StagedRow& row) {
  row.Set(first, DockerBytes(Trim(TakeUntil(cell, '/'))));
  row.Set(second, DockerBytes(Trim(cell)));
}

void SetDockerMeasure(DockerColumn column, std::string_view cell, StagedRow& row) {
  using enum Metric;
  switch (column) {
    case DockerColumn::kCpu:
      if (cell.ends_with('%')) cell.remove_suffix(1);
      if (!DockerNumber(cell)) throw BadCell("is not a percentage: correct it");
      row.Set(SlotFor(kCpu), RatioIfKnown(DockerNumber(cell), 100));
      break;
    case DockerColumn::kPids:
      if (!DockerNumber(cell)) throw BadCell("is not a number: correct it");
      row.Set(SlotFor(kPids), DockerNumber(cell));
      break;
    case DockerColumn::kMemory:
      SetDockerPair(cell, SlotFor(kMemory), Slot::kMemoryLimit, row);
      break;
    case DockerColumn::kNetwork:
      SetDockerPair(cell, SlotForSumOf(kNetRx), SlotForSumOf(kNetTx), row);
      break;
    case DockerColumn::kDisk:
      SetDockerPair(cell, SlotForSumOf(kDiskRead), SlotForSumOf(kDiskWrite), row);
      break;
    case DockerColumn::kMemoryLimit:
      row.Set(Slot::kMemoryLimit, DockerBytes(cell));
      break;
    case DockerColumn::kNetworkRx:
    case DockerColumn::kNetworkTx:
      row.Set(SlotForSumOf(column == DockerColumn::kNetworkRx ? kNetRx : kNetTx),
              DockerBytes(cell));
      break;
    case DockerColumn::kDiskRead:
    case DockerColumn::kDiskWrite:
      row.Set(SlotForSumOf(column == DockerColumn::kDiskRead ? kDiskRead : kDiskWrite),
              DockerBytes(cell));
      break;
    default:
      break;
  }
}

}  // namespace

void DockerReading::Set(DockerColumn column, std::string_view header, std::string_view cell) {
  if (cell.empty() || cell == "--") return;
  try {
    if (column == DockerColumn::kTime) {
      // The date and the time of day may have a column each.
      time.append(time.empty() ? "" : " ").append(cell);
    } else if (column == DockerColumn::kNode) {
      node = RequireUtf8(std::string(cell));
    } else if (column == DockerColumn::kId) {
      id = RequireUtf8(std::string(cell));
    } else if (column == DockerColumn::kName ||
               (column == DockerColumn::kContainer && name.empty())) {
      name = RequireUtf8(std::string(cell));
    } else if (!IsUnreadByDocker(cell)) {
      SetDockerMeasure(column, cell, row);
    }
  } catch (const BadCell& fault) {
    throw BadCell(fmt::format("{} {} {}", Printable(header), QuoteCell(cell), fault.what()));
  }
}

bool DockerReading::is_stopped() const {
  // A running container has a task, even where the kernel does not count its memory.
  return row.Get(SlotFor(Metric::kMemory)) == 0 && row.Get(SlotFor(Metric::kPids)) <= 0 &&
         row.Get(SlotFor(Metric::kCpu)) <= 0;
}

}  // namespace headroom
