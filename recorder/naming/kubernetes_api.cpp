#include "recorder/naming/kubernetes_api.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/naming/path_words.h"
#include "recorder/naming/pod_list.h"
#include "recorder/naming/pod_publisher.h"
#include "recorder/naming/snapshots.h"
#include "recorder/os/log.h"
#include "recorder/os/token_file.h"
#include "schema/model/error.h"
#include "schema/model/text.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr int64_t kApiReplyMs = 30 * kSecondMs;
// A connection that died in silence is noticed this late, and the node is read this often.
constexpr int64_t kWatchSeconds = 120;
constexpr int64_t kLongestApiPauseMs = 30 * kSecondMs;
constexpr size_t kMostEventValues = 500'000;

class KubernetesApi {
 public:
  KubernetesApi(KubernetesApiOptions options, std::shared_ptr<Snapshots> snapshots,
                std::function<void()> wake)
      : options_(std::move(options)),
        node_(ToLower(*snapshots->node_name.Get())),
        publisher_(snapshots, wake),
        snapshots_(std::move(snapshots)),
        wake_(std::move(wake)) {}

  int64_t Step(int64_t /*now_ms*/, const std::stop_token& stop) {
    try {
      // The first step ends with the list, so that the first sample can wait for it.
      if (resource_version_.empty()) {
        ReadNode(stop);
        ListPods(stop);
        SetCurrent();
        return 0;
      }
      WatchPods(stop);
      if (!resource_version_.empty()) ReadNode(stop);
      pause_ms_ = 0;
      // Also keeps a server that ends each watch at once from being flooded.
      return kSecondMs;
    } catch (const Error& error) {
      if (!stop.stop_requested()) NoteTrouble(error.what());
      pause_ms_ = std::clamp(pause_ms_ * 2, kSecondMs, kLongestApiPauseMs);
      return pause_ms_;
    }
  }

 private:
  void NoteTrouble(const std::string& trouble) {
    if (std::exchange(trouble_, trouble) != trouble) {
      Log(fmt::format("--kubernetes-api {}: {}; trying again", options_.url.base, trouble));
    }
    resource_version_.clear();
    view_.is_current = false;
    Publish();
  }

  void SetCurrent() {
    if (!std::exchange(trouble_, "").empty()) {
      Log(fmt::format("--kubernetes-api {} answers again", options_.url.base));
    }
    view_.is_current = true;
    Publish();
  }

  void Publish() {
    if (snapshots_->kubernetes_api.SetIfChanged(view_)) wake_();
  }

  // Leaves in `body` what `take_lines` has not taken out. Throws Error unless all went well.
  std::string Get(const std::string& path, int64_t timeout_ms, const std::stop_token& stop,
                  const std::function<void(std::string& body)>& take_lines = {}) {
    std::string body;
    HttpCall call{.url = options_.url.base + path,
                  .headers = {"Accept: application/json"},
                  .timeout_ms = timeout_ms,
                  .ca_file = options_.ca_file,
                  .take = [&](std::string_view piece) {
                    body.append(piece);
                    if (std::cmp_greater(body.size(), kLargestPodListBytes)) {
                      throw Error("its answer is over " + FormatBytes(kLargestPodListBytes));
                    }
                    if (take_lines && piece.find('\n') != std::string::npos) take_lines(body);
                  }};
    // The kubelet replaces a pod's token about once an hour.
    if (!options_.token_file.empty()) {
      call.headers.push_back("Authorization: Bearer " + ReadToken(options_.token_file));
    }
    const HttpOutcome outcome = session_.Make(call, stop);
    if (outcome.status == 200) return body;
    throw Error(outcome.status == 0 ? outcome.trouble : WhyRefused(outcome.status));
  }

  [[nodiscard]] std::string WhyRefused(int64_t status) const {
    if (status == 401) return "it does not accept the token (401); see --kubernetes-token-file";
    if (status == 403) return "it forbids this (403); allow get on nodes, list and watch on pods";
    if (status == 404) return fmt::format("it has no node {} (404); set --node-name", node_);
    return fmt::format("it answers with status {}", status);
  }

  void ReadNode(const std::stop_token& stop) {
    if (!ConsistsOf(node_, "abcdefghijklmnopqrstuvwxyz0123456789.-")) {
      throw Error(fmt::format("no node can be called '{}'; set --node-name", node_));
    }
    // Version 0 is served from the server's cache, and costs etcd nothing.
    const std::string path = fmt::format("/api/v1/nodes/{}?resourceVersion=0", node_);
    const std::optional<nlohmann::json> node =
        PickJson(Get(path, kApiReplyMs, stop), {"status|allocatable"});
    if (!node) throw Error("its answer is not JSON");
    const Requests amounts = RequestsOfResourceList(JsonView(*node)["status"]["allocatable"]);
    view_.allocatable = {
        .memory_bytes = amounts.memory_bytes, .vcores = amounts.cpu_cores, .vcore_is_core = true};
    Publish();
  }

  [[nodiscard]] std::string PodsPath() const {
    return "/api/v1/pods?fieldSelector=spec.nodeName%3D" + node_;
  }

  void ListPods(const std::stop_token& stop) {
    VersionedPods list = ParsePodList(Get(PodsPath() + "&resourceVersion=0", kApiReplyMs, stop));
    if (!ConsistsOf(list.resource_version, kDecimalDigits)) throw Error("its list has no version");
    resource_version_ = list.resource_version;
    publisher_.Replace(std::move(list.pods));
  }

  void WatchPods(const std::stop_token& stop) {
    const std::string path =
        fmt::format("{}&watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                    PodsPath(), kWatchSeconds, resource_version_);
    Get(path, (kWatchSeconds * kSecondMs) + kApiReplyMs, stop, [&](std::string& body) {
      const size_t whole = body.rfind('\n') + 1;
      for (std::string_view lines(body.data(), whole); !lines.empty();) {
        TakeEvent(TakeUntil(lines, '\n'));
      }
      body.erase(0, whole);
    });
  }

  void TakeEvent(std::string_view line) {
    const nlohmann::json json =
        PickJson(line, {"type"}, "object", PodFields(), kMostEventValues).value_or(nullptr);
    const std::string_view type = JsonView(json)["type"].RawText();
    const JsonView object = JsonView(json)["object"];
    const std::string version = object["metadata"]["resourceVersion"].Text();
    // An ERROR mostly means that our version has expired. The server then ends the watch.
    if (type == "ERROR") resource_version_.clear();
    if (resource_version_.empty() || !ConsistsOf(version, kDecimalDigits)) return;
    resource_version_ = version;
    std::optional<Pod> pod = PodOf(object);
    if (!pod) return;
    type == "DELETED" ? publisher_.Remove(std::move(*pod)) : publisher_.Update(std::move(*pod));
  }

  KubernetesApiOptions options_;
  std::string node_;
  PodPublisher publisher_;
  std::shared_ptr<Snapshots> snapshots_;
  std::function<void()> wake_;
  HttpSession session_;
  KubernetesApiView view_;
  std::string resource_version_;  // Empty when a list is due.
  std::string trouble_;
  int64_t pause_ms_ = 0;
};

}  // namespace

Worker::Step FollowKubernetesApi(KubernetesApiOptions options, std::shared_ptr<Snapshots> snapshots,
                                 std::function<void()> wake) {
  return std::bind_front(
      &KubernetesApi::Step,
      std::make_shared<KubernetesApi>(std::move(options), std::move(snapshots), std::move(wake)));
}

}  // namespace headroom
