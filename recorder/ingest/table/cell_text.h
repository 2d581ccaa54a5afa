#pragma once

#include <string>
#include <string_view>

#include "schema/model/identity.h"

namespace headroom {

// Undoes what `export` does to keep a CSV cell harmless: the apostrophe before a formula, and \xNN
// for a byte that is not printable. Other escapes, such as systemd's \x2d, are part of the text.
std::string UnguardCell(std::string_view cell);

// A header without its letter case, spaces and punctuation, but with any %.
std::string HeaderKey(std::string_view header);
// A cell as a message shows it.
std::string QuoteCell(std::string_view cell);

// These throw BadCell.
std::string RequireUtf8(std::string text);
// A JSON object, or key=value pairs with commas or semicolons between them.
Labels ParseCellLabels(std::string_view text);

}  // namespace headroom
