#include "recorder/ingest/docker_stats/columns.h"

#include <csv.h>

#include <algorithm>
#include <array>
#include <map>

#include "recorder/ingest/options.h"
#include "recorder/ingest/table/cell_text.h"
#include "recorder/ingest/table/cell_time.h"
#include "recorder/naming/path_words.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr std::array kDockerSeparators{'\t', ';', '|', ',', ' '};

std::map<std::string, DockerColumn, std::less<>> DockerColumnsByKey() {
  using enum DockerColumn;
  const std::vector<std::pair<DockerColumn, std::string_view>> keys{
      {kUnused,
       "mem% memperc mempercent mempercentage mempct memory% memoryperc memorypercent "
       "memorypercentage memorypct cputime avgcpu avgcpu%"},
      {kTime, "time timestamp ts date datetime epoch unixtime"},
      {kNode, "node host hostname"},
      {kId, "id containerid"},
      {kName, "name names containername"},
      {kContainer, "container"},
      {kCpu, "cpu cpu% cpuperc cpupercent cpupercentage cpupct cpuusage cpuusage% cpuusagepercent"},
      {kMemory,
       "mem memory memusage memoryusage memused memoryused memusagelimit "
       "memoryusagelimit memoryraw privworkingset"},
      {kMemoryLimit, "memlimit memorylimit"},
      {kNetwork, "net netio network networkio"},
      {kNetworkRx, "netin netinput netrx networkin networkrx"},
      {kNetworkTx, "netout netoutput nettx networkout networktx"},
      {kDisk, "block blockio diskio"},
      {kDiskRead, "blockin blockinput blockread diskread"},
      {kDiskWrite, "blockout blockoutput blockwrite diskwrite"},
      {kPids, "pids"}};
  std::map<std::string, DockerColumn, std::less<>> columns;
  for (auto [column, rest] : keys) {
    while (!rest.empty()) columns.emplace(TakeUntil(rest, ' '), column);
  }
  return columns;
}

std::vector<std::string> SplitDockerWords(std::string_view line) {
  std::vector<std::string> cells;
  bool follows_slash = false;
  for (line = Trim(line); !line.empty();) {
    const std::string_view word = line.substr(0, line.find_first_of(" \t"));
    line = Trim(line.substr(word.size()));
    // Docker before 17.05 puts a space before a unit.
    const bool is_unit = word.ends_with('B') && word.size() <= 3 && word.front() >= 'A' &&
                         !cells.empty() &&
                         ParseDigits(cells.back().substr(cells.back().size() - 1));
    if (!cells.empty() && (follows_slash || word == "/" || is_unit)) {
      cells.back().append(" ").append(word);
    } else {
      cells.emplace_back(word);
    }
    follows_slash = word == "/";
  }
  return cells;
}

// Joins the words of a header such as CONTAINER ID or AVG CPU %.
std::vector<std::string> JoinDockerHeaderWords(std::span<const std::string> words) {
  std::vector<std::string> headers;
  while (!words.empty()) {
    size_t count = std::min<size_t>(3, words.size());
    while (count > 1 && DockerColumnNamed(Join(words.first(count), "")) == DockerColumn::kUnknown) {
      --count;
    }
    headers.push_back(Join(words.first(count), " "));
    words = words.subspan(count);
  }
  return headers;
}

bool IsDockerPair(std::string_view cell) {
  return cell.find('/') != std::string_view::npos && (cell.ends_with('B') || cell.ends_with("--"));
}

bool IsDockerId(std::string_view cell) {
  return (cell.size() == 12 || cell.size() == 64) && ConsistsOf(cell, "0123456789abcdef");
}

void AddDockerColumn(DockerLayout& layout, DockerColumn column, const char* header) {
  layout.columns.push_back(column);
  layout.headers.emplace_back(header);
}

// Docker's order is CPU %, memory, MEM %, network, disk and PIDs.
void AddDockerMeasures(std::span<const std::string> cells, DockerLayout& layout) {
  using enum DockerColumn;
  const auto pairs = std::ranges::count_if(cells, IsDockerPair);
  const auto memory = std::ranges::find_if(cells, IsDockerPair);
  const auto has_binary_unit = [](const std::string& cell) { return cell.ends_with("iB"); };
  if ((pairs != 1 && pairs != 3) || !cells.front().ends_with('%') ||
      std::any_of(std::next(memory), cells.end(), has_binary_unit)) {
    throw BadCell(
        "there is no header, and the row does not show which cell is which: add a first line "
        "with the names from its --format, such as Name,MemUsage,CPUPerc");
  }
  AddDockerColumn(layout, kCpu, "CPU %");
  size_t pairs_seen = 0;
  for (const std::string& cell : cells.subspan(1)) {
    if (IsDockerPair(cell)) {
      AddDockerColumn(layout, std::array{kMemory, kNetwork, kDisk}.at(pairs_seen),
                      std::array{"MEM USAGE / LIMIT", "NET I/O", "BLOCK I/O"}.at(pairs_seen));
      ++pairs_seen;
    } else if (cell.size() < 8 && ParseDigits(cell)) {
      AddDockerColumn(layout, kPids, "PIDS");
    } else {
      AddDockerColumn(layout, kUnused, "(unused)");
    }
  }
}

}  // namespace

