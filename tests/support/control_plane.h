#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/support/engine.h"

namespace headroom {

// A real etcd and kube-apiserver with RBAC, and no controllers. Their ports are fixed.
class ControlPlane {
 public:
  // It is ready when this returns.
  explicit ControlPlane(const PrivateNetwork& network);

  void StartServer();
  void StopServer(int signal);
  void SignalServer(int signal) const;
  // What kubectl prints for the cluster's administrator. These throw if it fails.
  std::string Kubectl(std::vector<std::string> arguments) const;  // NOLINT(*-use-nodiscard)
  void Apply(const std::string& manifest) const;
  // A shell script whose kubectl is that administrator's. It stops at the first failure.
  [[nodiscard]] Finished RunScript(const std::string& script) const;

  // What a real kube-scheduler says that each pod requests, as Prometheus text.
  [[nodiscard]] std::string SchedulersRequests() const;

  [[nodiscard]] std::string ca_file() const { return folder_ / "tls.crt"; }

  static constexpr const char* kHost = "127.0.0.1";
  static constexpr const char* kPort = "6443";

 private:
  [[nodiscard]] Finished RunKubectl(std::vector<std::string> arguments) const;

  TempDir folder_;
  std::optional<Process> etcd_;
  std::optional<Process> server_;
};

}  // namespace headroom
