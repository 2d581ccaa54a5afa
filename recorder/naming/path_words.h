#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "recorder/naming/description.h"

namespace headroom {

inline constexpr std::string_view kDecimalDigits = "0123456789";

// Whether `text` is not empty and has only these characters.
bool ConsistsOf(std::string_view text, std::string_view characters);
// What lies between a prefix and a suffix; empty if it lacks either.
std::string_view Between(std::string_view text, std::string_view prefix, std::string_view suffix);
std::optional<int64_t> ParseDigits(std::string_view text);

// Kubernetes makes its random names of these, so that they spell no words.
inline constexpr std::string_view kGeneratedLetters = "bcdfghjklmnpqrstvwxz2456789";
// Takes a last part of that length and those characters off a name, with its dash.
bool DropLastPart(std::string_view& name, std::string_view characters, size_t least, size_t most);
// A CronJob names its Jobs after their time.
bool DropScheduledTime(std::string_view& name);

// The 64 hex digits of PREFIX + ID, with ".scope" after it or not; else empty.
std::string_view HexIdAfter(std::string_view prefix, std::string_view leaf);
// A container that goes by the start of its id until its name is found.
Classification UnnamedContainer(std::string_view runtime, std::string_view id);

// The user in whose slice, or whose Slurm folder, a cgroup lies.
std::optional<int64_t> UidInPath(std::string_view path);

}  // namespace headroom
