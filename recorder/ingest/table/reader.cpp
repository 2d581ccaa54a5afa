#include "recorder/ingest/table/reader.h"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "recorder/ingest/options.h"
#include "schema/model/error.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

bool IsVisibleAscii(char byte) { return byte > ' ' && byte <= '~'; }

std::string_view TrimCell(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  while (!cell.empty() && (cell.front() == ' ' || cell.front() == '\t')) cell.remove_prefix(1);
  if (cell.empty() || (IsVisibleAscii(cell.front()) && IsVisibleAscii(cell.back()))) return cell;
  cell = Trim(cell);
  while (cell.starts_with(kNoBreakSpace)) cell = Trim(cell.substr(2));
  while (cell.ends_with(kNoBreakSpace)) cell = Trim(cell.substr(0, cell.size() - 2));
  return cell;
}

// As a header is, and as numbers, times and key=value pairs are not.
bool IsWordy(const std::string& cell) {
  return !cell.empty() && cell.find_first_of("0123456789=") == std::string::npos;
}

bool IsFlat(const nlohmann::json& value) {
  return !value.is_structured() ||
         std::ranges::none_of(value, [](const auto& part) { return part.is_structured(); });
}

}  // namespace

TableReader::TableReader(const InputFile& file, const HeaderTest& is_header)
    : file_(file), lines_(file), parser_(std::make_unique<csv_parser>()) {
  csv_init(parser_.get(), 0);
  csv_set_blk_size(parser_.get(), 64 * kKiB);
  try {
    std::pair<size_t, size_t> best_likeness;
    while (lines_.line() < kMostTitleLines) {
      const std::optional<std::string_view> line = lines_.Next();
      if (!line) break;
      if (header_.empty() && Trim(*line).starts_with('{')) {
        is_json_ = true;
        unread_json_ = *line;
        return;
      }
      if (Trim(*line).empty()) continue;
      for (const char separator : {';', ',', '\t', '|'}) {
        UseSeparator(separator);
        Split(*line);
        const std::vector<std::string> cells(cells_.begin(), cells_.end());
        const auto [found, known_cells] = is_header(cells);
        const std::pair<size_t, size_t> likeness(known_cells,
                                                 std::ranges::count_if(cells, IsWordy));
        if (found || header_.empty() || likeness > best_likeness) {
          best_likeness = likeness;
          header_ = cells;
          row_line_ = lines_.line();
        }
        if (found) return;
      }
    }
  } catch (...) {
    csv_free(parser_.get());
    throw;
  }
}

TableReader::~TableReader() { csv_free(parser_.get()); }

void TableReader::Reject(std::string_view fault) const {
  throw Error(fmt::format("{} line {}: {}", file_.name, row_line_, fault));
}

void TableReader::UseSeparator(char separator) {
  separator_ = separator;
  csv_set_delim(parser_.get(), separator);
}

void TableReader::Feed(std::string_view text) {
  csv_parse(
      parser_.get(), text.data(), text.size(),
      [](void* bytes, size_t size, void* reader) {
        auto& self = *static_cast<TableReader*>(reader);
        if (size > 0) self.text_.append(static_cast<const char*>(bytes), size);
        self.cell_ends_.push_back(self.text_.size());
      },
      [](int /*line_end*/, void* reader) {
        static_cast<TableReader*>(reader)->row_is_complete_ = true;
      },
      this);
}

// Forgets a quotation that is still open.
void TableReader::EndRow() {
  if (!row_is_complete_) Feed("\n");
  if (!row_is_complete_) csv_fini(parser_.get(), nullptr, nullptr, nullptr);
}

void TableReader::Split(std::string_view line) {
  text_.clear();
  cell_ends_.clear();
  row_is_complete_ = false;
  Feed(line);
  EndRow();
  ViewCells();
}

void TableReader::RejectManyColumns() {
  row_line_ = lines_.line();
  Reject(fmt::format("more than the limit of {} columns; check the file and --from", kMostColumns));
}

void TableReader::ViewCells() {
  if (cell_ends_.size() > kMostColumns) RejectManyColumns();
  cells_.clear();
  size_t start = 0;
  for (const size_t end : cell_ends_) {
    const std::string_view cell(text_.data() + start, end - start);
    cells_.push_back(is_json_ ? cell : TrimCell(cell));
    start = end;
  }
}

bool TableReader::Next() {
  if (is_json_) return NextJsonRow();
  while (NextCsvRow()) {
    if (FitToHeader()) return true;
  }
  return false;
}

bool TableReader::NextCsvRow() {
  text_.clear();
  cell_ends_.clear();
  row_is_complete_ = false;
  size_t row_bytes = 0;
  while (!row_is_complete_) {
    const std::optional<std::string_view> line = lines_.Next();
    if (!line && row_bytes == 0) return false;
    if (row_bytes == 0 && line) {
      if (!IsVisibleAscii(line->front()) && Trim(*line).empty()) continue;
      row_line_ = lines_.line();
    }
    line ? Feed(*line) : EndRow();
    row_bytes += line.value_or("").size();
    if ((!line && !row_is_complete_) || row_bytes > kLongestLineBytes) {
      Reject("a quotation mark is never closed: close it, or double it if it is part of the text");
    }
  }
  ViewCells();
  return true;
}

bool TableReader::FitToHeader() {
  const auto is_empty = [](std::string_view cell) { return cell.empty(); };
  if (std::ranges::all_of(cells_, is_empty) || std::ranges::equal(cells_, header_)) return false;
  if (cells_.size() == header_.size()) return true;
  if (cells_.front().starts_with('#')) return false;
  // A separator at the end of the header or of the row makes no column.
  const size_t common = std::min(cells_.size(), header_.size());
  if (!std::ranges::all_of(std::span(cells_).subspan(common), is_empty) ||
      !std::ranges::all_of(std::span(header_).subspan(common), is_empty)) {
    Reject(fmt::format("{} cells, but the header has {}: {}", cells_.size(), header_.size(),
                       cells_.size() > header_.size()
                           ? "put quotation marks around a cell that holds the separator"
                           : "complete the row or remove it"));
  }
  cells_.resize(header_.size());
  return true;
}

bool TableReader::NextJsonRow() {
  const std::string first = std::exchange(unread_json_, "");
  std::optional<std::string_view> line = first;
  while (line && Trim(*line).empty()) line = lines_.Next();
  if (!line) return false;
  row_line_ = lines_.line();
  const nlohmann::json object = nlohmann::json::parse(*line, nullptr, false);
  if (!object.is_object() || !std::ranges::all_of(object, IsFlat)) {
    Reject(
        "not a flat JSON object in UTF-8: give one row a line, or --from prometheus for an "
        "engine's reply");
  }
  text_.clear();
  cell_ends_.clear();
  header_changed_ = header_.size() != object.size();
  header_.resize(object.size());
  for (const auto& [key, value] : object.get_ref<const nlohmann::json::object_t&>()) {
    if (std::string& known = header_[cell_ends_.size()]; known != key) {
      known = key;
      header_changed_ = true;
    }
    if (value.is_string()) {
      text_ += value.get_ref<const std::string&>();
    } else if (!value.is_null()) {
      text_ += value.dump();
    }
    cell_ends_.push_back(text_.size());
  }
  ViewCells();
  return true;
}

}  // namespace headroom
