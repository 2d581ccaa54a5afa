#include "tools/render/csv.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "schema/model/metric.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

using Path = std::vector<std::string>;

void CollectPaths(const Json& object, Path& path, std::vector<Path>& paths) {
  for (const auto& [key, value] : object.items()) {
    path.push_back(key);
    if (value.is_object() && key != "labels" && key != "detail") {
      CollectPaths(value, path, paths);
    } else {
      paths.push_back(path);
    }
    path.pop_back();
  }
}

// 0 for most columns, and then the appended metrics in their order.
size_t RankOfColumn(const Path& path) {
  if (path.size() < 2) return 0;
  for (const MetricInfo& info : kMetrics) {
    if (info.is_appended() && (path[1] == info.name || path[1] == info.total_name))
      return static_cast<size_t>(info.metric);
  }
  return 0;
}

// Text that a spreadsheet would run as a formula gets an apostrophe before it.
std::string CsvField(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_number() || value.is_boolean()) return value.dump();
  std::string text = Printable(value.is_string() ? value.get<std::string>() : DumpJson(value));
  if (Trim(text).find_first_of("=+-@") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  return '"' + ReplaceAll(text, "\"", "\"\"") + '"';
}

std::string FieldAt(const Json& row, const Path& path) {
  const Json* value = &row;
  for (const std::string& key : path) {
    const auto found = value->find(key);
    if (found == value->end()) return "";
    value = &*found;
  }
  return CsvField(*value);
}

}  // namespace

CsvColumns::CsvColumns(const Json& blank_row) {
  Path root;
  CollectPaths(blank_row, root, paths_);
  std::ranges::stable_sort(paths_, {}, RankOfColumn);
}

std::string CsvColumns::Header() const {
  std::vector<std::string> fields;
  fields.reserve(paths_.size());
  for (const Path& path : paths_) {
    fields.push_back(CsvField(Join(std::span(path).subspan(path.size() > 1 ? 1 : 0), "_")));
  }
  return Join(fields, ",") + "\n";
}

std::string CsvColumns::Line(const Json& row) const {
  std::string line;
  for (const Path& path : paths_) line.append(FieldAt(row, path)).push_back(',');
  line.back() = '\n';
  return line;
}

}  // namespace headroom
