#include "tools/alerts/notices.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <utility>

#include "recorder/os/log.h"
#include "tools/reports/alerts.h"

namespace headroom {
namespace {

constexpr int64_t kNoticesApplicationId = 0x68726E74;
constexpr int64_t kSaveTimeEveryMs = 5 * kMinuteMs;
// A restart looks again at the time since the last save, and must know what it has told of it.
constexpr int64_t kRememberedMs = kHourMs;
constexpr size_t kMostNotices = 10'000;

Connection OpenNotices(const std::string& file) {
  try {
    Connection db(file, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    db.RunScript(
        "PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -64");
    if (db.Int("SELECT 1 FROM sqlite_schema") &&
        db.Int("PRAGMA application_id") != kNoticesApplicationId) {
      throw Error(
          fmt::format("{} is another database: give --alert-state a file of its own", file));
    }
    db.RunScript(
        fmt::format("BEGIN EXCLUSIVE; PRAGMA application_id = {}; CREATE TABLE IF NOT EXISTS "
                    "progress (id INTEGER PRIMARY KEY, unix_ms);"
                    " CREATE TABLE IF NOT EXISTS notice (id INTEGER PRIMARY KEY, key, from_ms, "
                    "to_ms, told, alert); COMMIT",
                    kNoticesApplicationId));
    return db;
  } catch (const StorageError& failure) {
    if (failure.cause() == StorageError::Cause::kBusy) {
      throw Error(fmt::format(
          "{} is in use: another headroom is sending these alerts there already", file));
    }
    throw Error(fmt::format(
        "cannot note the alerts that were sent in {}: {}; --alert-state FILE keeps them elsewhere",
        file, failure.what()));
  }
}

bool IsOfEpisode(const Notice& notice, const Alert& alert) {
  if (alert.until_ms < notice.from_ms) return false;
  return !notice.to_ms || (alert.is_resolved && alert.from_ms <= notice.to_ms);
}

// A full disk must not keep an alert from being sent.
template <typename... Values>
void RunIfPossible(Connection& db, std::string_view sql, const Values&... values) {
  try {
    db.Run(sql, values...);
  } catch (const StorageError& failure) {
    LogOnce(fmt::format("a restart may send some alerts again, since they cannot be noted: {}",
                        failure.what()));
  }
}

}  // namespace

Json Notice::Message(bool of_end) const {
  Json message = alert;
  message["state"] = of_end ? "resolved" : "firing";
  message["from"] = TimeJson(from_ms);
  message["to"] = TimeJson(of_end ? to_ms : std::nullopt);
  return message;
}

Notices::Notices(const std::string& file)
    : db_(OpenNotices(file)), updated_ms_(db_.Int("SELECT unix_ms FROM progress")) {
  for (Cursor row = db_.Query("SELECT id, key, from_ms, to_ms, told, alert FROM notice");
       row.Next();) {
    notices_[row.Int(0)] = {row.Int(0),
                            row.Text(1),
                            row.Int(2),
                            row.MaybeInt(3),
                            static_cast<Notice::Told>(row.Int(4)),
                            Json::parse(row.Bytes(5))};
  }
}

void Notices::Update(const std::vector<Alert>& alerts, const std::string& why_options,
                     int64_t now_ms) {
  std::map<std::string, std::vector<Notice*>> by_key;
  for (auto& [id, notice] : notices_) by_key[notice.key].push_back(&notice);
  std::set<const Notice*> seen;
  for (const Alert& alert : alerts) {
    std::vector<Notice*>& same = by_key[alert.key()];
    auto found = std::ranges::find_if(
        same, [&](const Notice* notice) { return IsOfEpisode(*notice, alert); });
    const bool is_new = found == same.end();
    if (is_new) {
      const int64_t id = notices_.empty() ? 1 : notices_.rbegin()->first + 1;
      notices_[id] = {.id = id, .key = alert.key(), .from_ms = alert.from_ms};
      found = same.insert(same.end(), &notices_[id]);
    }
    Notice& notice = **found;
    seen.insert(&notice);
    if (notice.to_ms) continue;
    Json fresh = AlertJson(alert, why_options);
    if (is_new) {
      notice.alert = std::move(fresh);
    } else {
      for (const char* key : {"text", "time_left_s"}) notice.alert[key] = fresh.at(key);
    }
    if (alert.is_resolved) {
      notice.to_ms = alert.until_ms;
      notice.due_ms = 0;
    }
    if (is_new || alert.is_resolved) Save(notice);
  }
  for (auto& [id, notice] : notices_) {
    if (notice.to_ms || seen.contains(&notice)) continue;
    notice.to_ms = std::max(now_ms, notice.from_ms);
    notice.due_ms = 0;
    Save(notice);
  }
  if (std::abs(now_ms - updated_ms_.value_or(0)) >= kSaveTimeEveryMs) ForgetOld(seen, now_ms);
}

void Notices::MarkTold(Notice& notice, Notice::Told told) {
  if (std::exchange(notice.told, told) != told) Save(notice);
}

void Notices::Save(const Notice& notice) {
  RunIfPossible(db_, "REPLACE INTO notice VALUES (?, ?, ?, ?, ?, ?)", notice.id, notice.key,
                notice.from_ms, notice.to_ms, static_cast<int>(notice.told),
                DumpJson(notice.alert));
}

void Notices::ForgetOld(const std::set<const Notice*>& listed, int64_t now_ms) {
  updated_ms_ = now_ms;
  RunIfPossible(db_, "REPLACE INTO progress VALUES (1, ?)", now_ms);
  std::erase_if(notices_, [&](const auto& entry) {
    const Notice& notice = entry.second;
    const bool is_done = notice.told == Notice::Told::kEnd;
    if (!notice.to_ms || listed.contains(&notice) ||
        (is_done ? now_ms - *notice.to_ms < kRememberedMs : notices_.size() <= kMostNotices))
      return false;
    if (!is_done)
      LogOnce(fmt::format("over {} alerts wait, so the oldest are dropped", kMostNotices));
    RunIfPossible(db_, "DELETE FROM notice WHERE id = ?", notice.id);
    return true;
  });
}

}  // namespace headroom
