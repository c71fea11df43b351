// Lays an access map out as the mounts of an empty root, and as Landlock's rules.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandbox/access/access_map.h"

namespace toolgate::sandbox {

using MountTree = std::map<std::string, Mount, TreeOrder>;

// Not counting one at the path itself.
Mount* mount_around(MountTree& tree, std::string path);

struct Layout {
  std::vector<Mount> mounts;
  std::string home;  // Where the private home and /tmp are inside.
  std::string temporary;
};

struct LayoutRequest {
  const AccessMap& map;
  const PathRules& rules;
  const Essentials& essentials;
  const std::string& private_home;
  const std::string& cwd;
  std::vector<std::string> data_paths;  // Where nothing may be written in the private home.
};

Layout lay_out(const LayoutRequest& request);

// A second wall behind the mounts.
std::vector<LandlockRule> landlock_behind(const std::vector<Mount>& mounts);

// Landlock cannot deny, so a folder that holds something closed is granted entry by entry.
std::vector<LandlockRule> landlock_alone(const AccessMap& map, const Filesystem& files);

}  // namespace toolgate::sandbox
