// What sessions have read and how often tools were called, shared by all gates. Each function may
// block. A `memory` is the name of one session's.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"

namespace toolgate::state {

using Fingerprint = std::uint32_t;

inline constexpr std::size_t fingerprint_key_bytes = 256;

// Stored as numbers.
enum class Author : std::uint8_t {
  person,
  trusted_tool,
  outsider,
  model,
  // A command's line and its output. The output is an outsider's if a connection came between.
  command_line,
  connection,
  command_output,
};

// One text, as the fingerprints of its words in no order.
struct Marks {
  Author author = Author::model;
  std::string_view label;  // The call that brought it.
  std::span<const Fingerprint> fingerprints;
};

struct Counter {
  std::string key;
  std::uint32_t calls = 1;
  std::optional<std::chrono::milliseconds> per;  // With none, as long as the memory lasts.
  bool may_pass = false;
};

enum class Counting : std::uint8_t { look, count };

// For each counter: nothing if it has room, or else how long until it has.
using Waits = std::vector<std::optional<std::chrono::milliseconds>>;

class MemoryStore {
 public:
  // What fingerprints are made with.
  virtual Result<std::string> key() const = 0;

  virtual Result<> add(const std::string& memory, const Marks& marks) const = 0;
  // Oldest first. An error if any may be missing.
  virtual Result<> read(const std::string& memory,
                        const std::function<void(const Marks&)>& take) const = 0;

  // Makes `name` another name of the memory, in place of what it was.
  virtual Result<> lead(const std::string& name, const std::string& memory) const = 0;
  // A memory that is held ends with its last holder. Any other lasts a month past its last use.
  virtual std::shared_ptr<void> hold(const std::string& memory) const = 0;

  // It counts the call in all or in none: only if each has room, or may be passed.
  virtual Result<Waits> count(const std::string& project, const std::string& memory,
                              const std::vector<Counter>& counters, Counting counting) const = 0;

 protected:
  ~MemoryStore() = default;
};

}  // namespace toolgate::state
