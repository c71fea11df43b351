// What a program prints, with the secrets in it masked as it comes.
#pragma once

#include <string>

#include "base/async/event_loop.h"
#include "base/secrets.h"

namespace toolgate::gate {

class MaskedOutput {
 public:
  // An archive would not survive a mask.
  enum class Binary : std::uint8_t { masked, spared };

  MaskedOutput(Fd from, const Secrets& secrets, Binary binary)
      : stream_(std::move(from)), secrets_(secrets), binary_(binary) {}

  // The next piece, which may be empty.
  Task<std::string> next();
  bool has_ended() const { return has_ended_; }
  bool is_terminal() const;
  // How many bytes `next` has dealt with, and how many the program has written by now.
  std::size_t passed() const { return read_ - held_.size(); }
  std::size_t written() const;

 private:
  Stream stream_;
  const Secrets& secrets_;
  Binary binary_;
  std::string held_;
  std::size_t read_ = 0;
  bool is_text_ = true;
  bool has_ended_ = false;
};

// Keeps the end of all that was added, for the clues in it.
void keep_end(std::string& end, std::string_view more);

}  // namespace toolgate::gate
