#include "recorder/ingest/sacct/fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "recorder/ingest/table/cell_number.h"
#include "recorder/ingest/table/cell_text.h"
#include "recorder/ingest/table/cell_time.h"
#include "recorder/naming/path_words.h"
#include "recorder/naming/slurm_hosts.h"
#include "recorder/naming/slurm_job.h"
#include "schema/model/known.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr size_t kMostSacctNodes = 65'536;
constexpr double kLargestSacctCount = 1e9;

bool IsUnsetInSacct(std::string_view cell) {
  return IsBlankCell(cell) || cell == "None assigned" || cell == "INVALID";
}

std::optional<double> SacctBytes(std::string_view cell) { return ParseSizeBytes(cell); }

// A spreadsheet may have turned JobName into Job Name.
std::vector<std::string> SacctKeysOf(std::span<const std::string> header) {
  std::vector<std::string> keys(header.size());
  std::ranges::transform(header, keys.begin(), HeaderKey);
  return keys;
}

// sacct writes 1024 nodes as 1K.
std::optional<double> SacctCount(std::string_view cell) {
  const std::optional<double> count = ParseNumber(cell) ? ParseNumber(cell) : SacctBytes(cell);
  return count <= kLargestSacctCount ? count : std::nullopt;
}

std::optional<double> SacctSeconds(std::string_view cell) {
  return ParseDigits(cell) ? SacctCount(cell) : ParseClockSeconds(cell);
}

std::optional<Requests> SacctTres(std::string_view cell) {
  const Requests amounts = RequestsOfTres(cell);
  const bool is_list = cell.find('=') != std::string_view::npos;
  return is_list && amounts.cpu_cores <= kLargestSacctCount ? std::optional(amounts) : std::nullopt;
}

// The instants that a time may be. They differ in the hour that repeats when summer time ends.
using SacctInstants = std::array<int64_t, 2>;

SacctInstants InstantsOfSacctTime(std::string_view cell, const ImportOptions& options) {
  const auto date_order = [&] {
    const std::optional<DateOrder> order =
        options.date_order ? options.date_order : DateOrderShownBy(cell);
    if (!order) throw BadCell("may have the day or the month first: give --date-order dmy or mdy");
    return *order;
  };
  const Zone zone = options.zone.value_or(Zone{.local = true});
  const std::optional<WrittenTime> time = ParseWrittenTime(cell);
  if (zone.local && time && time->midnight_ms && !time->offset_ms && !time->names_zone) {
    const auto [earlier_ms, is_certain] = FromLocalTime(time->wall_ms());
    if (!is_certain) {
      return {earlier_ms, FromLocalTime(time->wall_ms() + kDayMs).unix_ms - kDayMs};
    }
  }
  const int64_t unix_ms = ParseCellTimeMs(cell, zone, date_order);
  return {unix_ms, unix_ms};
}

// The start and end that are in order, and whose distance is nearest to the elapsed time.
std::optional<Window> LikeliestLife(const SacctInstants& starts, const SacctInstants& ends,
                                    int64_t elapsed_ms) {
  std::optional<Window> best;
  for (const int64_t start_ms : starts) {
    for (const int64_t end_ms : ends) {
      if (end_ms >= start_ms && (!best || std::abs(end_ms - start_ms - elapsed_ms) <
                                              std::abs(best->length_ms() - elapsed_ms))) {
        best = {start_ms, end_ms};
      }
    }
  }
  return best;
}

}  // namespace

SacctFields::SacctFields(std::span<const std::string> header, const ImportOptions& options)
    : table_(SacctKeysOf(header)), header_(header.begin(), header.end()), options_(options) {
  for (size_t index = 0; index < header.size(); ++index) {
    index_of_.emplace(HeaderKey(header[index]), index);
  }
}

bool SacctFields::Has(Names names) const {
  return std::ranges::any_of(names,
                             [&](std::string_view name) { return index_of_.contains(name); });
}

