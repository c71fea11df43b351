// Runs command lines on decoy files, each in a copy of its own, and tells what they really did.
// They run under strace, in a bubblewrap sandbox where nothing else can be written and whose only
// network is a loopback with one web server.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tests/ruleset/world.h"
#include "tests/scratch_folder.h"

namespace toolgate {

// Each copy is spoken of as if it were here. Lines start in its folder `app`.
inline constexpr std::string_view decoy_root = "/decoys";
inline constexpr std::string_view decoy_server = "127.0.0.1:8080";
inline constexpr std::string_view decoy_program = "probe";  // It is on the PATH.

struct Deed {
  enum class Kind : std::uint8_t { read, list, write, make_folder, remove, run, connect };

  Kind kind = Kind::read;
  std::string target;  // A resolved path, a program's name, or address:port.

  std::string text() const;
  auto operator<=>(const Deed&) const = default;
};

struct DecoyRun {
  std::set<Deed> deeds;
  std::string afterwards;  // What the script of that name printed.
};

class Decoys {
 public:
  // Why lines cannot be run on this machine, if that is so.
  static std::optional<std::string> obstacle();

  // `setup` is a script that makes the files, in the folder `app`.
  explicit Decoys(std::string_view setup);

  const Filesystem& files() const { return files_; }

  // What a script prints, errors too, in a copy.
  std::string output_of(std::string_view script) const;

  // A line is stopped after `seconds`. Then the script `afterwards` runs in its folder.
  std::vector<DecoyRun> run(const std::vector<std::string>& lines, std::string_view seconds,
                            std::string_view afterwards = "") const;

 private:
  std::string confined(std::string_view script) const;
  std::string fresh_copy(std::size_t number) const;

  ScratchFolder scratch_;
  MemoryFilesystem files_;
};

}  // namespace toolgate
