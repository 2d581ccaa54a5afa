#include "tests/support/faulty_vfs.h"

#include <sqlite3.h>

#include <array>
#include <atomic>
#include <mutex>

namespace headroom {
namespace {

// SQLite's callbacks carry no context. Its files use one of a few method tables, each of which gets
// a patched copy here.
struct PatchedMethods {
  sqlite3_io_methods patched{};  // First, so that a file's methods lead back to this.
  const sqlite3_io_methods* real = nullptr;
};

struct FaultState {
  sqlite3_vfs* real = nullptr;
  sqlite3_vfs faulty{};
  std::mutex mutex;
  std::array<PatchedMethods, 4> tables;  // Guarded by the mutex.
  std::atomic<int64_t> operations_left = INT64_MAX;
  std::atomic<int> code = SQLITE_OK;
};

FaultState& State() {
  static FaultState state;
  return state;
}

template <auto Method, typename... Arguments>
int Faulty(sqlite3_file* file, Arguments... arguments) {
  if (--State().operations_left < 0) return State().code;
  return (reinterpret_cast<const PatchedMethods*>(file->pMethods)->real->*Method)(file,
                                                                                  arguments...);
}

int OpenFaulty(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags,
               int* out_flags) {
  FaultState& state = State();
  const int result = state.real->xOpen(state.real, name, file, flags, out_flags);
  if (result != SQLITE_OK) return result;
  const std::scoped_lock lock(state.mutex);
  for (PatchedMethods& table : state.tables) {
    if (table.real == nullptr) {
      table = {*file->pMethods, file->pMethods};
      table.patched.xWrite = Faulty<&sqlite3_io_methods::xWrite>;
      table.patched.xSync = Faulty<&sqlite3_io_methods::xSync>;
      table.patched.xTruncate = Faulty<&sqlite3_io_methods::xTruncate>;
    }
    if (table.real != file->pMethods) continue;
    file->pMethods = &table.patched;
    break;
  }
  return SQLITE_OK;
}

}  // namespace

FaultyVfs::FaultyVfs() {
  FaultState& state = State();
  state.real = sqlite3_vfs_find(nullptr);
  state.faulty = *state.real;
  state.faulty.zName = "faulty";
  state.faulty.xOpen = OpenFaulty;
  sqlite3_vfs_register(&state.faulty, 1);
}

FaultyVfs::~FaultyVfs() {
  Heal();
  sqlite3_vfs_unregister(&State().faulty);
  sqlite3_vfs_register(State().real, 1);
}

void FaultyVfs::FailAfter(int64_t operations, int code) {
  State().code = code;
  State().operations_left = operations;
}

bool FaultyVfs::Heal() { return State().operations_left.exchange(INT64_MAX) < 0; }

}  // namespace headroom
