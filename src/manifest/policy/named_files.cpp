#include "manifest/policy/named_files.hpp"

#include <fmt/format.h>

#include "model/spelling.hpp"
#include "model/url.hpp"

namespace repool::manifest {
namespace {

// Empty if there is nothing wrong with how it is written.
std::string_view fault_of_file_name(std::string_view name) {
  if (UrlParts(name).scheme) return "is a URL, and nothing is downloaded";
  if (name.starts_with('/') || name.starts_with('~') || name.substr(1).starts_with(":/") ||
      name.substr(1).starts_with(":\\")) {
    return "is an absolute path";
  }
  return name.find('\\') == std::string_view::npos ? "" : "has a backslash";
}

}  // namespace

std::optional<SourceFile> read_named_path(const Field& field, Named kind, const NamedFileReader& read_named,
                                          const std::string& example, DiagnosticCollector& collector) {
  if (!field) return std::nullopt;
  const auto hint =
      fmt::format("Name a file of this repository, from the policy's own folder, as in {}.", example);
  if (const auto fault = fault_of_file_name(field.text); !fault.empty()) {
    collector.error(field.position, fmt::format("{} {}", field.path, fault), hint);
    return std::nullopt;
  }
  auto file = read_named ? read_named(field.position.source->path, field.text)
                         : SourceFile{.problem = "the policy came from no folder"};
  if (file.problem.empty() || (kind == Named::FileOrFolder && !file.folder_files.empty())) return file;
  collector.error(
      field.position,
      fmt::format("{} names {}, which cannot be read: {}", field.path, in_quotes(field.text), file.problem),
      hint);
  return std::nullopt;
}

}  // namespace repool::manifest
