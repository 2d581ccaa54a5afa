#pragma once

#include <span>
#include <string>
#include <string_view>

#include "schema/model/identity.h"
#include "schema/model/limits.h"

namespace headroom {

std::string LabelsToJson(const Labels& labels);
Labels LabelsFromJson(std::string_view json);
std::string FieldsToJson(std::span<const Field> fields);

}  // namespace headroom
