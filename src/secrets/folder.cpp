#include "secrets/folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "manifest/yaml/encoding.hpp"
#include "manifest/yaml/files.hpp"
#include "manifest/yaml/tree.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::secrets {
namespace {

using manifest::YamlNode;

// As where the `---` between two Secrets is missing.
void refuse_repeated_keys(const YamlNode& map) {
  for (const auto& entry : map.entries) {
    if (entry.repeats) throw manifest::Unreadable(entry.key->position, "a key is repeated", "");
  }
}

Document read_secret(const YamlNode& node, const std::string& file) {
  Document document{.secret = {node["metadata"]["name"].text, node["metadata"]["namespace"].text},
                    .place = fmt::format("the Secret at {}:{}", file, node.position.line),
                    .encrypted = !node["sops"].entries.empty()};
  // As in Kubernetes, stringData wins.
  for (const std::string_view section : {"data", "stringData"}) {
    refuse_repeated_keys(node[section]);
    for (const auto& entry : node[section].entries) {
      const auto& text = entry.value->text;
      auto& value = document.values[entry.key->text];
      value = section == "data" ? decode_base64(text) : text;
      if (entry.value->custom_tag) value.reset();
    }
  }
  return document;
}

// The items of a SecretList have no kind of their own.
void collect_secrets(const YamlNode& node, bool kind_implied, const std::string& file,
                     std::vector<Document>& documents) {
  refuse_repeated_keys(node);
  const auto& kind = node["kind"].text;
  if (kind == "Secret" || (kind_implied && kind.empty())) documents.push_back(read_secret(node, file));
  for (const auto* item : node.items) collect_secrets(*item, false, file, documents);
  for (const auto* item : node["items"].items) collect_secrets(*item, kind == "SecretList", file, documents);
}

std::vector<Document> secrets_in(const SourceFile& file) {
  if (!file.problem.empty()) throw Error(fmt::format("{} cannot be read: {}", file.path, file.problem));
  manifest::Source source{.path = file.path};
  std::vector<Document> documents;
  try {
    manifest::decode(file.content, source);
    const auto tree = manifest::parse_yaml(source);
    for (const auto* node : tree.documents) collect_secrets(*node, false, file.path, documents);
  } catch (const manifest::Unreadable& fault) {
    throw Error(fmt::format("{}:{} cannot be read: {}", file.path, fault.position.line, fault.what()));
  }
  return documents;
}

Found value_in(const Document& document, const std::string& key) {
  if (document.encrypted) throw Error(document.place + " is encrypted with SOPS; decrypt it first");
  const auto& value = document.values.at(key);
  if (!value) throw Error(document.place + " has neither Base64 under data nor plain text under stringData");
  return {*value, document.place};
}

}  // namespace

std::optional<Found> Folder::find(const SecretRef& secret, const std::string& key,
                                  std::vector<std::string>& looked) {
  namespace fs = std::filesystem;
  const auto is_absent = [](const fs::path& path) {
    std::error_code ignored;
    return fs::status(path, ignored).type() == fs::file_type::not_found;
  };
  if (path_.empty() || is_absent(path_)) {
    looked.push_back(path_.empty() ? "no folder, as --secrets is not given"
                                   : path_.string() + " (it does not exist)");
    return std::nullopt;
  }
  if (std::error_code ignored; fs::is_directory(path_, ignored)) {
    const auto file = path_ / secret.name / key;
    if (!is_absent(file)) return Found{read_file(file, largest_source_file), file.string()};
    looked.push_back(file.string());
  }
  if (!read_) read_documents();
  auto remarks = unreadable_;
  auto found = find_in_documents(secret, key, remarks);
  looked.push_back("the Secret documents in " + path_.string() +
                   (remarks.empty() ? "" : " (" + list_some(remarks) + ")"));
  return found;
}

void Folder::read_documents() {
  for (const auto& file : manifest::read_path(path_)) {
    try {
      for (auto& document : secrets_in(file)) documents_.push_back(std::move(document));
    } catch (const Error& error) {
      unreadable_.emplace_back(error.what());
      log::warning(unreadable_.back());
    }
  }
  read_ = true;
}

std::optional<Found> Folder::find_in_documents(const SecretRef& secret, const std::string& key,
                                               std::vector<std::string>& remarks) const {
  std::vector<const Document*> fitting;
  for (const auto& document : documents_) {
    if (document.secret.name != secret.name) continue;
    if (!secret.ns.empty() && !document.secret.ns.empty() && document.secret.ns != secret.ns) {
      remarks.push_back(document.place + " is in another namespace");
    } else if (!document.values.contains(key)) {
      remarks.push_back(document.place + " lacks the key");
    } else {
      fitting.push_back(&document);
    }
  }
  const auto is_exact = [&](const Document* document) { return document->secret == secret; };
  if (std::ranges::any_of(fitting, is_exact)) std::erase_if(fitting, std::not_fn(is_exact));
  if (fitting.empty()) return std::nullopt;
  auto found = value_in(*fitting.front(), key);
  for (const auto* other : fitting) {
    if (value_in(*other, key).value != found.value)
      throw Error(fmt::format("{} and {} differ; keep one, or tell them apart by namespace", found.place,
                              other->place));
  }
  return found;
}

}  // namespace repool::secrets
