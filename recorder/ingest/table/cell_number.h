#pragma once

#include <functional>
#include <optional>
#include <string_view>

namespace headroom {

// Whether a cell says that there is no value: empty, NA, null, a dash and the like.
bool IsBlankCell(std::string_view cell);
std::string_view WithoutUnit(std::string_view cell);

// The decimal mark that a number shows by itself. 1,234 and 1.234 show none.
std::optional<char> DecimalMarkShownBy(std::string_view cell);

// A finite number with either decimal mark, whose digits may be grouped in threes. `decimal_mark`
// is asked only about one that reads both ways.
std::optional<double> ParseCellNumber(std::string_view cell,
                                      const std::function<char()>& decimal_mark);

// The seconds in [DAYS-]HH:MM:SS or MM:SS.mmm, as Slurm and ps write them.
std::optional<double> ParseClockSeconds(std::string_view cell);

}  // namespace headroom
