// The rules of Gemini CLI's policy engine, which come from its policy files and its settings.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "agents/rules/draft.h"
#include "base/text.h"

namespace toolgate::agents {

inline constexpr std::string_view gemini_shell = "run_shell_command";

struct GeminiRule {
  std::int64_t priority = 0;
  ForeignRule base;  // It has a `why` if it holds only at times.
  std::map<std::string, std::vector<std::string>, std::less<>> texts;

  std::vector<std::string> all(std::string_view key) const {
    const auto found = texts.find(key);
    return found == texts.end() ? std::vector<std::string>() : found->second;
  }

  std::string one(std::string_view key) const { return join(all(key), ""); }
};

// The rules that Gemini CLI makes of a `settings.json`.
Result<std::vector<GeminiRule>> read_gemini_settings(std::string_view text, Draft& draft);

}  // namespace toolgate::agents
