#include "queries/portion.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>

namespace headroom {
namespace {

// A member in one file.
struct Holder {
  size_t file = 0;
  int64_t row = 0;
  int64_t node = 0;
  bool is_open = false;
  std::pair<int64_t, int64_t> fullness;  // Its samples that are rolled up, and the file's ticks.
  Window extent;                         // From just before its first sample to its last.
  Spans sampled;                         // Within that and the window.
  Portion::Shared shared;
};

class Divider {
 public:
  Divider(Fleet& fleet, Subject subject, const Plan& plan)
      : fleet_(fleet),
        subject_(subject),
        window_(plan.window),
        held_(fleet.recordings.size(), window_) {
    if (plan.pieces.size() != 1 || plan.pieces.front().tier != Tier::kRaw) return;
    // An old copy may still have raw samples that the file itself has lost.
    for (size_t file = 0; file < held_.size(); ++file) {
      const std::optional<int64_t> oldest_ms = DbOf(file).Int("SELECT min(unix_ms) - 1 FROM _tick");
      held_[file].from_ms = std::max(window_.from_ms, oldest_ms.value_or(window_.to_ms));
    }
  }

  void Find(size_t file, const Members& members) {
    for (Cursor nodes = DbOf(file).Query("SELECT name, id FROM _node"); nodes.Next();) {
      nodes_[nodes.Text(0)].emplace_back(file, nodes.Int(1));
    }
    for (Cursor rows =
             subject_ == Subject::kNode
                 ? DbOf(file).Query("SELECT id, name, id, 0 FROM _node")
                 : DbOf(file).Query("SELECT id, container_id, node, ended_ms IS NULL"
                                    " FROM _container WHERE (ended_ms IS NULL OR ended_ms >= ?)"
                                    " AND started_ms <= ?",
                                    window_.from_ms, window_.to_ms);
         rows.Next();) {
      if (members && !std::ranges::binary_search(*members, rows.Int(0))) continue;
      by_id_[rows.Text(1)].push_back({file, rows.Int(0), rows.Int(2), rows.Int(3) != 0});
    }
  }

  // By file and row.
  std::vector<std::map<int64_t, Portion::Shared>> Divide() && {
    std::vector<std::map<int64_t, Portion::Shared>> shared(held_.size());
    for (auto& [id, holders] : by_id_) {
      if (holders.size() == 1 && SuccessorOf(holders.front()) == nullptr) continue;
      for (Holder& holder : holders) ReadSampled(holder);
      Claim(holders);
      FindTurns(holders);
      const auto container = subject_ == Subject::kContainer ? Joined(holders) : nullptr;
      for (Holder& holder : holders) {
        holder.shared.container = container;
        shared[holder.file][holder.row] = std::move(holder.shared);
      }
    }
    return shared;
  }

 private:
  Connection& DbOf(size_t file) { return fleet_.recordings[file].db; }

  void ReadSampled(Holder& holder) {
    Recording& recording = fleet_.recordings[holder.file];
    const auto [coverage, is_new] = coverage_.try_emplace({holder.file, holder.node});
    if (is_new) coverage->second = CoverageOf(recording, holder.node, held_[holder.file]);
    holder.extent = SampledExtent(recording, subject_, holder.row).value_or(Window{});
    holder.sampled = Within(coverage->second, holder.extent);
    const std::string count_sql =
        fmt::format("SELECT samples FROM _{}_total WHERE id = ?", SubjectName(subject_));
    holder.fullness = {recording.db.Int(count_sql, holder.row).value_or(0),
                       recording.db.Int("SELECT max(id) FROM _tick").value_or(0)};
  }

  // The next file that a recorder began on the node of a run that this file leaves open.
  Connection* SuccessorOf(const Holder& holder) {
    if (!holder.is_open) return nullptr;
    const auto [successor, is_new] = successors_.try_emplace({holder.file, holder.node});
    if (!is_new) return successor->second;
    const Recording& own = fleet_.recordings[holder.file];
    int64_t earliest_ms = INT64_MAX;
    for (const auto& [file, node] :
         nodes_[DbOf(holder.file).Text("SELECT name FROM _node WHERE id = ?", holder.node)]) {
      if (file == holder.file) continue;
      const Window extent =
          SampledExtent(fleet_.recordings[file], Subject::kNode, node).value_or(Window{});
      if (extent.from_ms + kCoverageToleranceMs < own.newest_ms || extent.from_ms >= earliest_ms)
        continue;
      earliest_ms = extent.from_ms;
      successor->second = &DbOf(file);
    }
    return successor->second;
  }

  // The file with the most samples goes first, so that an older copy of it is not read at all.
  void Claim(std::vector<Holder>& holders) const {
    std::ranges::stable_sort(holders, std::greater{}, &Holder::fullness);
    Spans taken;
    Spans extents;
    for (Holder& holder : holders) {
      holder.shared.fresh = Without(holder.sampled, taken);
      holder.shared.repeated = Without(Within(extents, holder.extent), holder.shared.fresh);
      std::ranges::copy(holder.shared.fresh, std::back_inserter(taken));
      std::ranges::sort(taken, {}, &Window::from_ms);
      std::ranges::copy(Within({holder.extent}, held_[holder.file]), std::back_inserter(extents));
      extents = Union(std::move(extents));
    }
  }

