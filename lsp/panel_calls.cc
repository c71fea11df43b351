#include "lsp/panel_calls.h"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <ranges>
#include <tuple>

#include "base/json.h"
#include "base/os/stamps.h"
#include "base/text.h"
#include "gate/approval/call_subject.h"
#include "state/audit/audit_reader.h"

namespace toolgate::lsp {
namespace {

constexpr std::size_t max_recent_calls = 50;
constexpr std::size_t max_recent_files = 64;
constexpr std::streamoff recent_bytes_per_file = std::streamoff{256} << 10U;

std::vector<std::string> last_written_files(const std::string& folder) {
  std::vector<std::tuple<std::time_t, long, std::string>> dated;
  for (std::string& path : state::audit_files(folder)) {
    if (struct stat status{}; stat(path.c_str(), &status) == 0)
      dated.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, std::move(path));
  }
  std::ranges::sort(dated, std::greater());
  dated.resize(std::min(dated.size(), max_recent_files));
  std::vector<std::string> paths;
  paths.reserve(dated.size());
  for (auto& [seconds, nanoseconds, path] : dated) paths.push_back(std::move(path));
  return paths;
}

std::string end_of_audit_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const std::streamoff size = file.tellg();
  const std::streamoff length = std::clamp<std::streamoff>(size, 0, recent_bytes_per_file);
  std::string text(static_cast<std::size_t>(length), '\0');
  file.seekg(size - length).read(text.data(), length);
  return text;
}

std::string listed_call(Json record, Json ending) {
  const gate::CallSubject subject =
      gate::subject_of_call(record["arguments"], record["effects"], record["project"].text());
  std::string call = record.with("outcome", ending["outcome"].raw());
  if (ending["detail"].string()) call = Json::trusted(call).with("detail", ending["detail"].raw());
  call = Json::trusted(call).with("subject", json_quote(subject.text));
  return Json::trusted(call).with("isCommand", subject.is_command ? "true" : "false");
}

// Read backwards, a call's ending comes before its start. A line that was cut does not parse.
std::vector<std::string> last_calls_in(const std::string& path) {
  const std::string text = end_of_audit_file(path);
  const std::vector<std::string_view> lines = split(text, '\n');
  std::map<std::string_view, Json> endings;
  std::vector<std::string> calls;
  for (const std::string_view line : std::views::reverse(lines)) {
    const Json record = Json::parse(line).value_or(Json());
    if (!record["outcome"].string()) continue;
    const Json ending = endings.try_emplace(record["call"].raw(), record).first->second;
    if (!record["identity"].string() || !record["effects"].is_array()) continue;
    calls.push_back(listed_call(record, ending));
    if (calls.size() == max_recent_calls) break;
  }
  return calls;
}

}  // namespace

std::string RecentCalls::json(const std::string& audit_folder, const std::string& project) {
  std::map<std::string, FileEnd> known = std::exchange(files_, {});
  std::vector<std::pair<std::string_view, Json>> found;
  for (const std::string& path : last_written_files(audit_folder)) {
    FileEnd& file = files_[path] = std::move(known[path]);
    if (std::string stamp = file_stamp(path); stamp != file.stamp)
      file = {std::move(stamp), last_calls_in(path)};
    for (const std::string& text : file.calls) {
      const Json call = Json::trusted(text);
      if (call["project"].string() == project) found.emplace_back(call["time"].raw(), call);
    }
  }
  std::ranges::stable_sort(found, std::greater(), [](const auto& each) { return each.first; });
  found.resize(std::min(found.size(), max_recent_calls));
  std::vector<std::string> calls;
  calls.reserve(found.size());
  for (const auto& [time, call] : found) calls.emplace_back(call.raw());
  return json_array(calls);
}

}  // namespace toolgate::lsp
