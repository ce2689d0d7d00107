#include "tests/support/fakes/fake_volumes.hpp"

#include <algorithm>

#include "tests/support/fakes/fake_cluster.hpp"

namespace repool::test {
namespace {

std::vector<NodeTerm> only_on(const std::string& node) {
  return {{.labels = {{.key = keys::hostname, .values = {node}}}}};
}

Lines claims_of(const Pod& pod) {
  Lines claims;
  for (const auto& claim : pod.claims) claims.push_back(pod.ns + "/" + claim);
  return claims;
}

}  // namespace

std::vector<VolumeMove> FakeVolumes::read_moves() {
  // A cluster that has no claims gives a fault no new moment here.
  if (volumes.empty() && moves.empty()) return {};
  return timeline_.call("read-moves", [&] {
    std::vector<VolumeMove> list;
    list.reserve(moves.size());
    for (const auto& [name, move] : moves) list.push_back(move);
    return list;
  });
}

std::optional<VolumeMove> FakeVolumes::write_move(const VolumeMove& move) {
  return timeline_.call("write-move", [&]() -> std::optional<VolumeMove> {
    const auto stored = moves.find(move.name);
    if (move.resource_version != (stored == moves.end() ? "" : stored->second.resource_version)) return {};
    auto& written = moves[move.name] = move;
    written.resource_version = std::to_string(++serial_);
    return written;
  });
}

bool FakeVolumes::delete_move(const VolumeMove& move) {
  return timeline_.call("delete-move", [&] {
    if (moves.contains(move.name) && moves.at(move.name).resource_version != move.resource_version)
      return false;
    moves.erase(move.name);
    return true;
  });
}

apply::VolumeObject FakeVolumes::read_volume(const MovedVolume& volume) {
  return timeline_.call("read-volume", [&] {
    const bool has_claim = claims.contains(volume.claim) && claims.at(volume.claim).volume == volume.name;
    apply::VolumeObject object{.claim_exists = has_claim,
                               .claim_is_bound = has_claim && claims.at(volume.claim).is_bound};
    if (const auto found = volumes.find(volume.name); found != volumes.end()) {
      object.uid = found->second.uid;
      object.object = found->second.node;
      object.moved_by = found->second.moved_by;
      object.is_bound = has_claim;
    }
    return object;
  });
}

void FakeVolumes::remove_volume(const MovedVolume& volume) {
  timeline_.call("remove-volume " + volume.name, [&] {
    if (!volumes.contains(volume.name) || volumes.at(volume.name).uid != volume.uid) return;
    volumes.erase(volume.name);
    if (claims.contains(volume.claim) && claims.at(volume.claim).volume == volume.name)
      claims.at(volume.claim).is_bound = false;
    timeline_.effects.push_back("remove-volume " + volume.name);
  });
}

void FakeVolumes::create(const MovedVolume& volume, const std::string& node, const std::string& move) {
  timeline_.call("create-volume " + volume.name, [&] {
    if (!volumes.try_emplace(volume.name, Volume{std::to_string(++serial_), volume.claim, node, move}).second)
      return;
    timeline_.effects.push_back("bind-volume " + volume.name + " " + alias(node));
    timeline_.after(15s, [this, name = volume.claim] { bind(name); });
  });
}

void FakeVolumes::restore_volume(const MovedVolume& volume) { create(volume, volume.object, ""); }

void FakeVolumes::create_copy(const MovedVolume& volume, const std::string& move, const Node& node) {
  create(volume, node.name, move);
}

void FakeVolumes::bind(const std::string& name) {
  if (!claims.contains(name) || !volumes.contains(claims.at(name).volume)) return;
  claims.at(name).is_bound = true;
  cluster_.settle();
}

void FakeVolumes::touch_claim(const MovedVolume& volume) {
  timeline_.call("touch-claim", [&] { bind(volume.claim); });
}

void FakeVolumes::delete_claim(const MovedVolume& volume) {
  timeline_.call("delete-claim", [&] {
    if (!claims.contains(volume.claim) || claims.at(volume.claim).volume != volume.name) return;
    for (const auto& [name, pod] : cluster_.pods) {
      if (!pod.node.empty() && std::ranges::count(claims_of(pod), volume.claim) > 0)
        broken_promises.emplace_back("S40: a claim is deleted under its pod");
    }
    claims.erase(volume.claim);
    timeline_.effects.push_back("delete-claim " + volume.claim);
    cluster_.settle();
  });
}

void FakeVolumes::bind_pod(const Pod& pod, const std::string& node) {
  timeline_.call("bind-pod " + pod.name, [&] {
    const auto found = cluster_.pods.find(pod.name);
    if (found == cluster_.pods.end() || found->second.uid != pod.uid || !found->second.node.empty()) return;
    timeline_.effects.push_back("bind-pod " + pod.name + " " + alias(node));
    cluster_.place(found->second, node);
  });
}

bool FakeVolumes::admits(const Pod& pod, const std::string& node) const {
  return std::ranges::all_of(claims_of(pod), [&](const std::string& claim) {
    return !claims.contains(claim) || node_of(claim) == node;
  });
}

std::string FakeVolumes::node_of(const std::string& claim) const {
  return claims.contains(claim) && claims.at(claim).is_bound ? volumes.at(claims.at(claim).volume).node : "";
}

void FakeVolumes::provision(const std::string& claim, const std::string& node) {
  const auto name = "pv-" + std::to_string(++serial_);
  volumes[name] = {name, claim, node};
  claims[claim] = {name, true, {"made " + name}};
  folders[{node, parent + name}] = {claims.at(claim).written, claim};
}

FakeFolder& FakeVolumes::folder_of(const std::string& claim, const std::string& node) {
  return folders[{node, parent + claims.at(claim).volume}];
}

void FakeVolumes::on_start(const Pod& pod) {
  for (const auto& claim : claims_of(pod)) {
    if (!claims.contains(claim)) provision(claim, pod.node);
    auto& folder = folder_of(claim, pod.node);
    if (node_of(claim) != pod.node) broken_promises.emplace_back("S40: a pod is put where its volume is not");
    if (folder.lines != claims.at(claim).written)
      broken_promises.emplace_back("S40: a pod starts on data that lacks a write");
    for (const auto& [name, other] : cluster_.pods) {
      if (!other.node.empty() && other.node != pod.node && std::ranges::count(claims_of(other), claim) > 0)
        broken_promises.emplace_back("S40: two pods write to the source and the copy");
    }
    folder.lines.push_back(claims.at(claim).written.emplace_back("start " + pod.uid));
    folder.is_needed = true;
  }
}

void FakeVolumes::on_ready(const Pod& pod) {
  for (auto& [place, folder] : folders) {
    if (place.first != pod.node && std::ranges::count(claims_of(pod), folder.claim) > 0)
      folder.is_needed = false;
  }
}

void FakeVolumes::on_end(const Pod& pod) {
  for (const auto& claim : claims_of(pod)) {
    if (!pod.node.empty() && claims.contains(claim))
      folder_of(claim, pod.node).lines.push_back(claims.at(claim).written.emplace_back("end " + pod.uid));
  }
}

bool FakeVolumes::has_needed_files(const std::string& node) const {
  return std::ranges::any_of(
      folders, [&](const auto& entry) { return entry.first.first == node && entry.second.is_needed; });
}

std::vector<PersistentVolume> FakeVolumes::persistent_volumes() const {
  using State = PersistentVolume::State;
  std::vector<PersistentVolume> all;
  for (const auto& [name, volume] : volumes) {
    const bool is_bound = claims.contains(volume.claim) && claims.at(volume.claim).volume == name;
    all.push_back({.name = name,
                   .claim = volume.claim,
                   .affinity = only_on(volume.node),
                   .source = PersistentVolume::Source::HostPath,
                   .state = is_bound ? State::Bound : State::Retained,
                   .path = parent + name,
                   .uid = volume.uid,
                   .capacity = "1Gi",
                   .claim_labels = StringMap()});
  }
  for (const auto& [name, move] : moves) {
    all.push_back({.name = name,
                   .affinity = only_on(move.source.node),
                   .source = PersistentVolume::Source::Local,
                   .state = State::Retained,
                   .path = move.volumes.front().path,
                   .move = move});
  }
  return all;
}

}  // namespace repool::test
