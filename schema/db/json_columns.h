#pragma once

#include <span>
#include <string>
#include <string_view>

#include "schema/model/identity.h"
#include "schema/model/limits.h"

namespace headroom {

// Names from the kernel are any bytes, and SQLite's clients expect UTF-8: bad bytes become U+FFFD.
std::string ValidUtf8(std::string_view text);

std::string LabelsToJson(const Labels& labels);
Labels LabelsFromJson(std::string_view json);
std::string FieldsToJson(std::span<const Field> fields);

}  // namespace headroom
