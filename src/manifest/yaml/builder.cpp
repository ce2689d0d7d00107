#include "manifest/yaml/builder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "manifest/yaml/encoding.hpp"
#include "manifest/yaml/limits.hpp"

namespace repool::manifest {
namespace {

bool is_plain_tag(std::string_view tag) {
  constexpr std::string_view standard = "tag:yaml.org,2002:";
  if (!tag.starts_with(standard)) return tag.empty() || tag == "?" || tag == "!";
  tag.remove_prefix(standard.size());
  return tag == "str" || tag == "int" || tag == "float" || tag == "bool" || tag == "null" || tag == "seq" ||
         tag == "map" || tag == "merge";
}

// yaml-cpp 0.7 turns the escapes \_ and \N into Latin-1 bytes.
std::string with_latin1_fixed(std::string_view text) {
  std::string fixed;
  while (true) {
    const auto valid = valid_utf8_length(text);
    fixed += text.substr(0, valid);
    if (valid == text.size()) return fixed;
    append_utf8(fixed, static_cast<unsigned char>(text[valid]));
    text.remove_prefix(valid + 1);
  }
}

bool is_merge(const YamlEntry& entry) { return entry.key->text == "<<" && !entry.key->quoted; }

std::vector<const YamlNode*> merged_maps(const YamlEntry& merge) {
  auto maps = merge.value->type == YamlNode::Type::List ? merge.value->items : std::vector{merge.value};
  if (std::ranges::any_of(maps, [](const YamlNode* map) { return map->type != YamlNode::Type::Map; })) {
    throw Unreadable(merge.key->position, "<< can merge only a map or a list of maps",
                     "Write `<<: *name` or `<<: [*first, *second]`, where each anchor is on a map.");
  }
  return maps;
}

// A map's own keys win over merged ones, and an earlier merged map over a later one. Repeats are kept, with
// a note: they are an error only in documents that are ours.
void resolve_keys(YamlNode& map) {
  std::map<std::string_view, const YamlNode*> seen;
  std::vector<const YamlNode*> merged;
  for (auto& entry : map.entries) {
    if (entry.key->type != YamlNode::Type::Scalar) continue;
    const auto [first, is_new] = seen.emplace(entry.key->text, entry.key);
    if (!is_new) entry.repeats = first->second;
    if (is_new && is_merge(entry)) merged = merged_maps(entry);
  }
  std::erase_if(map.entries, [](const YamlEntry& entry) { return is_merge(entry) && !entry.repeats; });
  for (const auto* other : merged) {
    for (const auto& entry : other->entries) {
      if (entry.repeats || seen.emplace(entry.key->text, entry.key).second) map.entries.push_back(entry);
    }
  }
}

}  // namespace

void refuse_excess(Excess::Of what, const Position& where) {
  if (what == Excess::Of::Depth) {
    throw Unreadable(where, fmt::format("nesting is deeper than the limit of {} levels", limits::depth),
                     "Look for brackets that are not closed.");
  }
  throw Unreadable(
      where,
      fmt::format("with its aliases expanded, the file is past the limit of {} values", limits::values),
      "Split it into several files, or use fewer aliases.");
}

// yaml-cpp starts a new document at whatever it cannot fit into the last one, and at a stray comma it does so
// for ever.
void YamlBuilder::OnDocumentStart(const YAML::Mark& mark) {
  reach(mark);
  const std::string_view text = source_.text;
  const auto rest = text.substr(latest_.offset);
  if (document_start_ && !rest.empty() && !rest.starts_with("---") && !rest.starts_with('{')) {
    const auto previous = text.substr(*document_start_, latest_.offset - *document_start_);
    if (!previous.starts_with("...") && previous.find("\n...") == std::string_view::npos) {
      throw Unreadable(latest_, "this does not belong to the document before it",
                       "Check its indentation, or start a new document with a line `---`.");
    }
  }
  document_start_ = latest_.offset;
  anchors_.clear();
}

// The mark of a value that is left out is that of the next token, which may be in another document.
void YamlBuilder::OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) {
  ++events_;
  if (open_.empty() || open_.back().key == nullptr) {
    reach(mark);
  } else if (open_.back().block_map &&
             static_cast<std::size_t>(mark.pos) == open_.back().key->position.offset) {
    // yaml-cpp takes a last line with no colon for a key, and then gives its value the key's own mark.
    throw Unreadable(latest_, "this line has no `: ` after its key",
                     "Write `key: value`, or check whether the file was cut short.");
  }
  const Measured size{&make(YamlNode::Type::Null, "")};
  count(size);
  attach(size, anchor);
}

