#include "recorder/ingest/docker_stats/lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "recorder/ingest/options.h"
#include "recorder/ingest/table/cell_text.h"
#include "recorder/ingest/table/cell_time.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// A streaming `docker stats` writes ESC [ 2 J and the like, even into a file.
std::string WithoutTerminalEscapes(std::string_view line) {
  std::string plain(TakeUntil(line, '\x1b'));
  while (!line.empty()) {
    if (line.starts_with('[')) {
      line.remove_prefix(std::min(line.size() - 1, line.find_first_not_of("0123456789;?", 1)) + 1);
    }
    plain += TakeUntil(line, '\x1b');
  }
  return plain;
}

bool IsDockerUse(DockerColumn column) {
  return column == DockerColumn::kCpu || column == DockerColumn::kMemory;
}

// The keys and values of an object, and of the objects right within it.
std::vector<std::pair<std::string, const nlohmann::json*>> DockerMembersOf(
    const nlohmann::json& object) {
  std::vector<std::pair<std::string, const nlohmann::json*>> members;
  for (const auto& [key, value] : object.get_ref<const nlohmann::json::object_t&>()) {
    if (!value.is_object()) {
      members.emplace_back(key, &value);
      continue;
    }
    // Either "memory": {"raw": ...}, or Docker's own object under a key such as "stats".
    const bool is_wrapper = DockerColumnNamed(key) < DockerColumn::kCpu;
    for (const auto& [inner_key, inner] : value.get_ref<const nlohmann::json::object_t&>()) {
      members.emplace_back(is_wrapper ? inner_key : fmt::format("{}.{}", key, inner_key), &inner);
    }
  }
  return members;
}

}  // namespace

void DockerLineParser::NoteUnknown(const std::vector<std::string>& headers, bool has_use) {
  const std::string list = Shorten(Printable(Join(headers, ", ")), 120);
  if (!has_use) {
    throw BadCell(fmt::format(
        "no column is CPU % or MEM USAGE{}: for another layout, give --from csv with --column",
        list.empty() ? "" : ", and these are unknown: " + list));
  }
  if (list.empty() || notes_.size() >= 5) return;
  NoteOnce(notes_, fmt::format("ignored the columns {}: --from csv with --column reads any", list));
}

DockerLine DockerLineParser::ParseJson(std::string_view line) {
  const size_t start = line.find('{');
  std::string_view text = line.substr(start);
  if (text.ends_with(',')) text.remove_suffix(1);
  const nlohmann::json object = nlohmann::json::parse(text, nullptr, false);
  if (!object.is_object()) {
    throw BadCell("not a whole JSON object in UTF-8: complete the line or remove it");
  }
  DockerLine parsed{DockerLine::Kind::kRow};
  std::vector<std::string> unknown;
  bool has_use = false;
  for (const auto& [key, value] : DockerMembersOf(object)) {
    const DockerColumn column =
        value->is_structured() ? DockerColumn::kUnknown : DockerColumnNamed(key);
    has_use = has_use || IsDockerUse(column);
    if (column == DockerColumn::kUnknown) {
      unknown.push_back(key);
    } else if (!value->is_null()) {
      parsed.reading.Set(column, key,
                         value->is_string() ? value->get<std::string>() : value->dump());
    }
  }
  NoteUnknown(unknown, has_use);
  if (parsed.reading.time.empty()) parsed.reading.time = line.substr(0, start);
  return parsed;
}

