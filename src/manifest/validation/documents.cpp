#include "manifest/validation/documents.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <limits>

#include "manifest/yaml/encoding.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

struct Kind {
  std::string_view name;
  std::string_view api_version;
  std::vector<const YamlNode*> Documents::*list;
};
constexpr Kind manifest_kind{"InputManifest", "claudie.io/v1beta1", &Documents::manifests};
constexpr Kind policy_kind{"RolloutPolicy", "repool.dev/v1", &Documents::policies};
constexpr Kind risks_kind{"KnownRisks", "repool.dev/v1", &Documents::known_risks};
constexpr std::array our_kinds{
    manifest_kind, policy_kind, risks_kind,
    Kind{"TemplateGitReference", "claudie.io/v1beta1", &Documents::template_references}};

std::string_view group_of(std::string_view api_version) {
  constexpr std::size_t longest_group = 253;
  return api_version.substr(0, std::min(api_version.substr(0, longest_group).find('/'), longest_group));
}

bool is_in_group(std::string_view api_version, const Kind& kind) {
  const auto group = group_of(api_version);
  const auto ours = group_of(kind.api_version);
  // Such as repool.io, after claudie.io.
  return is_near(group, ours) || group.starts_with(ours.substr(0, ours.find('.') + 1));
}

bool has_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// The `data` of a Secret that is cut short may come without its `kind`.
bool may_hold_secret(std::string_view text) {
  constexpr std::array signs{"Secret", "stringData", "\ndata:", " data:", "\tdata:", "{data:", "\"data\""};
  return text.starts_with("data:") ||
         std::ranges::any_of(signs, [&](const char* sign) { return has_text(text, sign); });
}

// The kind of ours that this apiVersion and kind stand for, exactly or nearly.
const Kind* kind_meant(std::string_view api_version, std::string_view kind, bool has_manifest_sections) {
  const bool claudie = is_in_group(api_version, manifest_kind);
  const bool repool = is_in_group(api_version, policy_kind);
  const bool anothers = !claudie && !repool && has_text(group_of(api_version), ".");
  for (const auto& ours : our_kinds) {
    if (is_near(kind, ours.name) && (!anothers || kind == manifest_kind.name)) return &ours;
  }
  if (repool) return kind.starts_with('K') ? &risks_kind : &policy_kind;
  if (has_manifest_sections && (claudie || (kind.empty() && api_version.empty()))) return &manifest_kind;
  // What a cut leaves of the first two lines.
  for (const auto& ours : our_kinds) {
    if (claudie && ours.name.starts_with(kind)) return &ours;
    if (kind.empty() && !api_version.empty() && ours.api_version.starts_with(api_version)) return &ours;
  }
  return nullptr;
}

// Every `kind` counts: where a `---` is missing, ours may be the second.
const Kind* kind_meant(const YamlNode& document) {
  const auto& spec = document["spec"];
  const bool has_sections = spec["nodePools"].type == YamlNode::Type::Map ||
                            spec["kubernetes"]["clusters"].type == YamlNode::Type::List;
  std::string_view api_version = document["apiVersion"].text;
  for (const auto& entry : document.entries) {
    if (entry.key->text == "apiVersion") api_version = entry.value->text;
    if (!is_near(entry.key->text, "kind")) continue;
    if (const auto* meant = kind_meant(api_version, entry.value->text, has_sections)) return meant;
  }
  return document["kind"].text.empty() ? kind_meant(api_version, "", has_sections) : nullptr;
}

bool is_list_kind(std::string_view kind) {
  if (!kind.ends_with("List")) return false;
  kind.remove_suffix(4);
  return kind.empty() || std::ranges::find(our_kinds, kind, &Kind::name) != our_kinds.end();
}

// Sorts the documents of one parsed file.
class Sorter {
 public:
  Sorter(Source& source, Documents& documents, DiagnosticCollector& collector)
      : source_(source), documents_(documents), collector_(collector) {}

  // Whether any of them is ours.
  bool sort(const YamlFile& file) {
    std::vector<const YamlNode*> kindless;
    bool any = false;
    for (const auto* document : file.documents) {
      if (sort(*document)) {
        any = true;
      } else if (document->type != YamlNode::Type::Null && (*document)["kind"].text.empty()) {
        kindless.push_back(document);
      }
    }
    if (!any) return false;
    for (const auto* document : kindless) report_kindless(*document);
    return true;
  }

