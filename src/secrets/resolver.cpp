#include "secrets/resolver.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/error.hpp"
#include "model/provider_types.hpp"
#include "model/text.hpp"
#include "secrets/age.hpp"
#include "secrets/key_text.hpp"
#include "support/log.hpp"
#include "support/strings.hpp"
#include "support/system.hpp"

namespace repool::secrets {
namespace {

constexpr const char* private_key_name = "privatekey";

bool is_plain_name(const std::string& name) {
  return !name.empty() && !name.starts_with('.') && is_made_of(name, "-._");
}

// Line by line too, since programs quote single lines of what they cannot read. The lines of a key
// within JSON count as well.
void hide_from_log(std::string_view value) {
  constexpr std::size_t telling_length = 16;
  log::add_secret(trim(value));
  for (const auto& line : split(std::string(value) + '\n' + with_line_breaks(std::string(value)), '\n')) {
    const auto text = trim(line);
    if (text.size() >= telling_length && !text.starts_with("-----")) log::add_secret(text);
  }
}

std::string subject_of(const SecretRef& secret, const std::string& key) {
  return fmt::format("key {} of secret {}", key, to_string(secret));
}

std::string unusable(const SecretRef& secret, const std::string& key, const Found& found,
                     std::string_view fault) {
  return fmt::format("{} cannot be used: {} {}", subject_of(secret, key), found.place, fault);
}

// Each once, where it first comes.
std::vector<std::string> distinct_places(const std::vector<std::string>& looked) {
  std::vector<std::string> places;
  for (const auto& place : looked) {
    if (std::ranges::find(places, place) == places.end()) places.push_back(place);
  }
  return places;
}

}  // namespace

std::string to_string(const SecretRef& secret) {
  return secret.ns.empty() ? secret.name : secret.ns + "/" + secret.name;
}

std::string read_private_key(const std::filesystem::path& file) {
  // The mistake that would put the key itself into the messages below.
  const auto name = file.string();
  if (name.find("PRIVATE KEY-----") != std::string::npos || name.find('\n') != std::string::npos ||
      name.starts_with("LS0tLS1CRUdJTi"))
    throw Error("--ssh-key takes the name of a file, not the key itself");
  constexpr std::size_t largest_key_file = std::size_t{1024} * 1024;
  const auto bytes = read_file(file, largest_key_file);
  try {
    auto key = tidy_private_key(bytes);
    hide_from_log(key);
    return key;
  } catch (const Error& error) {
    throw Error(fmt::format("--ssh-key cannot be used: {} {}", printable(name), error.what()));
  }
}

void Resolver::use(Committed commit) {
  const std::lock_guard lock(mutex_);
  commit_ = std::move(commit);
  found_.clear();
}

std::string Resolver::value(const SecretRef& secret, const std::string& key) {
  return find(secret, key).value;
}

std::string Resolver::private_key(const SecretRef& secret) {
  const auto found = find(secret, private_key_name);
  try {
    auto key = tidy_private_key(found.value);
    hide_from_log(key);
    return key;
  } catch (const Error& error) {
    throw Error(unusable(secret, private_key_name, found, error.what()));
  }
}

StringMap Resolver::credentials(const CloudProvider& provider) {
  const auto* type = find_provider_type(provider.type);
  if (type == nullptr)
    throw Error(fmt::format("the provider type {} is not known", printable(provider.type)));
  StringMap values;
  const auto take = [&](const std::string& key, const Found& found) {
    try {
      hide_from_log(values[key] = tidy_credential(found.value, key == type->long_key));
    } catch (const Error& error) {
      throw Error(unusable(provider.secret, key, found, error.what()));
    }
  };
  std::vector<std::string> missing;
  std::vector<std::string> looked_in_vain;
  for (const auto& key : split(type->secret_keys, ' ')) {
    std::vector<std::string> looked;
    if (const auto found = look_up(provider.secret, key, looked)) {
      take(key, *found);
    } else {
      missing.push_back(key);
      looked_in_vain.insert(looked_in_vain.end(), looked.begin(), looked.end());
    }
  }
  if (!missing.empty()) throw_missing(provider.secret, missing, looked_in_vain);
  for (const auto& key : split(type->optional_keys, ' ')) {
    std::vector<std::string> looked;
    const auto found = look_up(provider.secret, key, looked);
    if (found && !trim(found->value).empty()) take(key, *found);
  }
  return values;
}

Found Resolver::find(const SecretRef& secret, const std::string& key) {
  std::vector<std::string> looked;
  const auto found = look_up(secret, key, looked);
  if (!found) throw_missing(secret, {key}, looked);
  if (trim(found->value).empty()) throw Error(unusable(secret, key, *found, "is empty"));
  return *found;
}

void Resolver::throw_missing(const SecretRef& secret, const std::vector<std::string>& keys,
                             const std::vector<std::string>& looked) {
  const std::lock_guard lock(mutex_);
  const bool several = keys.size() > 1;
  const bool passed_over = commit_.in_the_clear.contains(secret.name);
  throw Error(
      fmt::format("{} {} of secret {} {} not found{}. Looked in: {}", several ? "keys" : "key",
                  join(keys, ", "), to_string(secret), several ? "were" : "was",
                  passed_over ? " (a Secret that is committed among the manifests is never read)" : "",
                  join(distinct_places(looked), "; ")));
}

std::optional<Found> Resolver::look_up(const SecretRef& secret, const std::string& key,
                                       std::vector<std::string>& looked) {
  const auto subject = subject_of(secret, key);
  if (!is_plain_name(secret.name) || !is_plain_name(key))
    throw Error(printable(subject) + " is not a valid name");
  const std::lock_guard lock(mutex_);
  if (const auto known = found_.find({secret, key}); known != found_.end()) return known->second;
  std::optional<Found> found;
  try {
    found = search(secret, key, looked);
  } catch (const Unavailable&) {
    throw;
  } catch (const Error& error) {
    throw Error(fmt::format("{} cannot be used: {}", subject, error.what()));
  }
  // One that is empty is looked for again, as it may be being written.
  if (!found || trim(found->value).empty()) return found;
  hide_from_log(found->value);
  return found_[{secret, key}] = *found;
}

std::optional<Found> Resolver::search(const SecretRef& secret, const std::string& key,
                                      std::vector<std::string>& looked) {
  if (auto found = folder_.find(secret, key, looked)) return found;
  const auto name = variable_name(secret.name, key);
  looked.push_back("the variable " + name);
  // A CI service gives an empty variable for a secret that it withholds.
  if (const auto variable = options_.variables.find(name);
      variable != options_.variables.end() && !variable->second.empty())
    return Found{variable->second, looked.back()};
  return search_commit(secret.name, key, looked);
}

std::optional<Found> Resolver::search_commit(const std::string& name, const std::string& key,
                                             std::vector<std::string>& looked) {
  for (const auto& folder : commit_.folders) {
    const auto path = fmt::format("{}secrets/{}/{}.age", folder == "." ? "" : folder + "/", name, key);
    const auto& place = looked.emplace_back(path + " in the repository");
    const auto encrypted = commit_.read(path);
    if (!encrypted) continue;
    if (options_.age_identity.empty()) throw Error(place + " needs --age-identity FILE");
    // Kept, since the file may be a pipe.
    if (!identity_) {
      identity_ = read_age_identity(options_.age_identity);
      hide_from_log(*identity_);
    }
    return Found{decrypt_age(*encrypted, *identity_, place), place};
  }
  return std::nullopt;
}

}  // namespace repool::secrets
