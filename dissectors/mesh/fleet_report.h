#pragma once

#include "dissectors/mesh/fleet.h"

namespace fabscope::mesh {

/// A fleet's tables, open operations and status, in forms that any front end can show.
void report_fleet(const Fleet& fleet, Report& report);
/// Its entry in `protocols.mesh.fleets`.
Value fleet_facts(const Fleet& fleet);

}  // namespace fabscope::mesh
