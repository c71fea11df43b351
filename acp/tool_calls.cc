#include "acp/tool_calls.h"

#include <algorithm>
#include <set>

#include "agents/wiring/settings_file.h"
#include "base/text.h"
#include "ruleset/engine/agent_facts.h"

namespace toolgate::acp {
namespace {

bool says_nothing(Json value) {
  const std::string_view text = value.raw();
  return text == "null" || text == "[]" || text == "{}";
}

std::vector<Json> diffs_in(Json tool_call) {
  std::vector<Json> diffs = tool_call["content"].elements();
  std::erase_if(diffs, [](Json part) { return part["type"].string() != "diff"; });
  return diffs;
}

std::set<std::string> paths_in_call(Json tool_call) {
  std::vector<Json> holders = tool_call["locations"].elements();
  holders.push_back(tool_call["rawInput"]);
  for (const Json diff : diffs_in(tool_call)) {
    holders.push_back(diff);
    std::ranges::copy(diff["changes"].elements(), std::back_inserter(holders));
  }
  std::set<std::string> paths;
  for (const Json holder : holders) {
    for (const std::string_view key :
         {"path", "oldPath", "file_path", "filePath", "filepath", "paths"}) {
      for (std::string& listed : agents::json_strings(holder[key])) paths.insert(std::move(listed));
      if (auto path = holder[key].string(); path && !path->empty()) paths.insert(std::move(*path));
    }
  }
  return paths;
}

JsonObject naming(const std::set<std::string>& paths) {
  JsonObject arguments;
  if (paths.size() == 1) return arguments.string("path", *paths.begin());
  return arguments.raw("paths", json_string_array({paths.begin(), paths.end()}));
}

gate::Call call_to_edit(Json tool_call, const std::set<std::string>& paths) {
  JsonObject arguments = naming(paths);
  const std::vector<Json> diffs = diffs_in(tool_call);
  const auto after = diffs.size() == 1 ? diffs[0]["newText"].string() : std::nullopt;
  if (paths.size() > 1 || !after) return acp_call("edit", arguments.take());
  const std::string before = diffs[0]["oldText"].text();
  if (before.empty()) return acp_call("write", arguments.string("content", *after).take());
  return acp_call("edit", arguments.string("oldText", before).string("newText", *after).take());
}

// A title is often the command, but nothing promises that.
DescribedCall call_to_execute(Json tool_call) {
  const Json input = tool_call["rawInput"];
  const Json command = input["command"];
  const bool is_named = command.is_array() || command.string();
  JsonObject arguments;
  arguments.string("command", command.is_array()
                                  ? shell_words(agents::json_strings(command))
                                  : (is_named ? command : tool_call["title"]).text());
  const auto folder = input[input["workdir"].is_missing() ? "cwd" : "workdir"].string();
  if (folder) arguments.string("cwd", *folder);
  return {acp_call("execute", arguments.take()), !is_named};
}

}  // namespace

gate::Call acp_call(std::string tool, std::string arguments) {
  return {Identity(Source::host, std::string(acp_origin), std::move(tool)), std::move(arguments)};
}

std::string with_update(const std::string& tool_call, Json update) {
  std::string merged = tool_call;
  for (const auto& [key, value] : update.members()) {
    const Json known = Json::trusted(merged)[key];
    const bool is_vaguer = says_nothing(value) || (key == "kind" && value.string() == "other");
    if (key == "sessionUpdate" || key == "rawOutput" || (is_vaguer && !known.is_missing()))
      continue;
    // A request for permission may leave out what an update has named.
    const bool adds = key == "rawInput" && known.is_object() && value.is_object();
    const std::string now =
        adds ? with_update(std::string(known.raw()), value) : std::string(value.raw());
    merged = Json::trusted(merged).with(key, now);
  }
  return merged;
}

std::optional<DescribedCall> described_call(Json tool_call) {
  const std::string kind = tool_call["kind"].string().value_or("other");
  if (kind == "think" || kind == "switch_mode") return std::nullopt;
  if (kind == "execute") return call_to_execute(tool_call);
  const std::string title = JsonObject().string("title", tool_call["title"].text()).take();
  if (kind == "fetch") {
    const auto url = tool_call["rawInput"]["url"].string();
    return DescribedCall{acp_call(kind, url ? JsonObject().string("url", *url).take() : title),
                         !url};
  }
  const std::set<std::string> paths = paths_in_call(tool_call);
  if (!paths.empty()) {
    if (kind == "edit") return DescribedCall{call_to_edit(tool_call, paths)};
    if (kind == "read" || kind == "delete" || (kind == "move" && paths.size() > 1))
      return DescribedCall{acp_call(kind, naming(paths).take())};
    if (kind == "search") return DescribedCall{acp_call("read", naming(paths).take()), true};
  }
  return DescribedCall{acp_call("other", title), true};
}

// With no arguments, editors give the command to a shell.
std::string terminal_line(Json params) {
  std::vector<std::string> words = agents::json_strings(params["args"]);
  std::string command = params["command"].text();
  if (words.empty()) return command;
  words.insert(words.begin(), command);
  return shell_words(words);
}

}  // namespace toolgate::acp
