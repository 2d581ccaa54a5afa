#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "schema/model/identity.h"

namespace headroom {

struct PushOptions {
  std::filesystem::path database;
  std::string url;
  std::filesystem::path token_file;  // May be empty, like the next two.
  std::filesystem::path ca_file;
  std::filesystem::path cursor_file;  // By default beside the database, one for each URL.
  std::vector<std::string> headers;   // Each is "Name: value".
  Labels labels;                      // For every series.

  bool operator==(const PushOptions&) const = default;
};

}  // namespace headroom