 private:
  bool sort(const YamlNode& document) {
    const auto& kind = document["kind"].text;
    const auto* meant = kind_meant(document);
    const bool is_list = is_list_kind(kind);
    if (meant && !is_list) {
      take(document, *meant);
      return true;
    }
    bool any = false;
    for (const auto* item : document.items) any = sort(*item) || any;
    for (const auto& entry : document.entries) {
      if (entry.key->text != "items") continue;
      for (const auto* item : entry.value->items) any = sort(*item) || any;
    }
    if (!any) {
      hide(document);
      if (kind == "Secret") outline_secret(document);
    } else if (document.type == YamlNode::Type::Map && !report_repeats(document) && !is_list) {
      refuse(document.position, "this document has items, but its kind is not List",
             "Add `kind: List`, or check whether the file was cut short.");
    }
    return any;
  }

  void take(const YamlNode& document, const Kind& meant) {
    const bool joined = std::ranges::any_of(document.entries, [](const YamlEntry& entry) {
      return entry.repeats && (entry.key->text == "kind" || entry.key->text == "apiVersion");
    });
    const bool has_data = std::ranges::any_of(document.entries, [](const YamlEntry& entry) {
      return entry.key->text == "data" || entry.key->text == "stringData";
    });
    if (has_data) hide(document);
    if (joined) {
      report_repeats(document);
      return;
    }
    const bool version_fits = expect(document, "apiVersion", meant.api_version);
    if (expect(document, "kind", meant.name) && version_fits) {
      report_repeats_within(document);
      (documents_.*meant.list).push_back(&document);
    }
  }

  bool expect(const YamlNode& document, std::string_view key, std::string_view wanted) {
    const auto& value = document[key];
    if (value.text == wanted) return true;
    if (value.text.empty()) {
      refuse(document.position, fmt::format("this document has no {}", key),
             fmt::format("Add `{}: {}`, or check whether the file was cut short.", key, wanted));
    } else {
      refuse(value.position, fmt::format("unknown {} {}", key, in_quotes(value.text)),
             fmt::format("Did you mean \"{}\"?", wanted));
    }
    return false;
  }

  bool report_repeats(const YamlNode& map) {
    bool any = false;
    for (const auto& entry : map.entries) {
      if (!entry.repeats) continue;
      any = true;
      const bool starts_document = entry.key->text == "apiVersion" || entry.key->text == "kind";
      refuse(entry.key->position,
             fmt::format("key {} is repeated: it is on line {} and on line {}", in_quotes(entry.key->text),
                         entry.repeats->position.line, entry.key->position.line),
             starts_document ? "Put a line `---` between two documents."
                             : "Keep one of them. If a new list item starts here, put `- ` before it.");
    }
    return any;
  }

  void report_repeats_within(const YamlNode& node) {
    report_repeats(node);
    for (const auto* item : node.items) report_repeats_within(*item);
    for (const auto& entry : node.entries) report_repeats_within(*entry.value);
  }

  // A stray `---` or a cut leaves a piece of one of our documents as a document of its own.
  void report_kindless(const YamlNode& document) {
    constexpr std::array our_keys{"apiVersion", "metadata",      "spec",       "providers",
                                  "nodePools",  "loadBalancers", "kubernetes", "risks"};
    const auto offset = document.position.offset;
    const auto& first = document.entries.empty() ? document.text : document.entries.front().key->text;
    const bool indented = offset > 0 && source_.text[offset - 1] == ' ';
    const bool piece =
        indented || (!first.empty() && std::ranges::any_of(our_keys, [&](std::string_view key) {
          return key.starts_with(first);
        }));
    collector_.add(piece ? Diagnostic::Error : Diagnostic::Warning, document.position,
                   piece ? "this looks like a piece of a document: it has no kind"
                         : "this document has no kind, and is skipped",
                   "Check for a stray `---` before it, and whether the file was cut short.");
  }

  void outline_secret(const YamlNode& secret) {
    SecretOutline outline{secret["metadata"]["name"].text, secret["metadata"]["namespace"].text};
    for (const auto* section : {"data", "stringData"}) {
      for (const auto& entry : secret[section].entries) outline.keys.insert(entry.key->text);
    }
    documents_.secrets.push_back(std::move(outline));
  }

