// Which steps an undo takes back, what each path becomes, and who else has changed those since.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "state/undo/journal.h"

namespace toolgate::state {

inline constexpr std::string_view undo_identity = "host::undo";

// Each of these takes the steps as the store lists them, and gives ids.
// With paths, the last that changed any of them.
std::vector<std::uint64_t> last_step(const std::vector<Step>& steps,
                                     const std::vector<std::string>& paths = {});
Result<std::vector<std::uint64_t>> steps_from(const std::vector<Step>& steps, std::string_view id);
// By the start of its name. With none, of the latest session that has any left to undo.
Result<std::vector<std::uint64_t>> steps_of_session(const std::vector<Step>& steps,
                                                    std::string session);

Result<const Step*> step_named(const std::vector<Step>& steps, std::string_view id);

struct Restoration {
  Earlier wanted;
  FileState present;
};

struct UndoPlan {
  std::vector<std::uint64_t> steps;
  std::vector<std::string> narrowed_to;
  std::map<std::string, Restoration> paths;
  // Files that were written under one name while they had others, which get their content back too.
  std::vector<std::pair<std::string, Earlier>> shared;
  std::vector<std::string> conflicts;  // Somebody else has changed them.
  std::vector<std::string> lacking;    // Their content was not kept, so they stay.
};

UndoPlan plan_undo(const std::vector<Step>& steps, std::vector<std::uint64_t> chosen,
                   std::vector<std::string> narrowed_to);

}  // namespace toolgate::state