void YamlBuilder::OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) {
  reach(mark);
  const auto target = anchors_.find(anchor);
  if (target == anchors_.end()) {
    throw Unreadable(latest_, "this alias is inside the value that it stands for",
                     "Refer to another anchor.");
  }
  count(target->second);
  attach(target->second, YAML::NullAnchor);
}

void YamlBuilder::OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                           const std::string& value) {
  reach(mark);
  auto& node = make(tag == "tag:yaml.org,2002:null" ? YamlNode::Type::Null : YamlNode::Type::Scalar, tag);
  node.quoted = tag == "!" || tag == "tag:yaml.org,2002:str";
  if (!node.quoted && value.starts_with("\u00a0")) {
    throw Unreadable(latest_, "a no-break space (U+00A0) is where YAML needs a space",
                     "Replace it with a plain space. Text that is copied from a web page often has them.");
  }
  if (node.type == YamlNode::Type::Scalar) node.text = with_latin1_fixed(value);
  const Measured size{.node = &node, .values = expects_key() ? 0U : 1U, .bytes = value.size()};
  count(size);
  attach(size, anchor);
}

void YamlBuilder::OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                                  YAML::EmitterStyle::value /*style*/) {
  reach(mark);
  open(make(YamlNode::Type::List, tag), anchor);
}

void YamlBuilder::OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                             YAML::EmitterStyle::value style) {
  reach(mark);
  open(make(YamlNode::Type::Map, tag), anchor);
  open_.back().block_map = style == YAML::EmitterStyle::Block;
}

void YamlBuilder::reach(const YAML::Mark& mark) {
  ++events_;
  latest_ = {&source_, std::min(static_cast<std::size_t>(mark.pos), source_.text.size()), mark.line + 1};
}

YamlNode& YamlBuilder::make(YamlNode::Type type, const std::string& tag) {
  return file_.nodes.emplace_back(YamlNode{
      .type = type, .custom_tag = !is_plain_tag(tag), .position = latest_, .last_line = latest_.line});
}

void YamlBuilder::count(const Measured& size) {
  values_ += size.values;
  bytes_ += size.bytes;
  if (open_.size() + size.depth > limits::depth) refuse_excess(Excess::Of::Depth, latest_);
  if (values_ > limits::values) refuse_excess(Excess::Of::Values, latest_);
  if (bytes_ > limits::expanded_text) {
    throw Unreadable(latest_,
                     fmt::format("with its aliases expanded, the file is past the limit of {} MiB",
                                 limits::expanded_text >> 20U),
                     "Split it into several files, or use fewer aliases.");
  }
}

void YamlBuilder::open(YamlNode& node, YAML::anchor_t anchor) {
  const Measured size{.node = &node, .depth = 1};
  count(size);
  open_.push_back({&node, anchor, size});
}

void YamlBuilder::close() {
  const Open done = open_.back();
  open_.pop_back();
  done.node->last_line = latest_.line;
  if (done.node->type == YamlNode::Type::Map) resolve_keys(*done.node);
  attach(done.size, done.anchor);
}

void YamlBuilder::attach(const Measured& child, YAML::anchor_t anchor) {
  if (anchor != YAML::NullAnchor) {
    // A key counts as no value, but an alias of it does.
    auto& anchored = anchors_.insert_or_assign(anchor, child).first->second;
    anchored.values = std::max<std::size_t>(anchored.values, 1);
  }
  if (open_.empty()) {
    file_.documents.push_back(child.node);
    return;
  }
  auto& parent = open_.back();
  parent.size.values += child.values;
  parent.size.bytes += child.bytes;
  parent.size.depth = std::max(parent.size.depth, child.depth + 1);
  if (parent.node->type == YamlNode::Type::List) {
    parent.node->items.push_back(child.node);
  } else if (parent.key == nullptr) {
    parent.key = child.node;
  } else {
    parent.node->entries.push_back({std::exchange(parent.key, nullptr), child.node});
  }
}

bool YamlBuilder::expects_key() const {
  return !open_.empty() && open_.back().node->type == YamlNode::Type::Map && open_.back().key == nullptr;
}

}  // namespace repool::manifest
