#include "schema/db/json_columns.h"

#include <nlohmann/json.hpp>

#include "schema/model/json.h"

namespace headroom {

std::string LabelsToJson(const Labels& labels) { return DumpJson(ToJson(labels)); }

Labels LabelsFromJson(std::string_view json) {
  Labels labels;
  // Not our ordered Json, which takes linear time to add each key.
  const nlohmann::json parsed = nlohmann::json::parse(json, nullptr, false);
  for (const auto& [key, value] : parsed.items()) {
    if (value.is_string()) labels.emplace(key, value.get<std::string>());
  }
  return labels;
}

std::string FieldsToJson(std::span<const Field> fields) { return DumpJson(ToJson(fields)); }

}  // namespace headroom
