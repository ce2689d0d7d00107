#include "sandbox/kubelet/informer.hpp"

#include <nlohmann/json.hpp>

#include "kube/objects/fields.hpp"

namespace repool::sandbox {

using kube::text_at;
using nlohmann::json;

namespace {

std::string key_of(const json& object) {
  return text_at(object, {"metadata", "namespace"}) + '/' + text_at(object, {"metadata", "name"});
}

}  // namespace

kube::WatchHandlers Informer::handlers(OnChange on_change) {
  on_change_ = std::move(on_change);
  kube::WatchHandlers feed;
  feed.on_list_begin = [this] { listed_.clear(); };
  feed.on_listed = [this](const json& object) {
    listed_.insert(key_of(object));
    store(object);
  };
  feed.on_list_end = [this] {
    const std::lock_guard lock(mutex_);
    std::erase_if(objects_, [&](const auto& entry) { return !listed_.contains(entry.first); });
  };
  feed.on_changed = [this](const json& object) { store(object); };
  feed.on_deleted = [this](const json& object) {
    const std::lock_guard lock(mutex_);
    objects_.erase(key_of(object));
  };
  return feed;
}

CachedObjects Informer::find(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = objects_.find(key);
  return found == objects_.end() ? CachedObjects{} : found->second;
}

std::vector<std::string> Informer::keys_where(const std::function<bool(const json&)>& matches) const {
  std::vector<std::string> keys;
  const std::lock_guard lock(mutex_);
  for (const auto& [key, entry] : objects_) {
    if (matches(*entry.object)) keys.push_back(key);
  }
  return keys;
}

void Informer::store(const json& object) {
  const auto key = key_of(object);
  const auto copy = std::make_shared<json>(object);
  copy->at("metadata").erase("managedFields");  // Most of its size.
  std::unique_lock lock(mutex_);
  auto& entry = objects_[key];
  auto before = std::exchange(entry.object, copy);
  if (before && text_at(*before, {"metadata", "uid"}) != text_at(object, {"metadata", "uid"})) before.reset();
  if (!before) entry.memory = std::make_shared<PodMemory>();
  lock.unlock();
  on_change_(key, before.get(), *copy);
}

}  // namespace repool::sandbox