DockerColumn DockerColumnNamed(std::string_view header) {
  static const std::map<std::string, DockerColumn, std::less<>> columns = DockerColumnsByKey();
  const auto found = columns.find(HeaderKey(header));
  return found == columns.end() ? DockerColumn::kUnknown : found->second;
}

std::vector<std::string> SplitDockerLine(std::string_view line, char separator) {
  if (separator == ' ') return SplitDockerWords(line);
  std::vector<std::string> cells;
  const auto add_cell = [](void* bytes, size_t size, void* into) {
    static_cast<std::vector<std::string>*>(into)->emplace_back(
        Trim({static_cast<const char*>(bytes), size}));
  };
  csv_parser parser{};
  csv_init(&parser, 0);
  csv_set_delim(&parser, separator);
  csv_parse(&parser, line.data(), line.size(), add_cell, nullptr, &cells);
  csv_fini(&parser, add_cell, nullptr, &cells);
  csv_free(&parser);
  return cells;
}

bool IsDockerMeasure(std::string_view cell) {
  return IsDockerPair(cell) || (cell.ends_with('%') && ParseDigits(cell.substr(0, 1)));
}

std::optional<DockerLayout> DockerLayoutOfHeader(std::string_view line) {
  using enum DockerColumn;
  for (const char separator : kDockerSeparators) {
    DockerLayout layout{.separator = separator, .headers = SplitDockerLine(line, separator)};
    if (std::ranges::any_of(layout.headers, IsDockerMeasure)) return std::nullopt;
    if (layout.headers.size() < 2 || layout.headers.size() > kMostColumns) continue;
    if (separator == ' ') layout.headers = JoinDockerHeaderWords(layout.headers);
    for (const std::string& header : layout.headers) {
      layout.columns.push_back(DockerColumnNamed(header));
    }
    const auto is_known = [](DockerColumn column) { return column != kUnknown; };
    if (std::ranges::count_if(layout.columns, is_known) < 2 ||
        std::ranges::max(layout.columns) < kCpu) {
      continue;
    }
    // A program that puts the time before each line puts it before the header too.
    const auto unknown = std::ranges::find_if(layout.columns, is_known) - layout.columns.begin();
    const std::string prefix = Join(std::span(layout.headers).first(unknown), " ");
    if (std::ranges::count_if(prefix, [](char c) { return c >= '0' && c <= '9'; }) >= 4) {
      layout.prefix = prefix;
      layout.headers.erase(layout.headers.begin(), layout.headers.begin() + unknown);
      layout.columns.erase(layout.columns.begin(), layout.columns.begin() + unknown);
    }
    return layout;
  }
  return std::nullopt;
}

std::optional<DockerLayout> DockerLayoutOfRow(std::string_view line) {
  using enum DockerColumn;
  for (const char separator : kDockerSeparators) {
    const std::vector<std::string> cells = SplitDockerLine(line, separator);
    if (std::ranges::count_if(cells, IsDockerMeasure) < 2) continue;
    const size_t first = std::ranges::find_if(cells, IsDockerMeasure) - cells.begin();
    DockerLayout layout{.separator = separator};
    if (first >= 2 && IsDockerId(cells[first - 2])) {
      AddDockerColumn(layout, kId, "ID");
      AddDockerColumn(layout, kName, "NAME");
    } else if (first >= 2 && IsDockerId(cells[first - 1]) && cells[first - 2] >= "a") {
      AddDockerColumn(layout, kName, "NAME");
      AddDockerColumn(layout, kId, "ID");
    } else if (first >= 1 && !ParseWrittenTime(cells[first - 1])) {
      AddDockerColumn(layout, kName, "NAME");
    }
    AddDockerMeasures(std::span(cells).subspan(first), layout);
    return layout;
  }
  return std::nullopt;
}

}  // namespace headroom
