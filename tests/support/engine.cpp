#include "tests/support/engine.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "recorder/os/log.h"
#include "schema/model/error.h"
#include "schema/model/time.h"
#include "tests/support/web.h"

namespace headroom {

PrivateNetwork::PrivateNetwork() : former_(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC)) {
  if (unshare(CLONE_NEWNET) != 0) throw Error("cannot make a network: " + LastSystemError());
  if (RunProcess({"ip", "link", "set", "lo", "up"}).status != 0) throw Error("no loopback");
}

PrivateNetwork::~PrivateNetwork() { setns(former_.get(), CLONE_NEWNET); }

Engine::Engine(const PrivateNetwork& /*network*/, std::string program, std::filesystem::path folder,
               std::vector<std::string> options)
    : program_(std::move(program)), folder_(std::move(folder)), options_(std::move(options)) {
  Start();
}

void Engine::Stop() {
  if (process_) process_->Stop(SIGTERM);
  process_.reset();
}

void Engine::Start() {
  std::vector<std::string> words{program_};
  const std::string data = folder_ / "data";
  if (program_ == "prometheus") {
    const std::string config = folder_ / "prometheus.yml";
    std::ofstream(config, std::ios::app).close();
    words.insert(words.end(),
                 {"--config.file=" + config, "--web.listen-address=127.0.0.1:9090",
                  "--web.enable-remote-write-receiver", "--storage.tsdb.path=" + data});
  } else {
    words.insert(words.end(), {"-httpListenAddr=127.0.0.1:9090", "-storageDataPath=" + data,
                               "-search.disableCache", "-search.latencyOffset=1s"});
  }
  words.insert(words.end(), options_.begin(), options_.end());
  const Process& process = process_.emplace(words);
  const std::string probe = url + (program_ == "prometheus" ? "/-/ready" : "/health");
  if (!Eventually([&] { return Fetch(probe).status == 200; }, 120)) throw Error(process.err());
}

void Engine::Flush() const {
  if (program_ != "prometheus") Fetch(url + "/internal/force_flush");
}

Json Engine::Query(const std::string& promql, int64_t at_ms) const {
  return FetchJson(QueryUrl(promql, at_ms))["data"]["result"];
}

std::string Engine::QueryUrl(const std::string& promql, int64_t at_ms) const {
  return fmt::format("{}/api/v1/query?query={}&time={}", url, UrlEncoded(promql), ToSeconds(at_ms));
}

}  // namespace headroom