  static void FindTurns(std::vector<Holder>& holders) {
    for (Holder& holder : holders) {
      const Spans& fresh = holder.shared.fresh;
      if (fresh.empty()) continue;
      Window& turn = holder.shared.turn = {INT64_MIN, fresh.back().to_ms};
      for (const Holder& other : holders) {
        const Spans before = Within(other.shared.fresh, {INT64_MIN, fresh.front().from_ms});
        if (!before.empty()) turn.from_ms = std::max(turn.from_ms, before.back().to_ms);
      }
    }
  }

  // An older copy has not seen it end, and an import may have ended what a later one goes on with.
  std::shared_ptr<const Container> Joined(const std::vector<Holder>& holders) {
    const Holder& last = *std::ranges::max_element(holders, {}, [](const Holder& holder) {
      return std::pair(holder.extent.to_ms, !holder.is_open);
    });
    Container joined = ReadContainer(DbOf(last.file), last.row);
    Connection* successor = SuccessorOf(last);
    if (successor != nullptr && last.extent.length_ms() > 0 &&
        !successor->Int("SELECT 1 FROM _container WHERE container_id = ?",
                        joined.identity.container_id)) {
      joined.ended_ms = last.extent.to_ms;
    }
    for (const Holder& holder : holders) {
      joined.identity.started_ms = std::min(
          joined.identity.started_ms,
          DbOf(holder.file).Int("SELECT started_ms FROM _container WHERE id = ?", holder.row));
    }
    return std::make_shared<const Container>(std::move(joined));
  }

  Fleet& fleet_;
  Subject subject_;
  Window window_;
  std::vector<Window> held_;  // The part of the window that each file can answer for.
  std::unordered_map<std::string, std::vector<Holder>> by_id_;
  using NodeInFile = std::pair<size_t, int64_t>;
  std::map<std::string, std::vector<NodeInFile>> nodes_;  // By name.
  std::map<NodeInFile, Spans> coverage_;
  std::map<NodeInFile, Connection*> successors_;
};

}  // namespace

Portion::Portion(Recording& recording, Subject subject, Plan plan, Members members,
                 std::map<int64_t, Shared> shared)
    : recording_(&recording),
      subject_(subject),
      plan_(std::move(plan)),
      members_(std::move(members)),
      shared_(std::move(shared)) {}

Container Portion::ContainerAt(int64_t row) const {
  const auto shared = shared_.find(row);
  return shared == shared_.end() ? ReadContainer(recording_->db, row) : *shared->second.container;
}

Window Portion::TurnWithin(int64_t row, const Window& life) const {
  const auto shared = shared_.find(row);
  if (shared == shared_.end() || shared->second.fresh.empty()) return life;
  const Window& turn = shared->second.turn;
  return {std::max(life.from_ms, turn.from_ms), std::min(life.to_ms, turn.to_ms)};
}

bool Portion::Repeats(int64_t row) const {
  const auto shared = shared_.find(row);
  return shared != shared_.end() && !shared->second.repeated.empty();
}

bool Portion::RepeatsEvent(int64_t row, int64_t unix_ms) const {
  if (!Repeats(row)) return false;
  const Shared& shared = shared_.at(row);
  const Window since_last_tick{unix_ms - recording_->interval_ms.value_or(1), unix_ms};
  return shared.fresh.empty() || OverlapMs(shared.repeated, since_last_tick) > 0;
}

void Portion::Scan(const ScanVisitor& visitor) const {
  if (shared_.empty()) {
    headroom::Scan(*recording_, subject_, plan_.pieces, members_, visitor);
    return;
  }
  ScanVisitor others{.metrics = visitor.metrics};
  others.on_sample = [&](int64_t tick, int64_t unix_ms, const SampleRow& row) {
    if (!Repeats(row.member)) visitor.on_sample(tick, unix_ms, row);
  };
  others.on_bucket = [&](int64_t member, Tier tier, int64_t end_ms, const Summary& summary) {
    if (!Repeats(member)) visitor.on_bucket(member, tier, end_ms, summary);
  };
  if (visitor.on_histograms) {
    others.on_histograms = [&](int64_t member, const Summary& histograms) {
      if (!Repeats(member)) visitor.on_histograms(member, histograms);
    };
  }
  headroom::Scan(*recording_, subject_, plan_.pieces, members_, others);
  ScanRepeating(visitor);
}

void Portion::ScanRepeating(const ScanVisitor& visitor) const {
  for (const auto& [row, shared] : shared_) {
    if (shared.repeated.empty()) continue;
    for (const Piece& piece : plan_.pieces) {
      for (const Window& part : Without({piece.window}, shared.repeated)) {
        if (OverlapMs(shared.fresh, part) == 0) continue;
        headroom::Scan(*recording_, subject_,
                       PiecesOf(part, piece.tier, visitor.on_histograms != nullptr),
                       std::vector{row}, visitor);
      }
    }
  }
}

std::vector<Portion> Apportion(Fleet& fleet, Subject subject, const Plan& plan,
                               std::span<const Members> selected) {
  const size_t files = fleet.recordings.size();
  const auto members_in = [&](size_t file) {
    return selected.empty() ? Members() : selected[file];
  };
  std::vector<std::map<int64_t, Portion::Shared>> shared(files);
  if (files > 1) {
    Divider divider(fleet, subject, plan);
    for (size_t file = 0; file < files; ++file) divider.Find(file, members_in(file));
    shared = std::move(divider).Divide();
  }
  std::vector<Portion> portions;
  portions.reserve(files);
  for (size_t file = 0; file < files; ++file) {
    portions.emplace_back(fleet.recordings[file], subject, plan, members_in(file),
                          std::move(shared[file]));
  }
  return portions;
}

}  // namespace headroom
