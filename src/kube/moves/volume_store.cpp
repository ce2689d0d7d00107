#include "kube/moves/volume_store.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "kube/client/api_status.hpp"
#include "kube/moves/move_record.hpp"
#include "kube/objects/fields.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

using nlohmann::json;

constexpr const char* all_volumes = "/api/v1/persistentvolumes";
constexpr const char* moved_by_annotation = "repool.dev/moved-by";
constexpr const char* removing_annotation = "repool.dev/removing";
constexpr const char* touch_annotation = "repool.dev/volume-version";
// local-path-provisioner sends the pod that deletes a volume's folder to this node.
constexpr const char* provisioner_node_annotation = "local.path.provisioner/selected-node";

struct Address {
  std::string path;
  std::string kind;
  std::string name;
};

Address volume_address(const std::string& name) {
  return {fmt::format("{}/{}", all_volumes, path_segment(name)), "persistentvolumes", name};
}

Address claim_address(const MovedVolume& volume) {
  const auto slash = volume.claim.find('/');
  const auto name = volume.claim.substr(slash + 1);
  return {fmt::format("/api/v1/namespaces/{}/persistentvolumeclaims/{}",
                      path_segment(volume.claim.substr(0, slash)), path_segment(name)),
          "persistentvolumeclaims", name};
}

std::string uid_in(const json& object) { return text_at(object, {"metadata", "uid"}); }

// Without what the server sets.
json blueprint_of(const json& volume) {
  json metadata = json::object();
  for (const char* key : {"name", "labels", "annotations", "finalizers", "ownerReferences"}) {
    if (const auto& value = value_at(volume, {"metadata", key}); !value.is_null()) metadata[key] = value;
  }
  return {{"apiVersion", "v1"},
          {"kind", "PersistentVolume"},
          {"metadata", metadata},
          {"spec", value_at(volume, {"spec"})}};
}

std::string claim_uid_in(const json& volume) { return text_at(volume, {"spec", "claimRef", "uid"}); }

class VolumeStore final : public apply::Volumes {
 public:
  VolumeStore(Client& client, std::stop_token stop) : client_(client), stop_(std::move(stop)) {}

  std::vector<VolumeMove> read_moves() override {
    std::vector<VolumeMove> moves;
    const auto take = [&](const json& record) {
      if (!is_given_up(record)) moves.push_back(move_from(record));
    };
    client_.list(with_query(all_volumes, "labelSelector", move_label), take,
                 {.on_restart = [&] { moves.clear(); }, .stop = stop_});
    std::ranges::sort(moves, {}, &VolumeMove::name);
    return moves;
  }

  std::optional<VolumeMove> write_move(const VolumeMove& move) override {
    const auto record = move.resource_version.empty() ? create(record_of(move))
                                                      : patch(volume_address(move.name), record_patch(move));
    return record.is_null() ? std::nullopt : std::optional(move_from(record));
  }

  bool delete_move(const VolumeMove& move) override {
    erase(volume_address(move.name), {{"resourceVersion", move.resource_version}});
    const auto left = get(volume_address(move.name));
    return left.is_null() || is_given_up(left);
  }

  apply::VolumeObject read_volume(const MovedVolume& volume) override {
    const auto object = get(volume_address(volume.name));
    const auto claim = own_claim(volume, object);
    return {.uid = uid_in(object),
            .object = object.is_null() ? "" : to_json_text(blueprint_of(object)),
            .moved_by = text_at(object, {"metadata", "annotations", moved_by_annotation}),
            .is_removing = !text_at(object, {"metadata", "annotations", removing_annotation}).empty(),
            .is_bound = text_at(object, {"status", "phase"}) == "Bound" &&
                        text_at(object, {"metadata", "deletionTimestamp"}).empty(),
            .claim_exists = !claim.is_null(),
            .claim_is_bound = text_at(claim, {"status", "phase"}) == "Bound"};
  }

  void remove_volume(const MovedVolume& volume) override {
    const auto address = volume_address(volume.name);
    if (uid_in(get(address)) != volume.uid) return;
    auto mark = retention_of(volume);
    mark["metadata"]["annotations"][removing_annotation] = "true";
    if (!patch(address, mark).is_null()) {
      erase(address, {{"uid", volume.uid}});
      // Only now, or Kubernetes would put its own finalizer back.
      patch(address, {{"metadata", {{"uid", volume.uid}, {"finalizers", nullptr}}}});
    }
    if (uid_in(get(address)) == volume.uid)
      throw Unavailable(
          fmt::format("cannot remove PersistentVolume {}: it is still there", printable(volume.name)));
  }

  void restore_volume(const MovedVolume& volume) override { create(parse_or_null(volume.object)); }

