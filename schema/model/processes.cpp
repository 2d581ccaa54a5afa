#include "schema/model/processes.h"

#include <algorithm>
#include <cmath>

#include "schema/model/json.h"
#include "schema/model/known.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

enum GroupPart : uint8_t {
  kGroupName,
  kGroupPid,
  kGroupCount,
  kGroupKib,
  kGroupMillicores,
  kGroupParts
};

constexpr size_t kLongestProcessNameBytes = 256;
constexpr uint64_t kLargestProcessFigure = uint64_t{1} << 50U;

Json WholeNumber(std::optional<double> number) {
  return number ? Json(std::llround(*number)) : Json();
}

bool IsEncodedGroup(const nlohmann::json& row) {
  const auto is_figure = [](const nlohmann::json& part) {
    return part.is_null() || (part.is_number_unsigned() && part <= kLargestProcessFigure);
  };
  if (!row.is_array() || row.size() != kGroupParts || row[kGroupCount].is_null() ||
      !std::all_of(row.begin() + kGroupPid, row.end(), is_figure)) {
    return false;
  }
  const auto* name = row[kGroupName].get_ptr<const std::string*>();
  return row[kGroupPid].is_null() ? row[kGroupName].is_null()
                                  : name != nullptr && name->size() <= kLongestProcessNameBytes;
}

}  // namespace

double ProcessList::memory_bytes() const {
  double sum_bytes = 0;
  for (const ProcessGroup& group : groups) sum_bytes += group.memory_bytes.value_or(0);
  return sum_bytes;
}

std::string EncodeProcessGroups(const std::vector<ProcessGroup>& groups) {
  Json rows = Json::array();
  for (const ProcessGroup& group : groups) {
    rows.push_back(
        Json::array({group.is_rest() ? Json() : Json(group.name), WholeNumber(group.pid),
                     group.count, WholeNumber(ScaledIfKnown(group.memory_bytes, 1.0 / kKiB)),
                     WholeNumber(ScaledIfKnown(group.cpu_cores, 1000))}));
  }
  return DumpJson(rows);
}

std::optional<std::vector<ProcessGroup>> DecodeProcessGroups(std::string_view text) {
  const nlohmann::json rows = nlohmann::json::parse(text, nullptr, false);
  if (!rows.is_array() || rows.size() > kMostProcessGroups ||
      !std::ranges::all_of(rows, IsEncodedGroup)) {
    return std::nullopt;
  }
  std::vector<ProcessGroup> groups;
  for (const nlohmann::json& row : rows) {
    const auto figure = [&](GroupPart part) {
      return row[part].is_null() ? std::nullopt : std::optional(row[part].get<double>());
    };
    groups.push_back({row[kGroupName].is_null() ? "" : row[kGroupName].get<std::string>(),
                      figure(kGroupPid), row[kGroupCount].get<int64_t>(),
                      ScaledIfKnown(figure(kGroupKib), kKiB),
                      RatioIfKnown(figure(kGroupMillicores), 1000)});
  }
  return groups;
}

}  // namespace headroom
