#include "sandbox/access/survey.h"

#include <algorithm>
#include <charconv>

#include "base/digest.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::sandbox {
namespace {

constexpr std::size_t entry_header = 3;
constexpr std::size_t digest_size = 64;
constexpr std::string_view layout = "2";  // Saved bytes of another layout fail their checksum.

char encode(auto value) {
  return static_cast<char>('0' + std::to_underlying(value));
}

template <typename Enum>
Enum decode(char letter) {
  return static_cast<Enum>(letter - '0');
}

std::string_view take_field(std::string_view& text) {
  const std::string_view field = text.substr(0, text.find('\0'));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

std::size_t take_number(std::string_view& text) {
  const std::string_view digits = take_field(text);
  std::size_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

}  // namespace

void Survey::begin(const PathRules& rules) {
  rules.policy().look_again();
  const bool has_same_packages = std::ranges::all_of(packages_, [&](const auto& package) {
    return rules.policy().package_stamp(package.first) == package.second;
  });
  if (const std::string digest = rules.digest();
      std::exchange(rules_digest_, digest) != digest || !has_same_packages) {
    listings_.clear();
    packages_.clear();
  }
  has_old_listings_ = !listings_.empty();
  ++plan_;
  entries_seen_ = 0;
  has_news_ = false;
}

Result<std::vector<Landmark>> Survey::walk(const std::string& root, const PathRules& rules) {
  for (std::string above = root; above != "/"; above = parent_path(above))
    finds_new_package(above, rules);
  const std::size_t entries_before = entries_seen_;
  std::vector<Landmark> found;
  std::vector<Visit> visits;
  std::vector<std::pair<Landmark, std::size_t>> pending{
      {{root, FileKind::folder, rules.stance(root, FileKind::folder)}, 0}};
  while (!pending.empty()) {
    const auto [folder, above] = std::move(pending.back());
    pending.pop_back();
    Listing& listing = list(folder.path, folder.stance, rules);
    if (listing.is_fresh && finds_new_package(folder.path, rules)) {
      entries_seen_ = entries_before;
      return walk(root, rules);
    }
    const std::size_t size = listing.plain_size.value_or(listing.size);
    entries_seen_ += size;
    if (entries_seen_ > max_surveyed_entries) {
      return fail(
          "{} holds more than {} files, too many to search for what the policy closes; allow "
          "smaller folders",
          visible(root), max_surveyed_entries);
    }
    const std::size_t found_before = found.size();
    // What cannot be listed may hold anything, and its owner could open it from inside.
    if (!listing.is_known)
      found.push_back({folder.path, folder.kind, {Opening::guarded, folder.stance.write}});
    for (std::string_view rest = listing.entries; !rest.empty() && !listing.plain_size;) {
      const std::string_view entry = take_field(rest);
      Landmark child{.path = join_path(folder.path, entry.substr(entry_header)),
                     .kind = decode<FileKind>(entry[0]),
                     .stance = {decode<Opening>(entry[1]), decode<Opening>(entry[2])}};
      if (child.stance != folder.stance) found.push_back(child);
      // No rule makes an exception inside a guarded folder, and the state folder holds many homes.
      if (child.kind == FileKind::folder && child.stance.read != Opening::guarded)
        pending.emplace_back(std::move(child), visits.size());
    }
    visits.push_back({&listing, above, size,
                      found.size() == found_before && is_watched_ && is_watched_(folder.path)});
  }
  note_plain_trees(visits);
  return found;
}

// A folder comes before all that is in it.
void Survey::note_plain_trees(std::vector<Visit>& visits) {
  for (; !visits.empty(); visits.pop_back()) {
    const Visit visit = visits.back();
    if (visit.is_plain) visit.listing->plain_size = visit.size;
    visits[visit.above].size += visit.size;
    visits[visit.above].is_plain = visits[visit.above].is_plain && visit.is_plain;
  }
}

void Survey::forget(const std::string& folder) {
  if (folder.empty()) {
    for (auto& [path, listing] : listings_) listing.plain_size.reset();
    return;
  }
  for (std::string above = folder; true; above = parent_path(above)) {
    if (const auto found = listings_.find(above); found != listings_.end())
      found->second.plain_size.reset();
    if (above == "/") return;
  }
}

// True if listings that were judged without it had to be dropped.
bool Survey::finds_new_package(const std::string& folder, const PathRules& rules) {
  std::string stamp = rules.policy().package_stamp(folder);
  if (stamp.empty() || !packages_.emplace(folder, std::move(stamp)).second ||
      !std::exchange(has_old_listings_, false))
    return false;
  for (auto& [path, listing] : listings_) listing.stamp.clear();
  forget("");
  return true;
}

Survey::Listing& Survey::list(const std::string& folder, Stance stance, const PathRules& rules) {
  std::string stamp = stamp_(folder);
  Listing& listing = listings_[folder];
  listing.seen_in = plan_;
  listing.is_fresh = false;
  if (!stamp.empty() && stamp == listing.stamp) return listing;

  const auto entries = files_.list(folder);
  listing = {.seen_in = plan_, .is_known = entries.has_value(), .is_fresh = true};
  if (!entries) return listing;
  has_news_ = has_news_ || !stamp.empty();
  listing.stamp = std::move(stamp);
  listing.size = entries->size();
  for (const auto& [name, kind] : *entries) {
    const Stance own = rules.stance(join_path(folder, name), kind);
    if (kind != FileKind::folder && own == stance) continue;
    listing.entries.append({encode(kind), encode(own.read), encode(own.write)})
        .append(name)
        .push_back('\0');
  }
  return listing;
}

bool Survey::is_unchanged() const {
  return std::ranges::all_of(listings_, [&](const auto& entry) {
    const auto& [folder, listing] = entry;
    return listing.seen_in != plan_ || (!listing.stamp.empty() && stamp_(folder) == listing.stamp);
  });
}

std::string Survey::save() const {
  std::string body = format("{}{}{}", rules_digest_, packages_.size(), '\0');
  for (const auto& [folder, stamp] : packages_) body += format("{1}{0}{2}{0}", '\0', folder, stamp);
  for (const auto& [folder, listing] : listings_) {
    if (listing.seen_in != plan_ || listing.stamp.empty()) continue;
    body += format("{1}{0}{2}{0}{3}{0}{4}{0}{5}", '\0', folder, listing.stamp, listing.size,
                   listing.entries.size(), listing.entries);
  }
  return sha256({layout, body}) + body;
}

void Survey::restore(std::string_view saved) {
  if (saved.size() < 2 * digest_size ||
      !saved.starts_with(sha256({layout, saved.substr(digest_size)})))
    return;
  rules_digest_ = saved.substr(digest_size, digest_size);
  saved.remove_prefix(2 * digest_size);
  for (std::size_t left = take_number(saved); left > 0; --left) {
    std::string& stamp = packages_[std::string(take_field(saved))];
    stamp = take_field(saved);
  }
  while (!saved.empty()) {
    Listing& listing = listings_[std::string(take_field(saved))];
    listing.stamp = take_field(saved);
    listing.size = take_number(saved);
    const std::size_t bytes = take_number(saved);
    listing.entries = saved.substr(0, bytes);
    saved.remove_prefix(listing.entries.size());
  }
}

}  // namespace toolgate::sandbox
