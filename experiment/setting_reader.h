/// Reads a document into any group of settings.
#pragma once

#include "experiment/document.h"
#include "experiment/setting_view.h"
#include "experiment/spelling.h"

namespace weft::experiment {

void read_group(const Document& document, const GroupView& group, const std::string& key_prefix);

/// Reads over `value`: absent keys keep what is there, but a list is replaced whole, and a change
/// of `kind` starts from that kind's defaults. A group that the document mentions must have all its
/// required keys there. `key_prefix` is the dotted key of the document itself, for messages.
///
/// Throws an `InputError` like "incast.yaml:7: switch.ecn.kmin: what is wrong; the fix", and may
/// then leave `value` partly read.
template <SettingGroup T>
void read_settings(const Document& document, T& value, const std::string& key_prefix = "") {
  read_group(document, view_of_group(value), key_prefix);
}

}  // namespace weft::experiment
