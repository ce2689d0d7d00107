// A field of Kubernetes objects of any kind, or a patch to one.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "kube/client/api_status.hpp"
#include "kube/client/discovery.hpp"
#include "kube/gates/call.hpp"
#include "kube/gates/field.hpp"
#include "kube/objects/fields.hpp"
#include "model/error.hpp"

namespace repool::kube {
namespace {

// The objects of one kind, in one namespace if the kind has them.
struct Collection {
  std::string resource;  // "volumes"
  std::string ns;
  std::string path;
};

// Asked again each time, since a kind may come or go while a gate waits.
Collection discover_collection(const ObjectCall& call, const CallContext& context) {
  const auto kinds = discover_kinds(context.client, call.api_version, context.stop);
  if (!kinds) throw Error("the cluster does not serve " + call.api_version);
  const auto served = std::ranges::find(*kinds, call.kind, &ServedKind::kind);
  if (served == kinds->end())
    throw Error(fmt::format("the cluster has no kind {} in {}", call.kind, call.api_version));
  Collection collection{.resource = served->resource};
  if (served->namespaced)
    collection.ns = call.ns.empty() ? context.pod.ns : fill_placeholders(call.ns, context.values);
  if (served->namespaced && collection.ns.empty())
    throw Error(fmt::format("a {} is in a namespace, and none is given", call.kind));
  collection.path = served->collection_path(collection.ns);
  return collection;
}

void require_sound(const ObjectCall& call) {
  if (call.api_version == "v1" && call.kind == "Secret" && (call.field || call.where)) {
    throw Error("a Secret's fields are not tested, since answers are committed to Git");
  }
  if (!call.name.empty() && !call.label_selector.empty())
    throw Error("give a name or a labelSelector, not both");
  if (call.patch.empty()) return;
  if (call.name.empty() || call.where) throw Error("a patch needs a name, and takes no where");
  if (!parse_or_null(call.patch).is_object()) throw Error("the patch is not a JSON object");
}

class ObjectSurvey {
 public:
  ObjectSurvey(const ObjectCall& call, const CallContext& context)
      : call_(call),
        asking_(context),
        name_(fill_placeholders(call.name, context.values)),
        selector_(fill_placeholders(call.label_selector, context.values)) {
    if (call.where) where_.emplace(*call.where, context.values);
    if (call.field) field_.emplace(*call.field, context.values);
    collection_ = discover_collection(call, context);
  }

  GateAnswer run() {
    name_.empty() ? visit_all() : visit_named();
    if (verdicts_.empty()) return yes_or_no(call_.may_be_none, none_text());
    std::vector<std::string> texts;
    for (const auto& [name, verdict] : verdicts_) {
      if (!verdict.holds) texts.push_back(title(name) + ": " + verdict.text);
    }
    const bool all_hold = texts.empty();
    const auto& [first_name, first] = *verdicts_.begin();
    auto text = all_hold ? title(first_name) + ": " + first.text : texts.front();
    const auto more = (all_hold ? verdicts_.size() : texts.size()) - 1;
    if (more > 0) text += fmt::format(", and {} more", more);
    return yes_or_no(all_hold, text);
  }

 private:
  std::string title(const std::string& name) const {
    return fmt::format("{} {}{}{}", call_.kind, collection_.ns, collection_.ns.empty() ? "" : "/", name);
  }

  std::string none_text() const {
    if (!name_.empty()) return title(name_) + (passed_over_ ? " does not meet `where`" : " does not exist");
    auto text = "no " + call_.kind;
    if (!collection_.ns.empty()) text += " in " + collection_.ns;
    if (!selector_.empty()) text += " with " + selector_;
    return text + (passed_over_ ? " meets `where`" : " exists");
  }

  void visit(const nlohmann::json& object) {
    const auto name = text_at(object, {"metadata", "name"});
    if (name.empty()) throw Error(fmt::format("the server's answer is not a {}", call_.kind));
    if (where_ && !where_->test(object).holds) {
      passed_over_ = true;
    } else if (field_) {
      verdicts_[name] = field_->test(object);
    } else {
      verdicts_[name] = {.holds = true, .text = call_.patch.empty() ? "exists" : "patched"};
    }
  }

  void visit_all() {
    asking_.client.list(
        selector_.empty() ? collection_.path : with_query(collection_.path, "labelSelector", selector_),
        [this](const nlohmann::json& object) { visit(object); },
        {.on_restart = [this] { verdicts_.clear(); }, .stop = asking_.stop});
  }

  void visit_named() {
    Call call{.path = collection_.path + "/" + path_segment(name_), .stop = asking_.stop};
    if (!call_.patch.empty()) {
      call.method = "PATCH";
      // Else the server would drop a misspelt field, and say yes.
      call.path += "?fieldValidation=Strict";
      call.body = fill_placeholders(call_.patch, asking_.values);
      call.content_type = "application/merge-patch+json";
    }
    const auto response = asking_.client.send(call);
    if (response.status == 404 && says_not_found(status_of(response), collection_.resource, name_)) return;
    visit(asking_.client.body_of(call, response));
  }

  const ObjectCall& call_;
  const CallContext& asking_;
  std::string name_;
  std::string selector_;
  std::optional<FieldTester> where_;
  std::optional<FieldTester> field_;
  Collection collection_;
  std::map<std::string, FieldVerdict> verdicts_;  // By name.
  bool passed_over_ = false;
};

}  // namespace

GateAnswer ask(const ObjectCall& call, const CallContext& context) {
  require_sound(call);
  return ObjectSurvey(call, context).run();
}

}  // namespace repool::kube
