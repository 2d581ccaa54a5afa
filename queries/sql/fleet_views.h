#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "queries/sql/source.h"

namespace headroom {

// The views of several files as one database, in which each view has the rows of all files. The
// files must have no node and no run in common.
class FleetViews {
 public:
  // `sources` must outlive it.
  explicit FleetViews(std::deque<SqlSource>& sources);
  FleetViews(const FleetViews&) = delete;
  FleetViews& operator=(const FleetViews&) = delete;

  Connection& db() { return db_; }

 private:
  struct View {
    FleetViews* fleet = nullptr;
    std::string name;
  };
  struct Table;

  // The first files stay open. Each of the others is opened for as long as it is being read.
  std::shared_ptr<Connection> Open(size_t source);

  std::deque<SqlSource>& sources_;
  std::vector<std::shared_ptr<Connection>> kept_open_;
  std::deque<View> views_;
  Connection db_;  // Last, since its tables use the rest until it closes.
};

// All views that `headroom sql` has, by name.
std::vector<std::string> SqlViewNames();

}  // namespace headroom