DockerLine DockerLineParser::ParseRow(const DockerLayout& layout,
                                      std::vector<std::string> cells) const {
  const std::vector<DockerColumn>& columns = layout.columns;
  while (cells.size() > columns.size() && cells.back().empty()) cells.pop_back();
  // A script that echoes the date and then a snapshot gives a time only to its first row.
  if (cells.size() + 1 == columns.size() && columns.front() == DockerColumn::kTime &&
      !ParseWrittenTime(cells.front())) {
    cells.insert(cells.begin(), "");
  }
  if (cells.size() < columns.size()) {
    throw BadCell(fmt::format("{} cells, but {} has {}: complete the row or remove it",
                              cells.size(), has_header_ ? "the header" : "the first row",
                              columns.size()));
  }
  // Spare cells are the words of a time: in its column, or else before the first.
  const auto time_column = std::ranges::find(columns, DockerColumn::kTime);
  const size_t time_index = time_column == columns.end() ? 0 : time_column - columns.begin();
  const size_t spare = cells.size() - columns.size();
  DockerLine parsed{DockerLine::Kind::kRow};
  parsed.reading.time = Join(std::span(cells).subspan(time_index, spare), " ");
  for (size_t index = 0; index < columns.size(); ++index) {
    std::string_view cell = cells[index < time_index ? index : index + spare];
    // No name or id has a space, so what stands before one is a time.
    const size_t space = cell.rfind(' ');
    if (index == 0 && time_column == columns.end() && space != std::string_view::npos &&
        columns[0] >= DockerColumn::kId && columns[0] <= DockerColumn::kContainer) {
      parsed.reading.Set(DockerColumn::kTime, "", cell.substr(0, space));
      cell.remove_prefix(space + 1);
    }
    parsed.reading.Set(columns[index], layout.headers[index], cell);
  }
  return parsed;
}

DockerLine DockerLineParser::Parse(std::string_view raw_line) {
  const std::string plain = WithoutTerminalEscapes(raw_line);
  const std::string_view line = Trim(plain);
  // Podman's --format json is a list of objects, with a line for each key.
  if (is_within_object() || line == "{") {
    open_object_ += line;
    if (std::ssize(open_object_) > kLongestLineBytes)
      throw BadCell("a { is never closed: close it");
    const bool is_whole = line.starts_with('}') && std::ranges::count(open_object_, '{') ==
                                                       std::ranges::count(open_object_, '}');
    return is_whole ? ParseJson(std::exchange(open_object_, "")) : DockerLine{};
  }
  if (line.find_first_not_of("[],;|\t \"-=*#") == std::string_view::npos) return {};
  if (const size_t brace = line.find('{');
      brace != std::string_view::npos && Trim(line.substr(brace + 1)).starts_with('"')) {
    return ParseJson(line);
  }
  std::vector<std::string> cells;
  if (layout_) cells = SplitDockerLine(plain, layout_->separator);
  if (layout_ && std::ranges::any_of(cells, IsDockerMeasure)) return ParseRow(*layout_, cells);
  if (std::optional<DockerLayout> layout = DockerLayoutOfHeader(line)) {
    std::vector<std::string> unknown;
    for (size_t index = 0; index < layout->columns.size(); ++index) {
      const std::string& header = layout->headers[index];
      if (layout->columns[index] == DockerColumn::kUnknown && !header.empty()) {
        unknown.push_back(header);
      }
    }
    NoteUnknown(unknown, std::ranges::any_of(layout->columns, IsDockerUse));
    has_header_ = true;
    return {DockerLine::Kind::kHeader, {.time = layout_.emplace(std::move(*layout)).prefix}};
  }
  // A script may have taken the % off, and split the pairs.
  const auto filled = std::ranges::count_if(cells, [](const auto& cell) { return !cell.empty(); });
  if (layout_ && layout_->separator != ' ' && filled > 2) return ParseRow(*layout_, cells);
  if (std::optional<DockerLayout> layout = DockerLayoutOfRow(line)) {
    NoteOnce(notes_, fmt::format("there is no header, so the cells were read as {}",
                                 Shorten(Join(layout->headers, ", "), 120)));
    has_header_ = false;
    const DockerLayout& guessed = layout_.emplace(std::move(*layout));
    return ParseRow(guessed, SplitDockerLine(line, guessed.separator));
  }
  return {DockerLine::Kind::kText, {.time = std::string(line)}};
}

}  // namespace headroom
