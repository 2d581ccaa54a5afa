#include "tools/reports/capacity_entries.h"

#include <algorithm>
#include <utility>

#include "tools/render/units.h"
#include "tools/reports/capacity_words.h"

namespace headroom {

Entry AmountEntry(std::optional<double> amount, Resource resource) {
  if (!amount) return {"-", {}, Tone::kQuiet};
  return {FormatValue(amount, UnitOf(resource)), amount};
}

Entry FigureEntry(std::optional<double> number) {
  return number ? Entry{FormatFigure(number), number} : Entry{"-", {}, Tone::kQuiet};
}

Entry ShareEntry(std::optional<double> ratio, bool warn) {
  if (!ratio) return {"-", {}, Tone::kQuiet};
  return {FormatValue(ratio, Unit::kRatio), ratio, warn ? Tone::kWarning : Tone::kPlain};
}

Entry KeyEntry(const std::string& key) {
  return key.empty() ? Entry{"(unlabelled)", {}, Tone::kQuiet} : Entry{key};
}

void Say(Section& section, Sentence sentence) {
  if (!sentence.text.empty()) section.sentences.push_back(std::move(sentence));
}

// A column with nothing in it, such as capacity in an imported trace, only takes room.
void Show(Section& section, Listing listing) {
  if (listing.rows.empty()) return;
  for (auto column = std::ssize(listing.columns) - 1; column > 0; --column) {
    if (std::ranges::all_of(listing.rows,
                            [&](const Entries& row) { return row[column].text == "-"; })) {
      listing.columns.erase(listing.columns.begin() + column);
      for (Entries& row : listing.rows) row.erase(row.begin() + column);
    }
  }
  if (listing.columns.size() > 1) section.listings.push_back(std::move(listing));
}

}  // namespace headroom
