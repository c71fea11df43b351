#include "state/audit/time_order.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/os/process.h"
#include "base/text.h"

namespace toolgate::state {

struct TimeOrder::Run {
  // False at its end, or if the file cannot be read.
  bool advance(int file) {
    constexpr off_t piece = 16 << 10;
    std::size_t line_end = text.find('\n', start);
    while (line_end == std::string::npos && next < end) {
      text.erase(0, std::exchange(start, 0));
      const std::size_t known = text.size();
      text.resize(known + static_cast<std::size_t>(std::min(piece, end - next)));
      if (pread(file, &text[known], text.size() - known, next) !=
          std::ssize(text) - static_cast<off_t>(known))
        return false;
      next += static_cast<off_t>(text.size() - known);
      line_end = text.find('\n', known);
    }
    if (line_end == std::string::npos) return false;
    record = Json::trusted(std::string_view(text).substr(start, line_end - start));
    start = line_end + 1;
    return true;
  }

  off_t next = 0;
  off_t end = 0;
  std::string text;
  std::size_t start = 0;
  Json record;
};

void sort_by_time(std::vector<std::string>& records) {
  std::vector<std::pair<std::string_view, std::string*>> order;
  order.reserve(records.size());
  for (std::string& each : records) order.emplace_back(Json::trusted(each)["time"].raw(), &each);
  std::ranges::stable_sort(order, {}, [](const auto& each) { return each.first; });
  records = mapped(order, [](const auto& each) { return std::move(*each.second); });
}

void TimeOrder::add(std::string record) {
  held_bytes_ += held_.emplace_back(std::move(record)).size();
  if (held_bytes_ >= run_bytes_ && can_spill_) spill();
}

void TimeOrder::spill() {
  if (!file_) {
    const std::string folder = environment_variable("TMPDIR");
    file_ = Fd(
        open(folder.empty() ? "/var/tmp" : folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  }
  sort_by_time(held_);
  const std::string lines = join(held_, "\n") + '\n';
  can_spill_ = file_ && write_all(file_.get(), lines);
  if (!can_spill_) return;
  run_ends_.push_back((run_ends_.empty() ? 0 : run_ends_.back()) + std::ssize(lines));
  held_.clear();
  held_bytes_ = 0;
}

Result<> TimeOrder::take_all(const std::function<void(Json)>& take) {
  std::vector<Run> runs;
  off_t start = 0;
  for (const off_t end : std::exchange(run_ends_, {}))
    runs.push_back({std::exchange(start, end), end});
  sort_by_time(held_);
  if (!held_.empty()) runs.push_back({.text = join(std::exchange(held_, {}), "\n") + '\n'});
  held_bytes_ = 0;
  const Fd file = std::exchange(file_, Fd());

  std::set<std::pair<std::string_view, std::size_t>> heads;
  const auto advance = [&](std::size_t run) {
    if (runs[run].advance(file.get())) heads.emplace(runs[run].record["time"].raw(), run);
  };
  for (std::size_t run = 0; run < runs.size(); ++run) advance(run);
  while (!heads.empty()) {
    const std::size_t run = heads.extract(heads.begin()).value().second;
    take(runs[run].record);
    advance(run);
  }
  if (std::ranges::all_of(runs, [](const Run& run) { return run.next == run.end; })) return {};
  return fail("a temporary file could not be read back, so some calls are left out");
}

}  // namespace toolgate::state