std::vector<std::string> SacctFields::Missing() const {
  std::vector<std::string> missing;
  if (!Has({"jobid", "jobidraw"})) missing.emplace_back("JobID");
  if (!Has({"state"})) missing.emplace_back("State");
  // Any two of the three times give the third.
  const bool has_elapsed = Has({"elapsed", "elapsedraw"});
  if (!has_elapsed && !Has({"start"})) missing.emplace_back("Start");
  if (!Has({"end"}) && !(has_elapsed && Has({"start"}))) missing.emplace_back("End");
  if (!Has({"totalcpu", "maxrss", "tresusageintot", "alloctres", "reqtres", "alloccpus", "ncpus",
            "reqcpus", "reqmem"})) {
    missing.insert(missing.end(), {"AllocTRES", "TotalCPU", "MaxRSS"});
  }
  return missing;
}

std::vector<std::string> SacctFields::Wanted() const {
  std::vector<std::string> wanted;
  if (!Has({"totalcpu"})) wanted.emplace_back("TotalCPU (CPU use)");
  if (!Has({"maxrss", "tresusageintot"})) {
    wanted.emplace_back("MaxRSS (peak memory)");
  } else if (!Has({"ntasks", "tresusageintot"})) {
    wanted.emplace_back("NTasks (so each step's memory is that of one task)");
  }
  if (!Has({"alloctres", "reqtres"})) {
    if (!Has({"alloccpus", "ncpus", "reqcpus"})) wanted.emplace_back("AllocCPUS (allocated CPUs)");
    if (!Has({"reqmem"})) wanted.emplace_back("ReqMem (allocated memory)");
  }
  if (!Has({"nodelist", "nnodes", "allocnodes", "alloctres"})) {
    wanted.emplace_back("NodeList (so each job has one node)");
  }
  if (!Has({"jobname"})) wanted.emplace_back("JobName (so no two jobs are one workload)");
  if (!Has({"user"})) wanted.emplace_back("User");
  return wanted;
}

template <typename Parse>
auto SacctFields::Value(Cells cells, Names names, const Parse& parse) const -> decltype(parse("")) {
  for (const std::string_view name : names) {
    const auto field = index_of_.find(name);
    if (field == index_of_.end() || IsUnsetInSacct(cells[field->second])) continue;
    const std::string_view cell = cells[field->second];
    try {
      if (auto value = parse(cell)) return value;
      throw BadCell("is not as sacct writes it: correct it, or save the listing again");
    } catch (const BadCell& fault) {
      throw BadCell(fmt::format("{} {} {}", Printable(header_[field->second]), QuoteCell(cell),
                                fault.what()));
    }
  }
  return std::nullopt;
}

std::optional<Window> SacctFields::Life(Cells cells) const {
  const auto instants = [&](std::string_view cell) {
    return std::optional(InstantsOfSacctTime(cell, options_));
  };
  const std::optional<SacctInstants> starts = Value(cells, {"start"}, instants);
  const std::optional<SacctInstants> ends = Value(cells, {"end"}, instants);
  const std::optional<double> elapsed_s = Value(cells, {"elapsedraw", "elapsed"}, SacctSeconds);
  const int64_t elapsed_ms = std::llround(elapsed_s.value_or(0) * kSecondMs);
  std::optional<Window> life;
  if (starts && ends) {
    life = LikeliestLife(*starts, *ends, elapsed_ms);
  } else if (elapsed_s && starts && !Has({"end"})) {
    life = {starts->front(), starts->front() + elapsed_ms};
  } else if (elapsed_s && ends && !Has({"start"})) {
    life = {ends->front() - elapsed_ms, ends->front()};
  }
  return life && life->from_ms > 0 && life->to_ms < kLatestImportedMs ? life : std::nullopt;
}

