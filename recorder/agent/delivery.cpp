#include "recorder/agent/delivery.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>

#include "recorder/agent/claim.h"
#include "recorder/agent/wire.h"
#include "recorder/os/local_socket.h"
#include "recorder/os/writer_lock.h"
#include "recorder/store/store.h"

namespace headroom {
namespace {

using enum Delivery::Outcome;

constexpr int64_t kAgentLockTimeoutMs = 200;
constexpr int kAgentReplyTimeoutMs = 2000;
constexpr int kUpkeepStepsPerFlush = 16;

std::filesystem::path LockFileOf(const std::filesystem::path& database) {
  return AgentSocketOf(database).replace_extension(".lock");
}

// No lock file is left beside another program's file. Where there is one, the database may be in
// the making, and is judged only under the lock.
void RefuseBeforeLocking(const std::filesystem::path& database) {
  try {
    RefuseForeignFile(database);
  } catch (const Error&) {
    if (access(LockFileOf(database).c_str(), F_OK) != 0) throw;
  }
}

// Each agent checkpoints as it lets go of the lock.
bool WasJustWritten(const std::filesystem::path& database) {
  std::error_code absent;
  const auto written = std::filesystem::last_write_time(database, absent);
  return !absent && std::chrono::file_clock::now() - written < std::chrono::seconds(3);
}

void KeepUp(Store& store, bool in_full) {
  try {
    if (in_full) store.RollUpAll();
    for (int steps = 0; steps < kUpkeepStepsPerFlush && store.Maintain();) ++steps;
  } catch (const StorageError&) {
    // The samples are stored, and the next writer takes the upkeep up where it stopped.
    return;
  }
}

Delivery WriteToFile(const std::filesystem::path& database, const AgentSetting& setting,
                     std::deque<AgentTick>& ticks, bool are_last) {
  try {
    Store store(database);
    for (; !ticks.empty(); ticks.pop_front()) {
      AgentTick tick = ticks.front();
      AgentClaim claim = ReadAgentClaim(store.db(), AgentIdentity(tick, setting).container_id)
                             .value_or(AgentClaim{setting.user});
      if (claim.Admit(tick, setting.user)) store.Write(AgentBatch(tick, setting, claim.parent_id));
    }
    KeepUp(store, are_last);
    return {};
  } catch (const StorageError& failure) {
    return {failure.cause() == StorageError::Cause::kBusy ? kBusy : kFailed, failure.what()};
  } catch (const std::exception& failure) {
    return {kFailed, failure.what()};
  }
}

// The recorder limits the ticks of each user, and one merged tick has all the totals.
void MergeWaitingTicks(std::deque<AgentTick>& ticks) {
  const size_t first = ticks.front().may_be_stored ? 1 : 0;
  for (size_t index = first + 1; index < ticks.size(); ++index) ticks[first].Absorb(ticks[index]);
  ticks.resize(std::min(ticks.size(), first + 1));
}

// `unreachable` is the result if no recorder listens.
Delivery SendToRecorder(const std::filesystem::path& database, std::deque<AgentTick>& ticks,
                        Delivery unreachable) {
  Delivery delivery;
  for (; !ticks.empty(); ticks.pop_front()) {
    const Descriptor socket = ConnectLocal(AgentSocketOf(database));
    if (!socket && errno != EAGAIN) return unreachable;
    const bool is_sent = socket && SendMessage(socket, EncodeAgentTick(ticks.front()));
    const std::optional<std::string> reply =
        is_sent ? ReceiveMessage(socket, 1024, kAgentReplyTimeoutMs) : std::nullopt;
    if (!reply || *reply == kAgentRetry) {
      if (is_sent && !reply) ticks.front().may_be_stored = true;
      if (reply) MergeWaitingTicks(ticks);
      return {kBusy, "its recorder is too busy to answer", reply.has_value()};
    }
    if (*reply != kAgentAccepted) delivery = {kFailed, "its recorder refused a sample: " + *reply};
  }
  return delivery;
}

}  // namespace

// The lock comes first, so that one who can write the file never trusts a stranger's socket.
Delivery DeliverAgentTicks(const std::filesystem::path& database, const AgentSetting& setting,
                           std::deque<AgentTick>& ticks, bool are_last) {
  try {
    RefuseBeforeLocking(database);
    const WriterLock lock(database, WriterLock::Holder::kBrief, kAgentLockTimeoutMs);
    return WriteToFile(database, setting, ticks, are_last);
  } catch (const RecorderIsRunning&) {
    // The recorder may be starting or stopping.
    return SendToRecorder(database, ticks,
                          {kBusy, fmt::format("its recorder does not listen on {}",
                                              AgentSocketOf(database).string())});
  } catch (const std::exception& failure) {
    if (access(LockFileOf(database).c_str(), W_OK) == 0) {
      return {kBusy, failure.what(), WasJustWritten(database)};
    }
    return SendToRecorder(database, ticks, {kFailed, failure.what()});
  }
}

bool RecorderTakesAgents(const std::filesystem::path& database) {
  return ConnectLocal(AgentSocketOf(database)) || errno == EAGAIN;
}

}  // namespace headroom
