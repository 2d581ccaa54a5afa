#include "recorder/agent/request_handler.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/agent/wire.h"
#include "recorder/collect/collector.h"
#include "recorder/os/user_name.h"
#include "recorder/sources/process_files.h"
#include "schema/db/open.h"

namespace headroom {
namespace {

// For each user. One that is told to wait loses nothing, since it merges its ticks.
constexpr double kAgentTicksPerSecond = 100;
constexpr double kAgentTicksInABurst = 300;
// Agents must not push the recorder's own ticks out of the queue while the writer is held up.
constexpr int64_t kDeepestQueueForAgents = 1000;
constexpr int64_t kAgentMemoryMs = kMinuteMs;

// Its real user, or whoever started it: `run -- sudo ...` is the caller's.
bool MayClaim(const Directory& proc, const ProcessStat& process, const Peer& peer) {
  return peer.uid == 0 || (peer.pid != 0 && process.parent_pid == peer.pid) ||
         ReadRealUid(proc, process.pid).value_or(peer.uid) == peer.uid;
}

std::optional<AgentClaim> ClaimInFile(const std::filesystem::path& database,
                                      const std::string& container_id) {
  try {
    Connection db = OpenForReading(database);
    return ReadAgentClaim(db, container_id);
  } catch (const Error& failure) {
    // Whatever is wrong with the file, it is the writer's to mend and not the agent's fault.
    throw StorageError(StorageError::Cause::kBusy, failure.what());
  }
}

}  // namespace

AgentRequestHandler::AgentRequestHandler(std::filesystem::path database, Recorder recorder,
                                         BatchQueue& queue, const Clock& clock)
    : database_(std::move(database)),
      recorder_(std::move(recorder)),
      queue_(queue),
      clock_(clock),
      // As the agents find it themselves, whatever the recorder was told of this machine.
      boot_key_(BootKey(ReadBootId(Directory("/")), ReadHostName(Directory("/")))) {}

std::string AgentRequestHandler::Answer(std::string_view message, const Peer& peer) {
  const Instant now = clock_.Now();
  ForgetIdle(now);
  User& user = UserOf(peer.uid, now);
  if (user.ticks_allowed < 1 || queue_.depth() >= kDeepestQueueForAgents) {
    return std::string(kAgentRetry);
  }
  --user.ticks_allowed;
  try {
    Take(DecodeAgentTick(message, now), peer, user.name, now);
    return std::string(kAgentAccepted);
  } catch (const StorageError&) {
    return std::string(kAgentRetry);
  } catch (const std::exception& failure) {
    return failure.what();
  }
}

AgentRequestHandler::User& AgentRequestHandler::UserOf(int64_t uid, const Instant& now) {
  const auto [found, is_new] = users_.try_emplace(uid);
  User& user = found->second;
  if (is_new) user = {LoginNameOf(uid), kAgentTicksInABurst, now.monotonic_ms};
  const int64_t idle_ms =
      now.monotonic_ms - std::exchange(user.active_monotonic_ms, now.monotonic_ms);
  user.ticks_allowed = std::min(kAgentTicksInABurst,
                                user.ticks_allowed + (ToSeconds(idle_ms) * kAgentTicksPerSecond));
  return user;
}

void AgentRequestHandler::Take(AgentTick tick, const Peer& peer, const std::string& user,
                               const Instant& now) {
  const AgentHost host = recorder_.host();
  const AgentSetting setting{peer.uid, user, boot_key_, host.node, host.boot_id, host.capacity};
  const std::string container_id = AgentIdentity(tick, setting).container_id;
  std::optional<ProcessStat> root = ReadProcessStat(host.proc, tick.pid);
  if (root && root->start_ticks != tick.start_ticks) root.reset();

  auto known = known_.find(container_id);
  if (known == known_.end()) {
    const std::optional<AgentClaim> stored = ClaimInFile(database_, container_id);
    if (!stored && root && !tick.bystander && !MayClaim(host.proc, *root, peer)) {
      throw Error(fmt::format("pid {} is another user's", tick.pid));
    }
    known = known_.emplace(container_id, Known{stored.value_or(AgentClaim{user})}).first;
  }
  known->second.active_monotonic_ms = now.monotonic_ms;
  AgentClaim& claim = known->second.claim;
  const bool is_new = !claim.heard_ms;
  if (!claim.Admit(tick, user)) return;
  // A command that has ended before its first tick was where `run` still is.
  if (root || is_new) {
    const int64_t pid = root ? tick.pid : peer.pid;
    if (const FileText text = host.proc.Read(fmt::format("{}/cgroup", pid))) {
      claim.parent_id = recorder_.holder_of(pid, *text);
    }
  }
  queue_.Push(AgentBatch(tick, setting, claim.parent_id));
}

void AgentRequestHandler::ForgetIdle(const Instant& now) {
  // A claim may be dropped only once the file has it.
  if (now.monotonic_ms - swept_monotonic_ms_ < kAgentMemoryMs || queue_.depth() > 0) return;
  swept_monotonic_ms_ = now.monotonic_ms;
  const auto is_idle = [&](const auto& entry) {
    return now.monotonic_ms - entry.second.active_monotonic_ms > kAgentMemoryMs;
  };
  std::erase_if(users_, is_idle);
  std::erase_if(known_, is_idle);
}

}  // namespace headroom
