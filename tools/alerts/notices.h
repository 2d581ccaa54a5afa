#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "queries/alerts/alert.h"
#include "schema/db/connection.h"
#include "schema/model/json.h"

namespace headroom {

// One episode, and how much of it a receiver has been told.
struct Notice {
  enum class Told : uint8_t { kNothing, kStart, kEnd };

  int64_t id = 0;
  std::string key;
  int64_t from_ms = 0;
  std::optional<int64_t> to_ms;
  Told told = Told::kNothing;
  Json alert;          // As AlertJson gave it when it was last firing, but with its first identity.
  int64_t due_ms = 0;  // When to send it next. It is not stored, so a restart sends at once.

  // The message for its start or for its end.
  [[nodiscard]] Json Message(bool of_end) const;
};

// The episodes that a receiver has been or must be told of. They are in a small SQLite file of
// their own, since a recording has only one writer, and that file is locked while this exists.
class Notices {
 public:
  // Throws Error if the file is in use or cannot be written. ":memory:" keeps nothing.
  explicit Notices(const std::string& file);

  // Takes all that is firing or has lately resolved. An episode that is not among them has ended.
  void Update(const std::vector<Alert>& alerts, const std::string& why_options, int64_t now_ms);
  void MarkTold(Notice& notice, Notice::Told told);

  // Oldest first.
  std::map<int64_t, Notice>& all() { return notices_; }
  // A time shortly before the last Update, also that of an earlier process.
  [[nodiscard]] std::optional<int64_t> updated_ms() const { return updated_ms_; }

 private:
  void Save(const Notice& notice);
  void ForgetOld(const std::set<const Notice*>& listed, int64_t now_ms);

  Connection db_;
  std::map<int64_t, Notice> notices_;
  std::optional<int64_t> updated_ms_;
};

}  // namespace headroom
