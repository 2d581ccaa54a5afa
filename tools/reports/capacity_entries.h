#pragma once

#include <optional>
#include <string>
#include <vector>

#include "queries/capacity/types.h"
#include "tools/render/document.h"

namespace headroom {

// What the sections of a capacity report are built from. Unknown is "-".

using Entries = std::vector<Entry>;

Entry AmountEntry(std::optional<double> amount, Resource resource);
Entry FigureEntry(std::optional<double> number);
Entry ShareEntry(std::optional<double> ratio, bool warn = false);
Entry KeyEntry(const std::string& key);

// These leave out what is empty.
void Say(Section& section, Sentence sentence);
void Show(Section& section, Listing listing);

}  // namespace headroom
