#include "agents/claude/results.h"

#include <algorithm>
#include <charconv>

#include "agents/wiring/settings_file.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

// The part that the model reads. Missing where it only hears that the call went well.
Json shown_part(const HookRequest& request) {
  const Json result = request.result;
  if (request.tool == "Write" || request.tool.ends_with("Edit")) return {};
  for (const Json part :
       {result, result["stdout"], result["content"], result["file"]["content"], result["result"]}) {
    if (part.type() == Json::Type::string) return part;
  }
  return result["filenames"].is_array() ? result["filenames"] : Json();
}

std::vector<std::string> lines_of(const std::string& text) {
  if (text.empty()) return {};
  const auto lines = split(text, '\n');
  return {lines.begin(), lines.end()};
}

// A search's counts would tell of what was left out.
std::string recounted(std::string result, const std::vector<std::string>& lines) {
  const bool counts = Json::trusted(result)["mode"].string() == "count";
  const bool has_lines = Json::trusted(result)["mode"].string() == "content";
  std::size_t matches = 0;
  for (const std::string& line : lines) {
    std::size_t count = 1;
    if (counts)
      std::from_chars(line.data() + line.rfind(':') + 1, line.data() + line.size(), count);
    matches += count;
  }
  for (const std::string_view key :
       {"numFiles", "totalFiles", "numLines", "totalLines", "numMatches", "totalMatches"}) {
    if (Json::trusted(result)[key].is_missing() || (has_lines && key.ends_with("Files"))) continue;
    result = Json::trusted(result).with(
        key, std::to_string(key.ends_with("Matches") ? matches : lines.size()));
  }
  return result;
}

}  // namespace

std::string claudes_result_text(const HookRequest& request) {
  const Json part = shown_part(request);
  if (part.is_array()) return join(json_strings(part), "\n");
  std::string text = part.text();
  if (const std::string errors = request.result["stderr"].text(); !errors.empty())
    text += '\n' + errors;
  return text;
}

std::string write_claudes_result(const HookRequest& request, const std::string& text) {
  const Json part = shown_part(request);
  std::string result(request.result.raw());
  JsonObject answer;
  if (!part.is_missing()) {
    result = request.result.replacing(
        part, part.is_array() ? json_string_array(lines_of(text)) : json_quote(text));
  } else if (!text.empty()) {
    answer.string("decision", "block").string("reason", text);
  }
  if (Json::trusted(result)["stderr"].string())
    result = Json::trusted(result).with("stderr", R"("")");
  if (request.result["filenames"].is_array()) result = recounted(std::move(result), lines_of(text));
  JsonObject output;
  output.string("hookEventName", "PostToolUse").raw("updatedToolOutput", result);
  return answer.raw("hookSpecificOutput", output.take()).take();
}

}  // namespace toolgate::agents
