#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "recorder/os/descriptor.h"
#include "tests/support/process.h"

namespace headroom {

// While it exists, this thread and the processes that it starts have a network with only loopback.
class PrivateNetwork {
 public:
  // Throws Error without the right to make one.
  PrivateNetwork();
  PrivateNetwork(const PrivateNetwork&) = delete;
  PrivateNetwork& operator=(const PrivateNetwork&) = delete;
  ~PrivateNetwork();

 private:
  Descriptor former_;
};

// A real Prometheus or VictoriaMetrics that takes remote writes. Its port is fixed, so it needs a
// PrivateNetwork.
class Engine {
 public:
  // `program` is prometheus or victoria-metrics, and `options` are added to its own. It is ready
  // when this returns.
  Engine(const PrivateNetwork& network, std::string program, std::filesystem::path folder,
         std::vector<std::string> options = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() { Stop(); }

  void Stop();
  void Start();
  // Makes all that it has taken visible to queries.
  void Flush() const;
  // The `result` of an instant query. Throws if it fails.
  [[nodiscard]] Json Query(const std::string& promql, int64_t at_ms) const;

  [[nodiscard]] std::string QueryUrl(const std::string& promql, int64_t at_ms) const;
  [[nodiscard]] int64_t pid() const { return process_ ? process_->pid() : 0; }

  const std::string url = "http://127.0.0.1:9090";
  const std::string write_url = url + "/api/v1/write";

 private:
  std::string program_;
  std::filesystem::path folder_;
  std::vector<std::string> options_;
  std::optional<Process> process_;
};

}  // namespace headroom
