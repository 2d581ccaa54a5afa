#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "queries/read/records.h"

namespace headroom {

// What is typed into the page's search box: words that must all match, in any case. Double quotes
// keep spaces within a word. For example: shop nginx:1.2* "team=data science"
class Search {
 public:
  explicit Search(std::string_view text);

  // A word is a part of a name, workload, node, image, runtime or label's value, or a glob over one
  // of them, or the start of an id. KEY=VALUE is a whole value, or a glob over it.
  [[nodiscard]] bool Finds(const Container& container) const;

 private:
  std::vector<std::string> words_;
};

}  // namespace headroom