void SacctFields::ReadAllocation(Cells cells, SacctRow& row) const {
  const auto hosts = [](std::string_view cell) {
    std::vector<std::string> names = ExpandHostList(Printable(cell), kMostSacctNodes);
    return names.empty() ? std::nullopt : std::optional(std::move(names));
  };
  const auto node_count = [](std::string_view cell) {
    return SacctCount(cell) <= kMostSacctNodes ? SacctCount(cell) : std::nullopt;
  };
  row.hosts = Value(cells, {"nodelist"}, hosts).value_or(std::vector<std::string>{});
  if (!row.hosts.empty()) {
    row.nodes = static_cast<double>(row.hosts.size());
  } else {
    row.nodes = Value(cells, {"nnodes", "allocnodes"}, node_count);
    for (std::string_view rest = row.record.tres; !row.nodes && !rest.empty();) {
      row.nodes = node_count(Between(TakeUntil(rest, ','), "node=", ""));
    }
  }
  const Requests granted = Value(cells, {"alloctres"}, SacctTres).value_or(Requests{});
  const Requests asked = Value(cells, {"reqtres"}, SacctTres).value_or(Requests{});
  row.allocated_cpus = granted.cpu_cores;
  if (!row.allocated_cpus) {
    row.allocated_cpus = Value(cells, {"alloccpus", "ncpus", "reqcpus"}, SacctCount);
  }
  if (!row.allocated_cpus) row.allocated_cpus = asked.cpu_cores;
  // Before Slurm 21.08, ReqMem ends in c if it is for each CPU, and in n if for each node.
  const auto requested_bytes = [&](std::string_view cell) {
    double count = 1;
    if (cell.ends_with('c')) count = row.allocated_cpus.value_or(0);
    if (cell.ends_with('n')) count = row.nodes.value_or(1);
    return ScaledIfKnown(SacctBytes(cell.substr(0, cell.find_last_not_of("cn?") + 1)), count);
  };
  row.allocated_bytes = granted.memory_bytes;
  if (!row.allocated_bytes) row.allocated_bytes = Value(cells, {"reqmem"}, requested_bytes);
  if (!row.allocated_bytes) row.allocated_bytes = asked.memory_bytes;
  // A request for no memory is one for all that the node has, which the listing does not tell.
  if (row.allocated_bytes == 0 || row.allocated_bytes > 1e18) row.allocated_bytes.reset();
}

SacctRow SacctFields::Read(Cells cells) const {
  const auto text = [](std::string_view cell) { return std::optional(Printable(cell)); };
  const auto job_id = [](std::string_view cell) {
    return ParseDigits(cell.substr(0, cell.find_first_of("_+."))) ? std::optional(Printable(cell))
                                                                  : std::nullopt;
  };
  SacctRow row{.record = table_.RecordOf(cells)};
  const std::string id = Value(cells, {"jobid", "jobidraw"}, job_id).value_or("");
  std::string_view step = id;
  row.job = TakeUntil(step, '.');
  row.step = step;
  if (row.job.empty()) throw BadCell("the JobID is empty: fill it in, or remove the row");
  std::ranges::transform(row.record.state, row.record.state.begin(),
                         [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  if (!ConsistsOf(row.record.state, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")) {
    throw BadCell(fmt::format("State {} is none of Slurm's: correct it, or save the listing again",
                              QuoteCell(row.record.state)));
  }
  row.cluster = Value(cells, {"cluster"}, text).value_or("");
  row.life = Life(cells);
  ReadAllocation(cells, row);
  row.tasks = Value(cells, {"ntasks"}, SacctCount);
  row.cpu_s = Value(cells, {"totalcpu"}, SacctSeconds);
  row.task_peak_bytes = Value(cells, {"maxrss"}, SacctBytes);
  row.summed_peaks_bytes =
      Value(cells, {"tresusageintot"}, SacctTres).value_or(Requests{}).memory_bytes;
  return row;
}

}  // namespace headroom
