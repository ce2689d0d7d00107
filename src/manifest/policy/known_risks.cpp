#include "manifest/policy/known_risks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "manifest/policy/named_files.hpp"
#include "manifest/policy/risk_names.hpp"
#include "manifest/policy/version_range.hpp"
#include "manifest/validation/credentials.hpp"
#include "manifest/validation/names.hpp"
#include "manifest/validation/schema.hpp"
#include "manifest/yaml/encoding.hpp"
#include "manifest/yaml/limits.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"
#include "model/url.hpp"

namespace repool::manifest {
namespace {

// On one line, however the file wraps it.
std::string read_risk_text(const Field& field, DiagnosticCollector& collector) {
  auto text = field.text;
  std::ranges::replace_if(text, is_control, ' ');
  text = join(split(text, ' '), " ");
  if (text.size() > limits::risk_text) {
    collector.error(field.position, fmt::format("{} is longer than {} bytes", field.path, limits::risk_text),
                    "Shorten it, and give a url for the rest.");
  }
  return text;
}

std::string read_risk_url(const Field& field, DiagnosticCollector& collector) {
  const auto& url = field.text;
  if (url.empty()) return "";
  if (has_login(url)) {
    collector.hide(field.position, field.position.line);
    collector.error(field.position, field.path + " holds a login, which would be shown in plans",
                    "Take it out, and revoke it if it was pushed.");
  } else if (!UrlParts(url).is_web() || url.ends_with("://") || url.find(' ') != std::string::npos) {
    collector.error(field.position, field.path + " is not an http or https address",
                    "Write it in full, as in https://example.com/notes, with %20 for a space.");
  }
  return url;
}

KnownRisk read_known_risk(const Field& entry, Claims& names, DiagnosticCollector& collector) {
  const auto& name = entry["name"];
  if (is_own_risk(name.text)) {
    collector.error(name.position,
                    fmt::format("{} is the name of one of repool's own risks", in_quotes(name.text)),
                    "Choose another, so that acceptRisks can tell them apart.");
  } else if (name) {
    names.claim(name.text, name.position, "the risk name " + in_quotes(name.text),
                "Give each risk a name of its own.", collector);
  }
  KnownRisk risk{.name = name.text,
                 .severity = entry["severity"].text == "warning" ? Severity::Warning : Severity::Blocker,
                 .to = read_version_range(entry["to"], collector),
                 .from = read_version_range(entry["from"], collector),
                 .message = read_risk_text(entry["message"], collector),
                 .remedy = read_risk_text(entry["remedy"], collector),
                 .url = read_risk_url(entry["url"], collector)};
  if (entry["message"] && risk.message.empty())
    collector.error(entry["message"].position, entry["message"].path + " is empty", "Say what goes wrong.");
  if (risk.from.lowest && risk.to.below && *risk.from.lowest >= *risk.to.below) {
    collector.error(
        entry["from"].position, entry["from"].path + " is above all of `to`, so no upgrade has this risk",
        "`from` is the version that runs, and `to` the one to go to. Check whether they are swapped.");
  }
  return risk;
}

std::filesystem::path plain_path(const std::string& path) {
  return std::filesystem::path(path).lexically_normal();
}

}  // namespace

KnownRiskList read_known_risks(const std::vector<const YamlNode*>& documents,
                               DiagnosticCollector& collector) {
  std::vector<KnownRisk> risks;
  Claims names;
  bool all_named = true;
  for (const auto* node : documents) {
    const auto document = check_schema(*node, SchemaName::KnownRisks, collector);
    all_named = all_named && document["risks"];
    for (const auto& entry : document["risks"].children) {
      all_named = all_named && entry["name"];
      if (entry) risks.push_back(read_known_risk(entry, names, collector));
    }
  }
  std::ranges::sort(risks, {}, &KnownRisk::name);
  return all_named ? KnownRiskList(std::move(risks)) : std::nullopt;
}

KnownRiskList KnownRiskFiles::read(const Field& field, DiagnosticCollector& collector) {
  if (field.absent()) return std::vector<KnownRisk>();
  auto file =
      read_named_path(field, Named::File, read_named_, "known-risks.yaml or ../risks.yaml", collector);
  if (!file) {
    all_found_ = false;
    return std::nullopt;
  }
  // Under the name that it has among the inputs, a fault that both readings find is reported once.
  for (const auto& input : inputs_) {
    if (input.content == file->content && plain_path(input.path) == plain_path(file->path))
      file->path = input.path;
  }
  if (!by_path_.contains(file->path)) by_path_[file->path] = parse(*file, field, collector);
  return by_path_.at(file->path);
}

KnownRiskList KnownRiskFiles::parse(const SourceFile& file, const Field& field,
                                    DiagnosticCollector& collector) {
  auto& documents = parsed_.emplace_back();
  collect_documents(file, documents, collector);
  if (documents.complete && documents.known_risks.empty()) {
    collector.error(
        field.position,
        fmt::format("{} names {}, which {}", field.path, in_quotes(field.text),
                    trim(file.content).empty() ? "is empty" : "holds no KnownRisks document"),
        "It needs `apiVersion: repool.dev/v1`, `kind: KnownRisks` and `risks`, which may be []. Check "
        "whether it was cut short.");
    return std::nullopt;
  }
  auto risks = read_known_risks(documents.known_risks, collector);
  return documents.complete ? risks : std::nullopt;
}

void KnownRiskFiles::check_unnamed(const Documents& documents, DiagnosticCollector& collector) const {
  // By content, since links may give one file several paths.
  const auto is_named = [&](const Source& source) {
    return std::ranges::any_of(parsed_, [&](const Documents& named) {
      return !named.sources.empty() && named.sources.front().text == source.text;
    });
  };
  for (const auto* node : documents.known_risks) {
    if (is_named(*node->position.source)) continue;
    read_known_risks({node}, collector);
    if (!all_found_ || !documents.complete || documents.manifests.empty()) continue;
    collector.warn(node->position, "no policy here names this file, so its risks are not checked for",
                   "Give its path as spec.knownRisks in a RolloutPolicy.");
  }
}

}  // namespace repool::manifest
