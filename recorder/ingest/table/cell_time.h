#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "recorder/ingest/options.h"
#include "schema/model/error.h"

namespace headroom {

// What is wrong with a cell, to follow its text: "is not a time: ...".
class BadCell : public Error {
 public:
  using Error::Error;
};

// The order that a date shows by itself. 01/02/2024 shows none.
std::optional<DateOrder> DateOrderShownBy(std::string_view cell);
// The fault of a date whose order nothing has shown.
inline constexpr const char* kEitherDateOrder =
    "may have the day or the month first: give --date-order dmy or mdy";

// A date and time in any usual spelling, or Unix time in seconds or a finer unit. `date_order` is
// asked only about a date that needs it. Without a zone in the cell or in `zone`, it is UTC.
// Throws BadCell.
int64_t ParseCellTimeMs(std::string_view cell, const std::optional<Zone>& zone,
                        const std::function<DateOrder()>& date_order);

}  // namespace headroom
