// What repool knows of Kubernetes' releases, and of the containerd and etcd that go with them.
#pragma once

#include <optional>

#include "model/time.hpp"
#include "model/version.hpp"

namespace repool {

struct Release {
  Version newest;  // The newest patch that is known.
  std::chrono::year_month_day end_of_life;
  Version containerd;  // The oldest that containerd's RELEASES.md lists, but for its series 1.6.
  int etcd_minor = 0;  // Of the etcd 3 that kubeadm installs.
};

// The day on which the table was last compared with its sources. What had ended by then needs no clock.
inline constexpr std::chrono::year_month_day releases_checked_on = std::chrono::year(2027) / 1 / 4;

// For a version that the table lacks, the nearest that it has.
const Release& release_of(const Version& kubernetes);
const Release& newest_release();
// What a new cluster should have: the newest release that has had patches.
Version recommended_version();
// When its fixes stopped, if that was before `now` or before the table was checked. For a version that is
// older than the table, it is the table's first date.
std::optional<std::chrono::year_month_day> ended_on(const Version& kubernetes, Time now);

// The oldest containerd under which the kubelet starts at all.
Version required_containerd(const Version& kubernetes);
// containerd's series with long-term support.
inline constexpr const char* containerd_series = "2.3";

// The patch release that etcd asks all members to have before any goes to this minor release.
std::optional<Version> etcd_needed_for(int etcd_minor);
// The version in the tag of a control plane image, such as "3.5.21-0".
std::optional<Version> version_of_tag(std::string_view tag);

}  // namespace repool
