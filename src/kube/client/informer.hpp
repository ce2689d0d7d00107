// One collection as model values, kept current by a watch that starts when the view is made.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "kube/client/watch.hpp"
#include "kube/objects/fields.hpp"

namespace repool::kube {

// Whether a login that may not read a collection fails, or finds it empty.
enum class IfForbidden { Fail, Empty };

template <typename Value>
class Informer {
 public:
  using Convert = std::function<Value(const nlohmann::json&)>;

  // `on_change` is called, on the watch's thread, after a value really changes. The outline, if any, has
  // all that `convert` reads.
  Informer(Client& client, std::string path, const nlohmann::json* outline, Convert convert,
           std::function<void()> on_change, IfForbidden if_forbidden = IfForbidden::Fail)
      : convert_(std::move(convert)),
        on_change_(std::move(on_change)),
        watch_(client, std::move(path), handlers(outline, if_forbidden)) {}

  // As Watch::require_current.
  void require_current(const std::stop_token& stop) const { watch_.require_current(stop); }

  bool is_forbidden() const { return forbidden_; }

  // In order of namespace and name.
  void append_to(std::vector<Value>& values) const {
    const std::lock_guard lock(mutex_);
    values.reserve(values.size() + values_.size());
    for (const auto& entry : values_) values.push_back(entry.second);
  }

  bool any_of(const auto& holds) const {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(values_, [&](const auto& entry) { return holds(entry.second); });
  }

 private:
  using Key = std::pair<std::string, std::string>;

  static Key key_of(const nlohmann::json& object) {
    return {text_at(object, {"metadata", "namespace"}), text_at(object, {"metadata", "name"})};
  }

  WatchHandlers handlers(const nlohmann::json* outline, IfForbidden if_forbidden) {
    const std::function<void(bool)> note = [this](bool forbidden) { forbidden_ = forbidden; };
    return {.on_list_begin = [this] { listed_.clear(); },
            .on_listed = [this](const auto& object) { listed_[key_of(object)] = convert_(object); },
            .on_list_end = [this] { wake_if(adopt_list()); },
            .on_changed = [this](const auto& object) { wake_if(put(key_of(object), convert_(object))); },
            .on_deleted = [this](const auto& object) { wake_if(erase(key_of(object))); },
            .outline = outline,
            .on_forbidden = if_forbidden == IfForbidden::Empty ? note : nullptr};
  }

  void wake_if(bool changed) const {
    if (changed) on_change_();
  }

  bool adopt_list() {
    auto fresh = std::exchange(listed_, {});
    const std::lock_guard lock(mutex_);
    values_.swap(fresh);
    return values_ != fresh;
  }

  bool put(Key key, Value value) {
    const std::lock_guard lock(mutex_);
    const auto [entry, added] = values_.try_emplace(std::move(key));
    if (!added && entry->second == value) return false;
    entry->second = std::move(value);
    return true;
  }

  bool erase(const Key& key) {
    const std::lock_guard lock(mutex_);
    return values_.erase(key) > 0;
  }

  Convert convert_;
  std::function<void()> on_change_;
  std::map<Key, Value> listed_;  // A list in progress, which no reader sees.
  mutable std::mutex mutex_;
  std::map<Key, Value> values_;
  std::atomic<bool> forbidden_ = false;
  Watch watch_;  // Last, since its thread uses the rest.
};

}  // namespace repool::kube
