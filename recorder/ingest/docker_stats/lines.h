#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/ingest/docker_stats/reading.h"

namespace headroom {

struct DockerLine {
  enum class Kind : uint8_t { kNothing, kHeader, kRow, kText };

  Kind kind = Kind::kNothing;
  DockerReading reading;  // Its `time` is also what stands before a header, and all of a text.
};

// Tells what each line of a log is: a table's, a CSV file's or JSON. It remembers the last header.
class DockerLineParser {
 public:
  explicit DockerLineParser(std::vector<std::string>& notes) : notes_(notes) {}

  // Throws BadCell.
  DockerLine Parse(std::string_view raw_line);
  [[nodiscard]] bool is_within_object() const { return !open_object_.empty(); }

 private:
  DockerLine ParseJson(std::string_view line);
  [[nodiscard]] DockerLine ParseRow(const DockerLayout& layout,
                                    std::vector<std::string> cells) const;
  void NoteUnknown(const std::vector<std::string>& headers, bool has_use);

  std::vector<std::string>& notes_;
  std::optional<DockerLayout> layout_;
  bool has_header_ = false;
  std::string open_object_;  // The lines so far of a JSON object that takes several.
};

}  // namespace headroom
