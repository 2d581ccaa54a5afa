#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tools/http/server.h"

namespace headroom {

struct SiteOptions {
  std::vector<std::filesystem::path> databases;
  ListenAddress address;
  std::filesystem::path token_file;  // May be empty.
  std::vector<std::string> alert_rules;

  bool operator==(const SiteOptions&) const = default;
};

// A route that gives what a command prints. It throws as the command does.
struct CommandRoute {
  std::string_view content_type;
  std::function<std::string(const Request&)> answer;
};

// The live page, /healthz, /metrics and /jmx, beside the commands' routes by their paths. Throws
// UsageError for an address beyond loopback without a token, and Error for a bad token file.
Service MakeSite(const SiteOptions& options, std::map<std::string, CommandRoute> commands);

}  // namespace headroom