  void create_copy(const MovedVolume& volume, const std::string& move, const Node& node) override {
    auto object = parse_or_null(volume.object);
    const auto label = node.metadata.labels.find(keys::hostname);
    object["spec"]["nodeAffinity"] =
        affinity_for_host(label == node.metadata.labels.end() ? node.name : label->second);
    auto& metadata = object["metadata"];
    metadata["annotations"][moved_by_annotation] = move;
    if (metadata["annotations"].contains(provisioner_node_annotation))
      metadata["annotations"][provisioner_node_annotation] = node.name;
    // These tie it to the old node: a static provisioner's owner, and the labels that the scheduler heeds.
    auto owners = array_at(metadata, {"ownerReferences"});
    std::erase_if(owners.get_ref<json::array_t&>(),
                  [](const json& owner) { return text_at(owner, {"kind"}) == "Node"; });
    metadata["ownerReferences"] = owners;
    for (const auto& [key, value] : text_map_at(metadata, {"labels"})) {
      if (key == keys::hostname || key.starts_with("topology.kubernetes.io/") ||
          key.starts_with("failure-domain.beta.kubernetes.io/"))
        metadata["labels"].erase(key);
    }
    follow_with_claim(volume, node);
    create(object);
  }

  void touch_claim(const MovedVolume& volume) override {
    const auto object = get(volume_address(volume.name));
    const auto claim = own_claim(volume, object);
    if (claim.is_null()) return;
    // The claim's own version makes each call a change.
    json change{{"uid", uid_in(claim)}};
    change["annotations"][touch_annotation] = text_at(claim, {"metadata", "resourceVersion"});
    patch(claim_address(volume), {{"metadata", change}});
  }

  void delete_claim(const MovedVolume& volume) override {
    const auto claim = own_claim(volume, json());
    if (claim.is_null()) return;
    if (patch(volume_address(volume.name), retention_of(volume)).is_null())
      throw Unavailable(
          fmt::format("cannot retain PersistentVolume {}: it has changed", printable(volume.name)));
    erase(claim_address(volume), {{"uid", uid_in(claim)}});
  }

  void bind_pod(const Pod& pod, const std::string& node) override {
    const Address address{
        fmt::format("/api/v1/namespaces/{}/pods/{}/binding", path_segment(pod.ns), path_segment(pod.name)),
        "pods", pod.name};
    const json binding{{"apiVersion", "v1"},
                       {"kind", "Binding"},
                       {"metadata", {{"name", pod.name}, {"uid", pod.uid}}},
                       {"target", {{"kind", "Node"}, {"name", node}}}};
    send(address, {.method = "POST", .body = to_json_text(binding)});
  }

 private:
  // Some tools delete a local volume's claim when the Node that this names is gone.
  void follow_with_claim(const MovedVolume& volume, const Node& node) {
    constexpr const char* selected_node = "volume.kubernetes.io/selected-node";
    const auto claim = own_claim(volume, json());
    if (text_at(claim, {"metadata", "annotations", selected_node}).empty()) return;
    json change{{"uid", uid_in(claim)}};
    change["annotations"][selected_node] = node.name;
    patch(claim_address(volume), {{"metadata", change}});
  }

  static json retention_of(const MovedVolume& volume) {
    return {{"metadata", {{"uid", volume.uid}}}, {"spec", {{"persistentVolumeReclaimPolicy", "Retain"}}}};
  }

  // Null if it is gone. `current` stands in for a volume that has not been saved yet.
  json own_claim(const MovedVolume& volume, const json& current) {
    const auto uid = claim_uid_in(volume.object.empty() ? current : parse_or_null(volume.object));
    auto claim = get(claim_address(volume));
    return !uid.empty() && uid_in(claim) == uid ? claim : json();
  }

  // Null if the object is not there, or is not the one that the call is for.
  json send(const Address& address, Call call) {
    call.path = address.path;
    call.stop = stop_;
    const auto response = client_.send(call);
    const auto status = http::succeeded(response) ? ApiStatus() : status_of(response);
    const bool is_conflict = response.status == 409 && status.from_api && !is_admission_refusal(status);
    const bool has_other_uid = response.status == 422 && says(status, "metadata.uid");
    if (is_conflict || has_other_uid ||
        (response.status == 404 && says_not_found(status, address.kind, address.name)))
      return {};
    return client_.body_of(call, response);
  }

  json get(const Address& address) { return send(address, {}); }
  json create(const json& volume) {
    return send({all_volumes, "", ""}, {.method = "POST", .body = to_json_text(volume)});
  }
  json patch(const Address& address, const json& change) {
    return send(
        address,
        {.method = "PATCH", .body = to_json_text(change), .content_type = "application/merge-patch+json"});
  }
  void erase(const Address& address, const json& preconditions) {
    const json options{{"apiVersion", "v1"}, {"kind", "DeleteOptions"}, {"preconditions", preconditions}};
    send(address, {.method = "DELETE", .body = to_json_text(options)});
  }

  Client& client_;
  std::stop_token stop_;
};

}  // namespace

std::unique_ptr<apply::Volumes> open_volumes(Client& client, std::stop_token stop) {
  return std::make_unique<VolumeStore>(client, std::move(stop));
}

}  // namespace repool::kube
