#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "queries/advice.h"
#include "queries/containers.h"
#include "tools/cli/command.h"
#include "tools/reports/answer.h"

namespace headroom {

// Options that several commands have: for each group, its declaration and then its readers.

Option DatabaseOption();
// --db, $HEADROOM_DB, the system's file if this user can use it, or else one of the user's own.
std::filesystem::path DatabaseOf(const Arguments& arguments);
// The same, and it makes a default file's folder.
std::filesystem::path DatabaseToRecord(const Arguments& arguments);

// For commands that only read: many files, or folders of them.
Option DatabasesOption();
std::vector<std::filesystem::path> DatabasesOf(const Arguments& arguments);

Option FormatOption(const std::string& more_formats = "");
Output OutputOf(const Arguments& arguments, const std::vector<std::string>& more_formats = {});

// A repeatable --db, the window and --filter.
Options QueryOptions(const std::string& default_window);
// The operands are its names.
Selection SelectionOf(const Arguments& arguments);
// Opens the files, calls `query`, logs their notes and closes them. Print the result afterwards.
void WithFleet(const Arguments& arguments, int64_t default_window_ms,
               const std::function<void(Fleet&, const Window&)>& query);

// Over HTTP an answer is built in the recorder's own memory, so it may have only so many rows.
inline constexpr int64_t kMostServedRows = 20'000;
// Throws TooLarge.
void RequireServable(const Arguments& arguments, size_t rows);

Option PolicyOption();
AdvicePolicy AdvicePolicyOf(const Arguments& arguments);

// To stdout. Throws Error if that cannot be written.
void Print(const std::string& text);

}  // namespace headroom
