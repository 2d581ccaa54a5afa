#pragma once

#include <functional>

#include "recorder/service/guest.h"
#include "tools/cli/command.h"

namespace headroom {

// What `run` and `watch` have in common.

Options TreeFlags();
// The name is empty if none is given.
GuestTerms GuestTermsOf(const Arguments& arguments);
// Calls `record` with the options, prints the summary, and returns the exit status.
int RecordTree(const Arguments& arguments, GuestTerms terms,
               const std::function<GuestResult(const GuestOptions&)>& record);

}  // namespace headroom
