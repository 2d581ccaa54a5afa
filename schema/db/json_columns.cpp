#include "schema/db/json_columns.h"

#include <nlohmann/json.hpp>

#include "schema/model/json.h"

namespace headroom {

std::string ValidUtf8(std::string_view text) {
  return Json::parse(DumpJson(Json(text))).get<std::string>();
}

std::string LabelsToJson(const Labels& labels) { return DumpJson(ToJson(labels)); }

Labels LabelsFromJson(std::string_view json) {
  Labels labels;
  const Json parsed = Json::parse(json, nullptr, false);
  for (const auto& [key, value] : parsed.items()) {
    if (value.is_string()) labels.emplace(key, value.get<std::string>());
  }
  return labels;
}

std::string FieldsToJson(std::span<const Field> fields) { return DumpJson(ToJson(fields)); }

}  // namespace headroom
