#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "schema/db/connection.h"

namespace headroom {

// One database as `headroom sql` sees it: with today's views whatever its format, and all_samples.
class SqlSource {
 public:
  explicit SqlSource(std::filesystem::path file) : file_(std::move(file)) {}
  // A merge of several files, of which `file` is the first.
  SqlSource(std::filesystem::path file, Connection merged);
  SqlSource(const SqlSource&) = delete;
  SqlSource& operator=(const SqlSource&) = delete;

  // A connection within a read transaction. It must not outlive this.
  std::shared_ptr<Connection> Open();
  // A sentence, if queries have passed over damaged chunks.
  [[nodiscard]] std::optional<std::string> Damage() const;
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

 private:
  std::shared_ptr<Connection> Extended(Connection db);

  std::filesystem::path file_;
  std::set<int64_t> damaged_chunks_;
  std::shared_ptr<Connection> merged_;
};

}  // namespace headroom
