#include "state/audit/audit_reader.h"

#include <algorithm>
#include <fstream>

#include "base/json.h"
#include "base/os/disk.h"
#include "base/os/files.h"

namespace toolgate::state {
namespace {

std::vector<std::string> oldest_first(std::vector<std::string> calls) {
  std::vector<std::pair<std::string_view, std::string*>> order;
  order.reserve(calls.size());
  for (std::string& call : calls) order.emplace_back(Json::trusted(call)["time"].raw(), &call);
  std::ranges::stable_sort(order, {}, [](const auto& each) { return each.first; });
  std::vector<std::string> sorted;
  sorted.reserve(calls.size());
  for (const auto& [time, call] : order) sorted.push_back(std::move(*call));
  return sorted;
}

}  // namespace

std::vector<std::string> audit_files(const std::string& folder) {
  std::vector<std::string> paths;
  for (const FolderEntry& entry : disk().list(folder).value_or(std::vector<FolderEntry>())) {
    if (entry.name.ends_with(".jsonl")) paths.push_back(join_path(folder, entry.name));
  }
  std::ranges::sort(paths);
  return paths;
}

std::vector<std::string> AuditReader::read_calls(bool include_running) {
  for (const std::string& path : audit_files(folder_)) {
    read_file_from(path, positions_[path], include_running);
  }
  if (include_running) {
    for (auto& [key, call] : std::exchange(running_, {})) ended_.push_back(std::move(call));
  }
  return oldest_first(std::exchange(ended_, {}));
}

void AuditReader::verify() {
  keeps_calls_ = false;
  read_calls(true);
}

void AuditReader::read_file_from(const std::string& path, Position& position, bool is_final) {
  std::ifstream file(path, std::ios::binary);
  if (!file && is_final) problems_.push_back({format("{} cannot be read", path)});
  file.seekg(static_cast<std::streamoff>(position.offset));
  for (std::string line; std::getline(file, line);) {
    if (file.eof()) {
      if (!is_final) return;
      problems_.push_back({.text = format("{}:{}: the last line is torn", path, position.line + 1),
                           .breaks_chain = false});
      return;
    }
    position.offset += line.size() + 1;
    ++position.line;
    add_record(line, path, position);
  }
}

void AuditReader::add_record(std::string_view line, const std::string& path, Position& position) {
  ++record_count_;
  const auto complain = [&](std::string_view what) {
    problems_.push_back({format("{}:{}: {}", path, position.line, what)});
  };
  const Result<Json> parsed = Json::parse(line);
  if (!position.chain.verify(line)) {
    complain("the hash chain breaks: this record was edited, or one before it was removed");
  } else if (!parsed) {
    complain(format("this record cannot be read: {}", parsed.error().message));
  }
  const Json record = parsed.value_or(Json());
  if (!record.is_object()) return;
  if (record["v"].integer() > audit_format_version) {
    complain("a newer toolgate wrote this record");
    return;
  }
  if (!keeps_calls_) return;

  const std::string key = format("{}/{}", record["session"].raw(), record["call"].raw());
  if (record["outcome"].string() == "started") {
    running_[key] = line;
  } else if (const auto start = running_.extract(key)) {
    std::string call = std::move(start.mapped());
    using Field = std::pair<std::string_view, std::string_view>;
    for (const auto& [from, to] :
         {Field{"outcome", "outcome"}, Field{"time", "ended"}, Field{"detail", "detail"}}) {
      if (!record[from].is_missing()) call = Json::trusted(call).with(to, record[from].raw());
    }
    ended_.push_back(std::move(call));
  } else if (!record["identity"].is_missing()) {
    ended_.emplace_back(line);
  }
}

}  // namespace toolgate::state
