#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "schema/model/identity.h"
#include "schema/model/limits.h"

namespace headroom {

using Json = nlohmann::ordered_json;

// An object that outgrows its room copies all that it holds, so large ones begin with enough.
Json ObjectWithRoom(size_t members);

// Whole numbers become integers, so that 1024 bytes do not read 1024.0.
Json ToJson(const Scalar& scalar);
Json ToJson(std::span<const Field> fields);
Json ToJson(const Labels& labels);

// Bytes that are not UTF-8 become U+FFFD. A negative indent gives one line.
std::string DumpJson(const Json& json, int indent = -1);

}  // namespace headroom
