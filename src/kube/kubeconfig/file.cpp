#include "kube/kubeconfig/file.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <yaml-cpp/yaml.h>

#include <set>

#include "kube/objects/fields.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::kube {
namespace {

constexpr std::size_t largest_kubeconfig = std::size_t{8} * 1024 * 1024;

// Aliases can make a small file endless, so the depth and the size of the result are limited.
class YamlToJson {
 public:
  explicit YamlToJson(std::string file) : file_(std::move(file)) {}

  nlohmann::json convert(const YAML::Node& node, int depth = 0) {
    size_ += 32 + node.Scalar().size();
    if (depth > 32 || size_ > 2 * largest_kubeconfig) {
      throw Error(printable(file_) + ": this is nested too deeply, or repeats too much, to be a kubeconfig");
    }
    if (node.IsScalar()) return scalar(node);
    if (node.IsMap()) return mapping(node, depth + 1);
    if (!node.IsSequence()) return nullptr;
    auto items = nlohmann::json::array();
    for (const auto& item : node) items.push_back(convert(item, depth + 1));
    return items;
  }

 private:
  // A number or a boolean only if it can be written back as it was, since a name or a token may look like
  // one.
  static nlohmann::json scalar(const YAML::Node& node) {
    if (node.Tag() == "?") {
      auto value = parse_or_null(node.Scalar());
      if ((value.is_number() || value.is_boolean()) && value.dump() == node.Scalar()) return value;
    }
    return node.Scalar();
  }

  nlohmann::json mapping(const YAML::Node& node, int depth) {
    auto result = nlohmann::json::object();
    for (const auto& entry : node) {
      auto value = convert(entry.second, depth);
      size_ += entry.first.Scalar().size();
      if (entry.first.Scalar() != "<<") {
        result[entry.first.Scalar()] = std::move(value);
        continue;
      }
      if (!value.is_array()) value = nlohmann::json::array({std::move(value)});
      for (const auto& merged : value) {
        if (merged.is_object()) result.insert(merged.begin(), merged.end());
      }
    }
    return result;
  }

  std::string file_;
  std::size_t size_ = 0;
};

ConfigSection parse_kubeconfig_file(const std::filesystem::path& file) {
  const auto content = read_file(file, largest_kubeconfig);
  try {
    auto root = std::make_shared<nlohmann::json>(YamlToJson(file).convert(YAML::Load(content)));
    ConfigSection top(root, file, "");
    if (!root->is_object() && !root->is_null()) {
      top.refuse("this is not a kubeconfig, which is a mapping with clusters, users and contexts");
    }
    return top;
  } catch (const YAML::Exception& error) {
    // The parser's own message may quote the file.
    throw Error(fmt::format("{}:{}:{}: this kubeconfig is not valid YAML or JSON", printable(file.string()),
                            error.mark.line + 1, error.mark.column + 1));
  }
}

void merge_named(const ConfigSection& top, const std::string& kind, ConfigSections& merged) {
  std::set<std::string> names;
  for (const auto& entry : top.sections(kind + "s")) {
    const auto name = entry.text("name");
    const auto title = fmt::format("{} \"{}\"", kind, name);
    if (!names.insert(name).second) top.refuse(title + " is defined twice; remove or rename one");
    merged.try_emplace(name, entry.section(kind).titled(title));
  }
}

}  // namespace

ConfigSection::ConfigSection(std::shared_ptr<const nlohmann::json> value, std::filesystem::path file,
                             std::string title)
    : value_(std::move(value)), file_(std::move(file)), title_(std::move(title)) {}

void ConfigSection::refuse(const std::string& problem) const {
  throw Error(
      printable(fmt::format("{}: {}{}{}", file_.string(), title_, title_.empty() ? "" : ": ", problem)));
}

bool ConfigSection::has(const std::string& key) const { return !value_at(*value_, {key}).is_null(); }

std::string ConfigSection::scalar(const nlohmann::json& value, const std::string& key) const {
  if (value.is_structured()) refuse(key + " must be text, not a list or a mapping");
  return value.is_number() || value.is_boolean() ? value.dump() : text_at(value, {});
}

std::string ConfigSection::text(const std::string& key) const {
  return scalar(value_at(*value_, {key}), key);
}

bool ConfigSection::flag(const std::string& key) const {
  const auto written = text(key);
  bool value = false;
  if (!written.empty() && !YAML::convert<bool>::decode(YAML::Node(written), value)) {
    refuse(key + " must be true or false");
  }
  return value;
}

std::filesystem::path ConfigSection::path(const std::string& key) const {
  const auto written = text(key);
  return written.empty() ? "" : std::filesystem::absolute(file_).parent_path() / written;
}

const nlohmann::json& ConfigSection::list(const std::string& key) const {
  if (has(key) && !value_at(*value_, {key}).is_array()) refuse(key + " must be a list");
  return array_at(*value_, {key});
}

std::vector<std::string> ConfigSection::texts(const std::string& key) const {
  std::vector<std::string> items;
  for (const auto& item : list(key)) items.push_back(scalar(item, "each item of " + key));
  return items;
}

ConfigSection ConfigSection::child(const nlohmann::json& value, const std::string& key) const {
  if (!value.is_object() && !value.is_null()) refuse(key + " must be a mapping");
  return {std::shared_ptr<const nlohmann::json>(value_, &value), file_, title_};
}

ConfigSection ConfigSection::section(const std::string& key) const {
  return child(value_at(*value_, {key}), key);
}

std::vector<ConfigSection> ConfigSection::sections(const std::string& key) const {
  std::vector<ConfigSection> items;
  for (const auto& item : list(key)) {
    if (!item.is_null()) items.push_back(child(item, "each item of " + key));
  }
  return items;
}

std::vector<std::string> ConfigSection::keys() const {
  std::vector<std::string> names;
  for (const auto& entry : value_->items()) names.push_back(entry.key());
  return names;
}

Kubeconfig read_kubeconfigs(const std::vector<std::filesystem::path>& files) {
  Kubeconfig merged;
  for (const auto& file : files) {
    const auto top = parse_kubeconfig_file(file);
    if (merged.current_context.empty()) merged.current_context = top.text("current-context");
    merge_named(top, "cluster", merged.clusters);
    merge_named(top, "user", merged.users);
    merge_named(top, "context", merged.contexts);
  }
  return merged;
}

}  // namespace repool::kube
