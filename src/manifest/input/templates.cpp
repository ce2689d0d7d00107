#include "manifest/input/templates.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/spelling.hpp"
#include "model/text.hpp"
#include "model/url.hpp"
#include "model/version.hpp"

namespace repool::manifest {
namespace {

constexpr std::string_view stock_repository = "github.com/berops/claudie-config";
// Claudie installs this reference, and uses it for a provider that names none.
constexpr const char* default_reference = "claudie-default-templates";

// "host/path". A login in the URL is dropped, which also keeps it out of plans and the status.
std::string canonical_repository(std::string_view url) {
  url = UrlParts(trim(url)).rest;
  if (const auto login = url.rfind('@'); login != std::string_view::npos) url.remove_prefix(login + 1);
  while (url.ends_with('/')) url.remove_suffix(1);
  if (url.ends_with(".git")) url.remove_suffix(4);
  auto repository = lower_case(url);
  // As in git@host:path. A port is followed by a slash.
  const auto colon = repository.find(':');
  if (colon < repository.find('/') && !parse_count(split(repository.substr(colon), '/').front().substr(1))) {
    repository[colon] = '/';
  }
  return repository;
}

// These spellings stay in the revision, since spec hashes are made of it.
bool is_stock(std::string_view repository) {
  if (repository.starts_with("www.") || repository.starts_with("ssh.")) repository.remove_prefix(4);
  if (repository.ends_with(".git")) repository.remove_suffix(4);
  auto parts = split(repository, '/');
  for (const std::string_view port : {":22", ":80", ":443"}) {
    if (!parts.empty() && parts[0].ends_with(port)) parts[0].resize(parts[0].size() - port.size());
  }
  return join(parts, "/") == stock_repository;
}

Templates canonical_templates(std::string_view url, std::string_view name) {
  name = trim(name);
  for (const std::string_view prefix : {"refs/tags/", "refs/heads/"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  std::string revision(name);
  if (!name.starts_with('v') && parse_version(name)) revision.insert(0, "v");
  if (name.size() == 40 && name.find_first_not_of("0123456789ABCDEFabcdef") == std::string_view::npos) {
    revision = lower_case(name);
  }
  auto repository = canonical_repository(url);
  if (repository == stock_repository) return {revision};
  return {revision.empty() ? repository : fmt::format("{}@{}", repository, revision),
          is_stock(repository) ? "" : repository};
}

}  // namespace

void TemplateReferences::add(const Field& document, DiagnosticCollector& collector) {
  const auto& name = document["metadata"]["name"];
  if (!name) return;
  const auto& spec = document["spec"];
  Reference added{document["metadata"]["namespace"].text,
                  canonical_templates(spec["endpoint"]["url"].text, spec["commit"].text), name.position};
  auto& namesakes = by_name_[name.text];
  const auto duplicate = std::ranges::find(namesakes, added.name_space, &Reference::name_space);
  if (duplicate == namesakes.end()) {
    namesakes.push_back(std::move(added));
  } else if (duplicate->templates.revision != added.templates.revision) {
    collector.error(name.position,
                    fmt::format("TemplateGitReference {} is also on {}, with another revision",
                                in_quotes(name.text), describe(duplicate->position, name.position)),
                    "Keep one of them, or give each a name of its own.");
  }
}

Templates TemplateReferences::of(const Field& provider, const std::string& manifest_namespace,
                                 DiagnosticCollector& collector) const {
  const auto& given = provider["templatesRef"]["name"];
  if (const auto& templates = provider["templates"]) {
    if (!given.text.empty()) {
      collector.error(templates.key_position, provider.path + " has both templates and templatesRef",
                      "Keep templatesRef.");
    }
    return canonical_templates(templates["repository"].text, templates["tag"].text);
  }

  auto name = given.text.empty() ? default_reference : given.text;
  const auto& name_space = provider["templatesRef"]["namespace"].text;
  std::vector<const Reference*> candidates;
  if (const auto namesakes = by_name_.find(name); namesakes != by_name_.end()) {
    for (const auto& reference : namesakes->second) {
      if (reference.name_space == (name_space.empty() ? manifest_namespace : name_space))
        return reference.templates;
      // Files often leave the namespace to kubectl or kustomize.
      if (name_space.empty() || reference.name_space.empty()) candidates.push_back(&reference);
    }
  }
  if (std::ranges::any_of(candidates, [&](const auto* each) {
        return each->templates.revision != candidates[0]->templates.revision;
      })) {
    collector.error(provider.position,
                    fmt::format("several namespaces have a TemplateGitReference {}", in_quotes(name)),
                    "Say which is meant with templatesRef.namespace.");
  }
  if (!candidates.empty()) return candidates.front()->templates;
  if (name == default_reference) return {};

  const auto meant =
      std::ranges::find_if(by_name_, [&](const auto& entry) { return is_near(name, entry.first); });
  std::string hint =
      "Its name stands for the revision, so adding the document later counts as a new revision.";
  if (meant != by_name_.end()) {
    hint.insert(0, fmt::format("Did you mean {}, on {}? ", in_quotes(meant->first),
                               describe(meant->second.front().position, given.position)));
  }
  collector.warn(given.position,
                 fmt::format("TemplateGitReference {} is not among the files", in_quotes(name)),
                 std::move(hint));
  return {name};
}

}  // namespace repool::manifest
