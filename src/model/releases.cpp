#include "model/releases.hpp"

#include <algorithm>
#include <array>

namespace repool {
namespace {

using std::chrono::year;

// From kubernetes.io/releases, containerd's RELEASES.md and kubeadm's constants. containerd has no row for
// 1.38 yet.
constexpr auto releases = std::to_array<Release>({
    {{1, 31, 14}, year(2025) / 11 / 11, {1, 7, 20}, 5},
    {{1, 32, 13}, year(2026) / 2 / 28, {1, 7, 24}, 5},
    {{1, 33, 13}, year(2026) / 6 / 28, {1, 7, 24}, 5},
    {{1, 34, 12}, year(2026) / 10 / 27, {1, 7, 28}, 6},
    {{1, 35, 9}, year(2027) / 2 / 28, {1, 7, 28}, 6},
    {{1, 36, 5}, year(2027) / 6 / 28, {2, 2, 0}, 6},
    {{1, 37, 4}, year(2027) / 10 / 28, {2, 3, 0}, 7},
    {{1, 38, 0}, year(2028) / 2 / 28, {2, 3, 0}, 7},
});

}  // namespace

const Release& release_of(const Version& kubernetes) {
  const auto* found = std::ranges::find_if(
      releases, [&](const Release& release) { return release.newest.minor >= kubernetes.minor; });
  return found == releases.end() ? releases.back() : *found;
}

const Release& newest_release() { return releases.back(); }

Version recommended_version() {
  const auto is_patched = [](const Release& release) { return release.newest.patch > 0; };
  return std::find_if(releases.rbegin(), releases.rend(), is_patched)->newest;
}

std::optional<std::chrono::year_month_day> ended_on(const Version& kubernetes, Time now) {
  const auto& release = release_of(kubernetes);
  const auto today = std::max<Time>(now, std::chrono::sys_days(releases_checked_on));
  if (kubernetes.minor > release.newest.minor || today <= std::chrono::sys_days(release.end_of_life))
    return std::nullopt;
  return release.end_of_life;
}

// From 1.38 on the kubelet has to ask the runtime for its cgroup driver, which containerd 1 does not answer.
Version required_containerd(const Version& kubernetes) {
  return kubernetes.minor >= 38 ? Version{2, 0, 0} : Version{1, 6, 0};
}

// From etcd's upgrade guides. Below 3.5.26, removed members can come back and stop etcd 3.6.
std::optional<Version> etcd_needed_for(int etcd_minor) {
  if (etcd_minor == 6) return Version{3, 5, 32};
  if (etcd_minor == 7) return Version{3, 6, 11};
  return std::nullopt;
}

// kubeadm writes a version's "+" as "_" in a tag.
std::optional<Version> version_of_tag(std::string_view tag) {
  return parse_version(tag.substr(0, tag.find_first_of("_-")));
}

}  // namespace repool
