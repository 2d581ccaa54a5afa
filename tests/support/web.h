#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/model/identity.h"
#include "tests/support/process.h"

namespace headroom {

struct Fetched {
  int64_t status = 0;  // 0 if nothing answered.
  std::string body;
};
Fetched Fetch(const std::string& url, const std::vector<std::string>& headers = {});
// Throws unless the status is 200.
Json FetchJson(const std::string& url);
std::string UrlEncoded(const std::string& text);

// Waits for a headroom to log where it listens. Throws if it never does.
std::string ListeningUrl(const Process& process);

// One line of Prometheus's text format.
struct Exposed {
  std::string name;
  Labels labels;
  double value = 0;
  std::optional<int64_t> unix_ms;
};
std::vector<Exposed> ParseExposition(const std::string& text);

}  // namespace headroom
