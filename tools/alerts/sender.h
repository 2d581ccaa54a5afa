#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "recorder/os/http_session.h"
#include "tools/alerts/follower.h"
#include "tools/alerts/notices.h"

namespace headroom {

struct AlertOptions {
  std::vector<std::filesystem::path> databases;
  std::vector<std::string> rules;
  std::string why_options;
  std::string url;
  std::filesystem::path token_file;  // May be empty, like the next two.
  std::filesystem::path ca_file;
  std::filesystem::path state_file;  // By default beside the database, one for each URL.

  bool operator==(const AlertOptions&) const = default;
};

// Sends the start and the end of each alert to Alertmanager or a webhook, in order. It reads the
// files on a thread of its own, so no receiver can hold a recorder up.
class AlertSender {
 public:
  // Starts no thread yet. Throws UsageError or Error for options that cannot work.
  explicit AlertSender(AlertOptions options);

  void Start();
  // Sends what the last ticks have raised, if that takes no more than a few seconds.
  void Finish();
  // One round, which the thread repeats.
  void Step(int64_t now_ms, const std::stop_token& stop = {});

 private:
  void Deliver(Notice& notice, int64_t now_ms, const std::stop_token& stop);
  // False if it must be tried again.
  bool Post(const Json& payload, int64_t now_ms, const std::stop_token& stop);
  void BackOff(const std::string& trouble, int64_t least_ms, int64_t now_ms);

  AlertOptions options_;
  bool is_alertmanager_;
  Notices notices_;
  AlertFollower follower_;
  // Made for the first alert, since libcurl adds 6 MiB to a recorder.
  std::optional<HttpSession> session_;
  std::string trouble_;
  int64_t backoff_ms_ = 0;
  int64_t retry_ms_ = 0;  // Nothing is sent before this time.
  std::jthread thread_;
};

}  // namespace headroom
