// Apple Instruments' tables, from `xctrace export`, as samples.
#pragma once

#include "formats/common/input_options.h"
#include "formats/xctrace/contents.h"
#include "formats/xctrace/tables.h"
#include "model/samples.h"

namespace footfall::xctrace {

bool is_export(std::string_view head);
bool is_contents(std::string_view head);

// `contents` names the counters and the trigger; it may be empty.
void import(const Export& source, const std::vector<ListedTable>& contents, LeafRule rule,
            SampleCatalog& catalog, SampleSink& sink, Losses& losses);

}  // namespace footfall::xctrace