  void hide(const YamlNode& document) {
    if (document.type == YamlNode::Type::Null) return;
    source_.hidden_lines.emplace_back(document.position.line, document.last_line);
  }

  void refuse(const Position& where, std::string message, std::string hint) {
    documents_.complete = false;
    collector_.error(where, std::move(message), std::move(hint));
  }

  Source& source_;
  Documents& documents_;
  DiagnosticCollector& collector_;
};

// The names that `init` and the manual give to our files.
bool has_name_of_ours(const std::string& path) {
  constexpr std::array stems{"cluster", "manifest", "inputmanifest", "policy", "rolloutpolicy", "knownrisks"};
  auto stem = lower_case(std::filesystem::path(path).stem().string());
  std::erase_if(stem, [](char letter) { return letter == '-' || letter == '_'; });
  return std::ranges::count(stems, stem) > 0;
}

void report_no_content(const Position& file, const std::string& message, Documents& documents,
                       DiagnosticCollector& collector) {
  documents.complete = false;
  collector.error(file, message, "It could hold a manifest. Fix it, or give a path that leaves it out.");
}

void warn_unparsable(const Position& where, const std::string& message, DiagnosticCollector& collector) {
  collector.warn(where, "file skipped: " + message,
                 "It mentions no InputManifest or RolloutPolicy. To leave it out, give a narrower path.");
}

void note_no_content(const SourceFile& file, const Source& source, Documents& documents,
                     DiagnosticCollector& collector) {
  const auto too_large = fmt::format("it is larger than the limit of {} MiB", largest_source_file >> 20U);
  auto message = "cannot read this file: " + (file.problem.empty() ? too_large : file.problem);
  if (!file.seems_foreign || has_name_of_ours(file.path))
    return report_no_content({&source}, message, documents, collector);
  documents.skipped.push_back({SkippedFile::Cause::NoContent, {&source}, std::move(message)});
}

void note_unparsable(const Unreadable& fault, Source& source, Documents& documents,
                     DiagnosticCollector& collector) {
  const bool ours = mentions_our_kinds(source.text);
  if (!ours || may_hold_secret(source.text)) source.hidden_lines = {{1, std::numeric_limits<int>::max()}};
  if (ours) {
    documents.complete = false;
    collector.error(fault.position, fault.what(), fault.hint);
    if (!has_text(source.text, policy_kind.name) && !has_text(source.text, policy_kind.api_version))
      documents.damaged_without_policy.insert(source.path);
    return;
  }
  documents.skipped.push_back({SkippedFile::Cause::Unparsable, fault.position, fault.what()});
  const bool is_template = has_text(source.text, "{{");
  if (has_name_of_ours(source.path) && !is_template) warn_unparsable(fault.position, fault.what(), collector);
}

// A file from which our document was taken on purpose is deleted, or still has somebody else's.
bool has_any_kind(const YamlFile& file) {
  return std::ranges::any_of(file.documents,
                             [](const YamlNode* document) { return !(*document)["kind"].text.empty(); });
}

}  // namespace

void collect_documents(const SourceFile& file, Documents& documents, DiagnosticCollector& collector) {
  auto& source = documents.sources.emplace_back(Source{.path = file.path});
  if (!file.problem.empty() || file.content.size() > largest_source_file)
    return note_no_content(file, source, documents, collector);
  try {
    decode(file.content, source);
    const auto& tree = documents.trees.emplace_back(parse_yaml(source));
    if (Sorter(source, documents, collector).sort(tree)) return;
    if (!has_any_kind(tree)) {
      documents.skipped.push_back(
          {SkippedFile::Cause::NoDocument, {&source}, "this file is empty, or has no document with a kind"});
    }
    documents.trees.pop_back();
    std::string().swap(source.text);
  } catch (const Unreadable& fault) {
    note_unparsable(fault, source, documents, collector);
  }
}

void report_skipped(Documents& documents, DiagnosticCollector& collector) {
  for (const auto& [cause, where, message] : documents.skipped) {
    if (cause == SkippedFile::Cause::NoContent) report_no_content(where, message, documents, collector);
    if (cause == SkippedFile::Cause::Unparsable) warn_unparsable(where, message, collector);
  }
}

}  // namespace repool::manifest
