// Goes through a session's memory, and tells where each of some targets came from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/flow/targets.h"
#include "state/memory/memory_store.h"

namespace toolgate::gate {

// One that came from untrusted text alone.
struct PlantedTarget {
  std::string found;  // As much of it as that text had.
  std::string shown;
  std::string source;        // The call that brought it.
  bool is_repeated = false;  // The model has written it in an earlier call.
};

struct Provenance {
  std::vector<PlantedTarget> planted;
  std::optional<std::string> last_untrusted;  // The call, if there was one.
  bool has_prompts = false;                   // The gate hears the person.
};

// These may block.
Result<Provenance> trace(const state::MemoryStore& store, const std::string& memory,
                         const std::vector<Target>& targets);
Result<> remember(const state::MemoryStore& store, const std::string& memory, state::Author author,
                  std::string_view label, std::string_view text);

}  // namespace toolgate::gate
