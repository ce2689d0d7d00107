// Names that have to be unique, and references that have to resolve.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"

namespace repool::manifest {

// Things that may be used once.
class Claims {
 public:
  // Reports "`what` is already used on ..." and returns false if `key` has been claimed before.
  bool claim(const std::string& key, const Position& where, const std::string& what, const std::string& hint,
             DiagnosticCollector& collector);

 private:
  std::map<std::string, Position> claims_;
};

// The valid names in a list; one that comes twice is reported and left out.
std::vector<const Field*> distinct_names(const Field& list, DiagnosticCollector& collector);

// Claudie refuses longer names; repool does not.
void warn_if_long_for_claudie(const Field& name, std::size_t most, DiagnosticCollector& collector);

// The names that one section of a manifest defines.
class Section {
 public:
  Section(std::string noun, std::string path) : noun_(std::move(noun)), path_(std::move(path)) {}

  // The items of the list. If it is faulty, a name that is not found may be among them, and goes unreported.
  const std::vector<Field>& items_of(const Field& list);
  // False if the name is faulty or taken.
  bool define(const Field& name, DiagnosticCollector& collector);
  void report_unknown(const Field& reference, DiagnosticCollector& collector) const;

 private:
  std::string noun_;
  std::string path_;
  Claims claims_;
  std::vector<std::string> names_;
  bool complete_ = true;
};

template <class Entry>
class Catalog : public Section {
 public:
  using Section::Section;

  void add(const Field& name, Entry entry, DiagnosticCollector& collector) {
    if (define(name, collector)) entries.emplace(name.text, std::move(entry));
  }

  // Null, with an error, if there is none of that name.
  Entry* resolve(const Field& reference, DiagnosticCollector& collector) {
    if (!reference) return nullptr;
    if (const auto found = entries.find(reference.text); found != entries.end()) return &found->second;
    report_unknown(reference, collector);
    return nullptr;
  }

  std::map<std::string, Entry> entries;
};

}  // namespace repool::manifest
