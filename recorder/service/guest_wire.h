#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "recorder/service/guest_tick.h"

namespace headroom {

// A guest connects, sends one tick as JSON, and reads one reply. Any reply but these two is the
// reason for a refusal, which is final.
inline constexpr std::string_view kGuestAccepted = "ok";
inline constexpr std::string_view kGuestRetry = "busy";
inline constexpr size_t kLongestGuestMessageBytes = 64UL * 1024;

// FILE.sock, beside the file that any links lead to.
std::filesystem::path GuestSocketOf(const std::filesystem::path& database);

std::string EncodeGuestTick(const GuestTick& tick);
// Trusts nothing. Throws Error unless each part is within its bounds, and the time is about `now`.
GuestTick DecodeGuestTick(std::string_view message, const Instant& now);

}  // namespace headroom
