#include "manifest/policy/addon_objects.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <functional>

#include "manifest/validation/free_form.hpp"
#include "manifest/yaml/encoding.hpp"
#include "model/error.hpp"
#include "model/spelling.hpp"
#include "support/base64.hpp"

namespace repool::manifest {
namespace {

std::string place_in_file(const Position& where) {
  return where.line == 0 ? where.source->path : fmt::format("{}:{}", where.source->path, where.line);
}

[[noreturn]] void refuse_at(const Position& where, std::string_view problem) {
  throw Error(fmt::format("{}: {}", place_in_file(where), problem));
}

void require_plain(const YamlNode& node) {
  if (node.custom_tag) refuse_at(node.position, "YAML tags are not supported");
  for (const auto* item : node.items) require_plain(*item);
  for (const auto& entry : node.entries) {
    if (entry.key->type != YamlNode::Type::Scalar)
      refuse_at(entry.key->position, "a key is not text; is this a template?");
    if (entry.repeats != nullptr)
      refuse_at(entry.key->position, fmt::format("key {} is repeated", in_quotes(entry.key->text)));
    require_plain(*entry.value);
  }
}

// Returns its text.
std::string for_each_document(const SourceFile& file, const std::function<void(const YamlNode&)>& take) {
  Source source{.path = file.path};
  if (!file.problem.empty()) refuse_at({&source}, file.problem);
  try {
    decode(file.content, source);
    auto text = source.text;
    const auto tree = parse_yaml(source);
    for (const auto* document : tree.documents) {
      if (document->type == YamlNode::Type::Null) continue;
      if (document->type != YamlNode::Type::Map) refuse_at(document->position, "this document is not a map");
      if ((*document)["sops"].type == YamlNode::Type::Map)
        refuse_at(document->position, "it is encrypted with SOPS, and add-ons are not decrypted");
      require_plain(*document);
      take(*document);
    }
    return text;
  } catch (const Unreadable& fault) {
    refuse_at({&source, 0, fault.position.line}, fault.what());
  }
}

void require_object(const YamlNode& object) {
  const auto& api_version = object["apiVersion"].text;
  if (api_version.starts_with("kustomize.config.k8s.io/"))
    refuse_at(object.position, "Kustomize is not run; commit the output of `kubectl kustomize` instead");
  if (api_version.starts_with("repool.dev/") || api_version.starts_with("claudie.io/"))
    refuse_at(object.position,
              "this is a document for repool; keep an add-on's files in a folder of their own");
  for (const auto* key : {"apiVersion", "kind"}) {
    if (object[key].text.empty()) refuse_at(object.position, fmt::format("this object has no {}", key));
  }
  if (object["metadata"]["name"].text.empty()) refuse_at(object.position, "this object has no metadata.name");
}

// The API server would quote such a value in its refusal. And it never takes a key of `stringData` out again.
void normalise_data(const YamlNode& source, nlohmann::json& object) {
  const auto& kind = source["kind"].text;
  if (source["apiVersion"].text != "v1" || (kind != "Secret" && kind != "ConfigMap")) return;
  for (const auto* section : {"data", "stringData"}) {
    for (const auto& [key, value, repeats] : source[section].entries) {
      const auto& typed = object[section][key->text];
      if (!typed.is_string() && !typed.is_null())
        refuse_at(value->position,
                  fmt::format("{}.{} is not text; put it in quotes", section, shortened(key->text)));
    }
  }
  if (kind != "Secret" || source["stringData"].type != YamlNode::Type::Map || !source["data"].items.empty() ||
      !source["data"].text.empty())
    return;
  for (const auto& entry : source["stringData"].entries)
    object["data"][entry.key->text] = encode_base64(entry.value->text);
  object.erase("stringData");
}

int stage_of_kind(const std::string& kind) {
  if (kind == "Namespace" || kind == "CustomResourceDefinition") return 0;
  // A pod that starts before these exist would crash, or not be admitted.
  if (kind == "ServiceAccount" || kind == "ConfigMap" || kind == "Secret" || kind == "PriorityClass" ||
      kind.ends_with("Role") || kind.ends_with("RoleBinding"))
    return 1;
  return kind.ends_with("WebhookConfiguration") ? 3 : 2;
}

}  // namespace

void AddonObjects::read(const SourceFile& file) {
  const auto add = [&](const YamlNode& object) {
    require_object(object);
    const auto& kind = object["kind"].text;
    const auto& api_version = object["apiVersion"].text;
    const auto& name = object["metadata"]["name"].text;
    const auto identity = fmt::format("{} {} {} {}", api_version.substr(0, api_version.find('/')), kind,
                                      object["metadata"]["namespace"].text, name);
    if (const auto [first, is_new] = places_.try_emplace(identity, place_in_file(object.position)); !is_new)
      refuse_at(object.position,
                fmt::format("{} {} is also at {}", shortened(kind), in_quotes(name), first->second));
    // Its errors have been ruled out, and its warnings would quote values.
    DiagnosticCollector unused;
    auto json = read_free_form(object, "", unused);
    normalise_data(object, json);
    by_stage_.emplace(stage_of_kind(kind), compact_json(json));
  };
  for_each_document(file, [&](const YamlNode& document) {
    const auto& items = document["items"];
    if (!document["kind"].text.ends_with("List") || items.type != YamlNode::Type::List) return add(document);
    for (const auto* item : items.items) add(*item);
  });
}

std::vector<std::string> AddonObjects::in_order() const {
  std::vector<std::string> objects;
  objects.reserve(by_stage_.size());
  for (const auto& [stage, object] : by_stage_) objects.push_back(object);
  return objects;
}

std::string read_values_file(const SourceFile& file) {
  return for_each_document(file, [](const YamlNode&) {});
}

}  // namespace repool::manifest
