// YAML or JSON as a tree with source positions. Scalars keep their text: only the schema knows their type.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "manifest/yaml/source.hpp"

namespace repool::manifest {

struct YamlNode;

struct YamlEntry {
  const YamlNode* key;
  const YamlNode* value;
  // For a key that the map repeats, its first occurrence.
  const YamlNode* repeats = nullptr;
};

struct YamlNode {
  enum class Type { Null, Scalar, List, Map };
  Type type = Type::Null;
  bool quoted = false;      // Text whatever it looks like: in quotes, a block, or tagged !!str.
  bool custom_tag = false;  // Such as !vault.
  Position position;
  int last_line = 0;  // No part of it starts after this line.
  std::string text;
  std::vector<const YamlNode*> items;
  std::vector<YamlEntry> entries;  // With `<<` resolved.

  // The value of a map's key. A null node if there is none.
  const YamlNode& operator[](std::string_view key) const;
};

// An alias is a second pointer to its anchor's node. Even so, walking a whole tree is within the limits.
struct YamlFile {
  std::deque<YamlNode> nodes;
  std::vector<const YamlNode*> documents;
};

// Throws Unreadable for bad syntax and for input past the limits. It may respell `source.text` where
// yaml-cpp would refuse a valid form.
YamlFile parse_yaml(Source& source);

}  // namespace repool::manifest
