#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "recorder/ingest/input_file.h"
#include "recorder/ingest/prometheus/request.h"
#include "recorder/os/http_session.h"

namespace headroom {

struct EngineReply {
  std::optional<InputFile> body;
  std::string refusal;  // Without a body: why the engine would not or could not answer in time.
};

// The HTTP API of Prometheus, Mimir, Thanos or VictoriaMetrics. It contacts that address only: no
// proxy, and no redirect.
class EngineApi {
 public:
  // Throws UsageError or Error.
  EngineApi(const std::string& url, const FetchRequest& request,
            std::filesystem::path scratch_folder);

  // `route` follows /api/v1/. It waits out a passing failure, and throws Error for one that a
  // smaller query would not mend. Threads may call it at once, each with a session of its own.
  EngineReply Ask(const std::string& route, HttpSession& session,
                  const std::stop_token& stop) const;
  // The values that a label has in the window; nothing if the engine does not tell.
  std::optional<std::vector<std::string>> LabelValues(const std::string& label,
                                                      const std::string& selector,
                                                      const Window& window,
                                                      HttpSession& session) const;

  [[nodiscard]] const std::string& name() const { return name_; }  // Without any password.
  // The same for the same series of the same tenant, whatever the credentials.
  [[nodiscard]] std::string SourceId() const;

 private:
  std::pair<HttpOutcome, InputFile> Download(const std::string& route, HttpSession& session,
                                             const std::stop_token& stop) const;

  std::string base_;
  std::string name_;
  const FetchRequest& request_;
  std::filesystem::path scratch_folder_;
};

}  // namespace headroom
