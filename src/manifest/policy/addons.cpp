#include "manifest/policy/addons.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>

#include "embedded/network_policies.hpp"
#include "manifest/policy/addon_objects.hpp"
#include "manifest/policy/named_files.hpp"
#include "manifest/validation/credentials.hpp"
#include "manifest/validation/free_form.hpp"
#include "manifest/validation/names.hpp"
#include "model/error.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"
#include "model/url.hpp"

namespace repool::manifest {
namespace {

// Stored in clusters: if it changes for the same input, every add-on is applied again.
std::string addon_digest(const std::string& ns, const AddonContent& content) {
  std::string parts = sha256(ns);
  for (const auto& object : content.objects) parts += sha256(object);
  if (const auto& helm = content.helm) {
    parts += "helm" + sha256(helm->chart) + sha256(helm->repository) + sha256(helm->version);
    for (const auto& [path, text] : helm->files) parts += sha256(path) + sha256(text);
    parts += "values";
    for (const auto& values : helm->values) parts += sha256(values);
  }
  return sha256(parts).substr(0, 16);
}

void set_content(Addon& addon, AddonContent content) {
  addon.digest = addon_digest(addon.ns, content);
  addon.content = std::make_shared<const AddonContent>(std::move(content));
}

bool is_manifest_file(const std::filesystem::path& path) {
  return is_source_file_name(path.filename().string()) &&
         std::ranges::none_of(path, [](const auto& part) { return is_hidden_name(part.string()); });
}

class AddonReader {
 public:
  AddonReader(const NamedFileReader& read_named, DiagnosticCollector& collector)
      : read_named_(read_named), collector_(collector) {}

  Addon read(const Field& entry, const YamlNode& source) {
    Addon addon{.name = entry["name"].text, .before_nodes = entry["beforeNodes"].flag};
    if (entry["namespace"]) addon.ns = entry["namespace"].text;
    if (entry["timeout"]) addon.timeout = read_timeout(entry["timeout"]);
    check_name(entry["name"]);
    if (entry["helm"].absent() == entry["manifests"].absent()) {
      collector_.error(entry.position, entry.path + " needs either helm or manifests",
                       "Give exactly one. For a chart and objects, list two add-ons.");
    }
    AddonContent content;
    if (const auto& helm = entry["helm"]) {
      content.helm = read_helm(helm, source["helm"]["values"]);
      addon.summary = trim(fmt::format("chart {} {}", helm["chart"].text, helm["version"].text));
    } else {
      content.objects = read_manifests(entry["manifests"]);
      addon.summary = counted(content.objects.size(), "object");
    }
    set_content(addon, std::move(content));
    return addon;
  }

 private:
  void check_name(const Field& name) {
    if (name.text == network_policy_addon) {
      collector_.error(name.position, in_quotes(name.text) + " is the name of repool's own add-on",
                       "Choose another.");
    } else if (name) {
      names_.claim(name.text, name.position, "the add-on name " + in_quotes(name.text),
                   "Give each add-on a name of its own.", collector_);
    }
  }

  Duration read_timeout(const Field& field) {
    const auto timeout = parse_duration(field.text).value_or(0s);
    if (timeout < 1s || timeout > 30min) {
      collector_.error(field.position, field.path + " must be from 1s to 30m",
                       "No node is repaired while an add-on is waited for, so keep it short.");
    }
    return timeout;
  }

  // At the policy's field, so that no line of the file is shown, and the error is its clusters' alone.
  void report_in_file(const Field& field, const Error& error) {
    collector_.error(field.position, fmt::format("{}: {}", field.path, error.what()), "Fix that file.");
  }

  std::vector<std::string> read_manifests(const Field& list) {
    AddonObjects objects;
    for (const auto& field : list.children) {
      auto named =
          read_named_path(field, Named::FileOrFolder, read_named_, "addons/storage.yaml", collector_);
      if (!named) continue;
      try {
        const auto before = objects.size();
        if (named->folder_files.empty()) objects.read({.path = field.text, .content = named->content});
        for (auto& file : named->folder_files) {
          if (!is_manifest_file(file.path)) continue;
          file.path = (std::filesystem::path(field.text) / file.path).string();
          objects.read(file);
        }
        if (objects.size() == before) throw Error(field.text + " holds no Kubernetes object");
      } catch (const Error& error) {
        report_in_file(field, error);
      }
    }
    return objects.in_order();
  }

