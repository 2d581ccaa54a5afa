#include "tools/cli/naming_options.h"

#include <fmt/core.h>

#include <cstdlib>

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

// What Kubernetes gives to every pod.
KubernetesApiOptions ApiOfOwnPod() {
  // NOLINTBEGIN(concurrency-mt-unsafe): nothing here changes the environment.
  const char* const host = std::getenv("KUBERNETES_SERVICE_HOST");
  const char* const port = std::getenv("KUBERNETES_SERVICE_PORT");
  // NOLINTEND(concurrency-mt-unsafe)
  std::optional<ServerUrl> url;
  if (host != nullptr && port != nullptr) {
    const bool is_ipv6 = std::string_view(host).find(':') != std::string_view::npos;
    url = ServerUrl::Parse(is_ipv6 ? fmt::format("https://[{}]:{}", host, port)
                                   : fmt::format("https://{}:{}", host, port));
  }
  if (!url) {
    throw UsageError(
        "--kubernetes-api in-cluster needs KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT, "
        "which a pod has; outside a pod, give the API server's URL");
  }
  const std::filesystem::path account = "/var/run/secrets/kubernetes.io/serviceaccount";
  return {*url, account / "token", account / "ca.crt"};
}

std::optional<KubernetesApiOptions> KubernetesApiOf(const Arguments& arguments) {
  if (!arguments.Has("kubernetes-api")) {
    for (const char* flag : {"kubernetes-token-file", "kubernetes-ca-file"}) {
      if (arguments.Has(flag)) throw UsageError(fmt::format("--{} needs --kubernetes-api", flag));
    }
    return std::nullopt;
  }
  if (arguments.Has("kubernetes-pods")) {
    throw UsageError("--kubernetes-api tells all that --kubernetes-pods does; give only one");
  }
  KubernetesApiOptions api;
  if (arguments.Text("kubernetes-api") == "in-cluster") {
    api = ApiOfOwnPod();
  } else {
    api.url = ServerUrlsOf(arguments, "kubernetes-api", "https://k8s.example.org:6443").at(0);
  }
  if (arguments.Has("kubernetes-token-file"))
    api.token_file = arguments.File("kubernetes-token-file");
  if (arguments.Has("kubernetes-ca-file")) api.ca_file = arguments.File("kubernetes-ca-file");
  return api;
}

}  // namespace

Options NamingFlags() {
  return {
      {"kubernetes-api", "URL", "The API server, or in-cluster, for owners, labels and endings"},
      {"kubernetes-token-file", "FILE", "A bearer token for it, read anew for each request"},
      {"kubernetes-ca-file", "FILE", "The authority that signed its certificate"},
      {"kubernetes-pods", "FILE", "In its place, saved `kubectl get pods -A -o json`"},
      {"slurm-jobs", "FILE",
       "Slurm's job completion log, or saved sacct, squeue or scontrol output"},
      {"yarn-nodemanager", "URL", "This machine's NodeManager, for limits, users and capacity"},
      {"yarn-resourcemanager", "URL", "Each ResourceManager, for queues and the partition", true}};
}

NamingOptions NamingOptionsOf(const Arguments& arguments) {
  NamingOptions options;
  options.kubernetes_api = KubernetesApiOf(arguments);
  if (arguments.Has("kubernetes-pods")) options.kubernetes_pods = arguments.File("kubernetes-pods");
  if (arguments.Has("slurm-jobs")) options.slurm_jobs = arguments.File("slurm-jobs");
  for (ServerUrl& url : ServerUrlsOf(arguments, "yarn-nodemanager", "http://localhost:8042")) {
    options.yarn_node_manager = std::move(url);
  }
  options.yarn_resource_managers =
      ServerUrlsOf(arguments, "yarn-resourcemanager", "http://rm1:8088");
  return options;
}

}  // namespace headroom
