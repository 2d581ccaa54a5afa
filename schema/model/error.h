#pragma once

#include <stdexcept>

namespace headroom {

// A failure to report as one line that names the cause and the next step. Exit status 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A wrong flag or value. Exit status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace headroom