  HelmChart read_helm(const Field& field, const YamlNode& values) {
    HelmChart helm;
    if (const auto& chart = field["chart"]; chart.text.starts_with("./") || chart.text.starts_with("../")) {
      helm.files = read_local_chart(field);
    } else if (chart) {
      check_remote_chart(field);
      helm = {.chart = chart.text, .repository = field["repository"].text, .version = field["version"].text};
    }
    for (const auto& name : field["valuesFiles"].children) {
      const auto file = read_named_path(name, Named::File, read_named_, "addons/values.yaml", collector_);
      try {
        if (file) helm.values.push_back(read_values_file({.path = name.text, .content = file->content}));
      } catch (const Error& error) {
        report_in_file(name, error);
      }
    }
    if (field["values"] && !values.entries.empty())
      helm.values.push_back(compact_json(read_free_form(values, field["values"].path, collector_)));
    return helm;
  }

  StringMap read_local_chart(const Field& helm) {
    for (const auto* key : {"repository", "version"}) {
      if (!helm[key]) continue;
      collector_.error(helm[key].position, helm[key].path + " does not go with a chart in this repository",
                       "Take it out: the commit says what the chart is.");
    }
    const auto& chart = helm["chart"];
    auto folder = read_named_path(chart, Named::FileOrFolder, read_named_, "./charts/app", collector_);
    if (!folder) return {};
    StringMap files;
    for (auto& file : folder->folder_files) {
      if (!file.problem.empty()) report_in_file(chart, Error(file.path + ": " + file.problem));
      files[file.path] = std::move(file.content);
    }
    if (!files.contains("Chart.yaml")) {
      collector_.error(
          chart.position,
          fmt::format("{} names {}, which is no folder with a Chart.yaml", chart.path, in_quotes(chart.text)),
          "Name the chart's own folder. Unpack a packaged chart first.");
    }
    return files;
  }

  void check_remote_chart(const Field& helm) {
    const auto& chart = helm["chart"];
    const auto& repository = helm["repository"];
    for (const auto* field : {&chart, &repository}) {
      if (!has_login(field->text)) continue;
      collector_.hide(field->position, field->position.line);
      return collector_.error(field->position, field->path + " holds a login, which would be shown in plans",
                              "Take it out, and revoke it if it was pushed. Use `helm registry login`.");
    }
    const bool is_oci = chart.text.starts_with("oci://");
    if (is_oci ? !repository.absent() : repository.absent() || chart.text.find('/') != std::string::npos) {
      collector_.error(chart.position, chart.path + " does not say where the chart is",
                       "Give a bare name with a repository, an oci:// reference with none, or a folder that "
                       "begins with ./");
    } else if (repository && !UrlParts(repository.text).is_web()) {
      collector_.error(repository.position, repository.path + " is not an http or https address",
                       "Write it in full. For a registry, put the whole oci:// reference in chart.");
    }
    if (helm["version"].absent()) {
      collector_.error(helm.position, helm.path + " has no version",
                       "Give the chart's exact version, so that the commit says what is installed.");
    }
  }

  const NamedFileReader& read_named_;
  DiagnosticCollector& collector_;
  Claims names_;
};

}  // namespace

std::vector<Addon> read_addons(const Field& spec, const YamlNode& source, const Settings& settings,
                               const NamedFileReader& read_named, DiagnosticCollector& collector) {
  std::vector<Addon> addons;
  AddonReader reader(read_named, collector);
  const auto& entries = spec["addons"].children;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (!entries[index]) continue;
    auto addon = reader.read(entries[index], *source["addons"].items.at(index));
    if (addon.before_nodes && !addons.empty() && !addons.back().before_nodes) {
      collector.error(entries[index].position,
                      entries[index].path + " has beforeNodes, but follows one that has not",
                      "List it first, or it would wait for an add-on that waits for the nodes.");
    }
    addons.push_back(std::move(addon));
  }
  const auto& enforce = spec["enforceNetworkPolicies"];
  if (enforce.flag && !settings.network.routed) {
    collector.error(enforce.position, "enforceNetworkPolicies needs podNetwork: Mesh",
                    "Take it out: with podNetwork: None, your CNI enforces them.");
  } else if (settings.network.routed && (!enforce || enforce.flag)) {
    addons.insert(addons.begin(), network_policy_agent_from(settings.image_repository));
  }
  return addons;
}

Addon network_policy_agent_from(const std::string& image_repository) {
  static const auto objects = [] {
    AddonObjects read;
    read.read({.path = network_policy_addon, .content = std::string(embedded::network_policies)});
    auto labelled = read.in_order();
    for (auto& text : labelled) {
      auto object = nlohmann::json::parse(text);
      object["metadata"]["labels"][addon_label] = network_policy_addon;
      text = compact_json(object);
    }
    return labelled;
  }();
  AddonContent content{.objects = objects};
  const auto registry = image_repository.empty() ? "registry.k8s.io" : image_repository;
  for (auto& text : content.objects) text = replace_all(text, "{imageRepository}", registry);
  Addon addon{.name = network_policy_addon,
              .ns = "kube-system",
              .before_nodes = true,
              .summary = network_policy_agent};
  set_content(addon, std::move(content));
  return addon;
}

}  // namespace repool::manifest
