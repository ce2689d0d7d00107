// Turns yaml-cpp's events into a YamlFile: resolves aliases and merges, and holds the limits.
#pragma once

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/mark.h>

#include <map>
#include <optional>

#include "manifest/yaml/size_check.hpp"
#include "manifest/yaml/tree.hpp"

namespace repool::manifest {

// Its handlers throw Unreadable.
class YamlBuilder final : public YAML::EventHandler {
 public:
  YamlBuilder(const Source& source, YamlFile& file) : source_(source), file_(file) {}

  std::size_t events() const { return events_; }
  // Where the latest node started.
  const Position& latest() const { return latest_; }

  void OnDocumentStart(const YAML::Mark& mark) override;
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override;
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override;
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override;
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override;
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override;
  void OnMapEnd() override { close(); }

 private:
  // A node, and how large it is with its aliases expanded.
  struct Measured {
    const YamlNode* node;
    std::size_t values = 1;
    std::size_t bytes = 0;
    std::size_t depth = 0;
  };
  struct Open {
    YamlNode* node;
    YAML::anchor_t anchor;
    Measured size;
    const YamlNode* key = nullptr;  // In a map, the key that waits for its value.
    bool block_map = false;
  };

  void reach(const YAML::Mark& mark);
  YamlNode& make(YamlNode::Type type, const std::string& tag);
  void count(const Measured& size);
  void open(YamlNode& node, YAML::anchor_t anchor);
  void close();
  void attach(const Measured& child, YAML::anchor_t anchor);
  bool expects_key() const;

  const Source& source_;
  YamlFile& file_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Measured> anchors_;
  std::optional<std::size_t> document_start_;
  Position latest_{&source_, 0, 1};
  std::size_t events_ = 0;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

[[noreturn]] void refuse_excess(Excess::Of what, const Position& where);

}  // namespace repool::manifest
