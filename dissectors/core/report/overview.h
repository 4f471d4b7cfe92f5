#pragma once

#include "dissectors/core/model/summary.h"

namespace fabscope {

/// Fills in the summary's own `facts` and `tables`: its cause, what is unseen, its roots, alignment and
/// outliers.
void add_overview(Summary& summary);

/// "A > B > C", with the middle of a long one left out.
std::string chain_text(const Root& root);
/// Why a file's clock is not known; empty if it is.
std::string unaligned_reason(const CaptureSummary& capture, std::size_t file);

}  // namespace fabscope
