// A command rule for agents that match a command's text.
#pragma once

#include <string>
#include <vector>

#include "gate/agents/rules/projection.h"

namespace toolgate {

// The signs, besides letters and digits, that neither a shell nor an agent's pattern acts on.
inline constexpr std::string_view inert_signs = "-_./:=@%+,";

// An ask or a deny as the gate reads it. In a word, `*` is any text.
struct CommandShape {
  std::vector<std::string> programs;  // Its base name, and each path that some rule calls it by.
  std::vector<std::string> words;     // The plain words after the program.
  std::vector<std::string> options;   // Each stands anywhere, as a word or before `=`.
  std::string letters;                // Short options, which may also stand in a group.
  bool is_closed = false;             // No further word may follow.
  bool is_exact = true;               // No `*` stands for something narrower.
};

CommandShape shape_of(const ProjectedRule& rule, const Projection& projection);

// The words of an allow, with a space between them and perhaps a last `*`. Empty, with the loss
// noted, if text cannot match them safely.
std::string allowed_text(const ProjectedRule& rule, Projection& projection);

// Patterns in which `*` is any text and a last ` *` may be nothing. It notes what is lost.
std::vector<std::string> wildcard_forms(const ProjectedRule& rule, Projection& projection);

}  // namespace toolgate
