#include "schema/model/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace headroom {

Json ObjectWithRoom(size_t members) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(members);
  return object;
}

Json ToJson(const Scalar& scalar) {
  if (const auto* number = std::get_if<double>(&scalar)) {
    const bool whole = *number == std::trunc(*number) && std::abs(*number) < 9e18;
    return whole ? Json(static_cast<int64_t>(*number)) : Json(*number);
  }
  if (const auto* text = std::get_if<std::string>(&scalar)) return *text;
  if (const auto* flag = std::get_if<bool>(&scalar)) return *flag;
  return nullptr;
}

Json ToJson(std::span<const Field> fields) {
  Json object = ObjectWithRoom(fields.size());
  for (const Field& field : fields) object[field.name] = ToJson(field.value);
  return object;
}

Json ToJson(const Labels& labels) {
  Json object = ObjectWithRoom(labels.size());
  // The keys are distinct, and looking each one up would take quadratic time.
  for (const auto& [key, value] : labels)
    object.get_ref<Json::object_t&>().emplace_back(key, value);
  return object;
}

std::string DumpJson(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace headroom
