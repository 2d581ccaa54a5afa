#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "queries/advice/advice.h"
#include "queries/capacity/types.h"
#include "queries/read/present.h"
#include "tools/cli/command.h"
#include "tools/reports/answer.h"

namespace headroom {

// Options that several commands have: for each group, its declaration and then its readers.

// Whether the first of a group is given, without which the others do nothing.
bool IsAskedFor(const Arguments& arguments, const Options& group);

// Ours within the folder that an XDG variable names, or else within its default below $HOME.
std::filesystem::path UserFolder(const char* variable, const char* below_home);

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

Option AtOption(const std::string& meaning);
Option FilterOption();
// A repeatable --db, the window and --filter.
Options QueryOptions(const std::string& default_window);
// The operands are its names.
Selection SelectionOf(const Arguments& arguments);
WindowRequest WindowRequestOf(const Arguments& arguments, int64_t default_window_ms,
                              int64_t now_ms);
Fleet OpenFleet(const Arguments& arguments);
void LogNotes(const Arguments& arguments, const Fleet& fleet);
// Opens the files, calls `query` until it has a whole answer, and logs the notes. The files stay
// open for as long as the result is kept, so mostly drop it before printing.
std::unique_ptr<Fleet> WithFleet(const Arguments& arguments, int64_t default_window_ms,
                                 const std::function<void(Fleet&, const Window&)>& query);

// Over HTTP an answer is built in the recorder's own memory, so it may have only so many rows.
inline constexpr int64_t kMostServedRows = 20'000;
// Throws TooLarge.
void RequireServable(const Arguments& arguments, size_t rows);

Options PriceOptions();
// Of a GiB-hour and a core-hour.
MaybeAmounts PricesOf(const Arguments& arguments);

Option PolicyOption();
AdvicePolicy AdvicePolicyOf(const Arguments& arguments);

// To stdout. Throws Error if that cannot be written.
void Print(std::string_view text);

}  // namespace headroom
