#include "state/audit/audit_reader.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "state/audit/time_order.h"

namespace toolgate::state {
namespace {

bool is_sought(Json record, const TrailSearch& sought) {
  const auto user = record["user"].string();
  if (!user || (sought.person && user != sought.person)) return false;
  const std::string text = ascii_lower(record.raw());
  return std::ranges::all_of(sought.words, [&](const auto& word) { return text.contains(word); });
}

}  // namespace

void AuditReader::read_calls(bool include_running, const std::function<bool(Json)>& is_wanted,
                             const std::function<void(Json)>& take) {
  TimeOrder calls;
  const auto keep = [&](std::string call) {
    if (is_wanted(Json::trusted(call))) calls.add(std::move(call));
  };
  const auto take_line = [&](const std::string& part, std::string_view line) {
    if (auto call = add_record(check_line(part, line))) keep(std::move(*call));
  };
  note(source_->read(take_line, include_running));
  if (include_running) {
    for (auto& [key, call] : std::exchange(running_, {})) keep(std::move(call));
  }
  if (const Result<> taken = calls.take_all(take); !taken) note({{taken.error().message, false}});
}

Result<std::vector<std::string>> AuditReader::search(const TrailSearch& sought) {
  std::vector<std::string> calls;
  const auto keep_latest = [&] {
    sort_by_time(calls);
    calls.erase(calls.begin(),
                calls.end() - static_cast<std::ptrdiff_t>(std::min(calls.size(), sought.latest)));
  };
  const auto problems = source_->search(sought, [&](const std::string&, std::string_view line) {
    const Json record = Json::parse(line).value_or(Json());
    if (!record["identity"].is_missing() && !is_sought(record, sought)) return;
    if (auto call = add_record(record)) calls.push_back(std::move(*call));
    if (calls.size() >= 4 * sought.latest) keep_latest();
  });
  if (!problems.empty()) return fail("{}", problems.front().text);
  for (auto& [key, call] : std::exchange(running_, {})) calls.push_back(std::move(call));
  keep_latest();
  std::ranges::reverse(calls);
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

std::optional<std::string> AuditReader::add_record(Json record) {
  if (!record.is_object()) return std::nullopt;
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
    return call;
  } else if (!record["identity"].is_missing()) {
    return std::string(record.raw());
  }
  return std::nullopt;
}

}  // namespace toolgate::state
