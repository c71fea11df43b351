#include "state/audit/audit_reader.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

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

bool is_sought(Json record, const TrailSearch& sought) {
  const auto user = record["user"].string();
  if (!user || (sought.person && user != sought.person)) return false;
  const std::string text = ascii_lower(record.raw());
  return std::ranges::all_of(sought.words, [&](const auto& word) { return text.contains(word); });
}

}  // namespace

std::vector<std::string> AuditReader::read_calls(bool include_running) {
  note(source_->read([this](const std::string& part,
                            std::string_view line) { add_record(check_line(part, line)); },
                     include_running));
  return take_calls(include_running);
}

Result<std::vector<std::string>> AuditReader::search(const TrailSearch& sought) {
  const auto problems = source_->search(sought, [&](const std::string&, std::string_view line) {
    const Json record = Json::parse(line).value_or(Json());
    if (record["identity"].is_missing() || is_sought(record, sought)) add_record(record);
    if (ended_.size() < 4 * sought.latest) return;
    ended_ = take_calls(false);
    ended_.erase(ended_.begin(), ended_.end() - static_cast<std::ptrdiff_t>(sought.latest));
  });
  if (!problems.empty()) return fail("{}", problems.front().text);
  std::vector<std::string> calls = take_calls(true);
  std::ranges::reverse(calls);
  calls.resize(std::min(calls.size(), sought.latest));
  return calls;
}

void AuditReader::verify() {
  note(source_->read(std::bind_front(&AuditReader::check_line, this), true));
}

// The checkpoints are read first, so that each is of a record that is there by then.
SignedSpan AuditReader::verify(const PublicKey& key) {
  const Result<std::string> list = source_->checkpoints();
  const auto read = list ? Checkpoints::read(*list, key) : std::unexpected(list.error());
  if (!read) problems_.push_back({"the trail cannot be held to the key: " + read.error().message});
  Checkpoints checkpoints = read.value_or(Checkpoints());
  for (auto& [name, hashes] : checkpoints.hashes) parts_[name].unmet = std::move(hashes);
  verify();

  SignedSpan span{checkpoints.head.since, checkpoints.head.time};
  for (const auto& [name, part] : parts_) {
    const std::string place = source_->place_of(name);
    const std::size_t rest = part.lines - part.signed_lines;
    span.unsigned_records += rest;
    if (!part.unmet.empty()) {
      problems_.push_back({format("{}: {}", place,
                                  part.lines == 0 ? "it was signed, but has been removed"
                                                  : "a signed record is missing: its end was cut, "
                                                    "or its chain was computed anew")});
    } else if (rest > 0 && read) {
      problems_.push_back(
          {format("{}:{}: from here on it is not signed", place, part.signed_lines + 1), false});
    }
  }
  return span;
}

void AuditReader::note(std::vector<AuditProblem> problems) {
  std::ranges::move(problems, std::back_inserter(problems_));
}

std::vector<std::string> AuditReader::take_calls(bool include_running) {
  if (include_running) {
    for (auto& [key, call] : std::exchange(running_, {})) ended_.push_back(std::move(call));
  }
  return oldest_first(std::exchange(ended_, {}));
}

Json AuditReader::check_line(const std::string& name, std::string_view line) {
  Part& part = parts_[name];
  ++part.lines;
  ++record_count_;
  const auto complain = [&](std::string_view what) {
    problems_.push_back({format("{}:{}: {}", source_->place_of(name), part.lines, what)});
  };
  const Result<Json> parsed = Json::parse(line);
  if (!part.chain.verify(line)) {
    complain("the hash chain breaks: this record was edited, or one before it was removed");
  } else if (!parsed) {
    complain(format("this record cannot be read: {}", parsed.error().message));
  }
  if (part.unmet.erase(part.chain.last_hash()) > 0) part.signed_lines = part.lines;
  const Json record = parsed.value_or(Json());
  if (record["v"].integer() <= audit_format_version) return record;
  complain("a newer toolgate wrote this record");
  return {};
}

void AuditReader::add_record(Json record) {
  if (!record.is_object()) return;
  const std::string key = format("{}/{}", record["session"].raw(), record["call"].raw());
  if (record["outcome"].string() == "started") {
    running_[key] = record.raw();
  } else if (const auto start = running_.extract(key)) {
    std::string call = std::move(start.mapped());
    using Field = std::pair<std::string_view, std::string_view>;
    for (const auto& [from, to] :
         {Field{"outcome", "outcome"}, Field{"time", "ended"}, Field{"detail", "detail"}}) {
      if (!record[from].is_missing()) call = Json::trusted(call).with(to, record[from].raw());
    }
    ended_.push_back(std::move(call));
  } else if (!record["identity"].is_missing()) {
    ended_.emplace_back(record.raw());
  }
}

}  // namespace toolgate::state
