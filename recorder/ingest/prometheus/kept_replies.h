#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "recorder/ingest/input_file.h"
#include "recorder/os/descriptor.h"
#include "schema/model/time.h"

namespace headroom {

// A folder with the engine's replies to a summary that is not finished, so that the same command
// goes on where it stopped. Throws Error.
class KeptReplies {
 public:
  // Takes over what a run with the same `command_id` left within the last day, and clears the rest.
  KeptReplies(std::filesystem::path folder, const std::string& command_id, const Window& window);
  KeptReplies(const KeptReplies&) = delete;
  KeptReplies& operator=(const KeptReplies&) = delete;
  // Removes the folder, unless it holds replies that are still needed.
  ~KeptReplies();

  // That of the interrupted run, since "the last 14 days" have moved on.
  [[nodiscard]] const Window& window() const { return window_; }
  [[nodiscard]] bool is_resumed() const { return is_resumed_; }
  [[nodiscard]] bool has_replies() const { return has_replies_; }

  [[nodiscard]] std::optional<InputFile> Find(const std::string& route) const;
  void Keep(const std::string& route, const InputFile& reply);
  void Discard() { has_replies_ = false; }

 private:
  std::filesystem::path folder_;
  Descriptor lock_;
  Window window_;
  bool is_resumed_ = false;
  bool has_replies_ = false;
};

}  // namespace headroom
