// Hears of each change to a host's file before it is made, and keeps what it replaces.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace toolgate::sandbox {

// What is about to become of a path.
enum class Fate : std::uint8_t {
  made,     // There is nothing there yet.
  touched,  // Its content stays.
  written,  // Or its content lives on under another name.
  removed,
};

struct Unkept {
  std::string path;
  std::string reason;
};

enum class IfUnkept : std::uint8_t { stop, go_on };

class ChangeKeeper {
 public:
  // With an answer, the change must not be made.
  virtual std::optional<Unkept> keep(const std::string& path, Fate fate, IfUnkept if_unkept) = 0;
  // The same for all that a folder holds too, and for the names that this gets below `arrival`.
  virtual std::optional<Unkept> keep_tree(const std::string& path, Fate fate,
                                          const std::string& arrival, IfUnkept if_unkept) = 0;

  // The changes that were announced have been made, and no further one has come for a moment.
  virtual void note_pause() = 0;

 protected:
  ~ChangeKeeper() = default;
};

}  // namespace toolgate::sandbox
