// What a hook or a shell and the resident say to each other.
//
// The caller sends its three streams, then an Errand, then a byte for each signal that it gets. The
// resident sends one Report, and closes.
#pragma once

#include <string>
#include <vector>

#include "base/os/process.h"
#include "base/result.h"

namespace toolgate::agents {

struct Errand {
  enum class Kind : char { hook = 'h', shell = 's' };

  Kind kind = Kind::hook;
  Command command;  // A hook's words are its input, and how many milliseconds it may wait.

  static constexpr std::size_t header_bytes = 10;  // The length of the rest, in digits.
  std::string bytes() const;
  static Result<Errand> parse(std::string_view rest);
};

struct Report {
  enum class Kind : char {
    failed = 'f',
    answered = 'a',
    exited = 'x',        // The text is its status.
    signalled = 'k',     // Or the signal's number.
    left_outside = 'o',  // The caller is to run the command itself.
  };

  Kind kind = Kind::failed;
  std::string text;
  std::string warnings;

  std::string bytes() const;
  static Report parse(std::string_view bytes);
};

}  // namespace toolgate::agents
