#pragma once

#include <stdexcept>

namespace headroom {

// A failure to report as one line that names the cause and the next step. Exit status 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A name or a time that the files do not have.
class NotFound : public Error {
 public:
  using Error::Error;
};

// An answer that would be past a stated limit.
class TooLarge : public Error {
 public:
  using Error::Error;
};

// A wrong flag or value. Exit status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace headroom
