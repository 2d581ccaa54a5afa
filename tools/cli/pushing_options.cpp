#include "tools/cli/pushing_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "schema/model/text.h"
#include "tools/metrics/series.h"

namespace headroom {

Options PushFlags(const std::string& prefix) {
  return {{prefix + "url", "URL", "Send the samples there by Prometheus remote write"},
          {prefix + "token-file", "FILE", "Send them with the bearer token in this file"},
          {prefix + "ca-file", "FILE", "Trust these certificates, in place of the system's"},
          {prefix + "header", "NAME=VALUE", "Send this too, such as X-Scope-OrgID=team-a", true},
          {prefix + "label", "KEY=VALUE", "Add this to every series, such as cluster=eu1", true}};
}

std::vector<std::string> HttpHeadersOf(const Arguments& arguments, const std::string& option) {
  std::vector<std::string> headers;
  for (const auto& [name, value] : arguments.Pairs(option)) {
    // The value is not repeated, since it may be a secret.
    if (LabelName(name) != ReplaceAll(name, "-", "_") || Printable(value) != value) {
      throw UsageError(fmt::format("--{} {} is not fit for an HTTP header", option, name));
    }
    headers.push_back(fmt::format("{}: {}", name, value));
  }
  return headers;
}

PushOptions PushOptionsOf(const Arguments& arguments, const std::string& prefix,
                          std::filesystem::path database) {
  PushOptions options{std::move(database), arguments.Text(prefix + "url").value_or(""),
                      arguments.File(prefix + "token-file"), arguments.File(prefix + "ca-file")};
  options.headers = HttpHeadersOf(arguments, prefix + "header");
  for (const auto& [key, value] : arguments.Pairs(prefix + "label")) {
    if (LabelName(key) != key || std::isdigit(key.front()) != 0 || key.starts_with("__") ||
        value.empty()) {
      throw UsageError(
          fmt::format("--{}label takes a key of letters, digits and _, and a value, not '{}={}'",
                      prefix, key, value));
    }
    // Series are told apart by lacking these too, so they cannot be added to all.
    if (key == "container_id" || key == "parent_id" || key == "id" || key == "name" ||
        key == "image") {
      throw UsageError(
          fmt::format("--{}label cannot set {}, which tells series apart", prefix, key));
    }
    options.labels[key] = ValidUtf8(value);
  }
  return options;
}

}  // namespace headroom
