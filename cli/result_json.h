/// Results as JSON, under the names that scripts rely on.
#pragma once

#include <nlohmann/json.hpp>

#include "cli/runner.h"

namespace weft::cli {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json(nullptr);
}

/// The fields with which every result opens.
Json heading(std::int64_t seed, const Runner& runner);

/// For a command that stopped between its runs. `what` is in the plural.
experiment::Finding interruption_after(std::size_t done, std::size_t all, std::string_view what);
/// Sets `partial`, and puts the finding first.
void mark_partial(Json& document, const experiment::Finding& interruption);

Json flow_row(const experiment::FlowResult& flow);
/// Of the time after the warm-up, which must have ended within the run.
Json port_row(const experiment::PortResult& port, const experiment::Result& result);
/// None if the run ended within its warm-up.
Json port_rows(const experiment::Result& result);
Json rows_of(std::span<const experiment::CollectiveResult> collectives);
Json rows_of(std::span<const experiment::Finding> findings);
/// Adds how much fabric time passed, and for a paced run on what clock.
void add_clock(Json& document, const experiment::Result& result);
/// Adds all that a run found to its heading. It leaves out `ports` that are too many to be of use.
void add_result(Json& document, const experiment::Result& result);

/// Indented, with a final line break.
std::string json_text(const Json& document);

}  // namespace weft::cli
