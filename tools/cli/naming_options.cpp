#include "tools/cli/naming_options.h"

#include <fmt/core.h>

#include "schema/model/error.h"

namespace headroom {
namespace {

std::vector<ServerUrl> ServerUrlsOf(const Arguments& arguments, const std::string& name,
                                    std::string_view example) {
  std::vector<ServerUrl> urls;
  for (const std::string& text : arguments.All(name)) {
    const std::optional<ServerUrl> url = ServerUrl::Parse(text);
    // The value is not repeated, since it may hold a password.
    if (!url) {
      throw UsageError(
          fmt::format("--{} takes one http or https URL without a user or password, such as {}",
                      name, example));
    }
    urls.push_back(*url);
  }
  return urls;
}

}  // namespace

Options NamingFlags() {
  return {
      {"kubernetes-pods", "FILE",
       "Saved `kubectl get pods -A -o json`, for labels and exact requests"},
      {"yarn-nodemanager", "URL", "This machine's NodeManager, for limits, users and capacity"},
      {"yarn-resourcemanager", "URL", "Each ResourceManager, for queues and the partition", true}};
}

NamingOptions NamingOptionsOf(const Arguments& arguments) {
  NamingOptions options;
  if (arguments.Has("kubernetes-pods")) options.kubernetes_pods = arguments.File("kubernetes-pods");
  for (ServerUrl& url : ServerUrlsOf(arguments, "yarn-nodemanager", "http://localhost:8042")) {
    options.yarn_node_manager = std::move(url);
  }
  options.yarn_resource_managers =
      ServerUrlsOf(arguments, "yarn-resourcemanager", "http://rm1:8088");
  return options;
}

}  // namespace headroom
