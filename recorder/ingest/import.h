#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "recorder/ingest/options.h"
#include "recorder/ingest/prometheus/request.h"

namespace headroom {

struct ImportRequest {
  std::filesystem::path database;
  std::vector<std::string> inputs;  // Files, folders of them, `-` for standard input, or URLs.
  ImportOptions options;
  FetchRequest fetch;  // For an input that is a URL.
  ImportProgress progress;
};

struct ImportFormat {
  std::string name;
  std::vector<std::string> endings;  // Of the files that a folder stands for.
  std::vector<std::string> flags;    // Those that apply. With `since`, an input may be a URL.
  ImportResult (*load)(const ImportRequest& request, std::span<const std::string> files);
};
// The first is the default.
std::span<const ImportFormat> ImportFormats();

// Imports all of the inputs, or throws Error and leaves the database as it was.
ImportResult Import(const ImportFormat& format, const ImportRequest& request);

}  // namespace headroom
