#include "tests/support/control_plane.h"

#include <fmt/core.h>

#include "schema/model/error.h"

namespace headroom {

ControlPlane::ControlPlane(const PrivateNetwork& /*network*/) {
  const Finished keys = RunProcess({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test",
                                    "-addext", fmt::format("subjectAltName=IP:{}", kHost),
                                    "-keyout", folder_ / "tls.key", "-out", ca_file()});
  if (keys.status != 0) throw Error(keys.err);
  folder_.Write("tokens.csv", "admin-token,admin,1,system:masters\n");
  folder_.Write("kubeconfig", fmt::format(R"({{"apiVersion": "v1", "kind": "Config",
    "current-context": "c", "contexts": [{{"name": "c", "context": {{"cluster": "c", "user": "u"}}}}],
    "clusters": [{{"name": "c",
                  "cluster": {{"server": "https://{}:{}", "certificate-authority": "tls.crt"}}}}],
    "users": [{{"name": "u", "user": {{"token": "admin-token"}}}}]}})",
                                          kHost, kPort));
  etcd_.emplace(std::vector<std::string>{"etcd", "--data-dir", folder_ / "etcd",
                                         "--unsafe-no-fsync", "--log-level=error"});
  StartServer();
}

void ControlPlane::StartServer() {
  const std::string key = folder_ / "tls.key";
  const Process& server = server_.emplace(std::vector<std::string>{
      "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379",
      fmt::format("--bind-address={}", kHost), fmt::format("--secure-port={}", kPort),
      // It must have an address to tell others, and never uses it.
      "--advertise-address=192.0.2.1", "--endpoint-reconciler-type=none",
      "--service-cluster-ip-range=10.96.0.0/24", "--tls-cert-file=" + ca_file(),
      "--tls-private-key-file=" + key, "--token-auth-file=" + (folder_ / "tokens.csv"),
      "--authorization-mode=RBAC", "--service-account-key-file=" + ca_file(),
      "--service-account-signing-key-file=" + key, "--service-account-issuer=test",
      "--allow-privileged", "--shutdown-watch-termination-grace-period=1s"});
  if (!Eventually([&] { return RunKubectl({"get", "--raw", "/readyz"}).out == "ok"; }, 120)) {
    throw Error(server.err());
  }
}

void ControlPlane::StopServer(int signal) {
  if (server_) server_->Stop(signal);
  server_.reset();
}

void ControlPlane::SignalServer(int signal) const {
  if (server_) server_->Signal(signal);
}

Finished ControlPlane::RunKubectl(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {"kubectl", "--kubeconfig=" + (folder_ / "kubeconfig"),
                                       "--cache-dir=" + (folder_ / "cache")});
  return RunProcess(arguments);
}

Finished ControlPlane::RunScript(const std::string& script) const {
  return RunProcess({"env", "KUBECONFIG=" + (folder_ / "kubeconfig"),
                     "KUBECACHEDIR=" + (folder_ / "cache"), "sh", "-ec", script});
}

std::string ControlPlane::Kubectl(std::vector<std::string> arguments) const {
  const Finished finished = RunKubectl(std::move(arguments));
  if (finished.status != 0) throw Error(finished.err);
  return finished.out;
}

std::string ControlPlane::SchedulersRequests() const {
  const Process scheduler({"kube-scheduler", "--kubeconfig=" + (folder_ / "kubeconfig"),
                           "--leader-elect=false", fmt::format("--bind-address={}", kHost),
                           "--tls-cert-file=" + ca_file(),
                           "--tls-private-key-file=" + (folder_ / "tls.key"),
                           "--authorization-always-allow-paths=/readyz,/metrics/resources"});
  const auto get = [&](const char* path) {
    return RunKubectl({"get", fmt::format("--server=https://{}:10259", kHost), "--raw", path}).out;
  };
  if (!Eventually([&] { return get("/readyz") == "ok"; }, 120)) throw Error(scheduler.err());
  return get("/metrics/resources");
}

void ControlPlane::Apply(const std::string& manifest) const {
  folder_.Write("manifest.yaml", manifest);
  Kubectl({"apply", "--validate=strict", "-f", folder_ / "manifest.yaml"});
}

}  // namespace headroom
